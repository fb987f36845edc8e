/* The lags of one row that may yet be the highest of a sliding window, highest first.
 *
 * Both report modes rest on it. A new lag throws out all that it beats, so the first is always the
 * window's highest, and each lag goes in and out once. */
#ifndef PLUGIN_DETECT_SLIDING_MAX_H
#define PLUGIN_DETECT_SLIDING_MAX_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t lag;
    int64_t place; /* what distances are measured in: the lag, or its image round a dwell */
    float score;
    float threshold, statistic; /* with CFAR, as in a candidate_peak */
    float whitened_score;       /* likewise */
    uint16_t bin;
    uint8_t variant; /* of the row's reference */
    bool is_cfar : 1;
    bool is_unwhitened : 1; /* it is one of detect/copies.h's */
    bool is_minor : 1;      /* and too low to beat a whitened one */
    bool beaten : 1;        /* by an earlier lag in its window */
} candidate_lag;

typedef struct {
    candidate_lag *items; /* a ring, which grows to the most that it has had to hold */
    uint32_t capacity, first, count;
} sliding_max;

/* Places must not decrease. The earlier lag wins a tie. */
int sliding_max_add(sliding_max *self, const candidate_lag *added);

static inline const candidate_lag *sliding_max_first(const sliding_max *self) {
    return self->count > 0 ? &self->items[self->first] : 0;
}

/* Takes out the first, if its place is before `place`. */
static inline bool sliding_max_expire(sliding_max *self, int64_t place, candidate_lag *expired) {
    if (self->count == 0 || self->items[self->first].place >= place)
        return false;
    *expired = self->items[self->first];
    self->first = (self->first + 1) & (self->capacity - 1);
    self->count--;
    return true;
}

#endif
