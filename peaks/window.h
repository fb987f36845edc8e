/* Where a signal lies, and how its windows are read again. */
#ifndef PEAKS_WINDOW_H
#define PEAKS_WINDOW_H

#include "peaks/reference.h"
#include "peaks/whitened_list.h"

/* The transforms of a window's scratch. The first two hold nothing from one call to the next. */
enum { SPARE, SPECTRUM, PLAIN, WHITENED, EXTENDED, RAMP, FILTERS };
enum { WINDOW_TRANSFORMS = FILTERS + 2 };

/* A channel's samples, after some signals have been cancelled. */
typedef struct {
    number_range indices;
    cf32 *samples;
} residual_samples;

typedef struct {
    /* Of its bank and its row. */
    const bank_plan *plan;
    const reference_traits *reference;
    const transform *fft;
    uint32_t length, size; /* of the reference, and of the transform */
    uint32_t row, channel;
    bool is_real;      /* its channel holds mirror images, as real samples do */
    bool is_decimated; /* its reference has been through a sub-band's filter */
    double centre;     /* of its channel in a real input, from 0 or half that input's rate */
    double drift_step;

    /* Its samples. */
    const ring_pair *rings;
    const whitened_block_list *whitened; /* NULL to read the samples as they came */
    const residual_samples *left;        /* if set, it is read in place of the samples */
    uint64_t origin;                     /* position - index */
    uint64_t stretch;                    /* the position at which its stretch began */
    number_range finite;                 /* indices whose samples are known to be finite */

    /* Its signal. */
    uint64_t lag;
    uint64_t dwell; /* when integrating */
    uint32_t bin;
    double drift;         /* beyond that of its row */
    number_range lags;    /* that it may move among */
    number_range context; /* indices about it that show its background */
    double noise;         /* the noise's mean score; or 0, if that is not known */

    cf32 *scratch;
} peak_window;

PORTABLE_INLINE cf32 *window_scratch(const peak_window *window, size_t number) {
    return window->scratch + number * window->size;
}

/* Copies its reference, with its drift. */
PORTABLE_INLINE void window_waveform(const peak_window *window, cf32 *samples) {
    vector_copy(window->reference->waveform, window->length, samples);
    drift_apply(samples, window->length, drift_middle(window->length), window->drift);
}

/* Its reference at that frequency, in cycles a sample. */
PORTABLE_INLINE cf32 *window_mixed(const peak_window *window, double frequency, cf32 *out) {
    mix(window->reference->waveform, window->length, frequency, out);
    return out;
}

/* The same, as it lies in a real input. It is in the scratch's SPARE. */
PORTABLE_INLINE const cf32 *window_real_arrival(const peak_window *window, double frequency) {
    return window_mixed(window, frequency + window->centre, window_scratch(window, SPARE));
}

/* The same window, with no whitening and nothing cancelled. */
PORTABLE_INLINE peak_window window_as_it_came(peak_window window) {
    window.whitened = NULL;
    window.left = NULL;
    return window;
}

PORTABLE_INLINE double window_frequency(const peak_window *window) {
    return grid_frequency(&window->plan->grid, window->bin);
}

/* The indices under the peak's windows, from one period to another. */
HOST_DEVICE number_range window_indices(const peak_window *window, uint32_t first, uint32_t last) {
    const bank_plan *plan = window->plan;
    if (last == 0)
        return (number_range){(int64_t)window->lag, (int64_t)window->lag + window->length};
    const uint64_t lag = window->lag - plan_period_index(plan, window->dwell, 0);
    const uint32_t code_doppler = plan_code_doppler_of(plan, window->bin);
    return (number_range){
        (int64_t)(lag + plan_doppler_index(plan, window->dwell, first, code_doppler)),
        (int64_t)(lag + plan_doppler_index(plan, window->dwell, last, code_doppler)) +
            plan->length};
}

/* The indices under every period, at every lag and code Doppler that the peak may move to. */
HOST_DEVICE number_range window_extent(const peak_window *window) {
    peak_window slowest = *window;
    slowest.bin = 0;
    const number_range own = window_indices(&slowest, 0, window->plan->periods - 1);
    return (number_range){window->lags.first, own.end + (window->lags.end - 1 - own.first)};
}

PORTABLE_INLINE bool window_is_whitened(const peak_window *window, number_range indices) {
    return window->whitened &&
           whitened_blocks_next(window->whitened, NULL, window->channel, indices);
}

PORTABLE_INLINE void window_copy(const peak_window *window, number_range indices, cf32 *samples) {
    searched_read(window->rings, window->stretch, window->channel,
                  window->origin + (uint64_t)indices.first, range_count(indices), samples);
    if (window->whitened)
        whitened_blocks_overlay(window->whitened, window->channel, indices, samples);
}

/* The extent, if it is all finite. One check is cheaper, unless the periods lie far apart. */
PORTABLE_INLINE number_range window_finite(const peak_window *window) {
    const number_range all = window_extent(window), none = {0, 0};
    const uint64_t position = window->origin + (uint64_t)all.first, count = range_count(all);
    if (count > 4ULL * window->plan->periods * window->length)
        return none;
    return searched_in_place(window->rings, position, count) ? all : none;
}

/* A period's samples, in place if possible, or else copied to `spare`. */
PORTABLE_INLINE const cf32 *window_read(const peak_window *window, uint32_t period, cf32 *spare) {
    const number_range indices = window_indices(window, period, period);
    if (window->left)
        return window->left->samples + (indices.first - window->left->indices.first);
    const uint64_t position = window->origin + (uint64_t)indices.first;
    const whitened_block *block =
        window->whitened ? whitened_blocks_next(window->whitened, NULL, window->channel, indices)
                         : NULL;
    const cf32 *in_place = NULL;
    if (!block && range_count(range_overlap(indices, window->finite)) == window->length)
        in_place = searched_pointer(window->rings, position, window->length);
    else if (!block)
        in_place = searched_in_place(window->rings, position, window->length);
    else if (range_count(range_overlap(indices, block->indices)) == window->length)
        in_place = block->samples + (indices.first - block->indices.first);
    if (!in_place)
        window_copy(window, indices, spare);
    return in_place ? in_place : spare;
}

/* Leaves a period's spectrum, shifted down by `frequency`, in the scratch's SPECTRUM. It has unit
 * energy, so that fourth powers fit a float. Returns the energy that it had, or 0. */
PORTABLE_INLINE double window_spectrum(const peak_window *window, uint32_t period,
                                       double frequency) {
    cf32 *spare = window->scratch, *spectrum = window_scratch(window, SPECTRUM);
    const cf32 *samples = window_read(window, period, spectrum);
    const double energy = energy_of(samples, window->length);
    if (!(energy > 1e-60))
        return 0;
    mix_scaled(samples, window->length, -frequency, 1 / sqrt(energy), spare);
    transform_run(window->fft, spare, window->length, spectrum);
    return energy;
}

#endif
