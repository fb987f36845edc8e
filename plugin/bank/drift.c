#include "plugin/bank/drift.h"

#include <math.h>

#include "plugin/limits.h"

/* A phase error whose variance is v loses at most the share v of the power, and this is 0.5 dB. */
#define MOST_VARIANCE 0.108

/* The standard deviation of (k - middle)^2, over a reference's energy. */
static double spread_of(const reference *item) {
    double mean = 0, square = 0;
    for (uint32_t k = 0; k < item->length; k++) {
        const double time = pow(k - drift_middle(item->length), 2);
        mean += power_of(item->samples[k]) * time;
        square += power_of(item->samples[k]) * time * time;
    }
    return sqrt(fmax(square - mean * mean, 0));
}

int drift_plan(const settings *wanted, const reference_list *list, drift_grid *grid) {
    const double squared_rate = wanted->sample_rate * wanted->sample_rate;
    const double least = wanted->frequency.drift_min / squared_rate,
                 range = wanted->frequency.drift_max / squared_rate - least;
    double spread = 0;
    uint32_t variants = 0, most_variants = 0;
    for (const reference *item = list->items; item < list->items + list->count; item++) {
        spread = range > 0 ? fmax(spread, spread_of(item)) : 0;
        variants = item->is_variant ? variants + 1 : 1;
        most_variants = (uint32_t)max_u64(most_variants, variants);
    }
    const double count = fmax(ceil(range * M_PI * spread / (2 * sqrt(MOST_VARIANCE))), 1);
    if (count * most_variants > MAX_VARIANTS)
        return settings_fail(
            wanted, "frequency.drift.min",
            "frequency.drift would need %.0f forms of \"%s\", over the limit of %d; "
            "narrow its range, or shorten the reference",
            count * most_variants, list->items->name, MAX_VARIANTS);
    *grid = (drift_grid){least + range / count / 2, range / count, (uint32_t)count};
    return PEAKTAG_OK;
}
