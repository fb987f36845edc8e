/* The tail of the gamma law, which a dwell's test statistic follows in noise. */
#ifndef PEAKS_DECIDE_GAMMA_TAIL_H
#define PEAKS_DECIDE_GAMMA_TAIL_H

#include "peaks/portable.h"

/* ln P(gamma(shape) > statistic) */
PORTABLE double log_gamma_tail(double shape, double statistic);

#endif
