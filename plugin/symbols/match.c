#include "plugin/symbols/match.h"

#include "host_dsp/math/energy.h"
#include "host_dsp/math/soft_symbols.h"
#include "plugin/symbols/carrier.h"
#include "rules/constants.h"

/* A weaker match has too little in each symbol to tell it from a preamble that resembles it. */
#define LEAST_CORRELATION 0.8F
#define PFA_SHARE 0.25       /* so that it adds little to the coherent search's false peaks */
#define ROUNDING_MARGIN 1e-3 /* several times the error of a back end's match */

/* A bound on the chance that Gaussian noise has a correlation coefficient over r, with F degrees of
 * freedom. Two powers a and b with F / 2 complex samples each have r = (a - b) / (a + b). */
static double log_chance(double r, double freedom) {
    return r <= 0
               ? 0
               : freedom / 2 * log1p(-fmin(r * r, 1 - 1e-12)) - log(r * sqrt(2 * M_PI * freedom));
}

static double log_chance_of_power(const match_job *job, int64_t lag, size_t span) {
    const cf32 *own = job->samples + (lag - job->first);
    double quietest = INFINITY;
    for (int64_t back = 1;
         back <= job->plan->quiet_windows && lag - back * (int64_t)span >= job->begin; back++)
        quietest = fmin(quietest, energy_of(own - back * (int64_t)span, span));
    const double energy = energy_of(own, span);
    const double independent =
        (double)span * fmin(ldexp(job->plan->passband, (int)job->plan->octaves), 1);
    const double freedom = job->bank->is_real && job->plan->word->demodulator == DEMODULATOR_AUDIO
                               ? independent
                               : 2 * independent;
    return energy > quietest ? log_chance((energy - quietest) / (energy + quietest), freedom) +
                                   log(job->plan->quiet_windows)
                             : 0;
}

/* The logarithm of the chance that one lag of one template may have. */
static double level_for(const symbol_plan *plan, double pfa) {
    const double trials = 2.0 * plan->count * plan->matching.rates * plan->timings;
    return log(fmin(ldexp(PFA_SHARE * pfa, (int)plan->octaves) / trials, 0.5));
}

/* The match passes `pfa` by its shape alone. Or else its shape and its power, which noise has
 * independently, each pass the square root. Returns its log chance over the one that it needs. */
static double margin_of(const match_job *job, const word_template *shape, int64_t lag, double match,
                        double pfa) {
    const symbol_plan *plan = job->plan;
    const double level = level_for(plan, pfa);
    const double own = log_chance(match, fmin(shape->count, plan->word->count) - 2.0);
    const size_t span = (size_t)lround(plan->word->count * shape->per_symbol);
    if (own <= level || own > level / 2)
        return own / level;
    return 2 * fmin(own / level, log_chance_of_power(job, lag, span) / level);
}

/* By bisection, for the shape that passes the square root. */
float match_least(const symbol_plan *plan, const threshold_setting *thresholds) {
    double pfa = 0, low = LEAST_CORRELATION, high = 1;
    uint64_t taps = 0;
    for (const threshold_setting *each = thresholds; each; each = each->next)
        pfa = fmax(pfa, each->is_cfar ? each->pfa : 0);
    for (uint32_t i = 0; i < symbol_plan_templates(plan); i++)
        taps = max_u64(taps, plan->matching.templates[i].count);
    const double freedom = fmax((double)min_u64(taps, plan->word->count) - 2, 0);
    for (const double level = level_for(plan, pfa) / 2; high - low > ROUNDING_MARGIN;) {
        const double middle = (low + high) / 2;
        *(log_chance(middle, freedom) <= level ? &high : &low) = middle;
    }
    return (float)(low - ROUNDING_MARGIN);
}

/* A discriminator's sample k spans the time from k to k + 1. Any other is centred on k. */
static double arrival_of(const match_job *job, const known_word *word, const word_template *shape,
                         double lag) {
    const bool is_between = word->demodulator == DEMODULATOR_DISCRIMINATOR;
    const double start = lag + shape->delay - word->start * shape->per_symbol;
    return is_between ? ldexp(start, (int)job->plan->octaves)
                      : ldexp(start - 0.5, (int)job->plan->octaves) + 0.5;
}

/* FSK has a constant envelope. A channel beside it gets only one tone, or the splatter of its
 * steps, and these may spell a word that was not sent. mean(|z|)^2 / mean(|z|^2) is the share of
 * the time that a signal is on, and is pi / 4 for noise. */
static bool is_steady(const cf32 *samples, size_t count) {
    double sum = 0;
    for (size_t k = 0; k < count; k++)
        sum += sqrtf(power_of(samples[k]));
    return sum * sum >= LEAST_MATCH * (double)count * energy_of(samples, count);
}

/* Returns false if the signal belongs to another channel, or has far too small a deviation. */
static bool measure(const match_job *job, const known_word *word, const word_template *shape,
                    int64_t lag, const float *demodulated, word_match *made) {
    const double decimation = 1U << job->plan->octaves;
    const size_t span = (size_t)lround(word->count * shape->per_symbol);
    const cf32 *own = job->samples + (lag - job->first);
    double mean = 0;
    for (size_t k = 0; k < span; k++)
        mean += (double)demodulated[k] / (double)span;
    const bool is_audio = word->demodulator == DEMODULATOR_AUDIO;
    made->energy = decimation *
                   fmax(energy_of(own, span) - (is_audio ? mean * mean * (double)span : 0), 1e-60);
    if (word->demodulator == DEMODULATOR_ENVELOPE)
        made->frequency = carrier_within_pulses(own, span) / decimation;
    if (word->demodulator == DEMODULATOR_DISCRIMINATOR) {
        const bool is_scrambled = word->scrambler[0] > 0;
        made->frequency = (is_scrambled ? mean : made->reading.offset) / (2 * M_PI * decimation);
        if (!is_scrambled &&
            fabs(made->reading.gain) < 2 * M_PI * decimation * word->least_deviation / 4)
            return false;
        if (pow(made->reading.match, 2) < 1 - MISFIT && !is_steady(own, span))
            return false;
    }
    if (fabs(made->frequency) > job->plan->reach)
        return false;
    if (word->demodulator == DEMODULATOR_ENVELOPE)
        made->frequency = carrier_of_word(own, span, job->plan->reach * decimation) / decimation;
    return true;
}

static void confirm(const match_job *job, const template_matches *found, size_t k) {
    const word_template *shape = &job->plan->matching.templates[found->number];
    const uint32_t member = found->number % job->plan->words;
    const known_word *word = job->bank->members[member].word;
    const int64_t lag = job->first + (int64_t)k;
    const float *matches = found->matches + k, *soft = found->soft + k;
    const double bend = matches[-1] + matches[1] - 2 * matches[0];
    const double late =
        job->plan->timings > 1 || bend == 0 ? 0 : (matches[-1] - matches[1]) / (2 * bend);
    word_match made = {member, arrival_of(job, word, shape, (double)lag + late),
                       template_read(shape, word, soft)};
    const threshold_setting *threshold =
        threshold_at(job->thresholds, (uint64_t)fmax(made.arrival, 0));
    if (!threshold->is_cfar || made.reading.errors > word_errors_allowed(word))
        return;
    const double match = fabs(made.reading.match);
    made.snr = word->known * match * match / fmax(1 - match * match, 1e-7);
    made.margin = margin_of(job, shape, lag, match, threshold->pfa);
    if (made.margin < 1 || !measure(job, word, shape, lag, found->demodulated + k, &made))
        return;
    made.payload = template_read_payload(shape, word, soft, &made.reading, job->plan->payload);
    job->found(job->context, &made);
}

/* Each local maximum is a candidate. */
static void confirm_maxima(void *context, const template_matches *found) {
    const match_job *job = context;
    const word_template *shape = &job->plan->matching.templates[found->number];
    for (size_t k = 0; k < job->lags; k++) {
        const float *match = found->matches + k, sign = *match < 0 ? -1 : 1;
        if (is_match(shape, *match, LEAST_CORRELATION) && sign * *match > sign * match[-1] &&
            sign * *match >= sign * match[1])
            confirm(job, found, k);
    }
}

void match_words(const match_job *job) {
    match_job own = *job;
    match_lags(&job->plan->matching, job->samples, job->lags, job->scratch, confirm_maxima, &own);
}
