#include "plugin/stream/outlet.h"

#include "plugin/sized.h"

/* A thread can take longer to wake than a frame takes to answer. */
enum { LINGER_NS = 300000 };

/* Tag 0 is the next to be pulled. */
static const tag *waiting_tag(const stream *self, uint64_t number) {
    return &self->tags[(self->out.tags_out + number) % TAG_CAPACITY];
}

static const stretch *pass_finished_stretches(stream *self) {
    outlet *at = &self->out;
    while (at->reading < at->searching &&
           timeline_stretch(&self->source.map, at->reading)->end == at->read)
        at->reading++;
    return timeline_stretch(&self->source.map, at->reading);
}

/* Chooses what goes out: as many samples as fit, but none without all of its tags. */
static void choose(stream *self, peaktag_output *output) {
    outlet *at = &self->out;
    const stretch *current = pass_finished_stretches(self);
    const uint64_t waiting = at->tags_in - at->tags_out;
    if (at->read < at->final || waiting > 0)
        at->read_index = current->index + (at->read - current->begin);
    uint64_t end = at->read < at->final ? min_u64(at->final, current->end) : at->read;
    if (output->samples || output->scores || output->margins)
        end = at->read + min_u64(end - at->read, output->max_samples);
    if (waiting > output->max_events)
        end = min_u64(end, waiting_tag(self, output->max_events)->position);

    const uint64_t tagged_end = max_u64(end, at->read + 1);
    size_t count = 0;
    while (count < min_u64(waiting, output->max_events) &&
           waiting_tag(self, count)->position < tagged_end)
        count++;
    output->event_count = count;
    output->sample_count = end - at->read;
    output->offset = at->read_index;
    output->horizon = output->offset + output->sample_count;
}

static void take_trace(const stream *self, float *trace, size_t count, float *out) {
    const sample_ring *ring = &self->source.ring;
    for (size_t done = 0, part; trace && done < count; done += part) {
        const uint64_t position = self->out.read + done;
        part = ring_straight(ring, position, count - done);
        float *kept = trace + (position & (ring->capacity - 1)) * ring->channels;
        const size_t bytes = part * ring->channels * sizeof(float);
        if (out)
            memcpy(out + done * ring->channels, kept, bytes);
        memset(kept, 0, bytes);
    }
}

/* Needs no lock: the engine and the sink do not touch these samples and tags until give_back(). */
static int copy_out(const stream *self, const peaktag_output *output) {
    if (output->samples && output->sample_count > 0)
        TRY(source_copy_out(&self->source, self->out.read, output->sample_count, output->samples));
    for (size_t i = 0; i < output->event_count; i++)
        sized_write((char *)output->events + i * output->event_size, output->event_size,
                    &waiting_tag(self, i)->event, sizeof(peaktag_event));
    for (size_t i = 0; output->bursts && i < output->event_count; i++)
        memcpy(output->bursts + 2 * i * self->burst_length,
               stream_burst(self, self->out.tags_out + i),
               waiting_tag(self, i)->event.burst_length * sizeof(cf32));
    take_trace(self, self->traces.scores, output->sample_count, output->scores);
    take_trace(self, self->traces.margins, output->sample_count, output->margins);
    return PEAKTAG_OK;
}

static void give_back(stream *self, const peaktag_output *output) {
    outlet *at = &self->out;
    stream_lock(self);
    const bool engine_waits = at->tags_in - at->tags_out == self->most_tags;
    at->tags_out += output->event_count;
    at->read += output->sample_count;
    at->read_index = output->horizon;
    pass_finished_stretches(self);
    stream_unlock(self);
    if (engine_waits)
        eventcount_notify(&self->for_engine);
}

static bool is_empty(const peaktag_output *output) {
    return output->sample_count == 0 && output->event_count == 0;
}

static int wait_and_choose(stream *self, peaktag_output *output, int64_t timeout_us) {
    const bool forever = timeout_us < 0 || timeout_us > NEVER / 2000;
    const int64_t deadline = forever ? NEVER : now_ns() + timeout_us * 1000;
    for (;;) {
        const unsigned seen = eventcount_read(&self->for_caller);
        stream_lock(self);
        choose(self, output);
        int code = is_empty(output) ? lasting_error_raise(&self->failure) : PEAKTAG_OK;
        if (code == PEAKTAG_OK && is_empty(output) && stream_has_ended(self))
            code = PEAKTAG_END;
        const bool can_push_again = self->in.unpinned;
        self->in.unpinned = false;
        const int64_t awake_until =
            self->source.map.written > self->out.final ? self->in.woke_ns + LINGER_NS : 0;
        stream_unlock(self);
        if (!is_empty(output) || can_push_again || code != PEAKTAG_OK || timeout_us == 0 ||
            now_ns() >= deadline)
            return code;
        if (self->spin || !eventcount_linger(&self->for_caller, seen,
                                             awake_until < deadline ? awake_until : deadline))
            eventcount_wait(&self->for_caller, seen, deadline, self->spin);
    }
}

int outlet_pull(stream *self, peaktag_output *output, int64_t timeout_us) {
    const int code = wait_and_choose(self, output, timeout_us);
    if (is_empty(output))
        return code;
    const int copied = copy_out(self, output);
    if (copied == PEAKTAG_OK) {
        give_back(self, output);
    } else {
        output->horizon = output->offset;
        output->sample_count = output->event_count = 0;
    }
    return copied;
}

int outlet_descriptor(stream *self) {
    stream_lock(self);
    self->polled = true;
    stream_unlock(self);
    return self->descriptor;
}
