#include "plugin/scan/evidence.h"

#include <math.h>

#include "plugin/symbols/template.h"

#define CLOCK_ERROR 200e-6 /* between a transmitter's and a sound card's, at the worst */

/* The chance that random bits hold the word at one place, with no more errors:
 * sum over k of C(B, k) / 2^B, and twice that if it may come either way up. */
static double log_chance_in_payload(const known_word *word, uint32_t errors) {
    const double bits = word_bits(word);
    double ways = 1, sum = 1;
    for (uint32_t k = 1; k <= errors && k <= bits; k++)
        sum += ways *= (bits - k + 1) / k;
    return log(sum) - (bits - word->may_be_inverted) * M_LN2;
}

static bool share_a_transmitter(const peaktag_event *a, const peaktag_event *b) {
    return a->reference == b->reference && a->channel == b->channel &&
           fabs(a->frequency - b->frequency) < a->bandwidth / 2;
}

/* In samples, to each side: a symbol, or the width of a correlation peak; and the clocks' error. */
static double slack_of(const scan_match *one, double apart, double sample_rate) {
    return (one->word ? 1 / one->word->rate : sample_rate / one->event.bandwidth + 1) +
           CLOCK_ERROR * apart;
}

/* The match one frame before, or NULL. An idle payload repeats faster than another protocol's
 * frames, and may hold its word. So a word's must be the last match before it. */
static const scan_match *frame_before(const scan_match *first, const scan_match *one,
                                      const protocol *of, double sample_rate) {
    double longest = 0;
    for (size_t i = 0; i < of->period_count; i++)
        longest = fmax(longest, of->periods[i] * sample_rate);
    for (const scan_match *each = one; each-- > first;) {
        const double apart = (double)(one->event.offset - each->event.offset);
        const double slack = slack_of(one, apart, sample_rate);
        if (apart > longest + slack)
            break;
        if (!share_a_transmitter(&one->event, &each->event))
            continue;
        for (size_t i = 0; i < of->period_count; i++)
            if (fabs(apart - of->periods[i] * sample_rate) <= slack)
                return each;
        if (one->word)
            break;
    }
    return NULL;
}

/* A payload that lasts as long as the samples gives a word one place for each symbol. A later frame
 * of a chain has only the few places that lie a period on. */
static double log_chance_of_chain(const scan_match *one, const scan_match *before,
                                  const protocol *of, double sample_rate, uint64_t samples) {
    const double own = log_chance_in_payload(one->word, one->event.errors);
    const double alone = own + log((double)samples * one->word->rate);
    if (!before)
        return alone;
    const double slack =
        slack_of(one, (double)(one->event.offset - before->event.offset), sample_rate);
    const double places = (double)of->period_count * 2 * slack * one->word->rate;
    return fmin(alone, before->log_chance + own + log(places));
}

/* Any other waveform has passed a `pfa` that noise does not. If it is sent all the time, it must
 * come twice wherever the samples are sure to hold two frames. */
bool evidence_holds(scan_match *matches, size_t count, const protocol *of, double sample_rate,
                    uint64_t samples) {
    bool must_repeat = of->period_count > 0;
    for (size_t i = 0; i < of->period_count; i++)
        must_repeat &= (double)samples > 2 * of->periods[i] * sample_rate;
    for (scan_match *one = matches; one < matches + count; one++) {
        const scan_match *before = frame_before(matches, one, of, sample_rate);
        if (one->word)
            one->log_chance = log_chance_of_chain(one, before, of, sample_rate, samples);
        if (one->word ? one->log_chance < log(SCAN_CHANCE) : before || !must_repeat)
            return true;
    }
    return false;
}
