/* The source side of the ABI: samples and their tags come out. */
#include "plugin/api/instance.h"
#include "plugin/sized.h"

/* A thread can take longer to wake than a frame takes to answer. */
enum { LINGER_NS = 300000 };

static const tag *tag_at(const stream *self, uint64_t number) {
    return &self->tags[number % EVENT_CAPACITY];
}

static void pass_finished_stretches(stream *self) {
    while (self->reading < self->searching &&
           stream_stretch(self, self->reading)->end == self->read)
        self->reading++;
}

/* Chooses what goes out: as many samples as fit, but none without all of its tags. */
static void choose(stream *self, peaktag_output *out) {
    pass_finished_stretches(self);
    const stretch *current = stream_stretch(self, self->reading);
    if (self->read < self->final || self->tags_out < self->tags_in)
        self->read_index = current->index + (self->read - current->begin);
    uint64_t end = self->read < self->final ? min_u64(self->final, current->end) : self->read;
    if (out->samples || out->scores)
        end = self->read + min_u64(end - self->read, out->max_samples);

    const uint64_t waiting = self->tags_in - self->tags_out;
    if (waiting > out->max_events)
        end = min_u64(end, tag_at(self, self->tags_out + out->max_events)->position);
    const uint64_t tagged_end = max_u64(end, self->read + 1);
    size_t count = 0;
    while (count < min_u64(waiting, out->max_events) &&
           tag_at(self, self->tags_out + count)->position < tagged_end)
        count++;

    out->event_count = count;
    out->sample_count = end - self->read;
    out->offset = self->read_index;
    out->horizon = out->offset + out->sample_count;
}

/* The engine and the sink leave all of this alone until it is given back. */
static void copy_out(stream *self, const peaktag_output *out) {
    for (size_t i = 0; i < out->event_count; i++)
        sized_write((char *)out->events + i * out->event_size, out->event_size,
                    &tag_at(self, self->tags_out + i)->event, sizeof(peaktag_event));

    const sample_ring *ring = &self->ring;
    const size_t bytes = ring_sample_bytes(ring);
    for (size_t done = 0, part; done < out->sample_count; done += part) {
        const uint64_t position = self->read + done;
        part = ring_straight(ring, position, out->sample_count - done);
        if (out->samples && !self->on_device)
            memcpy((char *)out->samples + done * bytes, ring_at(ring, position), part * bytes);
        if (!self->scores)
            continue;
        float *scores = self->scores + (position & (ring->capacity - 1)) * ring->channels;
        if (out->scores)
            memcpy(out->scores + done * ring->channels, scores,
                   part * ring->channels * sizeof(float));
        memset(scores, 0, part * ring->channels * sizeof(float));
    }
}

static int copy_from_device(peaktag *instance, const peaktag_output *out) {
    const backend *gpu = &instance->backends.chosen;
    if (!instance->stream.on_device || !out->samples || out->sample_count == 0)
        return PEAKTAG_OK;
    const int code = atomic_load(&gpu->hung)
                         ? fail(PEAKTAG_ERROR_BACKEND, "it has stopped answering")
                         : gpu->table->resident->copy_out(gpu->handle, instance->stream.read,
                                                          out->sample_count, out->samples);
    if (code == PEAKTAG_ERROR_BACKEND)
        return fail(
            code, "the samples are lost with the GPU (%s); pull with `samples` NULL for the events",
            peaktag_last_error());
    return code;
}

static void give_back(stream *self, const peaktag_output *out) {
    stream_lock(self);
    const bool engine_waits = self->tags_in - self->tags_out == EVENT_CAPACITY;
    self->tags_out += out->event_count;
    self->read += out->sample_count;
    self->read_index = out->horizon;
    pass_finished_stretches(self);
    stream_unlock(self);
    if (engine_waits)
        bell_ring(&self->for_engine);
}

static int wait_and_choose(stream *self, peaktag_output *out, int64_t timeout_us) {
    const bool forever = timeout_us < 0 || timeout_us > NEVER / 2000;
    const int64_t deadline = forever ? NEVER : now_ns() + timeout_us * 1000;
    for (;;) {
        const unsigned seen = bell_read(&self->for_source);
        stream_lock(self);
        choose(self, out);
        int code = PEAKTAG_OK;
        const bool empty = out->sample_count == 0 && out->event_count == 0;
        if (empty)
            code = stream_has_ended(self) && !self->failure ? PEAKTAG_END : stream_failure(self);
        const bool can_push_again = self->unpinned;
        self->unpinned = false;
        const int64_t awake_until = self->written > self->final ? self->written_ns + LINGER_NS : 0;
        stream_unlock(self);
        if (!empty || can_push_again || code != PEAKTAG_OK || timeout_us == 0 ||
            now_ns() >= deadline)
            return code;
        if (self->spin ||
            !bell_linger(&self->for_source, seen, awake_until < deadline ? awake_until : deadline))
            bell_wait(&self->for_source, seen, deadline, self->spin);
    }
}

static int check_output(const stream *self, const peaktag_output *out) {
    if (!out->events || out->max_events == 0 ||
        out->event_size < SIZE_THROUGH(peaktag_event, cause))
        return fail(PEAKTAG_ERROR_USAGE,
                    "peaktag_pull() has no room for events; set `events`, `max_events`, and "
                    "`event_size` to sizeof(peaktag_event)");
    if ((out->samples || out->scores) && out->max_samples == 0)
        return fail(PEAKTAG_ERROR_USAGE, "peaktag_pull() has no room for samples; set max_samples");
    if (out->scores && !self->scores)
        return fail(PEAKTAG_ERROR_USAGE, "scores are not being kept; open with scores = true");
    return PEAKTAG_OK;
}

int peaktag_pull(peaktag *instance, peaktag_output *output, int64_t timeout_us) {
    if (!instance)
        return fail_null("peaktag_pull");
    stream *self = &instance->stream;
    peaktag_output out;
    TRY(SIZED_READ(peaktag_output, horizon, &out, output));
    TRY(check_output(self, &out));
    int code = wait_and_choose(self, &out, timeout_us);
    const int copied = copy_from_device(instance, &out);
    if (copied < 0) {
        code = copied;
        out.horizon = out.offset;
        out.sample_count = out.event_count = 0;
    }
    if (out.sample_count > 0 || out.event_count > 0) {
        copy_out(self, &out);
        give_back(self, &out);
    }
    sized_write(output, out.size, &out, sizeof out);
    return code;
}

int peaktag_fd(peaktag *instance) {
    if (!instance)
        return fail_null("peaktag_fd");
    stream_lock(&instance->stream);
    instance->stream.polled = true;
    stream_unlock(&instance->stream);
    return instance->stream.descriptor;
}
