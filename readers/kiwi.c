/* A KiwiSDR's GPS stamps, which give each block of its WAV file a time and show where the network
 * lost blocks. They count from the start of the GPS week, and do not say which week it is. */
#include <math.h>

#include "readers/containers.h"

enum {
    OLD_FIX = 252, /* seconds since the last one, where the receiver stops counting */
    NO_FIX = 255,  /* in place of that age */
    STALE = 2,     /* this many first stamps may be left from an earlier connection */
};
#define SECOND 1000000000LL
#define WEEK (604800 * SECOND)

/* The age of the fix, a spare byte, the second and the nanosecond. */
file_segment kiwi_read_stamp(recording *self, const unsigned char *bytes) {
    if (bytes[0] >= OLD_FIX && self->segment_count >= STALE)
        self->warning = "has a stale GPS fix, 252 s old or more, so its times may have drifted; "
                        "record it again when the receiver has a fix";
    const int64_t time_ns = (int64_t)(number_at(bytes + 2, 4) * SECOND + number_at(bytes + 6, 4));
    return (file_segment){.has_time = bytes[0] != NO_FIX && time_ns > 0, .time_ns = time_ns};
}

/* Modulo a week, from -WEEK / 2 to WEEK / 2. */
static int64_t time_between(const file_segment *from, const file_segment *to) {
    const int64_t step = (to->time_ns - from->time_ns) % WEEK;
    return step - step / (WEEK / 2) * WEEK;
}

/* The header's rate is some 10 ppm off, so the true one is measured on contiguous blocks. */
static double fit_rate(const recording *self) {
    double samples = 0, seconds = 0;
    for (const file_segment *to = self->segments + 1; to < self->segments + self->segment_count;
         to++) {
        const double step = (double)time_between(to - 1, to) / SECOND, count = (double)to[-1].count;
        if (to[-1].has_time && to->has_time &&
            fabs(step * self->sample_rate - count) < 0.01 * count) {
            samples += count;
            seconds += step;
        }
    }
    return seconds > 0 ? samples / seconds : 0;
}

/* Samples that the stamps put between a block and the next. */
static double missing_after(const file_segment *block, double rate) {
    return round((double)time_between(block, block + 1) / SECOND * rate) - (double)block->count;
}

/* Only whole blocks are lost, so a stamp is trusted if it lies whole blocks from a neighbour's. */
static bool fits_next(const file_segment *block, double rate, double most_missing) {
    const double missing = missing_after(block, rate);
    return block->has_time && block[1].has_time && missing >= 0 && missing <= most_missing &&
           fmod(missing, (double)block->count) == 0;
}

/* Stale stamps agree with each other, so the first ones must lead closely up to the rest. */
static void drop_odd_stamps(recording *self, double rate) {
    for (size_t i = self->segment_count; i-- > 0;) {
        file_segment *block = &self->segments[i];
        const bool is_last = i + 1 == self->segment_count, is_early = i < STALE && !is_last;
        block->has_time = (!is_last && fits_next(block, rate, is_early ? rate : INFINITY)) ||
                          (!is_early && i > 0 && fits_next(block - 1, rate, INFINITY));
    }
}

static int64_t duration_ns(uint64_t samples, double rate) {
    return llround(fmin((double)samples / rate * SECOND, WEEK));
}

/* Places a block after the one before it. A clock that steps back is a gap of unknown length. */
static void follow_on(file_segment *block, double rate) {
    const file_segment *last = block - 1;
    const double missing = block->has_time ? missing_after(last, rate) : 0;
    block->after_gap = fabs(missing) > 1; /* a new fix may nudge the clock */
    block->index = last->index + last->count + (missing > 1 ? (uint64_t)missing : 0);
    block->time_ns = last->time_ns +
                     (block->has_time ? time_between(last, block) : duration_ns(last->count, rate));
    block->has_time = true;
}

void kiwi_set_times(recording *self) {
    const double rate = fit_rate(self);
    drop_odd_stamps(self, rate);
    file_segment *const first = self->segments, *const end = first + self->segment_count,
                        *good = first;
    while (good < end && !good->has_time)
        good++;
    if (good == end) {
        self->warning = "has no usable GPS stamps, so it gives no times and shows no lost blocks";
        return;
    }
    self->stamp_rate = rate;
    first->time_ns = good->time_ns - duration_ns(good->position, rate);
    first->has_time = true;
    for (file_segment *block = first + 1; block < end; block++)
        follow_on(block, rate);
}
