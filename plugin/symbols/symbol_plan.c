#include "plugin/symbols/symbol_plan.h"

#include "rules/soft_symbols.h"

enum {
    MOST_OCTAVES = 12,
    QUIET_WINDOWS = 8,
    PAYLOAD_SYMBOLS = 48, /* two random ones are alike once in 2 * 10^7 */
    LONG_WORD = 64,     /* symbols; noise matches so many too seldom for their power to be needed */
    LAGS_IN_SYMBOL = 4, /* at the least; twice that where a sample may straddle two symbols */
};

#define WIDEST_PASSBAND 0.8 /* of a channel's rate */
#define RATE_STEP 0.5 /* in symbols over a word, so that its ends are at most 1/8 of one off */

bool words_are_demodulated_alike(const known_word *a, const known_word *b) {
    return a->demodulator == b->demodulator && a->least_rate == b->least_rate &&
           a->most_rate == b->most_rate && a->most_deviation == b->most_deviation &&
           a->shift == b->shift && a->count == b->count && a->one == b->one &&
           a->is_coherent == b->is_coherent && a->quiets_noise == b->quiets_noise &&
           memcmp(a->scrambler, b->scrambler, sizeof a->scrambler) == 0;
}

/* How much of its band a signal can lose to a filter's edges. Wide FSK has its tones at the band's
 * very ends, and must keep both. */
static double spare_band(const known_word *word) {
    return fmin(known_word_band(word) / 4, word->most_rate / 2);
}

/* Channels lie half a signal's band apart, or further if there would be too many. Audio has one. */
static int place_channels(symbol_plan *self, const settings *wanted) {
    static const frequency_settings none;
    const known_word *word = self->word;
    const frequency_settings *asked =
        word->demodulator == DEMODULATOR_AUDIO ? &none : &wanted->frequency;
    const uint32_t carriers = frequency_carriers(asked);
    const bool is_half = asked->is_whole_band && format_is_real(wanted->format);
    const double lowest = is_half ? 0 : word->shift + asked->min / wanted->sample_rate;
    const double range = is_half ? 0.5 : (asked->max - asked->min) / wanted->sample_rate;
    const double band = known_word_band(word);
    const int most_each = settings_subbands_each(wanted, carriers);
    TRY(most_each);
    const uint32_t each =
        band >= 1 ? 1 : (uint32_t)fmax(fmin(ceil(2 * range / band), most_each), 1);
    const double step = range / each;
    self->count = carriers * each;
    self->reach = step / 2 + band / 4;
    self->passband = band + fmax(step - spare_band(word), 0);
    self->centres = calloc(self->count, sizeof *self->centres);
    for (uint32_t i = 0; self->centres && i < self->count; i++)
        self->centres[i] = frequency_carrier(asked, i / each) / wanted->sample_rate + lowest +
                           (i % each + 0.5) * step;
    while (self->octaves < MOST_OCTAVES &&
           ldexp(word->most_rate * LAGS_IN_SYMBOL, (int)self->octaves + 1) <= 1 &&
           ldexp(self->passband, (int)self->octaves + 1) <= WIDEST_PASSBAND)
        self->octaves++;
    return self->centres ? PEAKTAG_OK : fail_memory("the references");
}

static int make_templates(symbol_plan *self, const bank *of) {
    const known_word *word = self->word;
    match_plan *matching = &self->matching;
    const double shortest = 1 / ldexp(word->most_rate, (int)self->octaves);
    const double range = log(word->most_rate / word->least_rate);
    matching->rates = (uint32_t)fmax(ceil(range * word->count / RATE_STEP), 1);
    self->timings =
        (uint32_t)ceil(LAGS_IN_SYMBOL * (template_resolves_symbols(shortest) ? 1 : 2) / shortest);
    matching->templates = calloc((size_t)matching->rates * self->timings * of->plan.references,
                                 sizeof *matching->templates);
    self->words = matching->templates ? of->plan.references : 0;
    matching->each = self->timings * self->words;
    bool is_whole = matching->templates != NULL;
    for (uint32_t i = 0; is_whole && i < symbol_plan_templates(self); i++) {
        const uint32_t timing = i / self->words % self->timings,
                       rate = i / self->words / self->timings;
        is_whole = template_make(&matching->templates[i], of->members[i % self->words].word,
                                 shortest * exp(range * (rate + 0.5) / matching->rates),
                                 (double)timing / self->timings);
    }
    return is_whole ? PEAKTAG_OK : fail_memory("the references");
}

int symbol_plan_make(symbol_plan *self, const settings *wanted, const bank *of) {
    match_plan *matching = &self->matching;
    self->word = of->members->word;
    matching->kind = self->word->demodulator;
    matching->one = self->word->one;
    memcpy(matching->scrambler, self->word->scrambler, sizeof matching->scrambler);
    TRY(place_channels(self, wanted));
    TRY(make_templates(self, of));
    const double longest = 1 / ldexp(self->word->least_rate, (int)self->octaves);
    const uint32_t span = (uint32_t)ceil(self->word->count * longest);
    const uint32_t memory = known_word_memory(self->word);
    matching->before = (uint32_t)ceil(memory * longest) + 1;
    self->payload = self->count > 1 ? PAYLOAD_SYMBOLS : 0;
    matching->ahead = span + 4 + (uint32_t)ceil(self->payload * longest) +
                      (memory ? (uint32_t)((SLICER_SYMBOLS + 1) * longest) : 0);
    self->quiet_windows =
        self->word->count < LONG_WORD && !self->word->quiets_noise ? QUIET_WINDOWS : 0;
    matching->block =
        (uint32_t)divide_up(matching->ahead + matching->before, CHANNELISER_HOP) * CHANNELISER_HOP;
    matching->history = (uint32_t)max_u64(self->quiet_windows * (span + 1ULL), matching->before);
    return PEAKTAG_OK;
}

void symbol_plan_free(symbol_plan *self) {
    for (uint32_t i = 0; i < symbol_plan_templates(self); i++)
        free(self->matching.templates[i].taps);
    free(self->matching.templates);
    free(self->centres);
}
