#include "plugin/stream/stream.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <unistd.h>

#include "plugin/limits.h"

/* Positions start just short of 2^32, so that code which keeps one in 32 bits fails at once
 * rather than after an hour on the air. */
#define FIRST_POSITION ((1ULL << 32) - 4096)

static size_t score_count(const stream *self) {
    return self->ring.capacity * self->ring.channels;
}

static size_t own_bytes(const sample_ring *ring, const sample_ring *before) {
    return ring->bytes == before->bytes ? 0 : ring_bytes(ring);
}

uint64_t stream_bytes(const stream *self) {
    return ring_bytes(&self->ring) + own_bytes(&self->conditioned, &self->ring) +
           own_bytes(&self->searched, &self->conditioned) + EVENT_CAPACITY * sizeof(tag) +
           (self->scores ? score_count(self) * sizeof(float) : 0);
}

static int map_ring(sample_ring *ring) {
    if ((double)ring_bytes(ring) > MAX_BYTES)
        return fail(PEAKTAG_ERROR_SETTINGS,
                    "the ring would take %zu GiB, over the limit of %.0f; lower history, spacing, "
                    "integrate.count or channels",
                    ring_bytes(ring) >> 30, MAX_BYTES / (1 << 30));
    void *bytes =
        mmap(NULL, ring_bytes(ring), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return fail(PEAKTAG_ERROR_MEMORY,
                    "out of memory for a ring of %zu MiB; lower history, spacing, "
                    "integrate.count or channels",
                    ring_bytes(ring) >> 20);
    madvise(bytes, ring_bytes(ring), MADV_HUGEPAGE);
    ring->bytes = bytes;
    return PEAKTAG_OK;
}

static int derive_ring(sample_ring *ring, const sample_ring *before, bool differs) {
    *ring = *before;
    if (!differs)
        return PEAKTAG_OK;
    *ring = (sample_ring){NULL, before->capacity, before->channels, FORMAT_CF32};
    return map_ring(ring);
}

static int map_rings(stream *self, bool with_stages) {
    const bool conditions = self->conditioner.swap_iq || self->conditioner.dc_samples;
    TRY(map_ring(&self->ring));
    TRY(derive_ring(&self->conditioned, &self->ring, conditions));
    TRY(derive_ring(&self->searched, &self->conditioned, with_stages));
    self->conditioner.means = conditions ? calloc(self->ring.channels, sizeof(running_mean)) : NULL;
    return self->conditioner.means || !conditions ? PEAKTAG_OK : fail_memory("the stream");
}

static void unmap_rings(const stream *self) {
    const unsigned char *before = NULL;
    const sample_ring rings[] = {self->ring, self->conditioned, self->searched};
    for (size_t i = 0; i < sizeof rings / sizeof *rings; before = rings[i++].bytes)
        if (rings[i].bytes && rings[i].bytes != before)
            munmap(rings[i].bytes, ring_bytes(&rings[i]));
}

int stream_create(stream *self, bool with_scores, bool with_stages) {
    /* The lock is held for nanoseconds, so spinning for it beats a trip through the kernel. */
    pthread_mutexattr_t adaptive;
    pthread_mutexattr_init(&adaptive);
    pthread_mutexattr_settype(&adaptive, PTHREAD_MUTEX_ADAPTIVE_NP);
    pthread_mutex_init(&self->lock, &adaptive);
    pthread_mutexattr_destroy(&adaptive);

    self->written = FIRST_POSITION;
    stream_reset(self);
    self->descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (self->descriptor < 0)
        return fail(PEAKTAG_ERROR_MEMORY, "cannot make a descriptor (%m); raise `ulimit -n`");
    TRY(map_rings(self, with_stages));
    self->tags = malloc(EVENT_CAPACITY * sizeof *self->tags);
    self->scores = with_scores ? calloc(score_count(self), sizeof(float)) : NULL;
    return self->tags && (self->scores || !with_scores) ? PEAKTAG_OK : fail_memory("the stream");
}

void stream_destroy(stream *self, bool ring_in_use) {
    if (!ring_in_use)
        unmap_rings(self);
    free(self->conditioner.means);
    if (self->descriptor >= 0)
        close(self->descriptor);
    free(self->tags);
    free(self->scores);
    pthread_mutex_destroy(&self->lock);
}

int stream_abandon_searched(stream *self) {
    sample_ring fresh = self->searched;
    if (fresh.bytes == self->conditioned.bytes)
        return PEAKTAG_OK;
    TRY(map_ring(&fresh));
    stream_lock(self);
    self->searched.bytes = fresh.bytes;
    stream_unlock(self);
    return PEAKTAG_OK;
}

/* Positions carry on, so that nothing a back end has kept is taken for a new sample. */
void stream_reset(stream *self) {
    stream_lock(self);
    self->read = self->final = self->written;
    self->pinned = UINT64_MAX;
    self->read_index = 0;
    self->settled = (arrivals){0};
    self->searching = self->reading = self->opened;
    self->open = self->drained = self->stalled = self->unpinned = false;
    self->next = (stretch){0};
    self->reserved = 0;
    self->tags_out = self->tags_in;
    self->samples = self->peaks = self->gaps = self->non_finite = self->stalls = 0;
    self->latency_ns = self->worst_latency_ns = 0;
    if (self->scores)
        memset(self->scores, 0, score_count(self) * sizeof(float));
    stream_unlock(self);
}

bool stream_has_ended(const stream *self) {
    return self->drained && self->read == self->written && self->searching == self->opened;
}

bool stream_has_output(const stream *self) {
    return self->read < self->final || self->tags_out < self->tags_in || stream_has_ended(self) ||
           self->failure || self->unpinned;
}

int stream_failure(const stream *self) {
    return self->failure ? fail(self->failure, "%s", self->failure_message) : PEAKTAG_OK;
}

void stream_unlock(stream *self) {
    if (self->polled && self->readable != stream_has_output(self)) {
        eventfd_t count = 1;
        self->readable = !self->readable;
        if (self->readable)
            eventfd_write(self->descriptor, count);
        else
            eventfd_read(self->descriptor, &count);
    }
    pthread_mutex_unlock(&self->lock);
}

/* A long double has 64 bits or more to count in, which keeps the nanosecond for centuries. */
int64_t clock_time(const sample_clock *clock, uint64_t index, double sample_rate) {
    const long double elapsed = (long double)(index - clock->index) * 1e9L / sample_rate;
    return (int64_t)fminl(roundl(elapsed) + clock->time_ns, INT64_MAX);
}
