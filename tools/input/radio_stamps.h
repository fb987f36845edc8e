/* What a driver's time stamps say about lost samples, and whether they can be believed.
 *
 * Each stamp is held against the one before it and the samples in between, so drift never adds up.
 * A jump forward is a loss, unless it is just what a count of bytes would show. A jump back is no
 * loss: the clock was set, or the stamps do not come from the sample clock at all. */
#ifndef TOOLS_INPUT_RADIO_STAMPS_H
#define TOOLS_INPUT_RADIO_STAMPS_H

#include <stdbool.h>
#include <stdint.h>

/* Some drivers count bytes from one of their buffers to the next, and samples within each. */
typedef struct {
    uint64_t sample_bytes; /* 0 while the stamps are taken to count samples */
    uint64_t buffer;       /* in samples */
    uint64_t excused;      /* of the first jump; 0 once a second has borne it out */
} byte_count;

/* Set `rate` and `bytes_likely`, and zero the rest. */
typedef struct {
    double rate;       /* as the driver gives it */
    bool bytes_likely; /* settles a jump that could be either */

    bool started, distrusted;
    int64_t last_ns;
    uint64_t since_last;       /* samples since the last stamp */
    uint64_t run, longest_run; /* samples since the last jump, and the most there have been */
    unsigned steady;           /* stamps in a row that kept to the count */
    double drift, drift_span;  /* what those stamps have gained, and over how many samples */
    byte_count bytes;
} radio_stamps;

typedef struct {
    bool gap;
    uint64_t lost;  /* 0 if unknown */
    bool sets_time; /* the stamp is to be passed on */
} stamp_verdict;

/* Judges the stamp of a read. `overflowed` says that the driver has reported a loss before it. */
stamp_verdict stamps_judge(radio_stamps *self, int64_t time_ns, bool overflowed);

/* Counts a read's samples, after any stamp of its own has been judged. */
void stamps_count(radio_stamps *self, uint64_t samples);

/* Whether a loss would show in them. */
bool stamps_are_believed(const radio_stamps *self);

#endif
