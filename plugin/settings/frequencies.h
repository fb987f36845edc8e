/* Where a reference is searched for: `frequency`, `frequency.drift` and `carriers`. The instance
 * has one of these, and so may each entry of `references`. All values are in Hz, or Hz a second. */
#ifndef PLUGIN_SETTINGS_FREQUENCIES_H
#define PLUGIN_SETTINGS_FREQUENCIES_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    double min, max, step; /* about each carrier */
    double drift_min, drift_max;

    /* As they were written. */
    uint32_t all; /* a choice of one */
    char *listed;
    double first_carrier, carrier_step;
    uint32_t stepped_carriers;

    /* Once it is settled. */
    bool is_whole_band;
    double *carriers; /* in rising order; or NULL, for one at 0 */
    uint32_t carrier_count;
} frequency_settings;

static inline uint32_t frequency_carriers(const frequency_settings *self) {
    return self->carriers ? self->carrier_count : 1;
}

static inline double frequency_carrier(const frequency_settings *self, uint32_t number) {
    return self->carriers ? self->carriers[number] : 0;
}

static inline bool frequency_drifts(const frequency_settings *self) {
    return self->drift_min != 0 || self->drift_max != 0;
}

/* Of two that are settled. */
static inline bool frequencies_are_equal(const frequency_settings *a, const frequency_settings *b) {
    bool equal = a->min == b->min && a->max == b->max && a->step == b->step &&
                 a->drift_min == b->drift_min && a->drift_max == b->drift_max &&
                 a->is_whole_band == b->is_whole_band &&
                 frequency_carriers(a) == frequency_carriers(b);
    for (uint32_t i = 0; equal && i < frequency_carriers(a); i++)
        equal = frequency_carrier(a, i) == frequency_carrier(b, i);
    return equal;
}

#endif
