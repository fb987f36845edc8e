#include "plugin/confirm/detection.h"

#include "plugin/detect/candidates.h"

static void fill(detection *self, uint32_t kind, const bank *of, const signal_estimate *found) {
    const bank_member *member = bank_member_of(of, found->row);
    const frequency_band occupied =
        of->is_live ? (frequency_band){-found->frequency, 1} : member->occupied;
    const double centre = remainder(occupied.centre + found->frequency, 1);
    self->event = (peaktag_event){.kind = kind,
                                  .channel = found->row / of->plan.references,
                                  .reference = member->name.text,
                                  .offset = found->offset,
                                  .score = found->score,
                                  .frequency = found->frequency * of->sample_rate,
                                  .has_delay = of->is_live,
                                  .delay = found->delay,
                                  .has_drift = of->has_drift,
                                  .drift = (member->drift + found->drift) * pow(of->sample_rate, 2),
                                  .band_centre = centre * of->sample_rate,
                                  .bandwidth = occupied.width * of->sample_rate};
    self->order = tag_order(self->event.channel, member->name);
    self->estimate = *found;
    self->terms =
        (reference_terms){carg(member->traits.fraction.carrier), drift_middle(of->plan.length)};
    self->subband = of->subband;
    self->band = (signal_band){centre, band_least_apart(occupied, of->plan.length), INFINITY,
                               of->is_real, member->skirts};
}

void detection_of_best(detection *self, const bank *of, const signal_estimate *best,
                       uint64_t last) {
    fill(self, PEAKTAG_EVENT_BEST, of, best);
    self->index = last;
    self->event.frame = last / of->plan.frame;
}

/* The filter's noise bandwidth is sample_rate / L, and the peak's power includes that noise:
 *
 *     C/N0 = (power / noise - 1) * sample_rate / L
 *
 * The bounds keep every field finite. */
void detection_of_peak(detection *self, const bank *of, const signal_estimate *peak) {
    const double ratio = fmin(fmax(peak->power / (peak->noise + 1e-300), 1e-15), 1e15);
    const double bandwidth = of->sample_rate / of->plan.length;
    const double drift = bank_member_of(of, peak->row)->drift + peak->drift;
    peaktag_event *event = &self->event;
    fill(self, PEAKTAG_EVENT_PEAK, of, peak);
    self->index = peak->offset;
    self->power = peak->power;
    event->fraction = peak->fraction;
    event->phase = remainder(peak->phase + M_PI * drift * pow(self->terms.middle, 2), 2 * M_PI);
    event->gain = peak->gain;
    event->snr_db = 10 * log10(fmax(peak->score, 1e-15) / fmax(1 - peak->score, 1e-7));
    event->peak_snr_db = 10 * log10(ratio);
    event->cn0_dbhz = 10 * log10(fmax(ratio - 1, ratio / 100) * bandwidth /
                                 (1 - bank_member_of(of, peak->row)->aliased));
}

void detection_of_result(detection *self, const bank *of, const peak_result *result) {
    if (!result->is_signal)
        return;
    detection_of_peak(self, of, &result->estimate);
    self->energy = result->energy;
    self->least = result->least;
}
