/* The impulse blanker, in float64 and straight from its definition. */
#ifndef TESTS_CHECK_PLAIN_BLANKING_H
#define TESTS_CHECK_PLAIN_BLANKING_H

#include <complex.h>

#include "backend/job.h"

/* Blanks `count` samples, the first of which has the index `first`. */
void plain_blank(blanker_plan plan, double background, int64_t first, size_t count,
                 double complex *x);

#endif
