/* A stand-in for the CUDA back end, with two jobs in flight. Its call number FAIL_AT fails, and so
 * do all after it. With HANG set they never finish instead. With RERUN set, the first job
 * lies uncollected for that many microseconds, and is then said to run again.
 *
 * As on a GPU, what is pushed to it or made by its stages is in rings of its own until fetched. It
 * lends its whitened blocks, and confirms a few candidates at a time. */
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host_dsp/common/host_backend.h"
#include "peaks/decide/confirm.h"

enum { SLOTS = 2, MOST_FETCHES = 1024, MOST_TASKS = 3 };

/* A result's whitened samples and gains, until the core has no more use for them. */
typedef struct loan {
    struct loan *next;
    uint64_t end;
    void *samples, *gains;
} loan;

typedef struct {
    void *inner;
    const bank_plan *plan;
    size_t lag_frames; /* in a result, at the most */
    search_result results[SLOTS];
    search_job jobs[SLOTS];
    loan *loans;
    unsigned polls;
    bool has_rerun;
} failing_bank;

static atomic_long calls_left;
static const backend_host *lender;

/* The instance for the input, and then the one for its sub-bands. */
static struct instance {
    ring_pair on_host, own;
    uint64_t fetches[MOST_FETCHES][2];
    size_t fetch_count;
    unsigned fetch_polls;
    peak_result results[MOST_TASKS];
    unsigned confirm_polls;
} instances[2];

static bool is_dead(void) {
    return atomic_fetch_sub(&calls_left, 1) <= 0;
}

/* Every other poll, but not under HANG's short timeout, where a slow host would seem a hang. */
static bool dawdles(unsigned *polls) {
    return !getenv("HANG") && (*polls)++ % 2 == 0;
}

static int die(void) {
    return lender->fail(PEAKTAG_ERROR_BACKEND, "told to fail");
}

/* A search of sub-bands opens a second instance, with one empty chain for both kinds of stage. They
 * share the count of calls. */
static bool is_for_subbands(const backend_host *host) {
    return host->sample_stages == host->score_stages;
}

static struct instance *instance_of(const void *backend) {
    return &instances[is_for_subbands(((const host_backend *)backend)->host)];
}

static int open_backend(const backend_host *host, void **backend, char *device, size_t capacity) {
    const char *number = getenv("FAIL_AT");
    if (!is_for_subbands(host)) {
        atomic_store(&calls_left, number ? strtol(number, NULL, 10) : 0);
        lender = host;
    }
    return is_dead() ? die() : liquid_backend.open(host, backend, device, capacity);
}

static int attach(void *backend, const ring_pair *rings, uint64_t *device_bytes) {
    const backend_host *host = ((host_backend *)backend)->host;
    struct instance *self = instance_of(backend);
    ring_pair *own = &self->own;
    *own = self->on_host = *rings;
    self->fetch_count = 0;
    if (host->device_input)
        own->input.bytes = calloc(1, ring_bytes(&own->input));
    own->searched.bytes =
        host->sample_stages->count > 0 ? calloc(1, ring_bytes(&own->searched)) : own->input.bytes;
    return is_dead() ? die() : liquid_backend.attach(backend, own, device_bytes);
}

static void close_backend(void *backend) {
    struct instance *self = instance_of(backend);
    if (self->own.searched.bytes != self->own.input.bytes)
        free(self->own.searched.bytes);
    if (self->own.input.bytes != self->on_host.input.bytes)
        free(self->own.input.bytes);
    for (size_t i = 0; i < MOST_TASKS; i++)
        free(self->results[i].model);
    *self = (struct instance){0};
    liquid_backend.close(backend);
}

static void end_loans(failing_bank *bank, uint64_t oldest_needed) {
    for (loan **link = &bank->loans, *each = NULL; (each = *link);) {
        if (each->end > oldest_needed) {
            link = &each->next;
            continue;
        }
        *link = each->next;
        free(each->samples);
        free(each->gains);
        free(each);
    }
}

static void lend(failing_bank *bank, const search_job *job, search_result *result) {
    loan *made = malloc(sizeof *made);
    if (!made)
        abort();
    end_loans(bank, job->oldest_needed);
    *made = (loan){bank->loans, job->horizon, result->whitened.bytes, (void *)result->gains};
    bank->loans = made;
    result->device_whitened = result->whitened.bytes;
    result->device_gains = result->gains;
}

static void close_bank(void *handle) {
    failing_bank *bank = handle;
    if (getenv("HANG") && atomic_load(&calls_left) < 0)
        abort(); /* a real one would never return */
    liquid_backend.close_bank(bank->inner);
    end_loans(bank, UINT64_MAX);
    for (int slot = 0; slot < SLOTS; slot++) {
        free((void *)bank->results[slot].lag_frames);
        free((void *)bank->results[slot].candidates);
        free((void *)bank->results[slot].thresholds);
        free((void *)bank->results[slot].hides_copies);
        free((void *)bank->results[slot].has_whitened_block);
        free((void *)bank->results[slot].gains);
        free(bank->results[slot].whitened.bytes);
    }
    free(bank);
}

static int open_bank(void *backend, const bank_plan *plan, void **handle, bank_shape *shape) {
    if (is_dead())
        return die();
    failing_bank *bank = *handle = calloc(1, sizeof *bank);
    if (!bank || liquid_backend.open_bank(backend, plan, &bank->inner, shape) < 0)
        abort();
    shape->slots = SLOTS;
    shape->limit = shape->whitened_limit = segment_job_limit(plan, plan->frame, 1);
    bank->plan = plan;
    bank->lag_frames = job_limit_lag_frames(plan, shape->limit);
    return PEAKTAG_OK;
}

static void *copy_over(const void *old, const void *from, size_t bytes) {
    free((void *)old);
    void *copy = bytes > 0 ? malloc(bytes) : NULL;
    return copy ? memcpy(copy, from, bytes) : NULL;
}

/* The result is copied, as the next job on the CPU writes over it. */
static int start(void *handle, uint32_t slot, const search_job *job) {
    if (is_dead())
        return getenv("HANG") ? PEAKTAG_OK : die();
    failing_bank *bank = handle;
    const char *pause = getenv("RERUN");
    if (pause && !bank->has_rerun)
        usleep((useconds_t)strtol(pause, NULL, 10));
    search_result made, *kept = &bank->results[slot];
    const int code = liquid_backend.start(bank->inner, 0, job);
    if (code < 0)
        return code;
    liquid_backend.collect(bank->inner, 0, &made);
    made.lag_frames =
        copy_over(kept->lag_frames, made.lag_frames, bank->lag_frames * sizeof *made.lag_frames);
    made.candidates = copy_over(kept->candidates, made.candidates,
                                bank->lag_frames * plan_lag_frame_candidates(bank->plan) *
                                    sizeof *made.candidates);
    const size_t candidates = job->is_cfar ? bank->lag_frames * bank->plan->frame : 0;
    const size_t blocks =
        candidates ? range_count(job_extent_of(bank->plan, job).blocks) * bank->plan->channels : 0;
    made.thresholds =
        copy_over(kept->thresholds, made.thresholds, candidates * sizeof *made.thresholds);
    made.has_whitened_block =
        copy_over(kept->has_whitened_block, made.has_whitened_block, blocks * sizeof(bool));
    made.hides_copies = copy_over(kept->hides_copies, made.hides_copies, blocks * sizeof(bool));
    made.gains =
        copy_over(kept->gains, made.gains, blocks * bank->plan->whitening.bins * sizeof(float));
    made.whitened.bytes = copy_over(kept->whitened.bytes, made.whitened.bytes,
                                    candidates ? ring_bytes(&made.whitened) : 0);
    *kept = made;
    bank->jobs[slot] = *job;
    return PEAKTAG_OK;
}

static int collect(void *handle, uint32_t slot, search_result *result) {
    failing_bank *bank = handle;
    if (getenv("RERUN") && !bank->has_rerun) {
        bank->has_rerun = true;
        return BACKEND_AGAIN;
    }
    if (dawdles(&bank->polls))
        return BACKEND_BUSY;
    if (is_dead())
        return getenv("HANG") ? BACKEND_BUSY : die();
    *result = bank->results[slot];
    if (bank->jobs[slot].is_cfar) {
        lend(bank, &bank->jobs[slot], result);
        bank->results[slot].gains = NULL;
        bank->results[slot].whitened.bytes = NULL;
    }
    return PEAKTAG_OK;
}

static int rest(void *handle) {
    (void)handle;
    return !getenv("HANG") && is_dead() ? die() : PEAKTAG_OK;
}

static int feed(void *backend, const stage_feed *next) {
    if (is_dead())
        return getenv("HANG") ? PEAKTAG_OK : die();
    return liquid_backend.feed(backend, next);
}

typedef struct {
    void *inner;
    const channeliser_plan *plan;
    channeliser_result results[CHANNELISER_SLOTS];
    unsigned polls;
} failing_channeliser;

static int open_channeliser(void *backend, const channeliser_plan *plan, void **handle,
                            channeliser_shape *shape) {
    if (is_dead())
        return die();
    failing_channeliser *self = *handle = calloc(1, sizeof *self);
    if (!self || host_channels.open(backend, plan, &self->inner, shape) < 0)
        abort();
    self->plan = plan;
    shape->slots = CHANNELISER_SLOTS;
    shape->most = plan->words ? plan->words->block : CHANNELISER_HOP;
    return PEAKTAG_OK;
}

/* As on a GPU, a result has only the samples that its marked lags read. */
static void keep_marked(const channeliser_plan *plan, size_t lags, const channeliser_result *made,
                        channeliser_result *kept) {
    const size_t tiles = lags / TEMPLATE_TILE, rows = channeliser_rows(plan);
    cf32 *samples = calloc(rows * made->apart, sizeof *samples);
    for (size_t i = 0; samples && i < rows * tiles; i++) {
        const size_t place = i / tiles * made->apart + i % tiles * TEMPLATE_TILE;
        if (made->marks[i])
            memcpy(samples + place, (const cf32 *)made->samples + place,
                   (TEMPLATE_TILE + channeliser_kept(plan)) * sizeof *samples);
    }
    free((void *)kept->samples);
    kept->samples = (const float *)samples;
    kept->marks = copy_over(kept->marks, made->marks, rows * tiles);
    kept->apart = made->apart;
}

static int start_channels(void *handle, uint32_t slot, const channeliser_job *job) {
    if (is_dead())
        return getenv("HANG") ? PEAKTAG_OK : die();
    failing_channeliser *self = handle;
    channeliser_result made;
    host_channels.start(self->inner, 0, job);
    host_channels.collect(self->inner, 0, &made);
    self->results[slot].non_finite = made.non_finite;
    if (self->plan->words)
        keep_marked(self->plan, range_count(job->made), &made, &self->results[slot]);
    return PEAKTAG_OK;
}

static int collect_channels(void *handle, uint32_t slot, channeliser_result *result) {
    failing_channeliser *self = handle;
    if (dawdles(&self->polls))
        return BACKEND_BUSY;
    if (is_dead())
        return getenv("HANG") ? BACKEND_BUSY : die();
    *result = self->results[slot];
    return PEAKTAG_OK;
}

static void close_channeliser(void *handle) {
    failing_channeliser *self = handle;
    if (getenv("HANG") && atomic_load(&calls_left) < 0)
        abort();
    host_channels.close(self->inner);
    for (int slot = 0; slot < CHANNELISER_SLOTS; slot++) {
        free((void *)self->results[slot].marks);
        free((void *)self->results[slot].samples);
    }
    free(self);
}

static const channeliser_table channels = {open_channeliser, start_channels, collect_channels,
                                           close_channeliser};

static int open_map(void *backend, const cross_plan *plan, void **map, cross_shape *shape) {
    return is_dead() ? die() : host_cross.open(backend, plan, map, shape);
}

static int scan_map(void *map, const cross_job *job) {
    return !is_dead() ? host_cross.scan(map, job) : getenv("HANG") ? PEAKTAG_OK : die();
}

static int peek_at_map(void *map, const map_area *areas, uint32_t count) {
    return !is_dead() ? host_cross.peek(map, areas, count) : getenv("HANG") ? PEAKTAG_OK : die();
}

static int collect_map(void *map, cross_result *result) {
    return !is_dead() ? host_cross.collect(map, result) : getenv("HANG") ? BACKEND_BUSY : die();
}

static void close_map(void *map) {
    host_cross.close(map);
}

static const cross_table cross = {open_map, scan_map, peek_at_map, collect_map, close_map};

static int push(void *backend, uint64_t position, const peaktag_cuda_input *input) {
    const sample_ring *ring = &instance_of(backend)->own.input;
    const size_t bytes = ring_sample_bytes(ring);
    for (size_t i = 0; i < input->count; i++)
        memcpy(ring_at(ring, position + i), (const char *)input->samples + i * bytes, bytes);
    return PEAKTAG_OK;
}

static int copy_out(void *backend, uint64_t position, size_t count, void *to) {
    const sample_ring *ring = &instance_of(backend)->own.input;
    const size_t bytes = ring_sample_bytes(ring);
    for (size_t i = 0; i < count; i++)
        memcpy((char *)to + i * bytes, ring_at(ring, position + i), bytes);
    return PEAKTAG_OK;
}

static int fetch(void *backend, uint64_t begin, uint64_t end, bool behind_input) {
    (void)behind_input;
    struct instance *self = instance_of(backend);
    if (self->fetch_count == MOST_FETCHES)
        abort();
    self->fetches[self->fetch_count][0] = begin;
    self->fetches[self->fetch_count++][1] = end;
    return !getenv("HANG") && is_dead() ? die() : PEAKTAG_OK;
}

static int fetched(void *backend) {
    struct instance *self = instance_of(backend);
    if (dawdles(&self->fetch_polls))
        return BACKEND_BUSY;
    if (is_dead())
        return getenv("HANG") ? BACKEND_BUSY : die();
    for (; self->fetch_count > 0; self->fetch_count--) {
        const uint64_t *range = self->fetches[self->fetch_count - 1];
        for (uint64_t at = range[0]; at < range[1]; at++)
            memcpy(ring_at(&self->on_host.searched, at), ring_at(&self->own.searched, at),
                   ring_sample_bytes(&self->own.searched));
    }
    return PEAKTAG_OK;
}

static void name_busy_stages(void *backend, char *text, size_t capacity) {
    (void)backend, (void)capacity;
    *text = '\0';
}

static const resident_table resident = {push, copy_out, fetch, fetched, name_busy_stages};

static void confirm_one(const peak_task *given, const ring_pair *rings, peak_result *result) {
    peak_task task = *given;
    task.window.rings = rings;
    cf32 *scratch = vector_allocate((size_t)WINDOW_TRANSFORMS * task.window.size, sizeof(cf32));
    signal_model *model =
        realloc(result->model, sizeof *model + model_room(&task.window) * sizeof(cf32));
    if (!scratch || !model)
        abort();
    *model = model_in(&task.window, (cf32 *)(model + 1));
    *result = (peak_result){.model = model};
    confirm_task(&task, scratch, result);
    free(scratch);
}

static int start_confirming(void *backend, const peak_task *tasks, size_t count) {
    struct instance *self = instance_of(backend);
    const int taken = (int)min_u64(count, MOST_TASKS);
    if (is_dead())
        return getenv("HANG") ? taken : die();
    for (int i = 0; i < taken; i++)
        confirm_one(&tasks[i], &self->own, &self->results[i]);
    return taken;
}

static int collect_confirmed(void *backend, const peak_result **results) {
    struct instance *self = instance_of(backend);
    if (dawdles(&self->confirm_polls))
        return BACKEND_BUSY;
    if (is_dead())
        return getenv("HANG") ? BACKEND_BUSY : die();
    *results = self->results;
    return PEAKTAG_OK;
}

static const confirmer_table confirmer = {start_confirming, collect_confirmed};

/* What a GPU that was given up does if it wakes with a fetch still queued. */
PEAKTAG_API void fetch_late(void);
void fetch_late(void) {
    memset(instances->on_host.searched.bytes, 0, ring_bytes(&instances->on_host.searched));
}

PEAKTAG_API void await_failure(void);
void await_failure(void) {
    while (atomic_load(&calls_left) >= 0)
        sched_yield();
}

/* It answers again. */
PEAKTAG_API void recover(void);
void recover(void) {
    atomic_store(&calls_left, 1L << 30);
}

PEAKTAG_API const backend_table peaktag_cuda_backend = {
    BACKEND_VERSION, "cuda",     true,      open_backend, attach,    close_backend,
    open_bank,       close_bank, start,     collect,      rest,      feed,
    &channels,       &cross,     &resident, NULL,         &confirmer};
