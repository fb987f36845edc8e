#include "plugin/subband/subband_search.h"

#include "plugin/confirm/events.h"
#include "plugin/search/stored_search.h"
#include "plugin/subband/restate.h"
#include "plugin/subband/subbands.h"

/* Of the input's samples in all channels, unless a few blocks are more. A GPU has several jobs in
 * flight. The ring is a power of two, and has to hold the history and the tags' delay too. */
enum { MOST_IN_JOBS = 1 << 21, MOST_IN_GPU_JOBS = 3 << 21 };

enum { RESTATE_TRANSFORMS = 8 }; /* about what a detection costs at the input's rate */

typedef struct {
    search base;
    subbands subbands;
    search *inner;                 /* the stored search of the sub-bands */
    double *mirrors;               /* its bank's channel_centres */
    threshold_setting *thresholds; /* the goal's, at their rate */
    size_t threshold_capacity;
    event_queue queue;
    event_maker maker;
    uint64_t final; /* their index before which all has been passed on */
    cf32 *scratch;  /* a window's at the input's rate, for each worker */
} subband_search;

static size_t scratch_each(const subband_search *self) {
    return (size_t)WINDOW_TRANSFORMS * self->base.bank.fft.size;
}

/* Its interferers are dealt with at the input's rate. */
static confirm_reach inner_reach(const subband_search *self, bool is_cfar) {
    confirm_reach reach = bank_reach(&self->inner->bank, is_cfar, false);
    reach.interferer_reach = 0;
    return reach;
}

/* What the search needs of the sub-bands' ring. A fit may move a peak by half a sample more. */
static search_needs inner_needs(const subband_search *self, bool is_cfar) {
    search_needs needs = self->inner->kind->needs(self->inner, is_cfar);
    const uint64_t more = reach_delay(inner_reach(self, is_cfar)) + CHANNELISER_HOP + 2;
    needs.behind = max_u64(needs.behind, bank_reads_before(&self->inner->bank));
    needs.delay += more;
    needs.steady_delay += more;
    const uint64_t blocks = (uint64_t)CHANNELISER_HOP * (pool_workers(self->maker.pool) + 1);
    const uint64_t most = self->subbands.channels.shape.slots > 1 ? MOST_IN_GPU_JOBS : MOST_IN_JOBS;
    needs.in_jobs = max_u64(
        min_u64(needs.in_jobs, most / self->base.bank.plan.channels >> self->subbands.plan.octaves),
        blocks);
    return needs;
}

static search_needs needs(const search *base, bool is_cfar) {
    const subband_search *self = (const subband_search *)base;
    const search_needs own = inner_needs(self, is_cfar);
    const uint32_t octaves = self->subbands.plan.octaves;
    const uint64_t reach = (uint64_t)channeliser_reach(&self->subbands.channels.plan);
    return (search_needs){.behind = reach + ((uint64_t)CHANNELISER_HOP << octaves),
                          .settling = ((own.behind + CHANNELISER_HOP) << octaves) + reach,
                          .delay = (own.delay << octaves) + reach,
                          .steady_delay = (own.steady_delay << octaves) + reach,
                          .in_jobs = own.in_jobs << octaves,
                          .dc_samples = 16ULL * base->bank.plan.length};
}

static void close_search(void *handle) {
    subband_search *self = handle;
    subbands_share_hang(&self->subbands);
    if (self->inner)
        search_close(self->inner);
    subbands_close(&self->subbands);
}

static search_goal inner_goal(subband_search *self) {
    return (search_goal){
        .source = &self->subbands.source,
        .picks = {&self->queue.candidates, self->thresholds, .pool = self->maker.pool}};
}

static int open_backend(subband_search *self, backend *like, bank_shape *shape) {
    subbands *own = &self->subbands;
    const search_goal goal = inner_goal(self);
    const bool is_first = !own->backends.current;
    subbands_share_hang(own);
    TRY(subbands_open_backend(own, like, shape));
    TRY(is_first ? search_open(self->inner, own->backends.current)
                 : search_follow(self->inner, &goal));
    const search_needs asked = inner_needs(self, true);
    return subbands_attach(
        own, (source_needs){.ahead = asked.delay + asked.in_jobs, .settling = asked.behind});
}

static int open_search(search *base, placement *at) {
    subband_search *self = (subband_search *)base;
    const subbands *own = &self->subbands;
    bank_shape cutting = {0};
    const int code = open_backend(self, at->backend, &cutting);
    if (code < 0) {
        close_search(self);
        return code;
    }
    *at = (placement){at->backend, self, close_search, self->inner->on->shape};
    at->shape.host_bytes += at->shape.shared_bytes + own->source.bytes +
                            maker_scratch_bytes(&self->maker, &self->inner->bank) +
                            cutting.host_bytes;
    at->shape.shared_bytes = 0;
    at->shape.device_bytes += own->backends.current->ring_bytes + cutting.device_bytes;
    return PEAKTAG_OK;
}

/* open_search() moves the inner search to the spare, from its last finished job on. */
static void rewind_search(search *base, const search_goal *goal) {
    channel_jobs_rewind(&((subband_search *)base)->subbands.channels, goal);
    base->in_flight = 0;
}

static void free_search(search *base) {
    subband_search *self = (subband_search *)base;
    close_search(self);
    search_destroy(self->inner);
    subbands_free(&self->subbands);
    events_free(&self->queue);
    maker_free(&self->maker);
    free(self->scratch);
    free(self->thresholds);
    free(self->mirrors);
}

static void begin(search *base, const span *in) {
    subband_search *self = (subband_search *)base;
    subbands_begin(&self->subbands, in, base->bank.from);
    events_free(&self->queue);
    self->final = self->subbands.in.begin;
    search_begin(self->inner, &self->subbands.in);
    base->frontier = self->subbands.begin;
}

/* Copies the thresholds and the references' ends, which may have changed, to the sub-bands' rate.
 */
static int follow_changes(subband_search *self, const threshold_setting *thresholds) {
    const bank *input = &self->base.bank;
    for (uint32_t i = 0; i < input->plan.references; i++)
        self->inner->bank.members[i].until =
            subbands_index(&self->subbands, input->members[i].until);
    size_t count = 1;
    for (const threshold_setting *each = thresholds; each->next; each = each->next)
        count++;
    if (count > self->threshold_capacity) {
        free(self->thresholds);
        self->thresholds = calloc(count, sizeof *self->thresholds);
        self->threshold_capacity = self->thresholds ? count : 0;
    }
    if (!self->thresholds)
        return fail_memory("the threshold");
    for (threshold_setting *copy = self->thresholds; thresholds;
         thresholds = thresholds->next, copy++) {
        *copy = *thresholds;
        copy->from = subbands_index(&self->subbands, thresholds->from);
        copy->next = thresholds->next ? copy + 1 : NULL;
    }
    return PEAKTAG_OK;
}

typedef struct {
    const subband_search *self;
    restatement how;
    const detection *found;
    detection *made;
    atomic_bool failed;
} restating;

static void restate_one(void *context, size_t i, uint32_t worker) {
    restating *work = context;
    cf32 *scratch = work->self->scratch + worker * scratch_each(work->self);
    if (!restate_detection(&work->how, &work->found[i], scratch, &work->made[i]))
        work->failed = true;
}

/* Asks for the input under each detection. A fit may have moved it by half a sample. */
static int ask_for_windows(const subband_search *self, const span *in, source *from, size_t count) {
    const detection_list *own = &self->queue.detections;
    const uint64_t length = self->base.bank.plan.length, first = self->subbands.begin;
    const uint64_t slack = 1ULL << self->subbands.plan.octaves;
    for (const detection *each = own->items + own->resolved; count-- > 0; each++) {
        const uint64_t lag =
            min_u64(each->estimate.offset * slack, in->end - min_u64(in->end, length));
        TRY(source_ask(from, in->stretch, in->origin + max_u64(lag - min_u64(lag, slack), first),
                       in->origin + min_u64(max_u64(lag, first) + slack + length, in->end)));
    }
    return source_await(from);
}

static int pass_on(subband_search *self, const span *in, const search_goal *goal, size_t count) {
    detection_list *own = &self->queue.detections, *into = goal->detections;
    TRY(ask_for_windows(self, in, goal->source, count));
    TRY(detections_reserve(into, count));
    restating work = {self,
                      {&self->subbands.plan, &self->base.bank, in, goal},
                      own->items + own->resolved,
                      into->items + into->count};
    pool_run(self->maker.pool, restate_one, &work, count,
             count * RESTATE_TRANSFORMS * self->base.bank.fft.size);
    (work.failed ? detections_discard : detections_merge)(into, count);
    own->resolved += count;
    return work.failed ? fail_memory("the peaks found") : PEAKTAG_OK;
}

static int confirm_all(subband_search *self, const span *in, const search_goal *goal) {
    const subbands *own = &self->subbands;
    bool is_cfar = false;
    for (const threshold_setting *each = self->thresholds; each; each = each->next)
        is_cfar |= each->is_cfar;
    const search_progress now = {&own->in, self->thresholds, self->inner->frontier,
                                 inner_reach(self, is_cfar)};
    while (events_are_ready(&self->queue, &now)) {
        TRY(events_confirm(&self->maker, &self->queue, &now, true));
        TRY(pass_on(self, in, goal, events_ready(&self->queue, &now, EVENT_BATCH)));
    }
    self->final = max_u64(self->final, events_final(&self->queue, &now, 0));
    detections_forget(&self->queue.detections, self->final);

    /* A detection at the input's end moves back to its last whole window. */
    const uint64_t last = in->end - min_u64(in->end, self->base.bank.plan.length);
    const uint64_t passed = min_u64((self->final - (self->final > 0)) << own->plan.octaves, last);
    const bool is_done = search_is_done(self->inner) && events_waiting(&self->queue) == 0 &&
                         own->channels.in_flight == 0;
    self->base.frontier = is_done ? UINT64_MAX : max_u64(self->base.frontier, passed);
    return PEAKTAG_OK;
}

/* A fixed threshold is of the input's score, so the sub-bands' margins say nothing of it. */
static lag_traces traces_for(const subband_search *self, const span *in, const search_goal *goal) {
    const subbands *own = &self->subbands;
    const bool is_cfar = self->thresholds->is_cfar && !self->thresholds->next;
    return (lag_traces){NULL,
                        is_cfar ? goal->picks.traces.margins : NULL,
                        goal->picks.traces.mask,
                        own->plan.octaves,
                        own->plan.count,
                        in->origin - (own->in.origin << own->plan.octaves)};
}

static int step_inner(subband_search *self, const span *in, const search_goal *goal) {
    subbands *own = &self->subbands;
    TRY(follow_changes(self, goal->picks.thresholds));
    const uint64_t oldest =
        max_u64(self->final - min_u64(self->final, own->source.behind), own->in.begin);
    const int made = subbands_advance(
        own, in, goal,
        (subband_progress){oldest, self->base.frontier, !search_is_done(self->inner)});
    TRY(made);
    search_goal inner = inner_goal(self);
    inner.picks.traces = traces_for(self, in, goal);
    const int searched = search_step(self->inner, &own->in, &inner);
    TRY(searched);
    const uint64_t final = self->final;
    TRY(confirm_all(self, in, goal));
    return made | searched | (self->final != final);
}

static void mirror_jobs(subband_search *self) {
    subbands_share_hang(&self->subbands);
    const channel_jobs *cutting = &self->subbands.channels;
    self->base.in_flight = self->inner->in_flight + cutting->in_flight;
    self->base.waiting_ns = max_i64(self->inner->waiting_ns, cutting->waiting_ns);
    self->base.latency_ns = self->inner->latency_ns;
    self->inner->latency_ns = 0;
}

static int step(search *base, const span *in, const search_goal *goal) {
    if (search_is_done(base))
        return IDLE;
    const int code = step_inner((subband_search *)base, in, goal);
    mirror_jobs((subband_search *)base);
    return code;
}

static bool discard(search *base) {
    subband_search *self = (subband_search *)base;
    subbands_share_hang(&self->subbands);
    const bool can = self->inner->in_flight > 0 ? self->inner->kind->discard(self->inner)
                                                : channel_jobs_discard(&self->subbands.channels);
    mirror_jobs(self);
    return can;
}

static void describe(const search *base, const settings *wanted, FILE *out) {
    const subband_search *self = (const subband_search *)base;
    const subband_plan *plan = &self->subbands.plan;
    const double rate = base->bank.sample_rate;
    bank_describe_references(&base->bank, out);
    (void)fprintf(out, "  sub-bands %u, about %.10g", plan->count,
                  (plan->centres[0] - plan->reference_centre) * rate);
    if (plan->count > 1)
        (void)fprintf(out, " ... %.10g",
                      (plan->centres[plan->count - 1] - plan->reference_centre) * rate);
    (void)fprintf(out,
                  " Hz\n            each filtered to %.6g Hz, and searched at 1/%u of the rate:\n",
                  fmin(plan->passband, 1) * rate, 1U << plan->octaves);
    stored_search_describe(self->inner, wanted, out);
}

/* The inner bank has all of the input's variants as they are, and each of its lags stands for D. */
static int make_inner(subband_search *self, name_list *names) {
    const bank *input = &self->base.bank;
    const subband_plan *plan = &self->subbands.plan;
    const double decimation = 1U << plan->octaves;
    TRY(stored_search_create(&self->inner));
    bank *own = self->base.searched = &self->inner->bank;
    TRY(subbands_make_bank(&self->subbands, input, names, own));
    own->pfa_share = decimation / plan->count;
    own->drift_step = input->drift_step * decimation * decimation;
    own->is_real = input->is_real;
    own->channel_centres = self->mirrors = calloc(own->plan.channels, sizeof *self->mirrors);
    for (uint32_t i = 0; self->mirrors && i < own->plan.channels; i++)
        self->mirrors[i] = remainder(plan->centres[i % plan->count], 0.5) * decimation;
    return self->mirrors ? PEAKTAG_OK : fail_memory("the references");
}

int subband_search_create(search **made, subband_plan plan, const settings *wanted,
                          const reference_list *list, name_list *names, const backend_host *host) {
    static const search_kind kind = {.open = open_search,
                                     .rewind = rewind_search,
                                     .free = free_search,
                                     .begin = begin,
                                     .step = step,
                                     .discard = discard,
                                     .needs = needs,
                                     .describe = describe};
    const int code = search_create(made, &kind, sizeof(subband_search));
    if (code < 0) {
        free(plan.centres);
        return code;
    }
    subband_search *self = (subband_search *)*made;
    self->subbands.plan = plan;
    self->maker.source = &self->subbands.source;
    self->maker.pool = host->pool;

    /* The input's bank names and measures what the other finds, and has no grid of its own. */
    bank *input = &self->base.bank;
    settings without_grid = *wanted;
    without_grid.frequency.min = without_grid.frequency.max = without_grid.fft_size = 0;
    TRY(bank_make(input, &without_grid, list, names, host));
    bank_share_references(input, plan.count, 0);
    input->reach = 0;
    self->scratch = vector_allocate(pool_workers(host->pool) * scratch_each(self), sizeof(cf32));
    if (!self->scratch)
        return fail_memory("the references");
    TRY(subbands_make(&self->subbands, wanted, input, host));
    return make_inner(self, names);
}
