/* backend/channels.h for both back ends on the CPU. */
#include "host_dsp/common/channeliser.h"
#include "host_dsp/common/host_backend.h"
#include "host_dsp/math/samples.h"
#include "host_dsp/math/soft_symbols.h"

enum {
    WORDS_INPUT = 1 << 17,  /* a job of words has about this many of the input's samples, */
    WORDS_OUTPUT = 1 << 18, /* and no more than this in all of its rows, unless one block has */
    MOST_HOPS = 1 << 20,    /* in a job of sub-bands, which need no memory here */
};

typedef struct {
    const host_backend *backend;
    channeliser cut;
    channeliser_result result;

    /* Of words. The rows hold the indices from `oldest` to the end of the last job, so that a job
     * that follows on need not make the earlier ones again. */
    channeliser_job last;
    cf32 *rows;
    int64_t oldest;
    uint8_t *marks;
    float *scratch; /* a match's, for each worker */
} host_channeliser;

static void close_channeliser(void *handle) {
    host_channeliser *self = handle;
    channeliser_destroy(&self->cut);
    free(self->rows);
    free(self->marks);
    free(self->scratch);
    free(self);
}

static bool allocate_rows(host_channeliser *self, uint32_t workers, channeliser_shape *shape) {
    const channeliser_plan *plan = self->cut.plan;
    const size_t rows = channeliser_rows(plan), block = plan->words->block;
    const uint64_t lags = min_u64(WORDS_INPUT >> plan->octaves, WORDS_OUTPUT / rows);
    shape->most = (uint32_t)(max_u64(lags / block, 1) * block);
    self->result.apart = channeliser_kept(plan) * 5 / 4 + shape->most;
    self->rows = vector_allocate(rows * self->result.apart, sizeof *self->rows);
    self->result.marks = self->marks = malloc(rows * shape->most / TEMPLATE_TILE);
    self->scratch = calloc(workers * match_scratch(plan->words), sizeof *self->scratch);
    shape->host_bytes += rows * self->result.apart * sizeof *self->rows +
                         workers * match_scratch(plan->words) * sizeof *self->scratch;
    return self->rows && self->marks && self->scratch;
}

static int open_channeliser(void *backend, const channeliser_plan *plan, void **handle,
                            channeliser_shape *shape) {
    const backend_host *host = ((host_backend *)backend)->host;
    const uint32_t workers = pool_workers(host->pool);
    host_channeliser *self = *handle = calloc(1, sizeof *self);
    if (self && channeliser_create(&self->cut, plan, host, workers)) {
        self->backend = backend;
        *shape = (channeliser_shape){MOST_HOPS * CHANNELISER_HOP, 1,
                                     workers * self->cut.scratch_each * sizeof(cf32)};
        if (!plan->words || allocate_rows(self, workers, shape))
            return PEAKTAG_OK;
    }
    if (self)
        close_channeliser(self);
    return host->fail(PEAKTAG_ERROR_MEMORY, "out of memory for %u channels; search fewer",
                      channeliser_rows(plan));
}

/* Makes room in the rows, and returns the first index that they lack. */
static int64_t make_room(host_channeliser *self, const channeliser_job *job) {
    const channeliser_plan *plan = self->cut.plan;
    const size_t apart = self->result.apart;
    const int64_t first = channeliser_output(plan, job).first;
    const bool follows = job->made.first > 0 && job->made.first == self->last.made.end &&
                         job->origin == self->last.origin &&
                         job->readable.first == self->last.readable.first;
    self->last = *job;
    if (follows && job->made.end - self->oldest <= (int64_t)apart)
        return job->made.first;
    for (cf32 *row = self->rows; follows && row < self->rows + channeliser_rows(plan) * apart;
         row += apart)
        memmove(row, row + (first - self->oldest), channeliser_kept(plan) * sizeof *row);
    self->oldest = first;
    return follows ? job->made.first : first;
}

typedef struct {
    const match_plan *plan;
    float least;
    uint8_t *marks;
} marking;

VECTORISED static void mark_tiles(void *context, const template_matches *found) {
    const marking own = *(const marking *)context;
    const word_template shape = own.plan->templates[found->number];
    for (size_t tile = 0; tile < own.plan->block / TEMPLATE_TILE; tile++) {
        const float *matches = found->matches + tile * TEMPLATE_TILE;
        int any = 0;
#pragma omp simd reduction(| : any)
        for (size_t k = 0; k < TEMPLATE_TILE; k++)
            any |= is_match(&shape, matches[k], own.least);
        own.marks[tile] |= any;
    }
}

/* Tasks are [row][block]. */
static void mark_block(void *context, size_t task, uint32_t worker) {
    const host_channeliser *self = context;
    const match_plan *plan = self->cut.plan->words;
    const size_t blocks = range_count(self->last.made) / plan->block;
    const cf32 *row = (const cf32 *)self->result.samples + task / blocks * self->result.apart;
    match_lags(
        plan, row + plan->history + task % blocks * plan->block, plan->block,
        self->scratch + worker * match_scratch(plan), mark_tiles,
        &(marking){plan, self->last.least_match, self->marks + task * plan->block / TEMPLATE_TILE});
}

static void mark_lags(host_channeliser *self, const channeliser_job *job) {
    const channeliser_plan *plan = self->cut.plan;
    const size_t lags = range_count(job->made) * channeliser_rows(plan);
    self->result.samples =
        (const float *)(self->rows + (channeliser_output(plan, job).first - self->oldest));
    memset(self->marks, 0, lags / TEMPLATE_TILE);
    pool_run(self->backend->host->pool, mark_block, self, lags / plan->words->block,
             lags * plan->words->rates * plan->words->each);
}

static int start(void *handle, uint32_t slot, const channeliser_job *job) {
    (void)slot;
    host_channeliser *self = handle;
    const channeliser_plan *plan = self->cut.plan;
    const ring_pair *from = &self->backend->rings;
    const sample_ring rows = {(unsigned char *)self->rows, 1ULL << 63, 1, FORMAT_CF32};
    channeliser_job part = *job;
    part.made.first = plan->words ? make_room(self, job) : job->made.first;
    const channeliser_target to =
        plan->words
            ? (channeliser_target){&rows, (uint64_t)-self->oldest, self->result.apart}
            : (channeliser_target){&((host_backend *)job->into)->rings.searched, job->into_origin};
    const bool met_any = channeliser_run(&self->cut, from, &part, to, self->backend->host->pool);
    if (plan->words)
        mark_lags(self, job);

    /* The transforms have read most of the fresh samples. */
    const number_range blocks = channeliser_blocks(part.made);
    const number_range fresh = {(int64_t)(job->fresh - job->origin),
                                (int64_t)(job->end - job->origin)};
    number_range clean = {channeliser_start(plan, blocks.first),
                          channeliser_start(plan, blocks.end - 1) + channeliser_size(plan)};
    clean = range_overlap(range_overlap(clean, job->readable), fresh);
    if (met_any || range_count(clean) == 0)
        clean = (number_range){fresh.first, fresh.first};
    self->result.non_finite =
        samples_count_non_finite(&from->searched, job->fresh, job->origin + (uint64_t)clean.first) +
        samples_count_non_finite(&from->searched, job->origin + (uint64_t)clean.end, job->end);
    return PEAKTAG_OK;
}

static int collect(void *handle, uint32_t slot, channeliser_result *result) {
    (void)slot;
    *result = ((host_channeliser *)handle)->result;
    return PEAKTAG_OK;
}

const channeliser_table host_channels = {open_channeliser, start, collect, close_channeliser};
