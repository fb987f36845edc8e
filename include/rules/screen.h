/* The screen: a cheap look at each *line*, which is one strip at one frequency. It keeps the lines
 * that may hold a hit, and only those are measured. docs/screening.md derives it.
 *
 * It looks at one lag in every `stride`, by transforming only the bins about the references' band:
 *
 *     bins   0 ........ first_bin [ points = size / stride ] ........ size
 *     lags   0       stride       2 stride  ...      each must stay under its *limit*
 *
 * A peak between two of its *points* shows at one or the other, so each answers for the lags up to
 * its neighbours: its *reach*. A limit is the lowest bar there, less what the lags between may add,
 * and less the segment's *margin* for the bins that are left out and for rounding. */
#ifndef RULES_SCREEN_H
#define RULES_SCREEN_H
#include <stdio.h>

#include "backend/backend.h"
#include "rules/noise_ratio.h"

enum { SCREEN_STRIDES = 12 }; /* 1, 2, 4 ... */

/* The margin's square is the mean of a line's power, with its bins weighted by these. What is left
 * out is Gaussian, and passes four deviations in one direction once in 1e8. */
#define OUTSIDE_DOUBT 16.0F

/* Complex Gaussian noise passes this many deviations in one direction once in a million. */
#define SURE_AMPLITUDE 3.4F

/* What a stride costs the worst of a bank's references. */
typedef struct {
    float share; /* of a peak's amplitude, that the lags beside it keep; 0 for too wide a band */
    float deviation; /* of what they have instead, over the noise's */
    float leak;      /* the share of the reference's energy that is left out */
} stride_loss;

typedef struct screen_plan {
    float statistic; /* that its cells will usually need */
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

/* The share of its amplitude that a peak at that height is sure to show. A threshold says nothing
 * of the noise, which may be as high as the screen lets pass. */
HOST_DEVICE float screen_share(stride_loss loss, bool whitened, float statistic) {
    return fmaxf(loss.share -
                     loss.deviation * (whitened ? fminf(SURE_AMPLITUDE / sqrtf(statistic), 1) : 1),
                 0);
}

/* Roughly the share of lines that it keeps in white noise, if each has so many lags. The margin
 * takes the highest of all references and frequencies in each bin, or about four times the mean. */
HOST_DEVICE double screen_kept(const bank_plan *plan, screen_shape shape, bool whitened,
                               double statistic, double lags) {
    const stride_loss loss = shape.loss;
    const double periods = plan->periods;
    const double limit = screen_share(loss, whitened, (float)statistic) * sqrt(statistic) -
                         sqrt(4 * OUTSIDE_DOUBT * loss.leak * periods);
    const double over = limit * limit / periods; /* the mean */
    if (limit <= 0 || over <= 1)
        return 1;
    const double chance =
        exp(-periods * (over - 1 - log(over))) / sqrt(2 * M_PI * periods) / (over - 1);
    return fmin(lags / shape.stride * chance, 1.0);
}

/* A job that wants lags under the bar, or whose bar is low, is better off without. */
HOST_DEVICE bool job_is_screened(const bank_plan *plan, const search_job *job, screen_shape shape,
                                 uint32_t hop) {
    const double statistic =
        job->is_cfar ? job->statistic : (double)job->fixed_threshold * plan->length * plan->periods;
    return shape.stride > 0 && !job->wants_near_misses &&
           screen_kept(plan, shape, job->is_cfar, statistic, hop) < 0.25;
}

/* The amplitude that a line must stay under, where `threshold` is the least that passes. */
HOST_DEVICE float screen_limit(float share, float threshold, float margin) {
    return fmaxf(share * threshold - margin, 0);
}

#endif
