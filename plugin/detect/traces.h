/* The optional outputs beside each sample. Each is the maximum over the references. */
#ifndef PLUGIN_DETECT_TRACES_H
#define PLUGIN_DETECT_TRACES_H

#include "plugin/bank/bank.h"
#include "plugin/detect/threshold.h"

/* Each has a value for each of the ring's samples and channels, or is NULL. */
typedef struct {
    float *scores;  /* s(n) */
    float *margins; /* score / (1 - score), over the same ratio for the threshold */
    uint64_t mask;  /* the ring's capacity - 1 */

    /* For a search of sub-bands. Its position p is the ring's p * 2^octaves + shift, and each of
     * the ring's channels has `subbands` of its own. Otherwise all are 0. */
    uint32_t octaves, subbands;
    uint64_t shift;
} lag_traces;

float margin_over(float score, float threshold);

/* Raises the traces to a job's candidates. */
void traces_keep(const lag_traces *self, const bank *of, const threshold_setting *thresholds,
                 const search_job *job, const search_result *result);

/* Raises the margin of one peak, at its position in the input. */
static inline void traces_raise_margin(const lag_traces *self, const bank *of, uint64_t position,
                                       uint32_t channel, double margin) {
    if (!self->margins)
        return;
    float *kept = &self->margins[(position & self->mask) * of->plan.channels + channel];
    *kept = fmaxf(*kept, (float)margin);
}

#endif
