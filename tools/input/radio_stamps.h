/* Finds lost samples from a driver's time stamps, and decides whether to trust the stamps.
 *
 * Each stamp is compared with the previous one plus the samples between them, so drift does not
 * accumulate. A jump forward is a loss, unless the driver counts bytes instead of samples. A jump
 * back means that the clock was set, or that the stamps are not from the sample clock. */
#ifndef TOOLS_INPUT_RADIO_STAMPS_H
#define TOOLS_INPUT_RADIO_STAMPS_H

#include <stdbool.h>
#include <stdint.h>

/* Some drivers count bytes from one of their buffers to the next, and samples within each. */
typedef struct {
    uint64_t sample_bytes; /* 0 while the stamps are taken to count samples */
    uint64_t buffer;       /* in samples */
    uint64_t excused;      /* samples of the first jump put down to this; 0 once confirmed */
} byte_count;

/* Set `rate` and `bytes_likely`, and zero the rest. */
typedef struct {
    double rate;       /* as the driver gives it */
    bool bytes_likely; /* breaks the tie if a jump could be a loss or a byte count */

    bool started, distrusted;
    int64_t last_ns;
    uint64_t since_last;       /* samples since the last stamp */
    uint64_t run, longest_run; /* samples since the last jump, and the most there have been */
    unsigned steady;           /* stamps in a row that agreed with the sample count */
    double drift, drift_span;  /* their total lead, and the span it built up over, in samples */
    byte_count bytes;
} radio_stamps;

typedef struct {
    bool gap;
    uint64_t lost;  /* 0 if unknown */
    bool sets_time; /* the stamp is to be passed on */
} stamp_result;

/* Checks the stamp of a read. `overflowed` says that the driver has reported a loss before it. */
stamp_result stamps_check(radio_stamps *self, int64_t time_ns, bool overflowed);

/* Counts a read's samples, after its stamp has been checked. */
void stamps_count(radio_stamps *self, uint64_t samples);

/* Whether a loss would show in the stamps. */
bool stamps_are_trusted(const radio_stamps *self);

#endif
