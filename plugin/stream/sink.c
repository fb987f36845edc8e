/* The sink side of the ABI: samples, gaps and time stamps go in. */
#include <math.h>

#include "plugin/api/instance.h"
#include "plugin/limits.h"
#include "plugin/sized.h"

/* With the lock held: lends room for up to `most` samples. Views lose what lies there, so while
 * there are any it goes a part at a time. */
static size_t lend_room(stream *self, size_t most) {
    const bool can_open = self->open || self->opened - self->reading < STRETCH_CAPACITY;
    const uint64_t oldest =
        min_u64(self->read - self->lookback, self->pinned) - self->stage_history;
    const size_t room = self->ring.capacity - (self->written - oldest);
    const bool full = !can_open || room == 0;
    self->stalls += full && !self->stalled;
    self->stalled = full;
    const size_t lent =
        full ? 0 : min_u64(min_u64(room, most), self->ring.capacity / (self->views ? 4 : 1));
    self->intact_from = max_u64(self->intact_from, self->written + lent - self->ring.capacity);
    return lent;
}

static int reserve(stream *self, size_t most, void **space, size_t *room) {
    if (self->on_device)
        return fail(PEAKTAG_ERROR_USAGE,
                    "samples came from the host, and cuda.input is \"device\"; "
                    "remove that, or use peaktag_cuda_push()");
    stream_lock(self);
    const int code = stream_failure(self);
    *room = self->reserved =
        code == PEAKTAG_OK ? lend_room(self, ring_straight(&self->ring, self->written, most)) : 0;
    *space = ring_at(&self->ring, self->written);
    stream_unlock(self);
    return code;
}

int peaktag_reserve(peaktag *instance, void **space, size_t *room) {
    if (!instance || !space || !room)
        return fail_null("peaktag_reserve");
    return reserve(&instance->stream, SIZE_MAX, space, room);
}

static void open_stretch(stream *self) {
    self->next.begin = self->written;
    self->next.end = STILL_OPEN;
    *stream_stretch(self, self->opened++) = self->next;
    self->next.after_gap = false;
    self->next.lost = 0;
    self->open = true;
    self->drained = false;
}

static void close_stretch(stream *self) {
    if (self->open)
        stream_stretch(self, self->opened - 1)->end = self->written;
    self->open = false;
    self->reserved = 0;
}

static void condition(stream *self, size_t count) {
    if (!self->open)
        memset(self->conditioner.means, 0, self->ring.channels * sizeof(running_mean));
    conditioner_run(&self->conditioner, &self->ring, &self->conditioned, self->written, count);
}

static void add_samples(stream *self, size_t count) {
    stream_lock(self);
    if (!self->open)
        open_stretch(self);
    if (atomic_load(&self->for_engine.sleepers) > 0)
        self->written_ns = now_ns();
    self->written += count;
    self->next.index += count;
    self->samples += count;
    stream_unlock(self);
    bell_ring(&self->for_engine);
}

int peaktag_commit(peaktag *instance, size_t count) {
    if (!instance)
        return fail_null("peaktag_commit");
    stream *self = &instance->stream;
    if (count > self->reserved)
        return fail(PEAKTAG_ERROR_USAGE,
                    "cannot commit %zu samples with %zu reserved; call peaktag_reserve() first",
                    count, self->reserved);
    self->reserved = 0;
    if (count == 0)
        return PEAKTAG_OK;
    if (self->conditioner.means)
        condition(self, count);
    add_samples(self, count);
    return PEAKTAG_OK;
}

int peaktag_push(peaktag *instance, const void *samples, size_t count, size_t *taken) {
    if (!instance || !taken || (!samples && count > 0))
        return fail_null("peaktag_push");
    const size_t bytes = ring_sample_bytes(&instance->stream.ring);
    const size_t most = min_u64(count, instance->stream.ring.capacity);
    *taken = 0;
    for (size_t room = 1; room > 0 && *taken < most;) {
        void *space = NULL;
        const int code = reserve(&instance->stream, most - *taken, &space, &room);
        if (code < 0)
            return *taken > 0 ? PEAKTAG_OK : code;
        memcpy(space, (const char *)samples + *taken * bytes, room * bytes);
        TRY(peaktag_commit(instance, room));
        *taken += room;
    }
    return PEAKTAG_OK;
}

int peaktag_cuda_push(peaktag *instance, const peaktag_cuda_input *input, size_t *taken) {
    peaktag_cuda_input known;
    TRY(SIZED_READ(peaktag_cuda_input, released, &known, input));
    if (!instance || !taken || (!known.samples && known.count > 0))
        return fail_null("peaktag_cuda_push");
    stream *self = &instance->stream;
    *taken = 0;
    if (!self->on_device)
        return fail(PEAKTAG_ERROR_USAGE,
                    "peaktag_cuda_push() needs an instance opened with cuda.input = \"device\"");
    stream_lock(self);
    const int code = stream_failure(self);
    known.count = lend_room(self, known.count);
    stream_unlock(self);
    if (code < 0 || known.count == 0)
        return code;
    const backend *gpu = &instance->backends.chosen;
    TRY(gpu->table->resident->push(gpu->handle, self->written, &known));
    add_samples(self, known.count);
    *taken = known.count;
    return PEAKTAG_OK;
}

static void note_gap(stream *self, uint64_t lost) {
    close_stretch(self);
    self->gaps += !self->next.after_gap;
    self->next.after_gap = true;
    self->next.lost += lost;
    self->next.index += lost;
    if (lost == 0) /* nobody knows for how long */
        self->next.clock.set = false;
}

static void note_time(stream *self, int64_t time_ns) {
    const sample_clock *clock = &self->next.clock;
    if (clock->set) {
        const long double expected = clock_time(clock, self->next.index, self->sample_rate);
        if (fabsl(time_ns - expected) <= 0.5e9 / self->sample_rate + 1)
            return;
        note_gap(self, 0);
    }
    self->next.clock = (sample_clock){true, self->next.index, time_ns};
    if (self->open)
        stream_stretch(self, self->opened - 1)->clock = self->next.clock;
}

int peaktag_mark_next(peaktag *instance, const peaktag_mark *mark) {
    if (!instance)
        return fail_null("peaktag_mark_next");
    peaktag_mark known;
    TRY(SIZED_READ(peaktag_mark, time_ns, &known, mark));
    stream *self = &instance->stream;
    if (known.flags & ~(uint32_t)(PEAKTAG_MARK_GAP | PEAKTAG_MARK_TIME))
        return fail(PEAKTAG_ERROR_USAGE, "a mark's flags %#x are unknown to this version",
                    known.flags);
    if (known.lost > 0 && !(known.flags & PEAKTAG_MARK_GAP))
        return fail(PEAKTAG_ERROR_USAGE, "a mark has `lost` samples; set PEAKTAG_MARK_GAP too");
    if (known.lost > MAX_INDEX || self->next.index + known.lost > MAX_INDEX)
        return fail(PEAKTAG_ERROR_USAGE, "a mark's `lost` takes the index past 2^53; pass 0");

    stream_lock(self);
    if (known.flags & PEAKTAG_MARK_GAP)
        note_gap(self, known.lost);
    if (known.flags & PEAKTAG_MARK_TIME)
        note_time(self, known.time_ns);
    stream_unlock(self);
    bell_ring(&self->for_engine);
    return PEAKTAG_OK;
}

int peaktag_drain(peaktag *instance) {
    if (!instance)
        return fail_null("peaktag_drain");
    stream *self = &instance->stream;
    stream_lock(self);
    close_stretch(self);
    self->drained = true;
    stream_unlock(self);
    bell_ring(&self->for_engine);
    bell_ring(&self->for_source);
    return PEAKTAG_OK;
}
