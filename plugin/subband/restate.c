/* A sub-band about the centre f is the input times exp(-j 2 pi f n). A signal that arrives at the
 * time t with the phase p is there at t / D, with the phase p - 2 pi f t. An estimate's phase is of
 * the sample nearest t, from which the carrier and the reference's own have turned by the fraction.
 */
#include "plugin/subband/restate.h"

#include "plugin/bank/window.h"
#include "plugin/confirm/read_peak.h"
#include "rules/channeliser.h"

static signal_estimate estimate_in_input(const restatement *self, const detection *found) {
    const subband_plan *plan = self->plan;
    const signal_estimate *own = &found->estimate;
    const double decimation = 1U << plan->octaves,
                 centre = plan->centres[found->event.channel % plan->count];
    const uint32_t references = self->input->plan.references;
    const int64_t whole = (int64_t)(own->offset << plan->octaves);
    const double late = own->fraction * decimation;
    const int64_t last = (int64_t)(self->in->end - self->input->plan.length);
    const int64_t first = (int64_t)max_u64(self->in->begin, self->input->from);

    signal_estimate made = *own;
    made.row = found->event.channel / plan->count * references + own->row % references;
    made.offset = (uint64_t)max_i64(min_i64(whole + llround(late), last), first);
    made.fraction = fmin(fmax(late - (double)((int64_t)made.offset - whole), -0.5), 0.5);
    made.frequency = centre - plan->reference_centre + own->frequency / decimation;
    made.frequency -= fabs(made.frequency) > 0.5 ? round(made.frequency) : 0;
    made.drift = own->drift / (decimation * decimation);
    made.power = own->power * decimation;
    made.noise = own->noise * decimation;
    const double step = 2 * M_PI * own->frequency + found->terms.phase_step;
    made.phase = own->phase + step * own->fraction +
                 2 * M_PI * (turns_at(centre, whole) + centre * late) -
                 (step / decimation + 2 * M_PI * centre) * made.fraction;
    return made;
}

/* The peak's score over its threshold, as the margins have it. A fixed threshold is of the input's
 * score, whose window holds the other sub-bands too. */
static double margin_of(const detection *found, const signal_estimate *made,
                        const threshold_setting *threshold) {
    const double own = found->power / found->energy;
    if (threshold->is_cfar)
        return fmax(margin_over((float)own, (float)(own * found->least.as_it_is)), 1);
    const double inverse = 1 / own + 1 / made->score - 1 / found->estimate.score;
    return margin_over((float)(1 / fmax(inverse, 1)), (float)threshold->score);
}

bool restate_detection(const restatement *self, const detection *found, cf32 *scratch,
                       detection *made) {
    const bank *input = self->input;
    const uint32_t octaves = self->plan->octaves;
    if (self->in->end < max_u64(self->in->begin, input->from) + input->plan.length)
        return true;
    signal_estimate peak = estimate_in_input(self, found);
    peak_window window =
        bank_window(input, peak.row, &self->goal->source->rings, self->in, peak.offset);
    window.drift = peak.drift;
    window.scratch = scratch;
    peak.score = score_at(&window, peak.frequency);
    if (peak.score == 0 || peak.offset >= bank_member_of(input, peak.row)->until)
        return true;

    const threshold_setting *threshold = threshold_at(self->goal->picks.thresholds, peak.offset);
    const double margin = margin_of(found, &peak, threshold);
    detection_of_peak(made, input, &peak);
    traces_raise_margin(&self->goal->picks.traces, input, self->in->origin + made->index,
                        made->event.channel, margin);
    if (margin < 1) {
        *made = (detection){0};
        return true;
    }
    made->subband = found->event.channel % self->plan->count;
    made->band.passband = self->plan->passband;
    made->energy = ldexp(found->energy, (int)octaves);
    made->least = found->least;
    made->is_hidden = found->is_hidden;
    made->separated =
        (number_range){found->separated.first << octaves, found->separated.end << octaves};
    made->interferers_end = made->index + input->plan.length;
    if (!read_peak(input, window, threshold->is_cfar && input->overlap == 1, made))
        return false;
    if (!bank_has_interferers(input, threshold->is_cfar, self->goal->several))
        return true;
    made->model = model_allocate(&window);
    if (!made->model)
        return false;
    if (input->overlap > 1 || input->subbands > 1)
        made->spacing = input->spacing - (threshold->is_cfar ? input->cfar_leeway : 0);
    model_fill_at(
        made->model, &window, (fit_point){peak.fraction, peak.frequency},
        (cf32)(sqrt(peak.power) * cexp(I * (peak.phase + made->terms.phase_step * peak.fraction))));
    return true;
}
