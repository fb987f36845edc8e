#include "plugin/subband/plan.h"

#include "plugin/bank/bands.h"

enum {
    MOST_OCTAVES = 10,
    /* The samples that a reference keeps. A test statistic h against noise that is known from L
     * samples loses 2.2 h / L dB, which is 0.2 dB at the usual 22. */
    LEAST_LENGTH = 240,
};

#define WIDEST_PASSBAND 0.8 /* of a sub-band's rate, which leaves room for its filter's edges */

typedef struct {
    double low, high;   /* of what any of them needs */
    double least_apart; /* of the narrowest */
    double freedom;
} joint_band;

static int measure(const reference_list *list, const backend_host *host, joint_band *all) {
    const uint32_t length = list->items->length;
    const size_t size = bands_transform_size(length);
    transform fft = {0};
    cf32 *scratch = vector_allocate(SPECTRUM_TRANSFORMS * size, sizeof(cf32));
    const bool is_ready = scratch && transform_create(&fft, host, (uint32_t)size);
    *all = (joint_band){INFINITY, -INFINITY, INFINITY, INFINITY};
    for (uint32_t i = 0; is_ready && i < list->count; i++) {
        const reference_bands own = spectrum_bands(list->items[i].samples, length, &fft, scratch);
        all->low = fmin(all->low, own.needed.centre - own.needed.width / 2);
        all->high = fmax(all->high, own.needed.centre + own.needed.width / 2);
        all->freedom = fmin(all->freedom, own.freedom);
        all->least_apart = fmin(all->least_apart, band_least_apart(own.occupied, length));
    }
    transform_destroy(&fft);
    free(scratch);
    return is_ready ? PEAKTAG_OK : fail_memory("the references");
}

static int place_subbands(subband_plan *self, const settings *wanted, double least_apart) {
    const frequency_settings *asked = &wanted->frequency;
    const uint32_t carriers = frequency_carriers(asked);
    const int most_each = settings_subbands_each(wanted, carriers);
    TRY(most_each);
    /* Real samples hold nothing new below 0. */
    const bool is_half = asked->is_whole_band && format_is_real(wanted->format);
    const double lowest = is_half ? 0 : self->reference_centre + asked->min / wanted->sample_rate;
    const double range = is_half ? 0.5 : (asked->max - asked->min) / wanted->sample_rate;
    const uint32_t each = (uint32_t)fmin(fmax(ceil(range / least_apart), 1), most_each);
    self->count = carriers * each;
    self->reach = range / each / 2;
    self->centres = calloc(self->count, sizeof *self->centres);
    for (uint32_t i = 0; self->centres && i < self->count; i++)
        self->centres[i] = frequency_carrier(asked, i / each) / wanted->sample_rate + lowest +
                           (2 * (i % each) + 1) * self->reach;
    return self->centres ? PEAKTAG_OK : fail_memory("the references");
}

int subband_plan_make(subband_plan *self, const settings *wanted, const reference_list *list,
                      const backend_host *host) {
    const uint32_t length = list->items->length;
    joint_band all;
    *self = (subband_plan){0};
    TRY(measure(list, host, &all));
    self->reference_centre = (all.low + all.high) / 2;
    self->freedom = all.freedom;
    TRY(place_subbands(self, wanted, all.least_apart));

    /* A fit may move a peak by 1 / L beyond its grid. */
    const double drift = fmax(-wanted->frequency.drift_min, wanted->frequency.drift_max) /
                         pow(wanted->sample_rate, 2);
    self->passband = all.high - all.low + 2 * (self->reach + 1.0 / length) + drift * length;
    while (self->octaves < MOST_OCTAVES && length >> (self->octaves + 1) >= LEAST_LENGTH &&
           ldexp(self->passband, (int)self->octaves + 1) <= WIDEST_PASSBAND)
        self->octaves++;
    return PEAKTAG_OK;
}
