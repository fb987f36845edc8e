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

/* What is left of a lead without the drift seen so far, or 0 if it may all be drift. The longer
 * the drift has been watched, the less doubt there is, until one lost sample shows. */
static double jump_in(const radio_stamps *self, double lead) {
    const double span = fmax(self->drift_span, 1), since = (double)self->since_last;
    const double nanosecond = self->rate / 1e9, rounding = 0.5 + nanosecond;
    const double doubt = fmin(WORST_DRIFT, rounding / span);
    /* What stamps in whole nanoseconds can show is no drift, and would skew a long loss. */
    const double seen = fabs(self->drift) > 2 * nanosecond ? self->drift / span : 0;
    const double drift = fmax(-WORST_DRIFT, fmin(seen, WORST_DRIFT));
    const double jump = (lead - since * drift) / (1 + drift);
    return fabs(jump) <= rounding + since * doubt ? 0 : round(jump);
}

static stamp_verdict keep_step(radio_stamps *self, double lead) {
    self->steady++;
    self->drift += lead;
    self->drift_span += (double)self->since_last;
    if (self->bytes.excused == 0 || self->run < self->bytes.buffer)
        return (stamp_verdict){0};
    /* A count of bytes would have jumped again by now, so its first jump was a loss after all. */
    const stamp_verdict late = {.gap = true, .lost = self->bytes.excused};
    self->bytes = (byte_count){0};
    return late;
}

static stamp_verdict step_back(radio_stamps *self) {
    if (self->steady >= STEADY_STAMPS)
        return (stamp_verdict){.gap = true};
    self->distrusted = true;
    say("warning: the radio's time stamps do not follow its samples, so they are ignored from now "
        "on");
    return (stamp_verdict){0};
}

/* The bytes in a sample, if a jump is that of a byte count at the end of a buffer, or else 0. Such
 * a count jumps after every buffer, so it cannot have kept step for longer before. */
static uint64_t bytes_explaining(const radio_stamps *self, uint64_t jump, bool overflowed) {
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
static stamp_verdict skip_bytes(radio_stamps *self, uint64_t jump, uint64_t run) {
    byte_count *count = &self->bytes;
    if (jump == (count->sample_bytes - 1) * run) {
        count->buffer = run;
        return (stamp_verdict){0};
    }
    const uint64_t ticks = run + jump, buffer_bytes = count->sample_bytes * count->buffer;
    const uint64_t part = ticks % buffer_bytes, place = ticks / buffer_bytes * count->buffer + part;
    if (part >= count->buffer || place < run)
        return (stamp_verdict){.gap = true};
    self->run = part;
    return (stamp_verdict){.gap = place > run, .lost = place - run};
}

static stamp_verdict step_forward(radio_stamps *self, uint64_t jump, bool overflowed) {
    const uint64_t run = self->run;
    const bool is_first = self->bytes.sample_bytes == 0;
    if (is_first)
        self->bytes = (byte_count){bytes_explaining(self, jump, overflowed), run, 0};
    self->longest_run = max_u64(self->longest_run, run);
    self->run = 0;
    if (self->bytes.sample_bytes == 0)
        return (stamp_verdict){.gap = true, .lost = jump};
    const stamp_verdict verdict = skip_bytes(self, jump, run);
    self->bytes.excused = is_first ? jump - verdict.lost : 0;
    return verdict;
}

static stamp_verdict compare(radio_stamps *self, int64_t time_ns, bool overflowed) {
    const double lead = lead_of(self, time_ns), jump = jump_in(self, lead);
    if (jump == 0)
        return keep_step(self, lead);
    stamp_verdict verdict = {.gap = true};
    if (jump < 0)
        verdict = step_back(self);
    else if (jump < LONGEST_LOSS)
        verdict = step_forward(self, (uint64_t)jump, overflowed);
    self->steady = 0;
    return verdict;
}

stamp_verdict stamps_judge(radio_stamps *self, int64_t time_ns, bool overflowed) {
    stamp_verdict verdict = {.sets_time = !self->started};
    if (stamps_are_believed(self))
        verdict = compare(self, time_ns, overflowed);
    verdict.gap |= overflowed;
    /* The library takes a stamp that has drifted for a gap, so it gets one only at a gap. */
    verdict.sets_time |= verdict.gap && !self->distrusted && self->bytes.sample_bytes == 0;
    self->started = true;
    self->last_ns = time_ns;
    self->since_last = 0;
    return verdict;
}

void stamps_count(radio_stamps *self, uint64_t samples) {
    self->since_last += samples;
    self->run += samples;
}

bool stamps_are_believed(const radio_stamps *self) {
    return self->started && !self->distrusted;
}
