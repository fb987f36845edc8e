#include "plugin/input/feeder.h"

void feeder_start_at(feeder *self, uint64_t number, uint64_t position) {
    const uint64_t begin = timeline_stretch(self->map, number)->begin;
    self->begun = self->restart = true;
    self->number = number;
    self->fed = max_u64(begin, position - self->chain->history);
    self->made = position;
}

static int feed_once(feeder *self, const backend *on, uint64_t position) {
    const stretch *in = timeline_stretch(self->map, self->number);
    const sample_ring *ring = &on->rings.input;
    const uint64_t last = in->end, delay = self->chain->delay;
    const uint64_t end = min_u64(position, last) + delay;
    const bool silent = self->fed >= last;
    const uint64_t left = (silent ? end : min_u64(end, last)) - self->fed;
    const uint64_t most = stage_feed_limit(ring->channels) * (self->chain->count > 0 ? 1 : 4);
    const uint64_t count = ring_straight(ring, self->fed, min_u64(left, most));
    const stage_feed feed = {
        .position = self->fed,
        .index = in->index + (self->fed - in->begin),
        .stretch = in->begin,
        .count = (uint32_t)count,
        .skip = (uint32_t)min_u64(self->made + delay - self->fed, count),
        .silent = silent,
        .restart = self->restart,
    };
    TRY(on->table->feed(on->handle, &feed));
    self->fed += feed.count;
    self->made += feed.count - feed.skip;
    self->restart = false;
    return PEAKTAG_OK;
}

int feeder_make(feeder *self, const backend *on, uint64_t position) {
    while (self->needed && self->made < position) {
        if (self->made == timeline_stretch(self->map, self->number)->end)
            feeder_start_at(self, self->number + 1, self->made);
        else
            TRY(feed_once(self, on, position));
    }
    return PEAKTAG_OK;
}
