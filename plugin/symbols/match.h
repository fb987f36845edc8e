/* Finds the words among the lags of one channel that a back end has marked, and decides on them. */
#ifndef PLUGIN_SYMBOLS_MATCH_H
#define PLUGIN_SYMBOLS_MATCH_H

#include "plugin/detect/threshold.h"
#include "plugin/symbols/symbol_plan.h"

typedef struct {
    uint32_t member;
    double arrival; /* of the reference's first sample, as an index of the input */
    word_reading reading;
    payload_start payload;
    double frequency; /* from the channel's centre, in cycles a sample of the input */
    double energy;    /* in the channel, at the input's rate */
    double snr;       /* of the match */
    double margin;    /* the logarithm of its chance in noise, over that of the least that passes */
} word_match;

typedef struct {
    const symbol_plan *plan;
    const bank *bank;
    const threshold_setting *thresholds;
    int64_t first;       /* lag */
    size_t lags;         /* at most a block */
    const cf32 *samples; /* at that lag, with the plan's history before it */
    int64_t begin;       /* the channel's first index that has samples */
    float *scratch;
    void (*found)(void *context, const word_match *match);
    void *context;
} match_job;

/* The least correlation coefficient that a back end must mark. */
float match_least(const symbol_plan *plan, const threshold_setting *thresholds);

void match_words(const match_job *job);

#endif
