/* Where a signal lies, and how its windows are read again. */
#ifndef PLUGIN_FIT_WINDOW_H
#define PLUGIN_FIT_WINDOW_H

#include <string.h>

#include "host_dsp/math/dc.h"
#include "host_dsp/math/energy.h"
#include "host_dsp/math/mixer.h"
#include "plugin/bank/bank.h"
#include "plugin/bank/real_input.h"
#include "plugin/detect/whitened_blocks.h"

/* The transforms of a window's scratch. The first two hold nothing from one call to the next. */
enum { SPARE, SPECTRUM, PLAIN, WHITENED, EXTENDED, RAMP, FILTERS };
enum { WINDOW_TRANSFORMS = FILTERS + 2 };

/* A channel's samples, after some signals have been cancelled. */
typedef struct {
    number_range indices;
    cf32 *samples;
} residual_samples;

typedef struct {
    const bank *bank;
    const ring_pair *rings;
    const whitened_block_list *whitened; /* NULL to read the samples as they came */
    const residual_samples *left;        /* if set, it is read in place of the samples */
    uint64_t origin;                     /* position - index */
    uint64_t stretch;                    /* the position at which its stretch began */
    uint64_t lag;
    uint64_t dwell;       /* when integrating */
    number_range lags;    /* that it may move among */
    number_range context; /* indices about it that show its background */
    number_range finite;  /* indices whose samples are known to be finite */
    double noise;         /* the noise's mean score; or 0, if that is not known */
    double drift;         /* of its signal, beyond that of its row */
    uint32_t row, bin;
    cf32 *scratch;
} peak_window;

static inline cf32 *window_scratch(const peak_window *window, size_t number) {
    return window->scratch + number * window->bank->fft.size;
}

/* Copies its reference, with its drift. */
static inline void window_waveform(const peak_window *window, cf32 *samples) {
    const uint32_t length = window->bank->plan.length;
    memcpy(samples, bank_waveform(window->bank, window->row), length * sizeof *samples);
    drift_apply(samples, length, drift_middle(length), window->drift);
}

static inline uint32_t window_channel(const peak_window *window) {
    return window->row / window->bank->plan.references;
}

/* Where its channel lies in a real input, whose spectrum is mirrored about 0 and half its rate. */
static inline double window_centre(const peak_window *window) {
    const double *centres = window->bank->channel_centres;
    return centres ? centres[window_channel(window)] : 0;
}

/* Whether its channel holds mirror images, as real samples do. */
static inline bool window_is_real(const peak_window *window) {
    return window->bank->is_real && real_centre_is_mirrored(window_centre(window));
}

/* Its reference at that frequency, as it lies in a real input. It is in the scratch's SPARE. */
static inline const cf32 *window_real_arrival(const peak_window *window, double frequency) {
    cf32 *arrival = window_scratch(window, SPARE);
    mix(bank_waveform(window->bank, window->row), window->bank->plan.length,
        frequency + window_centre(window), arrival);
    return arrival;
}

/* The same window, with no whitening and nothing cancelled. */
static inline peak_window window_as_it_came(peak_window window) {
    window.whitened = NULL;
    window.left = NULL;
    return window;
}

static inline double window_frequency(const peak_window *window) {
    return grid_frequency(&window->bank->plan.grid, window->bin);
}

/* The indices under the peak's windows, from one period to another. */
static inline number_range window_indices(const peak_window *window, uint32_t first,
                                          uint32_t last) {
    const bank_plan *plan = &window->bank->plan;
    const uint64_t lag = window->lag - plan_period_index(plan, window->dwell, 0);
    const uint32_t code_doppler = plan_code_doppler_of(plan, window->bin);
    return (number_range){
        (int64_t)(lag + plan_doppler_index(plan, window->dwell, first, code_doppler)),
        (int64_t)(lag + plan_doppler_index(plan, window->dwell, last, code_doppler)) +
            plan->length};
}

/* The indices under every period, at every lag and code Doppler that the peak may move to. */
static inline number_range window_extent(const peak_window *window) {
    peak_window slowest = *window;
    slowest.bin = 0;
    const number_range own = window_indices(&slowest, 0, window->bank->plan.periods - 1);
    return (number_range){window->lags.first, own.end + (window->lags.end - 1 - own.first)};
}

static inline bool window_is_whitened(const peak_window *window, number_range indices) {
    return window->whitened &&
           whitened_blocks_next(window->whitened, NULL, window_channel(window), indices);
}

static inline void window_copy(const peak_window *window, number_range indices, cf32 *samples) {
    searched_read(window->rings, window->stretch, window_channel(window),
                  window->origin + (uint64_t)indices.first, range_count(indices), samples);
    if (window->whitened)
        whitened_blocks_overlay(window->whitened, window_channel(window), indices, samples);
}

/* The extent, if it is all finite. One check is cheaper, unless the periods lie far apart. */
static inline number_range window_finite(const peak_window *window) {
    const number_range all = window_extent(window), none = {0};
    const uint64_t position = window->origin + (uint64_t)all.first, count = range_count(all);
    if (count > 4ULL * window->bank->plan.periods * window->bank->plan.length)
        return none;
    return searched_in_place(window->rings, position, count) ? all : none;
}

/* A period's samples, in place if possible, or else copied to `spare`. */
static inline const cf32 *window_read(const peak_window *window, uint32_t period, cf32 *spare) {
    const number_range indices = window_indices(window, period, period);
    if (window->left)
        return window->left->samples + (indices.first - window->left->indices.first);
    const size_t count = range_count(indices);
    const bool is_finite = range_count(range_overlap(indices, window->finite)) == count;
    const cf32 *in_place =
        window_is_whitened(window, indices)
            ? NULL
            : (is_finite ? searched_pointer : searched_in_place)(
                  window->rings, window->origin + (uint64_t)indices.first, count);
    if (!in_place)
        window_copy(window, indices, spare);
    return in_place ? in_place : spare;
}

/* Leaves a period's spectrum, shifted down by `frequency`, in the scratch's SPECTRUM. It has unit
 * energy, so that fourth powers fit a float. Returns the energy that it had, or 0. */
static inline double window_spectrum(const peak_window *window, uint32_t period, double frequency) {
    const size_t length = window->bank->plan.length;
    cf32 *spare = window->scratch, *spectrum = window_scratch(window, SPECTRUM);
    const cf32 *samples = window_read(window, period, spectrum);
    const double energy = energy_of(samples, length);
    if (!(energy > 1e-60))
        return 0;
    mix_scaled(samples, length, -frequency, 1 / sqrt(energy), spare);
    transform_run(&window->bank->fft, spare, length, spectrum);
    return energy;
}

#endif
