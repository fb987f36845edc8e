#include "plugin/input/timeline.h"

#include <math.h>

#define WORST_DRIFT 100e-6 /* between two cheap crystals */

static int64_t in_range(long double time_ns) {
    return (int64_t)fmaxl(fminl(time_ns, INT64_MAX), INT64_MIN);
}

static stretch *newest(timeline *self) {
    return &self->stretches[(self->opened - 1) % STRETCH_CAPACITY];
}

void timeline_restart(timeline *self) {
    self->open = false;
    self->next = (stretch){0};
    self->samples = self->gaps = 0;
}

void timeline_add(timeline *self, size_t count) {
    if (!self->open) {
        self->next.begin = self->written;
        self->next.end = STILL_OPEN;
        self->opened++;
        *newest(self) = self->next;
        self->next.after_gap = false;
        self->next.lost = 0;
        self->open = true;
    }
    self->written += count;
    self->next.index += count;
    self->samples += count;
}

void timeline_close(timeline *self) {
    if (self->open)
        newest(self)->end = self->written;
    self->open = false;
}

void timeline_mark_gap(timeline *self, uint64_t lost) {
    timeline_close(self);
    self->gaps += !self->next.after_gap;
    self->next.after_gap = true;
    self->next.lost += lost;
    self->next.index += lost;
    if (lost == 0) /* the gap's duration is unknown */
        self->next.clock.set = false;
}

static void add_drift(timeline *self, int64_t lead_ns) {
    self->drifts[++self->drifted % DRIFT_CAPACITY] = (drift){self->written, lead_ns};
}

bool clock_jumps(const sample_clock *before, uint64_t index, int64_t time_ns, double sample_rate) {
    const double most_samples = 0.5 + WORST_DRIFT * (double)(index - before->index);
    return fabsl((long double)time_ns - clock_time(before, index, sample_rate)) >
           most_samples * 1e9 / sample_rate + 1;
}

/* Drift leaves the clock alone, as the events of earlier samples may have yet to be made. */
void timeline_mark_time(timeline *self, int64_t time_ns) {
    const sample_clock before = self->stamp;
    const int64_t known_lead = self->drifts[self->drifted % DRIFT_CAPACITY].lead_ns;
    self->stamp = (sample_clock){true, self->next.index, time_ns};
    if (self->next.clock.set) {
        if (!clock_jumps(&before, self->next.index, time_ns, self->sample_rate)) {
            const long double lead =
                (long double)time_ns -
                clock_time(&self->next.clock, self->next.index, self->sample_rate);
            if (fabsl(lead - known_lead) > 0.5e9 / self->sample_rate + 1)
                add_drift(self, in_range(lead));
            return;
        }
        timeline_mark_gap(self, 0);
    }
    if (known_lead != 0)
        add_drift(self, 0);
    self->next.clock = self->stamp;
    if (self->open)
        newest(self)->clock = self->next.clock;
}

int64_t timeline_with_drift(const timeline *self, uint64_t position, int64_t time_ns) {
    const uint64_t oldest = self->drifted - min_u64(self->drifted, DRIFT_CAPACITY - 1);
    uint64_t number = self->drifted;
    while (number > oldest && self->drifts[number % DRIFT_CAPACITY].position > position)
        number--;
    return in_range((long double)time_ns + self->drifts[number % DRIFT_CAPACITY].lead_ns);
}

span timeline_span(const timeline *self, uint64_t number) {
    const stretch *of = timeline_stretch(self, number);
    const bool closed = of->end != STILL_OPEN;
    const uint64_t origin = of->begin - of->index;
    const uint64_t end = closed ? of->end : max_u64(of->begin, self->written - self->held_back);
    return (span){origin, of->index, end - origin, closed, false, of->clock, of->begin};
}

/* A long double has 64 bits or more to count in, which keeps the nanosecond for centuries. */
int64_t clock_time(const sample_clock *clock, uint64_t index, double sample_rate) {
    const long double elapsed = (long double)(index - clock->index) * 1e9L / sample_rate;
    return in_range(roundl(elapsed) + clock->time_ns);
}
