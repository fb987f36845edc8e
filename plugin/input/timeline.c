#include "plugin/input/timeline.h"

#include <math.h>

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
    if (lost == 0) /* nobody knows for how long */
        self->next.clock.set = false;
}

void timeline_mark_time(timeline *self, int64_t time_ns) {
    const sample_clock *clock = &self->next.clock;
    if (clock->set) {
        const long double expected = clock_time(clock, self->next.index, self->sample_rate);
        if (fabsl(time_ns - expected) <= 0.5e9 / self->sample_rate + 1)
            return;
        timeline_mark_gap(self, 0);
    }
    self->next.clock = (sample_clock){true, self->next.index, time_ns};
    if (self->open)
        newest(self)->clock = self->next.clock;
}

span timeline_span(const timeline *self, uint64_t number) {
    const stretch *of = timeline_stretch(self, number);
    const bool closed = of->end != STILL_OPEN;
    const uint64_t origin = of->begin - of->index;
    const uint64_t end = closed ? of->end : max_u64(of->begin, self->written - self->held_back);
    return (span){origin, of->index, end - origin, closed, false, of->clock};
}

/* A long double has 64 bits or more to count in, which keeps the nanosecond for centuries. */
int64_t clock_time(const sample_clock *clock, uint64_t index, double sample_rate) {
    const long double elapsed = (long double)(index - clock->index) * 1e9L / sample_rate;
    return (int64_t)fminl(roundl(elapsed) + clock->time_ns, INT64_MAX);
}
