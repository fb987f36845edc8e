#include "plugin/stream/inlet.h"

#include "plugin/limits.h"

/* A view cannot read what is lent, so with one open a loan is at most a quarter of the ring. */
static int lend_room(stream *self, size_t most, size_t *lent) {
    const source *into = &self->source;
    const timeline *map = &into->map;
    const uint64_t capacity = into->ring.capacity;
    history_readers *others = &self->others;
    stream_lock(self);
    const int code = lasting_error_raise(&self->failure);
    const bool can_open = map->open || map->opened - self->out.reading < STRETCH_CAPACITY;
    const uint64_t oldest =
        min_u64(self->out.read - into->history, others->pinned) - (into->kept - into->history);
    const size_t room = can_open && code == PEAKTAG_OK ? capacity - (map->written - oldest) : 0;
    self->counted.stalls += room == 0 && !self->in.stalled && code == PEAKTAG_OK;
    self->in.stalled = room == 0;
    *lent = min_u64(min_u64(room, most), capacity / (others->views ? 4 : 1));
    others->intact_from = max_u64(others->intact_from, map->written + *lent - capacity);
    stream_unlock(self);
    return code;
}

int inlet_reserve(stream *self, size_t most, void **space, size_t *room) {
    const source *into = &self->source;
    TRY(source_check_input(into, false));
    const int code = lend_room(self, ring_straight(&into->ring, into->map.written, most), room);
    self->in.reserved = *room;
    *space = ring_at(&into->ring, into->map.written);
    return code;
}

static void add_samples(stream *self, size_t count) {
    stream_lock(self);
    if (self->for_engine.sleepers > 0)
        self->in.woke_ns = now_ns();
    self->in.drained = false;
    timeline_add(&self->source.map, count);
    stream_unlock(self);
    eventcount_notify(&self->for_engine);
}

int inlet_commit(stream *self, size_t count) {
    if (count > self->in.reserved)
        return fail(PEAKTAG_ERROR_USAGE,
                    "cannot commit %zu samples with %zu reserved; call peaktag_reserve() first",
                    count, self->in.reserved);
    self->in.reserved = 0;
    if (count > 0)
        add_samples(self, count);
    return PEAKTAG_OK;
}

int inlet_push_from_device(stream *self, peaktag_cuda_input input, size_t *taken) {
    TRY(source_check_input(&self->source, true));
    TRY(lend_room(self, input.count, &input.count));
    if (input.count > 0) {
        TRY(source_take_from_device(&self->source, &input));
        add_samples(self, input.count);
    }
    *taken = input.count;
    return PEAKTAG_OK;
}

int inlet_mark(stream *self, const peaktag_mark *mark) {
    timeline *map = &self->source.map;
    if (mark->lost > MAX_INDEX || map->next.index + mark->lost > MAX_INDEX)
        return fail(PEAKTAG_ERROR_USAGE, "a mark's `lost` takes the index past 2^53; pass 0");
    stream_lock(self);
    const uint64_t gaps = map->gaps;
    if (mark->flags & PEAKTAG_MARK_GAP)
        timeline_mark_gap(map, mark->lost);
    if (mark->flags & PEAKTAG_MARK_TIME)
        timeline_mark_time(map, mark->time_ns);
    if (mark->flags & PEAKTAG_MARK_GAP || map->gaps != gaps) /* a gap ends the loan */
        self->in.reserved = 0;
    stream_unlock(self);
    eventcount_notify(&self->for_engine);
    return PEAKTAG_OK;
}

void inlet_drain(stream *self) {
    stream_lock(self);
    timeline_close(&self->source.map);
    self->in.reserved = 0;
    self->in.drained = true;
    stream_unlock(self);
    eventcount_notify(&self->for_engine);
    eventcount_notify(&self->for_caller);
}
