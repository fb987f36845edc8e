/* The screen: a cheap test of each row FFT, which is one strip at one frequency. Only those that
 * may hold a candidate are then computed in full. docs/screening.md derives it.
 *
 * It tests one lag in every `stride`, by transforming only the bins about the references' band:
 *
 *     bins   0 ........ first_bin [ points = size / stride ] ........ size
 *     lags   0       stride       2 stride  ...      each must stay under its limit
 *
 * A peak between two tested lags shows at one of them, so each covers the lags up to its
 * neighbours. Its limit is the lowest threshold among those, less the loss between tested lags, and
 * less the segment's margin for the omitted bins and for rounding. */
#ifndef RULES_SCREEN_H
#define RULES_SCREEN_H
#include <stdio.h>

#include "backend/backend.h"
#include "rules/cfar.h"

enum { SCREEN_STRIDES = 12 }; /* 1, 2, 4 ... */

/* The margin's square is a row FFT's mean power, with omitted bins weighted by this. Their sum is
 * Gaussian, and passes four deviations in one direction once in 1e8. */
#define OUTSIDE_WEIGHT 16.0F

/* Complex Gaussian noise passes this many deviations in one direction once in a million. */
#define SURE_AMPLITUDE 3.4F

/* What a stride costs the worst of a bank's references. */
typedef struct {
    float share;     /* of a peak's amplitude, half a stride away; 0 for too wide a band */
    float deviation; /* of the independent noise there, over that of all the noise */
    float leak;      /* the share of the reference's energy that is left out */
} stride_loss;

typedef struct screen_plan {
    float statistic; /* that its cells will usually need to pass */
    double centre;   /* of the references' band, in cycles a sample */
    stride_loss losses[SCREEN_STRIDES];
} screen_plan;

/* One way to screen a bank. */
typedef struct {
    uint32_t stride, points; /* both 0 for no screen */
    uint32_t first_bin;
    stride_loss loss;
} screen_shape;

/* The references' spectra are mixed to the grid's lowest frequency. */
HOST_DEVICE screen_shape screen_shape_of(const bank_plan *plan, uint32_t size, uint32_t stride) {
    const int64_t centre = llround((plan->screen->centre + plan->grid.lowest) * size);
    const uint32_t points = size / stride;
    const screen_shape shape = {stride, points,
                                stride > 1 ? (uint32_t)(centre - points / 2) & (size - 1) : 0,
                                plan->screen->losses[log2_of(stride)]};
    return shape;
}

/* Adds the screen, if there is one, to the bank's method. */
static inline void screen_describe(screen_shape screen, bank_shape *shape) {
    const size_t used = strlen(shape->method);
    if (screen.stride > 0)
        (void)snprintf(shape->method + used, sizeof shape->method - used, ", screened on %u bins",
                       screen.points);
}

/* The share of its amplitude that a peak with that statistic is sure to show. A fixed threshold
 * says nothing of the noise, which may be as high as the screen lets pass. */
HOST_DEVICE float screen_share(stride_loss loss, bool whitened, float statistic) {
    return fmaxf(loss.share -
                     loss.deviation * (whitened ? fminf(SURE_AMPLITUDE / sqrtf(statistic), 1) : 1),
                 0);
}

/* Roughly the share of row FFTs, of `lags` each, that the screen keeps in white noise. The margin
 * takes the highest of all references and frequencies in each bin: about four times the mean. */
HOST_DEVICE double screen_kept(const bank_plan *plan, screen_shape shape, bool whitened,
                               double statistic, double lags) {
    const stride_loss loss = shape.loss;
    const double periods = plan->periods;
    const double limit = screen_share(loss, whitened, (float)statistic) * sqrt(statistic) -
                         sqrt(4 * OUTSIDE_WEIGHT * loss.leak * periods);
    const double over = limit * limit / periods; /* the mean */
    if (limit <= 0 || over <= 1)
        return 1;
    const double chance =
        exp(-periods * (over - 1 - log(over))) / sqrt(2 * M_PI * periods) / (over - 1);
    return fmin(lags / shape.stride * chance, 1.0);
}

/* A job whose threshold is low is faster unscreened. */
HOST_DEVICE bool job_is_screened(const bank_plan *plan, const search_job *job, screen_shape shape,
                                 uint32_t hop) {
    const double statistic =
        job->is_cfar ? job->statistic : (double)job->fixed_threshold * plan->length * plan->periods;
    return shape.stride > 0 && screen_kept(plan, shape, job->is_cfar, statistic, hop) < 0.25;
}

/* The amplitude that a row FFT must stay under, where `threshold` is the least that passes. */
HOST_DEVICE float screen_limit(float share, float threshold, float margin) {
    return larger(share * threshold - margin, 0);
}

#endif
