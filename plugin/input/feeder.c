#include "plugin/input/feeder.h"

static void start_at(feeder *self, uint64_t number, uint64_t fed, uint64_t made) {
    *self = (feeder){self->stream, self->chain, number, fed, made, true};
}

void feeder_begin(feeder *self, uint64_t number, uint64_t position) {
    if (self->stretch < number) /* looking back may have fed it already */
        start_at(self, number, position, position);
}

static int feed_once(feeder *self, const backend *on, const stretch *in, uint64_t position) {
    const sample_ring *ring = &self->stream->ring;
    const uint64_t delay = self->chain->delay, end = min_u64(position, in->end) + delay;
    const bool silent = self->fed >= in->end;
    const uint64_t left = (silent ? end : min_u64(end, in->end)) - self->fed;
    const uint64_t count =
        ring_straight(ring, self->fed, min_u64(left, stage_feed_limit(ring->channels)));
    const stage_feed feed = {
        .position = self->fed,
        .index = in->index + (self->fed - in->begin),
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
    while (self->chain->count > 0 && self->made < position) {
        stream_lock(self->stream);
        const stretch in = *stream_stretch(self->stream, self->stretch - 1);
        stream_unlock(self->stream);
        if (self->made == in.end)
            start_at(self, self->stretch + 1, in.end, in.end);
        else
            TRY(feed_once(self, on, &in, position));
    }
    return PEAKTAG_OK;
}

int feeder_remake(feeder *self, const backend *on) {
    if (self->chain->count == 0 || self->stretch == 0)
        return PEAKTAG_OK;
    stream *shared = self->stream;
    const uint64_t reached = self->made;
    stream_lock(shared);
    uint64_t number = min_u64(self->stretch, shared->searching + 1);
    while (number + STRETCH_CAPACITY > shared->opened + 1 &&
           stream_stretch(shared, number - 1)->begin > shared->pinned)
        number--;
    const uint64_t begin = stream_stretch(shared, number - 1)->begin;
    const uint64_t oldest = min_u64(shared->final - shared->lookback, shared->pinned);
    const uint64_t from = max_u64(begin, min_u64(oldest, reached));
    shared->intact_from = max_u64(shared->intact_from, from);
    stream_unlock(shared);
    start_at(self, number, max_u64(begin, from - self->chain->history), from);
    return feeder_make(self, on, reached);
}
