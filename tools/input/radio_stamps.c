#include "tools/input/radio_stamps.h"

#include <math.h>

#include "tools/input/input.h"

#define WORST_DRIFT 100e-6 /* between two cheap crystals */
#define LONGEST_LOSS 1e12  /* samples. A longer jump is a clock being set to the date. */

enum { STEADY_STAMPS = 3 }; /* in a row, which stamps from the host's clock do not manage */

/* By how many samples a stamp is ahead of the last one and the count. */
static double lead_of(const radio_stamps *self, int64_t time_ns) {
    const long double elapsed_ns = (long double)time_ns - self->last_ns;
    return (double)(elapsed_ns * self->rate / 1e9) - (double)self->since_last;
}

/* The lead less the measured drift, or 0 if drift could account for all of it. The uncertainty of
 * the drift falls as 1 / span, until a single lost sample shows. */
static double jump_in(const radio_stamps *self, double lead) {
    const double span = fmax(self->drift_span, 1), since = (double)self->since_last;
    const double nanosecond = self->rate / 1e9, rounding = 0.5 + nanosecond;
    const double uncertainty = fmin(WORST_DRIFT, rounding / span);
    /* Rounding to whole nanoseconds is not drift, and would bias the length of a long loss. */
    const double seen = fabs(self->drift) > 2 * nanosecond ? self->drift / span : 0;
    const double drift = fmax(-WORST_DRIFT, fmin(seen, WORST_DRIFT));
    const double jump = (lead - since * drift) / (1 + drift);
    return fabs(jump) <= rounding + since * uncertainty ? 0 : round(jump);
}

static stamp_result step_evenly(radio_stamps *self, double lead) {
    self->steady++;
    self->drift += lead;
    self->drift_span += (double)self->since_last;
    if (self->bytes.excused == 0 || self->run < self->bytes.buffer)
        return (stamp_result){0};
    /* A count of bytes would have jumped again by now, so its first jump was a loss after all. */
    const stamp_result late = {.gap = true, .lost = self->bytes.excused};
    self->bytes = (byte_count){0};
    return late;
}

static stamp_result step_back(radio_stamps *self) {
    if (self->steady >= STEADY_STAMPS)
        return (stamp_result){.gap = true};
    self->distrusted = true;
    say("warning: the radio's time stamps do not follow its samples, so they are ignored from now "
        "on");
    return (stamp_result){0};
}

/* The bytes in a sample, if a jump is that of a byte count at the end of a buffer, or else 0. Such
 * a count jumps after every buffer, so it cannot follow a longer run without a jump. */
static uint64_t bytes_per_sample(const radio_stamps *self, uint64_t jump, bool overflowed) {
    if (self->run < self->longest_run)
        return 0;
    if (overflowed)
        return self->bytes_likely && jump >= self->run ? 2 : 0;
    for (uint64_t bytes = 2; bytes <= 8; bytes *= 2)
        if (jump == (bytes - 1) * self->run)
            return bytes;
    return 0;
}

/* Turns a byte count back into whole buffers and a part of one, which starts the next run. */
static stamp_result skip_bytes(radio_stamps *self, uint64_t jump, uint64_t run) {
    byte_count *count = &self->bytes;
    if (jump == (count->sample_bytes - 1) * run) {
        count->buffer = run;
        return (stamp_result){0};
    }
    const uint64_t ticks = run + jump, buffer_bytes = count->sample_bytes * count->buffer;
    const uint64_t part = ticks % buffer_bytes, place = ticks / buffer_bytes * count->buffer + part;
    if (part >= count->buffer || place < run)
        return (stamp_result){.gap = true};
    self->run = part;
    return (stamp_result){.gap = place > run, .lost = place - run};
}

static stamp_result step_forward(radio_stamps *self, uint64_t jump, bool overflowed) {
    const uint64_t run = self->run;
    const bool is_first = self->bytes.sample_bytes == 0;
    if (is_first)
        self->bytes = (byte_count){bytes_per_sample(self, jump, overflowed), run, 0};
    self->longest_run = max_u64(self->longest_run, run);
    self->run = 0;
    if (self->bytes.sample_bytes == 0)
        return (stamp_result){.gap = true, .lost = jump};
    const stamp_result result = skip_bytes(self, jump, run);
    self->bytes.excused = is_first ? jump - result.lost : 0;
    return result;
}

static stamp_result compare(radio_stamps *self, int64_t time_ns, bool overflowed) {
    const double lead = lead_of(self, time_ns), jump = jump_in(self, lead);
    if (jump == 0)
        return step_evenly(self, lead);
    stamp_result result = {.gap = true};
    if (jump < 0)
        result = step_back(self);
    else if (jump < LONGEST_LOSS)
        result = step_forward(self, (uint64_t)jump, overflowed);
    self->steady = 0;
    return result;
}

stamp_result stamps_check(radio_stamps *self, int64_t time_ns, bool overflowed) {
    stamp_result result = {.sets_time = !self->started};
    if (stamps_are_trusted(self))
        result = compare(self, time_ns, overflowed);
    result.gap |= overflowed;
    /* The library would take a drifted stamp for a gap, so stamps are passed on only at gaps. */
    result.sets_time |= result.gap && !self->distrusted && self->bytes.sample_bytes == 0;
    self->started = true;
    self->last_ns = time_ns;
    self->since_last = 0;
    return result;
}

void stamps_count(radio_stamps *self, uint64_t samples) {
    self->since_last += samples;
    self->run += samples;
}

bool stamps_are_trusted(const radio_stamps *self) {
    return self->started && !self->distrusted;
}
