#include "plugin/input/source.h"

#include <string.h>
#include <sys/mman.h>

#include "host_dsp/math/samples.h"
#include "plugin/limits.h"

/* Positions start just short of 2^32, so that code which keeps one in 32 bits fails at once
 * rather than after an hour on the air. */
#define FIRST_POSITION ((1ULL << 32) - 4096)

#define SMALLER "lower history, spacing, integrate.count or channels"

static int map_ring(sample_ring *ring, uint64_t *total) {
    const size_t size = ring_bytes(ring);
    if ((double)size > MAX_BYTES)
        return fail(PEAKTAG_ERROR_SETTINGS,
                    "the ring would take %zu GiB, over the limit of %.0f; " SMALLER, size >> 30,
                    MAX_BYTES / (1 << 30));
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return fail(PEAKTAG_ERROR_MEMORY, "out of memory for a ring of %zu MiB; " SMALLER,
                    size >> 20);
    madvise(bytes, size, MADV_HUGEPAGE);
    ring->bytes = bytes;
    *total += size;
    return PEAKTAG_OK;
}

int source_create(source *self, backend_set *backends, source_needs needs) {
    const settings *wanted = backends->wanted;
    const stage_chain *stages = backends->host.sample_stages;
    const uint64_t history = (wanted->history + 1ULL) * wanted->frame;
    const uint64_t behind = max_u64(max_u64(history, needs.behind), needs.settling);
    const uint64_t kept = behind + stages->history + (needs.dc_samples > 0 ? DC_BLOCK : 0);
    /* What whitening keeps beyond the history takes no room from a reference added later. */
    const uint64_t beyond = needs.behind - min_u64(needs.behind, history);
    const uint64_t capacity = power_of_two_from(
        beyond + power_of_two_from(max_u64(kept - beyond + needs.ahead + stages->delay, 4096)));
    *self = (source){
        .map = {wanted->sample_rate, stages->delay, FIRST_POSITION},
        .backends = backends,
        .ring = {NULL, capacity, wanted->channels, wanted->format, wanted->swap_iq},
        .history = history,
        .behind = behind,
        .kept = kept,
        .feeder = {&self->map, stages, stages->count > 0 || needs.dc_samples > 0},
    };
    TRY(map_ring(&self->ring, &self->bytes));
    ring_pair *rings = &self->rings;
    *rings = (ring_pair){self->ring, self->ring, .dc_samples = needs.dc_samples};
    if (stages->count > 0) {
        rings->searched = (sample_ring){NULL, capacity, wanted->channels, FORMAT_CF32};
        TRY(map_ring(&rings->searched, &self->bytes));
    }
    if (needs.dc_samples > 0) {
        rings->means = (sample_ring){NULL, 2 * capacity / DC_BLOCK, wanted->channels, FORMAT_CF32};
        TRY(map_ring(&rings->means, &self->bytes));
    }
    return backend_attach(backends->current, &backends->host, *rings);
}

/* A GPU that has hung may still read the rings, which are then left to it. */
void source_destroy(source *self) {
    const unsigned char *before = NULL;
    const sample_ring rings[] = {self->ring, self->rings.searched, self->rings.means};
    for (size_t i = 0; i < sizeof rings / sizeof *rings; before = rings[i++].bytes)
        if (rings[i].bytes && rings[i].bytes != before && !self->backends->chosen.hung)
            munmap(rings[i].bytes, ring_bytes(&rings[i]));
    memset(self, 0, sizeof *self);
}

int source_check_input(const source *self, bool from_device) {
    if (from_device == self->backends->host.device_input)
        return PEAKTAG_OK;
    return fail(PEAKTAG_ERROR_USAGE, "%s",
                from_device
                    ? "peaktag_cuda_push() needs an instance opened with cuda.input = \"device\""
                    : "samples came from the host, and cuda.input is \"device\"; remove that, or "
                      "use peaktag_cuda_push()");
}

int source_take_from_device(const source *self, const peaktag_cuda_input *input) {
    const backend *gpu = &self->backends->chosen;
    return gpu->table->resident->push(gpu->handle, self->map.written, input);
}

static int copy_from_device(const backend *gpu, uint64_t position, size_t count, void *to) {
    const int code = gpu->hung ? fail(PEAKTAG_ERROR_BACKEND, "it has stopped answering")
                               : gpu->table->resident->copy_out(gpu->handle, position, count, to);
    if (code != PEAKTAG_ERROR_BACKEND)
        return code;
    return fail(code,
                "the samples are lost with the GPU (%s); pull with `samples` NULL for the events",
                peaktag_last_error());
}

int source_copy_out(const source *self, uint64_t position, size_t count, void *to) {
    if (self->backends->host.device_input)
        return copy_from_device(&self->backends->chosen, position, count, to);
    const size_t bytes = ring_sample_bytes(&self->ring);
    for (size_t done = 0, part; done < count; done += part) {
        part = ring_straight(&self->ring, position + done, count - done);
        memcpy((char *)to + done * bytes, ring_at(&self->ring, position + done), part * bytes);
    }
    return PEAKTAG_OK;
}

void source_begin(source *self, uint64_t number) {
    self->claimed = self->settled = timeline_stretch(&self->map, number)->begin;
    if (!self->feeder.begun || self->feeder.number < number) /* a look-back may have fed it */
        feeder_start_at(&self->feeder, number, self->claimed);
}

static int run_stages(source *self, uint64_t position) {
    return feeder_make(&self->feeder, self->backends->current, position);
}

int source_supply(source *self, search_job *job, bool counts) {
    TRY(run_stages(self, job->horizon));
    if (counts) {
        job->fresh = min_u64(self->claimed, job->end);
        self->claimed = max_u64(self->claimed, job->end);
    }
    return PEAKTAG_OK;
}

/* A repeated job has no fresh samples, so those of a lost job are counted on the host. */
void source_account(source *self, const search_job *job, const search_result *result) {
    const sample_ring *ring = &self->rings.searched;
    self->non_finite +=
        result ? result->non_finite : samples_count_non_finite(ring, job->fresh, job->end);
    if (result)
        self->settled = max_u64(self->settled, job->end);
}

/* Whether a GPU reads or writes samples outside its jobs. */
static bool works_apart(const source *self) {
    const backend *on = self->backends->current;
    return on->keeps_samples || (self->feeder.needed && on->table->resident);
}

/* Samples are copied out of the device with no ordering, so they must have arrived there. */
int source_let_go(source *self, uint64_t final, uint64_t unneeded) {
    backend *on = self->backends->current;
    if (self->backends->host.device_input && final > self->settled)
        TRY(fetch_unsearched(on, 0, 0));
    if (unneeded <= self->claimed)
        return PEAKTAG_OK;
    const sample_ring *ring = &self->rings.searched;
    TRY(run_stages(self, unneeded));
    const bool counted_here = on->keeps_samples && format_is_float(ring->format);
    if (works_apart(self))
        TRY(fetch_unsearched(on, counted_here ? self->claimed : unneeded, unneeded));
    self->non_finite += samples_count_non_finite(ring, self->claimed, unneeded);
    self->claimed = unneeded;
    return PEAKTAG_OK;
}

void source_finish(source *self) {
    self->fetcher = (fetcher){0}; /* a live reference may have been stopped during a fetch */
    if (works_apart(self) && !self->backends->current->hung)
        fetch_unsearched(self->backends->current, 0, 0);
}

int source_ask(source *self, uint64_t began, uint64_t begin, uint64_t end) {
    if (self->rings.dc_samples > 0)
        begin = dc_checkpoint(began, begin);
    self->fetcher.from = self->backends->current;
    return source_must_fetch(self) ? fetch_searched(&self->fetcher, begin, end) : PEAKTAG_OK;
}

int source_ask_any(source *self, uint64_t began, uint64_t begin, uint64_t end) {
    if (end > self->settled)
        TRY(run_stages(self, end));
    if (end > self->settled && works_apart(self))
        TRY(fetch_unsearched(self->backends->current, 0, 0));
    return source_ask(self, began, begin, end);
}

int source_await(source *self) {
    return fetch_wait(&self->fetcher);
}

/* What was fetched goes to new memory, which a hung GPU cannot write to if it wakes. The input's
 * ring moves only if it is the sub-bands', which no other thread reads. */
int source_fall_back(source *self) {
    backend_set *all = self->backends;
    const bool is_one_ring = !rings_have_stages(&self->rings);
    uint64_t counted_already = 0;
    if (all->chosen.hung && all->chosen.keeps_samples) {
        TRY(map_ring(&self->rings.searched, &counted_already));
        if (is_one_ring)
            self->ring.bytes = self->rings.input.bytes = self->rings.searched.bytes;
    }
    self->fetcher = (fetcher){0};
    return backend_attach(&all->spare, &all->host, self->rings);
}

uint64_t source_rewind(source *self, uint64_t first, uint64_t position) {
    if (!self->feeder.needed || !self->feeder.begun)
        return 0;
    const uint64_t number = min_u64(self->feeder.number, first);
    const uint64_t from =
        max_u64(timeline_stretch(&self->map, number)->begin, min_u64(position, self->feeder.made));
    feeder_start_at(&self->feeder, number, from);
    return rings_have_stages(&self->rings) ? from : 0;
}
