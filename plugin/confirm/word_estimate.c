#include "plugin/confirm/word_estimate.h"

#include "plugin/bank/window.h"

#define FILTER_LEAKAGE 1e-8 /* of the input's power; the stop band is 10 dB lower still */

/* A word may have lost half a symbol at either end of the input. */
bool word_estimate(const word_place *at, const word_match *match, detection *made) {
    const bank *of = at->bank;
    const bank_member *member = &of->members[match->member];
    const known_word *word = member->word;
    const uint32_t length = of->plan.length;
    const double first = (double)at->begin, last = (double)at->in->end - length;
    const double offset = fmax(fmin(round(match->arrival), last), first);
    if (last < first || fabs(offset - match->arrival) > fmax(0.5 / word->rate, 0.5) ||
        (uint64_t)offset >= min_u64(member->until, at->end))
        return false;

    signal_estimate peak = {
        .row = at->channel * of->plan.references + match->member,
        .offset = (uint64_t)offset,
        .frequency = remainder(at->plan->centres[at->number] + match->frequency - word->shift, 1),
        .fraction = fmax(fmin(match->arrival - offset, 0.5), -0.5),
        .gain = sqrt(match->energy / member->traits.energy),
        .power = match->energy,
        .noise = match->energy / match->snr};
    const peak_window window = bank_window(of, peak.row, at->rings, at->in, peak.offset);
    const cf32 *samples = window_read(&window, 0, at->scratch);
    const cf32 *mixed = window_mixed(&window, peak.frequency, at->scratch + window.size);
    const double complex c = correlation_of(samples, mixed, length);
    const double energy = energy_of(samples, length);
    if (!(energy > 0 && match->energy > FILTER_LEAKAGE * energy))
        return false;
    peak.score = fmin(creal(c * conj(c)) / energy, 1);
    peak.phase = carg(c);

    *made = (detection){0};
    detection_of_peak(made, of, &peak);
    made->subband = at->number;
    rivals_note_reading(made, of, &match->reading);
    made->word.margin = match->margin;
    made->word.payload = match->payload;
    made->word.is_demodulated = true;
    return true;
}
