#include "plugin/scan/evidence.h"

#include <math.h>

#include "plugin/symbols/template.h"
#include "rules/constants.h"

#define CLOCK_ERROR 200e-6 /* between a transmitter's and a sound card's, at the worst */

#define LONE_PEAK_DB 20.0 /* bursts of other signals reach 17 against a chirp */

/* The chance that B random bits are the word, with no more errors: the sum over k of C(B, k) / 2^B.
 * It is twice that if the word may come either way up. */
static double log_chance_in_bits(const scan_match *one, double bits) {
    double ways = 1, sum = 1;
    for (uint32_t k = 1; k <= one->event.errors && k <= bits; k++)
        sum += ways *= (bits - k + 1) / k;
    return log(sum) - (bits - one->word->may_be_inverted) * M_LN2;
}

/* A dwell's peak has a line's width. */
static bool share_a_transmitter(const scan_match *a, const scan_match *b, const scan_terms *terms) {
    const double width = terms->dwell > 0 ? terms->sample_rate / a->length : a->event.bandwidth / 2;
    return a->event.reference == b->event.reference && a->event.channel == b->event.channel &&
           fabs(a->event.frequency - b->event.frequency) < width;
}

/* These are in samples. A dwell is its own period. */
static size_t period_count(const scan_terms *terms) {
    return terms->dwell > 0 ? 1 : terms->of->period_count;
}

static double period_of(const scan_terms *terms, size_t number) {
    return terms->dwell > 0 ? terms->dwell : terms->of->periods[number] * terms->sample_rate;
}

static double longest_period(const scan_terms *terms) {
    double longest = 0;
    for (size_t i = 0; i < period_count(terms); i++)
        longest = fmax(longest, period_of(terms, i));
    return longest;
}

/* In samples, to each side: a symbol, or the width of a correlation peak; and the clocks' error. */
static double slack_of(const scan_match *one, double apart, const scan_terms *terms) {
    return (one->word ? 1 / one->word->rate : terms->sample_rate / one->event.bandwidth + 1) +
           CLOCK_ERROR * apart;
}

/* The match one frame before, or NULL. An idle payload repeats faster than another protocol's
 * frames, and may hold its word. So a word's must be the last match before it. */
static const scan_match *frame_before(const scan_match *first, const scan_match *one,
                                      const scan_terms *terms) {
    const double longest = longest_period(terms);
    for (const scan_match *each = one; each > first;) {
        const double apart = (double)(one->event.offset - (--each)->event.offset);
        const double slack = slack_of(one, apart, terms);
        if (apart > longest + slack)
            break;
        if (!share_a_transmitter(one, each, terms))
            continue;
        for (size_t i = 0; i < period_count(terms); i++)
            if (fabs(apart - period_of(terms, i)) <= slack)
                return each;
        if (one->word)
            break;
    }
    return NULL;
}

/* Payloads that fill the band and the time give a word one place for each symbol of each channel.
 * A later frame of a chain has only the few places that lie a period on.
 *
 * A preamble, a slower signal or a neighbour's splatter has about half as many free bits, and can
 * nearly spell a word. So a match with no chain counts only half of its bits, unless it is exact,
 * and is either a clean copy or not the first that is exact. */
static bool word_is_evidence(scan_match *one, const scan_match *before, const scan_terms *terms,
                             size_t exact_so_far) {
    const known_word *word = one->word;
    const double bits = word_bits(word), own = log_chance_in_bits(one, bits);
    const double channels =
        word->demodulator == DEMODULATOR_AUDIO ? 1 : fmax(1 / known_word_band(word), 1);
    const double log_places = log((double)terms->samples * word->rate * channels);
    one->log_chance = own + log_places;
    const bool is_clean = pow(10, one->event.peak_snr_db / 10) >= word->known * (1 / MISFIT - 1);
    const bool is_whole = one->event.errors == 0 && (is_clean || exact_so_far > 0);
    if (!before)
        return (is_whole ? own : log_chance_in_bits(one, bits / 2)) + log_places < log(SCAN_CHANCE);
    const double slack = slack_of(one, (double)(one->event.offset - before->event.offset), terms);
    const double places = (double)period_count(terms) * 2 * slack * word->rate;
    one->log_chance = fmin(one->log_chance, before->log_chance + own + log(places));
    return one->log_chance < log(SCAN_CHANCE);
}

/* Any other waveform has passed a `pfa` that noise does not, though other signals' bursts may. It
 * must come twice, a period apart, or be strong. A dwell can make much of one burst, so it must
 * come twice. */
bool evidence_holds(scan_match *matches, size_t count, const scan_terms *terms) {
    size_t exact = 0;
    for (scan_match *one = matches; one < matches + count; one++) {
        const scan_match *before = frame_before(matches, one, terms);
        if (one->word ? word_is_evidence(one, before, terms, exact)
                      : before || (terms->dwell == 0 && one->event.peak_snr_db >= LONE_PEAK_DB))
            return true;
        exact += one->word && one->event.errors == 0;
    }
    return false;
}
