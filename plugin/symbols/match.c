#include "plugin/symbols/match.h"

#include "host_dsp/math/energy.h"
#include "plugin/symbols/demodulate.h"
#include "rules/constants.h"

/* A weaker match has too little in each symbol to tell it from a preamble that resembles it. */
#define LEAST_CORRELATION 0.8F
#define PFA_SHARE 0.25 /* so that it adds little to the coherent search's false peaks */

enum { DEMODULATED, SOFT, DESCRAMBLED, MATCHES, ARRAYS };

static size_t array_size(const symbol_plan *plan) {
    return (size_t)plan->before + plan->block + plan->ahead + 2ULL * TEMPLATE_TILE;
}

size_t match_scratch(const symbol_plan *plan) {
    return ARRAYS * array_size(plan);
}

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

/* The match passes `pfa` by its shape alone. Or else its shape and its power, which noise has
 * independently, each pass the square root. Returns its log chance over the one that it needs. */
static double margin_of(const match_job *job, const word_template *shape, int64_t lag, double match,
                        double pfa) {
    const symbol_plan *plan = job->plan;
    const double trials = 2.0 * plan->count * plan->rates * plan->timings;
    const double level = log(fmin(ldexp(PFA_SHARE * pfa, (int)plan->octaves) / trials, 0.5));
    const double own = log_chance(match, fmin(shape->count, plan->word->count) - 2.0);
    const size_t span = (size_t)lround(plan->word->count * shape->per_symbol);
    if (own <= level || own > level / 2)
        return own / level;
    return 2 * fmin(own / level, log_chance_of_power(job, lag, span) / level);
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
                    int64_t lag, word_match *made) {
    const double decimation = 1U << job->plan->octaves;
    const size_t span = (size_t)lround(word->count * shape->per_symbol);
    const cf32 *own = job->samples + (lag - job->first);
    const float *demodulated = job->scratch + job->plan->before + (lag - job->first);
    double mean = 0;
    for (size_t k = 0; k < span; k++)
        mean += (double)demodulated[k] / (double)span;
    const bool is_audio = word->demodulator == DEMODULATOR_AUDIO;
    made->energy = decimation *
                   fmax(energy_of(own, span) - (is_audio ? mean * mean * (double)span : 0), 1e-60);
    if (word->demodulator == DEMODULATOR_ENVELOPE)
        made->frequency = carg(correlation_of(own + 1, own, span)) / (2 * M_PI * decimation);
    if (word->demodulator == DEMODULATOR_DISCRIMINATOR) {
        const bool is_scrambled = word->scrambler[0] > 0;
        made->frequency = (is_scrambled ? mean : made->reading.offset) / (2 * M_PI * decimation);
        if (!is_scrambled &&
            fabs(made->reading.gain) < 2 * M_PI * decimation * word->least_deviation / 4)
            return false;
        if (pow(made->reading.match, 2) < 1 - MISFIT && !is_steady(own, span))
            return false;
    }
    return fabs(made->frequency) <= job->plan->reach;
}

/* `matches` and `soft` are at the lag. */
static void confirm(const match_job *job, uint32_t member, const word_template *shape, int64_t lag,
                    const float *matches, const float *soft) {
    const known_word *word = job->bank->members[member].word;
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
    if (made.margin < 1 || !measure(job, word, shape, lag, &made))
        return;
    made.payload = template_read_payload(shape, word, soft, &made.reading, job->plan->payload);
    job->found(job->context, &made);
}

/* Each local maximum is a candidate. */
static void match_template(const match_job *job, uint32_t number, const float *soft) {
    const symbol_plan *plan = job->plan;
    const word_template *shape = &plan->templates[number];
    const uint32_t member = number % plan->words;
    const float least = job->bank->members[member].word->may_be_inverted ? -LEAST_CORRELATION : -2;
    float *matches = job->scratch + MATCHES * array_size(plan) + 1;
    template_match(shape, soft - 1, plan->block + 2, matches - 1);
    for (int64_t k = 0; k < plan->block; k++) {
        if (!(matches[k] >= LEAST_CORRELATION || matches[k] <= least))
            continue;
        const float sign = matches[k] < 0 ? -1 : 1;
        if (sign * matches[k] > sign * matches[k - 1] && sign * matches[k] >= sign * matches[k + 1])
            confirm(job, member, shape, job->first + k, matches + k, soft + k);
    }
}

void match_block(const match_job *job) {
    const symbol_plan *plan = job->plan;
    const size_t size = array_size(plan), count = plan->before + plan->block + plan->ahead - 1;
    float *demodulated = job->scratch, *soft = job->scratch + SOFT * size;
    float *matched = plan->word->scrambler[0] ? job->scratch + DESCRAMBLED * size : soft;
    demodulate(plan->word->demodulator, job->samples - plan->before, count, demodulated);
    for (uint32_t i = 0, width = 0; i < symbol_plan_templates(plan); i++) {
        const word_template *shape = &plan->templates[i];
        if (shape->width != width)
            moving_mean(demodulated, count, width = shape->width, soft);
        if (matched != soft && i % (plan->timings * plan->words) == 0)
            descramble(plan->word, shape->per_symbol, soft, count - width + 1,
                       job->scratch + MATCHES * size, matched);
        match_template(job, i, matched + plan->before);
    }
}
