#include "plugin/search/symbol_search.h"

#include "host_dsp/common/channeliser.h"
#include "plugin/confirm/word_estimate.h"
#include "plugin/limits.h"

enum {
    BATCH_INPUT = 1 << 17,  /* a batch has about this many of the input's samples, */
    BATCH_OUTPUT = 1 << 18, /* and no more than this in all of its channels, unless one block has */
};

typedef struct {
    search base;
    symbol_plan plan;
    channeliser channeliser;
    thread_pool *pool;
    uint32_t workers;
    uint32_t batch; /* blocks */

    /* Each channel has a row, which holds the indices from `oldest` to `made`. */
    cf32 *rows;
    size_t row_size;
    int64_t oldest, made;
    uint64_t begin, end; /* the input's lags that have `pfa` */
    bool is_idle;        /* the threshold is fixed */

    float *scratch;        /* a match's, for each worker */
    cf32 *windows;         /* a window's, for each worker */
    detection_list *found; /* by each worker, in a batch */
} symbol_search;

static size_t row_count(const symbol_search *self) {
    return (size_t)self->plan.count * self->base.bank.plan.channels;
}

static size_t window_size(const symbol_search *self) {
    return 2ULL * self->base.bank.fft.size;
}

/* What the next block reads before its new samples. */
static size_t kept_size(const symbol_search *self) {
    return (size_t)self->plan.history + self->plan.ahead;
}

static search_needs needs(const search *base, bool is_cfar) {
    const symbol_search *self = (const symbol_search *)base;
    const symbol_plan *plan = &self->plan;
    const uint64_t reach = (uint64_t)channeliser_reach(&self->channeliser.plan);
    const uint64_t delay = ((plan->block + plan->ahead + 2ULL) << plan->octaves) + reach;
    if (!is_cfar)
        return (search_needs){0};
    return (search_needs){.behind = reach,
                          .settling =
                              ((uint64_t)(plan->history + plan->block) << plan->octaves) + reach,
                          .delay = delay,
                          .steady_delay = delay,
                          .in_jobs = (uint64_t)self->batch * plan->block << plan->octaves,
                          .dc_samples = 16ULL * base->bank.plan.length};
}

static void close_nothing(void *handle) {
    (void)handle;
}

static int open_search(search *base, placement *at) {
    const symbol_search *self = (const symbol_search *)base;
    const size_t each = (self->channeliser.scratch_each + window_size(self)) * sizeof(cf32) +
                        match_scratch(&self->plan) * sizeof(float);
    at->close = close_nothing;
    at->shape.host_bytes = row_count(self) * self->row_size * sizeof(cf32) + self->workers * each;
    return PEAKTAG_OK;
}

static void rewind_search(search *base, const search_goal *goal) {
    (void)base, (void)goal; /* nothing is ever in flight */
}

static void free_search(search *base) {
    symbol_search *self = (symbol_search *)base;
    channeliser_destroy(&self->channeliser);
    symbol_plan_free(&self->plan);
    free(self->rows);
    free(self->scratch);
    free(self->windows);
    for (uint32_t i = 0; self->found && i < self->workers; i++)
        detections_free(&self->found[i]);
    free(self->found);
}

static void begin(search *base, const span *in) {
    ((symbol_search *)base)->is_idle = true;
    base->frontier = in->begin;
}

/* Blocks are counted from index 0, so what they find does not depend on how the input arrives. */
static void start_at(symbol_search *self, uint64_t index) {
    self->begin = index;
    self->made = (int64_t)((index >> self->plan.octaves) / self->plan.block * self->plan.block);
    self->oldest = self->made - (int64_t)kept_size(self);
    for (size_t row = 0; row < row_count(self); row++)
        memset(self->rows + row * self->row_size, 0, kept_size(self) * sizeof *self->rows);
    self->is_idle = false;
}

static void make_room(symbol_search *self, int64_t end) {
    if (end - self->oldest <= (int64_t)self->row_size)
        return;
    const int64_t oldest = self->made - (int64_t)kept_size(self);
    for (cf32 *row = self->rows; row < self->rows + row_count(self) * self->row_size;
         row += self->row_size)
        memmove(row, row + (oldest - self->oldest), kept_size(self) * sizeof *row);
    self->oldest = oldest;
}

static int make_channels(symbol_search *self, const span *in, const search_goal *goal,
                         int64_t end) {
    make_room(self, end);
    const sample_ring rows = {(unsigned char *)self->rows,
                              power_of_two_from(row_count(self) * self->row_size), 1, FORMAT_CF32};
    const channeliser_job job = {&goal->source->rings,
                                 in->stretch,
                                 in->origin,
                                 {(int64_t)self->begin, (int64_t)in->end},
                                 &rows,
                                 (uint64_t)-self->oldest,
                                 {self->made, end},
                                 self->row_size};
    const number_range read = channeliser_input(&self->channeliser.plan, &job);
    const uint64_t first = min_u64((uint64_t)read.first, self->base.frontier);
    const search_job taken = {.end = in->origin + (uint64_t)read.end};
    TRY(source_ask_any(goal->source, in->stretch, in->origin + first, taken.end));
    TRY(source_await(goal->source));
    channeliser_run(&self->channeliser, &job, self->pool);
    if (goal->counts && !self->plan.word->is_coherent)
        source_account(goal->source, &taken, &(search_result){0});
    return PEAKTAG_OK;
}

typedef struct {
    symbol_search *self;
    const span *in;
    const search_goal *goal;
    atomic_bool failed;
} batch;

typedef struct {
    batch *all;
    detection_list *found;
    word_place place;
} task;

static void keep_match(void *context, const word_match *match) {
    const task *own = context;
    if (detections_reserve(own->found, 1) != PEAKTAG_OK)
        own->all->failed = true;
    else if (word_estimate(&own->place, match, &own->found->items[own->found->count]))
        own->found->count++;
}

static int by_index(const void *a, const void *b) {
    const uint64_t one = ((const detection *)a)->index, other = ((const detection *)b)->index;
    return (one > other) - (one < other);
}

/* They are sorted first, as a word that repeats gives very many, and merging inserts each. */
static int pass_on(symbol_search *self, const span *in, const search_goal *goal) {
    size_t count = 0;
    for (uint32_t i = 0; i < self->workers; i++)
        count += self->found[i].count;
    TRY(detections_reserve(goal->detections, count));
    detection *first = goal->detections->items + goal->detections->count, *next = first;
    for (const detection_list *each = self->found; each < self->found + self->workers; each++) {
        for (size_t i = 0; i < each->count; i++) {
            const detection *one = &each->items[i];
            *next++ = *one;
            traces_raise_margin(&goal->picks.traces, &self->base.bank, in->origin + one->index,
                                one->event.channel, one->word.margin);
        }
    }
    qsort(first, count, sizeof *first, by_index);
    detections_merge(goal->detections, count);
    return PEAKTAG_OK;
}

static void match_one(void *context, size_t number, uint32_t worker) {
    batch *all = context;
    const symbol_search *self = all->self;
    const symbol_plan *plan = &self->plan;
    const size_t row = number % row_count(self);
    const int64_t first =
        self->made + (int64_t)(number / row_count(self) * plan->block) - plan->ahead;
    task own = {all,
                &self->found[worker],
                {plan, &self->base.bank, &all->goal->source->rings, all->in, self->begin, self->end,
                 (uint32_t)(row / plan->count), (uint32_t)(row % plan->count),
                 self->windows + worker * window_size(self)}};
    match_block(&(match_job){plan, &self->base.bank, all->goal->picks.thresholds, first,
                             self->rows + row * self->row_size + (first - self->oldest),
                             (int64_t)(self->begin >> plan->octaves),
                             self->scratch + worker * match_scratch(plan), keep_match, &own});
}

static int match_blocks(symbol_search *self, const span *in, const search_goal *goal, int64_t end) {
    batch all = {self, in, goal};
    for (uint32_t i = 0; i < self->workers; i++)
        self->found[i].count = 0;
    const size_t samples = (size_t)(end - self->made) * row_count(self);
    pool_run(self->pool, match_one, &all, samples / self->plan.block,
             samples * symbol_plan_templates(&self->plan));
    self->made = end;
    return all.failed ? fail_memory("the peaks found") : pass_on(self, in, goal);
}

/* The end of the whole blocks that the input allows. A closed span's last lag needs a few more. */
static int64_t blocks_end(const symbol_search *self, const span *in) {
    const symbol_plan *plan = &self->plan;
    const uint64_t reach = (uint64_t)channeliser_reach(&self->channeliser.plan);
    const uint64_t there = in->closed ? (in->end >> plan->octaves) + plan->ahead + plan->block
                                      : (in->end - min_u64(in->end, reach)) >> plan->octaves;
    return (int64_t)(there / plan->block * plan->block);
}

/* A match may lie two lags before its own, and one at the input's end moves back to its last whole
 * window. */
static uint64_t frontier_of(const symbol_search *self, const span *in) {
    const uint64_t lag = (uint64_t)max_i64(self->made - self->plan.ahead - 2, 0);
    const uint64_t passed =
        min_u64(lag << self->plan.octaves, in->end - min_u64(in->end, self->base.bank.plan.length));
    const bool is_done = (in->closed && self->made >= blocks_end(self, in)) ||
                         passed >= bank_until(&self->base.bank);
    return is_done ? UINT64_MAX : max_u64(self->base.frontier, passed);
}

/* The lag from which the threshold is of the other kind. */
static uint64_t kind_ends(const threshold_setting *now) {
    for (const threshold_setting *each = now->next; each; each = each->next)
        if (each->is_cfar != now->is_cfar)
            return each->from;
    return UINT64_MAX;
}

/* Each run of lags with `pfa` starts afresh, as a stretch does. */
static int step(search *base, const span *in, const search_goal *goal) {
    symbol_search *self = (symbol_search *)base;
    if (search_is_done(base))
        return IDLE;
    const threshold_setting *now = threshold_at(goal->picks.thresholds, base->frontier);
    const uint64_t before = base->frontier;
    self->end = kind_ends(now);
    self->is_idle |= !now->is_cfar;
    if (self->is_idle && (!now->is_cfar || before >= in->end)) {
        base->frontier = self->end < in->end ? self->end : in->closed ? UINT64_MAX : in->end;
        return self->end < in->end ? WORKED : IDLE;
    }
    if (self->is_idle)
        start_at(self, before);
    const int64_t end =
        min_i64(blocks_end(self, in), self->made + (int64_t)self->batch * self->plan.block);
    const bool has_more = end > self->made;
    if (has_more) {
        TRY(make_channels(self, in, goal, end));
        TRY(match_blocks(self, in, goal, end));
    }
    base->frontier = min_u64(frontier_of(self, in), self->end < in->end ? self->end : UINT64_MAX);
    return has_more || base->frontier != before ? WORKED : IDLE;
}

static bool discard(search *base) {
    (void)base;
    return false;
}

static void describe(const search *base, const settings *wanted, FILE *out) {
    static const char *const kinds[] = {[DEMODULATOR_ENVELOPE] = "by the envelope",
                                        [DEMODULATOR_DISCRIMINATOR] = "by a discriminator",
                                        [DEMODULATOR_AUDIO] = "in audio"};
    const symbol_plan *plan = &((const symbol_search *)base)->plan;
    if (wanted->is_fixed)
        return;
    (void)fprintf(out, "\nsymbols     %u of \"%s\"%s, %s%s\n", plan->word->count,
                  base->bank.members->name.text, plan->words > 1 ? " and others" : "",
                  kinds[plan->word->demodulator],
                  plan->word->is_coherent ? "" : ", with no coherent search");
    (void)fprintf(out, "  channels  %u, each %.6g Hz wide, at 1/%u of the rate\n", plan->count,
                  fmin(plan->passband, 1) * wanted->sample_rate, 1U << plan->octaves);
    (void)fprintf(out, "  errors    at most %u\n  rates     %u\n", word_errors_allowed(plan->word),
                  plan->rates);
}

static int allocate(symbol_search *self, const settings *wanted, const backend_host *host) {
    const symbol_plan *plan = &self->plan;
    const uint32_t workers = self->workers;
    const uint64_t lags = min_u64(BATCH_INPUT >> plan->octaves, BATCH_OUTPUT / row_count(self));
    self->batch = (uint32_t)max_u64(lags / plan->block, 1);
    self->row_size = kept_size(self) * 5 / 4 + (size_t)self->batch * plan->block;
    const double bytes = (double)row_count(self) * (double)self->row_size * sizeof *self->rows;
    if (bytes > MAX_BYTES)
        return settings_fail(wanted, "references",
                             "references: \"%s\" would need %.0f GiB for its demodulators, over "
                             "the limit of %.0f; narrow its frequencies, or add demodulate = false",
                             self->base.bank.members->name.text, bytes / (1 << 30),
                             MAX_BYTES / (1 << 30));
    self->rows = vector_allocate(row_count(self) * self->row_size, sizeof *self->rows);
    self->scratch = calloc(workers * match_scratch(plan), sizeof *self->scratch);
    self->windows = vector_allocate(workers * window_size(self), sizeof *self->windows);
    self->found = calloc(workers, sizeof *self->found);
    const channeliser_plan cut = {plan->octaves, plan->count, plan->centres, plan->passband};
    return self->rows && self->scratch && self->windows && self->found &&
                   channeliser_create(&self->channeliser, &cut, host, workers)
               ? PEAKTAG_OK
               : fail_memory("the demodulators");
}

int symbol_search_create(search **made, const settings *wanted, const reference_list *list,
                         name_list *names, const backend_host *host) {
    static const search_kind kind = {.open = open_search,
                                     .rewind = rewind_search,
                                     .free = free_search,
                                     .begin = begin,
                                     .step = step,
                                     .discard = discard,
                                     .needs = needs,
                                     .describe = describe};
    TRY(search_create(made, &kind, sizeof(symbol_search)));
    symbol_search *self = (symbol_search *)*made;
    self->workers = pool_workers(host->pool);
    self->pool = host->pool;
    self->base.searched = NULL;

    /* Its bank names and measures what it finds. A coherent search's bank counts the references. */
    bank *own = &self->base.bank;
    settings without_grid = *wanted;
    without_grid.frequency = (frequency_settings){0};
    without_grid.fft_size = 0;
    TRY(bank_make(own, &without_grid, list, names, host));
    own->subband = list->items->word->is_coherent;
    own->reach = own->interferer_reach = 0;
    own->overlap = 1;
    own->word_reach = word_rivalry_of(own, list->items->word).reach;
    TRY(symbol_plan_make(&self->plan, wanted, own));
    return allocate(self, wanted, host);
}
