/* The plain versions: each formula as it is written, in float64. */
#ifndef TESTS_CHECK_PLAIN_H
#define TESTS_CHECK_PLAIN_H

#include <complex.h>

#include "backend/job.h"

/* Stores value i of raw samples. An integer format rounds it, and needs it to lie within +-1. */
void plain_store(void *raw, sample_format format, size_t i, double complex value);
/* Value i, scaled. One that is not finite is 0, and is added to the count. */
double complex plain_load(const void *raw, sample_format format, size_t i, size_t *non_finite);

double plain_energy(const double complex *x, size_t count);
double complex plain_correlation(const double complex *x, const double complex *r, size_t count);
/* exp(j 2 pi turns) */
double complex plain_phasor(double turns);

/* One reference against one channel, for the lags of one run. */
typedef struct {
    double *cells;    /* [lag][bin] */
    double *highest;  /* s(n) */
    double *quietest; /* the least energy of its periods' windows, leaving out silent ones */
} plain_run;

/* `x` is the channel's samples from position job->begin. The arrays last as long as the row. */
plain_run plain_score(const bank_plan *plan, const search_job *job, uint32_t run,
                      uint32_t reference, const double complex *x);

/* For qsort(), of items that begin with a double. */
int by_value(const void *a, const void *b);

#endif
