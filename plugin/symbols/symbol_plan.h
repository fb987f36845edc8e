/* The channels and the templates with which words are searched for by their symbols. Frequencies
 * are in cycles a sample of the input, and counts of samples are at the channels' rate. */
#ifndef PLUGIN_SYMBOLS_SYMBOL_PLAN_H
#define PLUGIN_SYMBOLS_SYMBOL_PLAN_H

#include "plugin/bank/bank.h"
#include "plugin/symbols/template.h"

typedef struct {
    const known_word *word; /* the first of the bank's, which are all demodulated alike */
    uint32_t count;         /* of channels */
    uint32_t octaves;       /* the rate falls by 2^octaves */
    double *centres;
    double reach; /* a channel takes the signals whose carriers are this near its centre */
    double passband;

    match_plan matching; /* whose templates are [rate][timing][word] */
    uint32_t timings, words;
    uint32_t payload;       /* symbols after a word that are read, to tell its images by */
    uint32_t quiet_windows; /* before a word, of which the quietest gives the background */
} symbol_plan;

/* Whether two words can share their channels and their soft symbols. */
bool words_are_demodulated_alike(const known_word *a, const known_word *b);

/* Starts from zeroed memory. symbol_plan_free() follows whether or not this succeeds. */
int symbol_plan_make(symbol_plan *self, const settings *wanted, const bank *of);
void symbol_plan_free(symbol_plan *self);

static inline uint32_t symbol_plan_templates(const symbol_plan *self) {
    return self->matching.rates * self->matching.each;
}

#endif
