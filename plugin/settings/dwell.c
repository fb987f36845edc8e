#include "plugin/settings/dwell.h"

#include <math.h>
#include <string.h>

#include "plugin/limits.h"

/* Fractions of the carrier: the worst error of a radio's clock, and the Doppler shift beyond which
 * the reference itself is stretched too far to match. */
#define FURTHEST_CLOCK 300e-6
#define FURTHEST_SPEED 0.01

/* The longest reference's duration; or 0, unless they are all built-in codes. */
static double longest_milliseconds(const settings *self) {
    double longest = 0;
    for (const list_entry *entry = self->entries; entry; entry = entry->next) {
        const waveform_kind *kind = entry->waveform ? waveform_named(entry->waveform) : NULL;
        if (!kind || kind->milliseconds == 0)
            return 0;
        longest = fmax(longest, (double)kind->milliseconds * entry->request.repeat);
    }
    return longest;
}

static void derive_intermediate(settings *self) {
    if (!settings_given(self, "integrate.intermediate") && format_is_real(self->format))
        self->intermediate = (self->frequency.min + self->frequency.max) / 2;
}

void dwell_derive(settings *self) {
    if (!settings_given(self, "integrate.period") && (self->periods > 0 || self->dwell_seconds > 0))
        self->period_samples = longest_milliseconds(self) * self->sample_rate / 1e3;
    if (self->periods == 0 && self->dwell_seconds > 0 && self->period_samples > 0 &&
        self->sample_rate > 0)
        self->periods = (uint32_t)fmin(
            fmax(round(self->dwell_seconds * self->sample_rate / self->period_samples), 1),
            UINT32_MAX);
    derive_intermediate(self);
}

void dwell_move_frequencies(settings *self, const frequency_settings *own) {
    self->frequency = *own;
    derive_intermediate(self);
}

bool dwell_has_derived(const settings *self, const char *key) {
    return (strcmp(key, "integrate.period") == 0 && self->period_samples > 0) ||
           (strcmp(key, "integrate.count") == 0 && self->periods > 0) ||
           (strcmp(key, "integrate.intermediate") == 0 && self->carrier > 0);
}

static int check_carrier(const settings *self) {
    const char *key = "integrate.intermediate";
    const bool has_intermediate = settings_given(self, key);
    if (self->carrier == 0 && has_intermediate)
        return settings_fail(self, key,
                             "%s needs the frequency on the air too; add integrate.carrier", key);
    if (self->carrier == 0)
        return PEAKTAG_OK;
    const double low = self->frequency.min - self->intermediate,
                 high = self->frequency.max - self->intermediate;
    if (fmax(-low, high) > FURTHEST_SPEED * self->carrier)
        return settings_fail(self, "integrate.carrier",
                             "the frequencies reach %g Hz from integrate.carrier = %g, over the "
                             "limit of 1%% of it; give it in Hz, as in 1575.42e6",
                             fmax(-low, high), self->carrier);
    if (!has_intermediate && fmax(low, -high) > FURTHEST_CLOCK * self->carrier)
        return settings_fail(self, "integrate.carrier",
                             "the frequencies are too far from 0 for a clock's error; set "
                             "integrate.intermediate to where the carrier lies in the samples");
    return PEAKTAG_OK;
}

int dwell_settle(settings *self) {
    dwell_derive(self);
    const char *length = self->dwell_seconds > 0 ? "integrate.time" : "integrate.count";
    if (!settings_given(self, length) && (self->period_samples > 0 || self->carrier > 0))
        return settings_fail(self,
                             self->period_samples > 0 ? "integrate.period" : "integrate.carrier",
                             "integrate needs the length of a dwell; add integrate.count");
    if (settings_given(self, length) && self->period_samples == 0)
        return settings_fail(self, length,
                             "integrate needs a period, unless every reference is a built-in "
                             "satellite code; add integrate.period");
    if (self->period_samples * self->periods > MAX_DWELL || self->periods > MAX_PERIODS)
        return settings_fail(self, length,
                             "a dwell of %.0f samples in %u periods is over the limit of %d in %d; "
                             "lower %s",
                             self->period_samples * self->periods, self->periods, MAX_DWELL,
                             MAX_PERIODS, length);
    if (self->periods > 0 && self->report == REPORT_BEST)
        return settings_fail(self, "report",
                             "report = \"best\" works on frames and cannot integrate; use "
                             "\"peaks\", or remove integrate");
    return check_carrier(self);
}

/* Every code lasts whole milliseconds, so its length gives its period. */
int dwell_periods_for(const settings *self, uint32_t length, dwell_periods *own) {
    *own = (dwell_periods){self->period_samples, self->periods ? self->periods : 1};
    if (self->period_samples == 0 || settings_given(self, "integrate.period"))
        return PEAKTAG_OK;
    const double each = round(length * 1e3 / self->sample_rate),
                 all = round(self->period_samples * 1e3 / self->sample_rate) * self->periods;
    own->period_samples = each * self->sample_rate / 1e3;
    if (fabs(own->period_samples - length) >= 1)
        return settings_fail(self, "references",
                             "references: one of %u samples is not whole milliseconds long, as the "
                             "codes are; add integrate.period",
                             length);
    const char *key = self->dwell_seconds > 0 ? "integrate.time" : "integrate.count";
    if (fmod(all, each) != 0)
        return settings_fail(self, key,
                             "a dwell of %g ms does not hold whole periods of a code of %g ms; "
                             "make it a multiple of every code's period, as 20 ms is",
                             all, each);
    if (all / each > MAX_PERIODS)
        return settings_fail(self, key, "a dwell of %.0f periods is over the limit of %d; lower %s",
                             all / each, MAX_PERIODS, key);
    own->periods = (uint32_t)(all / each);
    return PEAKTAG_OK;
}
