/* Whitening and the snapshots as docs/statistics.md words them, in float64, for one whole channel
 * of one stretch. Only the CFAR threshold's own formula is shared with the back ends. */
#ifndef TESTS_CHECK_PLAIN_WHITENING_H
#define TESTS_CHECK_PLAIN_WHITENING_H

#include <complex.h>

#include "rules/cfar.h"

typedef struct {
    const bank_plan *plan;
    number_range samples; /* indices */
    const double complex *input;
    double complex *whitened;
    double *gains; /* [block][M]: smoothed */
    bool *is_cut;
    double *hiding;         /* [block]: over 1 if it may hide copies */
    block_band *bands;      /* [block][shape] */
    float *through, *total; /* [shape][snapshot] and [snapshot] */
    job_extent extent;      /* of all the blocks and snapshots */
} plain_channel;

/* The arrays last as long as the row. */
plain_channel plain_whiten(const bank_plan *plan, number_range samples, const double complex *x);

step_threshold plain_threshold(const plain_channel *self, const search_job *job, uint32_t run,
                               uint32_t lag, uint32_t reference, uint32_t group);

#endif
