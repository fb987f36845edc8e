#include "plugin/stream/history_readers.h"

span history_pin(stream *self, uint64_t from, uint64_t end) {
    const timeline *map = &self->source.map;
    stream_lock(self);
    span in = map->samples > 0 ? timeline_span(map, map->opened - 1) : (span){0};
    const uint64_t oldest = in.end - min_u64(self->source.history, in.end - in.begin);
    in.end = min_u64(in.end, end);
    in.begin = min_u64(max_u64(from, oldest), in.end);
    in.closed = true;
    self->others.pinned = in.end > in.begin ? in.origin + in.begin : UINT64_MAX;
    stream_unlock(self);
    return in;
}

/* If only the pin kept the ring full, a caller that waits in a pull must wake to push. */
void history_unpin(stream *self) {
    stream_lock(self);
    self->in.unpinned |=
        self->in.stalled && self->others.pinned < self->out.read - self->source.history;
    self->others.pinned = UINT64_MAX;
    stream_unlock(self);
    eventcount_notify(&self->for_caller);
}

void history_count_views(stream *self, int change) {
    stream_lock(self);
    self->others.views += change;
    stream_unlock(self);
}

span history_settled(stream *self) {
    stream_lock(self);
    const span settled = self->others.settled;
    stream_unlock(self);
    return settled;
}

bool history_is_intact(stream *self, const span *in) {
    stream_lock(self);
    const uint64_t first = in->origin + in->begin;
    const bool intact = (self->source.rings.dc_samples > 0 ? dc_checkpoint(in->stretch, first)
                                                           : first) >= self->others.intact_from;
    stream_unlock(self);
    return intact;
}
