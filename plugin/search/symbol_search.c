#include "plugin/search/symbol_search.h"

#include "host_dsp/math/soft_symbols.h"
#include "plugin/confirm/word_estimate.h"
#include "plugin/limits.h"
#include "plugin/search/channel_jobs.h"

typedef struct {
    search base;
    symbol_plan plan;
    channel_jobs channels;
    thread_pool *pool;
    uint32_t workers;

    int64_t started, made; /* the channels' first index that is in no job, and in no result */
    uint64_t begin, end;   /* the input's lags that have `pfa` */
    bool is_idle;          /* the threshold is fixed */

    uint32_t *marked; /* the numbers of a result's blocks that have marks, as [block][row] */
    size_t marked_capacity;
    float *scratch;        /* a match's, for each worker */
    cf32 *windows;         /* a window's, for each worker */
    detection_list *found; /* by each worker, in a batch */
} symbol_search;

static size_t window_size(const symbol_search *self) {
    return 2ULL * self->base.bank.fft.size;
}

static search_needs needs(const search *base, bool is_cfar) {
    const symbol_search *self = (const symbol_search *)base;
    const match_plan *plan = &self->plan.matching;
    const channeliser_shape *shape = &self->channels.shape;
    const uint32_t octaves = self->plan.octaves;
    const uint64_t reach = (uint64_t)channeliser_reach(&self->channels.plan);
    const uint64_t delay = ((plan->block + plan->ahead + 2ULL) << octaves) + reach;
    const uint64_t settling = ((uint64_t)(plan->history + plan->block) << octaves) + reach;
    if (!is_cfar)
        return (search_needs){0};
    return (search_needs){.behind = reach,
                          .settling = settling,
                          .delay = delay,
                          .steady_delay = delay,
                          .in_jobs = (2ULL * shape->slots - 1) * shape->most << octaves,
                          .dc_samples = 16ULL * base->bank.plan.length};
}

static void close_search(void *handle) {
    channel_jobs_close(handle);
}

static int open_search(search *base, placement *at) {
    symbol_search *self = (symbol_search *)base;
    at->handle = &self->channels;
    at->close = close_search;
    at->shape.host_bytes = self->workers * (window_size(self) * sizeof(cf32) +
                                            match_scratch(&self->plan.matching) * sizeof(float));
    return channel_jobs_open(&self->channels, at->backend, &at->shape);
}

static void mirror_jobs(symbol_search *self) {
    self->base.in_flight = self->channels.in_flight;
    self->base.waiting_ns = self->channels.waiting_ns;
}

static void rewind_search(search *base, const search_goal *goal) {
    symbol_search *self = (symbol_search *)base;
    channel_jobs_rewind(&self->channels, goal);
    self->started = self->made;
    mirror_jobs(self);
}

static void free_search(search *base) {
    symbol_search *self = (symbol_search *)base;
    symbol_plan_free(&self->plan);
    free(self->marked);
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
    const uint32_t block = self->plan.matching.block;
    self->begin = index;
    self->started = self->made = (int64_t)((index >> self->plan.octaves) / block * block);
    self->is_idle = false;
}

typedef struct {
    symbol_search *self;
    const span *in;
    const search_goal *goal;
    const channeliser_result *result;
    size_t blocks; /* in each row */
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

static int in_order(const void *a, const void *b) {
    const detection *one = *(const detection *const *)a, *other = *(const detection *const *)b;
    return detection_comes_before(other, one) - detection_comes_before(one, other);
}

/* They are sorted first, as a word that repeats gives very many, and merging inserts each. */
static int pass_on(symbol_search *self, const span *in, const search_goal *goal) {
    detection_list *into = goal->detections;
    size_t count = 0;
    for (uint32_t i = 0; i < self->workers; i++)
        count += self->found[i].count;
    TRY(detections_reserve(into, count));
    const detection **all = calloc(count + 1, sizeof(const detection *)), **next = all;
    if (!all)
        return fail_memory("the peaks found");
    for (const detection_list *each = self->found; each < self->found + self->workers; each++)
        for (size_t i = 0; i < each->count; i++)
            *next++ = &each->items[i];
    qsort(all, count, sizeof(const detection *), in_order);
    for (size_t i = 0; i < count; i++) {
        into->items[into->count + i] = *all[i];
        traces_raise_margin(&goal->picks.traces, &self->base.bank, in->origin + all[i]->index,
                            all[i]->event.channel, all[i]->word.margin);
    }
    free(all);
    detections_merge(into, count);
    return PEAKTAG_OK;
}

/* Matches each run of marked tiles in one block. */
static void match_one(void *context, size_t i, uint32_t worker) {
    batch *all = context;
    const symbol_search *self = all->self;
    const symbol_plan *plan = &self->plan;
    const match_plan *matching = &plan->matching;
    const size_t rows = channeliser_rows(&self->channels.plan);
    const size_t block = self->marked[i] / rows, row = self->marked[i] % rows;
    const size_t tiles = matching->block / TEMPLATE_TILE;
    const uint8_t *marks = all->result->marks + (row * all->blocks + block) * tiles;
    const cf32 *samples = (const cf32 *)all->result->samples + row * all->result->apart;
    task own = {all,
                &self->found[worker],
                {plan, &self->base.bank, &all->goal->source->rings, all->in, self->begin, self->end,
                 (uint32_t)(row / plan->count), (uint32_t)(row % plan->count),
                 self->windows + worker * window_size(self)}};
    for (size_t first = 0, end = 0; first < tiles; first = ++end) {
        while (end < tiles && marks[end])
            end++;
        const size_t lag = block * matching->block + first * TEMPLATE_TILE;
        if (end > first)
            match_words(&(match_job){
                plan, &self->base.bank, all->goal->picks.thresholds,
                self->made - matching->ahead + (int64_t)lag, (end - first) * TEMPLATE_TILE,
                samples + matching->history + lag, (int64_t)(self->begin >> plan->octaves),
                self->scratch + worker * match_scratch(matching), keep_match, &own});
    }
}

static int ascending(const void *a, const void *b) {
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

/* Each row has so many blocks. Returns the count of those that are marked, or an error. */
static int list_marked(symbol_search *self, const uint8_t *marks, size_t blocks) {
    const size_t rows = channeliser_rows(&self->channels.plan), all = rows * blocks;
    const size_t tiles = self->plan.matching.block / TEMPLATE_TILE;
    if (all > self->marked_capacity) {
        free(self->marked);
        self->marked = calloc(all, sizeof *self->marked);
        self->marked_capacity = self->marked ? all : 0;
    }
    if (!self->marked)
        return fail_memory("the peaks found");
    size_t count = 0, next = 0;
    for (const uint8_t *mark; (mark = memchr(marks + next * tiles, 1, (all - next) * tiles));) {
        const size_t number = (size_t)(mark - marks) / tiles;
        self->marked[count++] = (uint32_t)(number % blocks * rows + number / blocks);
        next = number + 1;
    }
    qsort(self->marked, count, sizeof *self->marked, ascending);
    return (int)count;
}

/* Asks for the input under the marked blocks' words. A match may lie two lags before its own, and
 * one at either end of the input moves in to a whole window. */
static int ask_for_windows(const symbol_search *self, const span *in, source *from, size_t count) {
    const match_plan *plan = &self->plan.matching;
    const int64_t length = self->base.bank.plan.length, decimation = 1LL << self->plan.octaves;
    const int64_t begin = (int64_t)self->begin;
    const int64_t end = (int64_t)(channel_jobs_oldest(&self->channels)->end - in->origin);
    for (const uint32_t *each = self->marked; each < self->marked + count; each++) {
        const int64_t after =
            self->made +
            (int64_t)(*each / channeliser_rows(&self->channels.plan) + 1) * plan->block;
        const int64_t first = (after - plan->block - plan->ahead - 2) * decimation;
        TRY(source_ask(
            from, in->stretch, in->origin + (uint64_t)max_i64(min_i64(first, end - length), begin),
            in->origin + (uint64_t)min_i64(max_i64(after * decimation, begin) + length, end)));
    }
    return source_await(from);
}

static int match_marked(symbol_search *self, const span *in, const search_goal *goal,
                        const channeliser_result *result) {
    const uint32_t block = self->plan.matching.block;
    batch all = {self, in, goal, result,
                 range_count(channel_jobs_oldest(&self->channels)->made) / block};
    const int count = list_marked(self, result->marks, all.blocks);
    if (count <= 0)
        return count;
    TRY(ask_for_windows(self, in, goal->source, (size_t)count));
    for (uint32_t i = 0; i < self->workers; i++)
        self->found[i].count = 0;
    pool_run(self->pool, match_one, &all, (size_t)count,
             (uint64_t)count *
                 (block * symbol_plan_templates(&self->plan) + self->base.bank.plan.length));
    return all.failed ? fail_memory("the peaks found") : pass_on(self, in, goal);
}

/* A job from before a run's end may outlast it, and is dropped. */
static int collect_job(symbol_search *self, const span *in, const search_goal *goal) {
    channeliser_result result;
    const int finished = channel_jobs_poll(&self->channels, &result);
    if (finished != WORKED)
        return finished;
    if (!self->is_idle) {
        TRY(match_marked(self, in, goal, &result));
        self->made = channel_jobs_oldest(&self->channels)->made.end;
    }
    channel_jobs_finish(&self->channels, goal, &result);
    return WORKED;
}

/* The end of the whole blocks that the input allows. A closed span's last lag needs a few more. */
static int64_t blocks_end(const symbol_search *self, const span *in) {
    const match_plan *plan = &self->plan.matching;
    const uint32_t octaves = self->plan.octaves;
    const uint64_t reach = (uint64_t)channeliser_reach(&self->channels.plan);
    const uint64_t there = in->closed ? (in->end >> octaves) + plan->ahead + plan->block
                                      : (in->end - min_u64(in->end, reach)) >> octaves;
    return (int64_t)(there / plan->block * plan->block);
}

/* A match may lie two lags before its own, and one at the input's end moves back to its last whole
 * window. */
static uint64_t frontier_of(const symbol_search *self, const span *in) {
    const uint64_t lag = (uint64_t)max_i64(self->made - self->plan.matching.ahead - 2, 0);
    const uint64_t passed =
        min_u64(lag << self->plan.octaves, in->end - min_u64(in->end, self->base.bank.plan.length));
    const bool is_done = (in->closed && self->made >= blocks_end(self, in)) ||
                         passed >= bank_until(&self->base.bank);
    return is_done ? UINT64_MAX : max_u64(self->base.frontier, passed);
}

static int start_job(symbol_search *self, const span *in, const search_goal *goal) {
    const int64_t first = self->started;
    const int64_t end = min_i64(blocks_end(self, in), first + self->channels.shape.most);
    if (end <= first || !channel_jobs_have_room(&self->channels))
        return IDLE;
    self->started = end;
    const channeliser_job job = {.readable = {(int64_t)self->begin, (int64_t)in->end},
                                 .made = {first, end},
                                 .least_match = match_least(&self->plan, goal->picks.thresholds)};
    TRY(channel_jobs_start(&self->channels, in, goal, job));
    return WORKED;
}

/* The lag from which the threshold is of the other kind. */
static uint64_t kind_ends(const threshold_setting *now) {
    for (const threshold_setting *each = now->next; each; each = each->next)
        if (each->is_cfar != now->is_cfar)
            return each->from;
    return UINT64_MAX;
}

/* Each run of lags with `pfa` starts afresh, as a stretch does. */
static int advance(symbol_search *self, const span *in, const search_goal *goal) {
    search *base = &self->base;
    const threshold_setting *now = threshold_at(goal->picks.thresholds, base->frontier);
    const uint64_t before = base->frontier;
    self->end = kind_ends(now);
    self->is_idle |= !now->is_cfar;
    if (self->is_idle && self->channels.in_flight > 0)
        return collect_job(self, in, goal);
    if (self->is_idle && (!now->is_cfar || before >= in->end)) {
        base->frontier = self->end < in->end ? self->end : in->closed ? UINT64_MAX : in->end;
        return self->end < in->end ? WORKED : IDLE;
    }
    if (self->is_idle)
        start_at(self, before);
    const int started = frontier_of(self, in) < UINT64_MAX ? start_job(self, in, goal) : IDLE;
    TRY(started);
    const int collected = collect_job(self, in, goal);
    TRY(collected);
    const uint64_t passed =
        min_u64(frontier_of(self, in), self->end < in->end ? self->end : UINT64_MAX);
    base->frontier = passed == UINT64_MAX && self->channels.in_flight > 0 ? before : passed;
    return started | collected | (base->frontier != before);
}

static int step(search *base, const span *in, const search_goal *goal) {
    if (search_is_done(base))
        return IDLE;
    const int code = advance((symbol_search *)base, in, goal);
    mirror_jobs((symbol_search *)base);
    return code;
}

static bool discard(search *base) {
    symbol_search *self = (symbol_search *)base;
    const bool can = channel_jobs_discard(&self->channels);
    mirror_jobs(self);
    return can;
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
                  plan->matching.rates);
}

static int allocate(symbol_search *self, const settings *wanted) {
    const symbol_plan *plan = &self->plan;
    const uint32_t workers = self->workers;
    channeliser_plan *cut = &self->channels.plan;
    *cut = (channeliser_plan){plan->octaves, plan->count,    wanted->channels,
                              plan->centres, plan->passband, .words = &plan->matching};
    channeliser_design(cut);
    const double bytes = (1.25 * channeliser_kept(cut) + plan->matching.block) *
                         channeliser_rows(cut) * sizeof(cf32);
    if (bytes > MAX_BYTES)
        return settings_fail(wanted, "references",
                             "references: \"%s\" would need %.0f GiB for its demodulators, over "
                             "the limit of %.0f; narrow its frequencies, or add demodulate = false",
                             self->base.bank.members->name.text, bytes / (1 << 30),
                             MAX_BYTES / (1 << 30));
    self->scratch = calloc(workers * match_scratch(&plan->matching), sizeof *self->scratch);
    self->windows = vector_allocate(workers * window_size(self), sizeof *self->windows);
    self->found = calloc(workers, sizeof *self->found);
    return self->scratch && self->windows && self->found ? PEAKTAG_OK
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
    return allocate(self, wanted);
}
