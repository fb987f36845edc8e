#include "plugin/stream/stream.h"

#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

static size_t trace_bytes(const stream *self) {
    return self->source.ring.capacity * self->source.ring.channels * sizeof(float);
}

static size_t burst_bytes(const stream *self) {
    return self->most_tags * self->burst_length * sizeof *self->bursts;
}

int stream_create(stream *self, const settings *wanted) {
    /* The lock is held for nanoseconds, so spinning for it beats a trip through the kernel. */
    self->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
    self->spin = wanted->wait == WAIT_SPIN;
    stream_reset(self);
    self->descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (self->descriptor < 0)
        return fail(PEAKTAG_ERROR_MEMORY, "cannot make a descriptor (%m); raise `ulimit -n`");
    self->tags = malloc(TAG_CAPACITY * sizeof *self->tags);
    self->burst_length = wanted->burst_length;
    self->most_tags =
        min_u64(divide_up(BURST_SAMPLES, max_u64(self->burst_length, 1)), TAG_CAPACITY);
    self->bursts = self->burst_length ? malloc(burst_bytes(self)) : NULL;
    lag_traces *traces = &self->traces;
    *traces = (lag_traces){wanted->scores ? calloc(trace_bytes(self), 1) : NULL,
                           wanted->margins ? calloc(trace_bytes(self), 1) : NULL,
                           self->source.ring.capacity - 1};
    const bool whole = self->tags && (self->bursts || !self->burst_length) &&
                       (traces->scores || !wanted->scores) && (traces->margins || !wanted->margins);
    return whole ? PEAKTAG_OK : fail_memory("the stream");
}

void stream_destroy(stream *self) {
    if (self->descriptor >= 0)
        close(self->descriptor);
    free(self->tags);
    free(self->bursts);
    free(self->traces.scores);
    free(self->traces.margins);
    pthread_mutex_destroy(&self->lock);
}

/* Positions carry on, so that a back end cannot mistake a cached sample for a new one. */
int stream_reset(stream *self) {
    TRY(lasting_error_raise(&self->failure));
    timeline *map = &self->source.map;
    stream_lock(self);
    timeline_restart(map);
    self->in = (inlet){0};
    self->out = (outlet){.read = map->written,
                         .final = map->written,
                         .reading = map->opened,
                         .searching = map->opened};
    self->others.pinned = UINT64_MAX;
    self->others.settled = (span){0};
    self->counted = (counters){0};
    stream_unlock(self);
    if (self->traces.scores)
        memset(self->traces.scores, 0, trace_bytes(self));
    if (self->traces.margins)
        memset(self->traces.margins, 0, trace_bytes(self));
    return PEAKTAG_OK;
}

void stream_inform(stream *self, peaktag_info *info) {
    const source *from = &self->source;
    info->sample_bytes = ring_sample_bytes(&from->ring);
    info->burst_length = self->burst_length;
    info->history = from->kept;
    info->dc_samples = from->rings.dc_samples;
    info->ring = from->ring.capacity;
    info->host_bytes += from->bytes + TAG_CAPACITY * sizeof(tag) + burst_bytes(self) +
                        (!!self->traces.scores + !!self->traces.margins) * trace_bytes(self);
    stream_lock(self);
    info->samples = from->map.samples;
    info->gaps = from->map.gaps;
    info->peaks = self->counted.peaks;
    info->non_finite = self->counted.non_finite;
    info->stalls = self->counted.stalls;
    info->latency_us = (double)self->counted.latency_ns / 1e3;
    info->worst_latency_us = (double)self->counted.worst_latency_ns / 1e3;
    stream_unlock(self);
}

bool stream_has_ended(const stream *self) {
    const timeline *map = &self->source.map;
    return self->in.drained && self->out.read == map->written && self->out.searching == map->opened;
}

static bool has_output(const stream *self) {
    const outlet *out = &self->out;
    return out->read < out->final || out->tags_out < out->tags_in || stream_has_ended(self) ||
           self->failure.code || self->in.unpinned;
}

void stream_unlock(stream *self) {
    if (self->polled && self->readable != has_output(self)) {
        eventfd_t count = 1;
        self->readable = !self->readable;
        if (self->readable)
            eventfd_write(self->descriptor, count);
        else
            eventfd_read(self->descriptor, &count);
    }
    pthread_mutex_unlock(&self->lock);
}
