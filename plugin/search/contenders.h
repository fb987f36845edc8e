/* The lags of one row that may yet be the highest of a sliding window, highest first.
 *
 * Both report modes rest on it. A new lag throws out all that it beats, so the first is always the
 * window's highest, and each lag goes in and out once. */
#ifndef PLUGIN_SEARCH_CONTENDERS_H
#define PLUGIN_SEARCH_CONTENDERS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t lag;
    int64_t place; /* what distances are measured in: the lag, or its image round a dwell */
    float score;
    uint16_t bin;
    bool beaten; /* by one that was there when it came */
} contender;

typedef struct {
    contender *items; /* a ring, which grows to the most that it has had to hold */
    uint32_t capacity, first, count;
} contenders;

/* Places must not decrease. The earlier lag wins a tie. */
int contenders_add(contenders *self, contender added);

static inline const contender *contenders_first(const contenders *self) {
    return self->count > 0 ? &self->items[self->first] : 0;
}

/* Takes out the first, if its place is before `place`. */
bool contenders_expire(contenders *self, int64_t place, contender *expired);

#endif
