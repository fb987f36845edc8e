#include "plugin/detect/pick.h"

#include <string.h>

#include "plugin/error.h"
#include "plugin/limits.h"

/* Several times the error of a back end's score. */
#define GATE_MARGIN 5e-4

/* One row's part of one run of a result, with the rows of its reference's variants. */
typedef struct {
    picker *picker;
    const pick_target *target;
    const bank *bank;
    uint32_t row;
    uint64_t dwell;
    uint64_t first, end; /* the run's lags */
    uint64_t tile_lag;   /* lag 0 of its first tile, modulo 2^64 */
    uint32_t tile_count, variants;
    size_t row_tiles; /* from each row's to the next */
    const tile_summary *tiles;
    const search_hit *hits;
    const float *bars; /* NULL unless the job was weighed */
    float height;
} row_run;

int picker_make(picker *self, const bank *of) {
    if (self->bank)
        return PEAKTAG_OK;
    *self = (picker){of, calloc(plan_rows(&of->plan), sizeof *self->rows),
                     calloc(plan_rows(&of->plan), sizeof *self->rivals)};
    return self->rows && self->rivals ? PEAKTAG_OK : fail_memory("the references");
}

void picker_free(picker *self) {
    for (uint32_t row = 0; self->rows && row < plan_rows(&self->bank->plan); row++)
        free(self->rows[row].items);
    free(self->rows);
    free(self->rivals);
    excerpts_forget(&self->excerpts, UINT64_MAX);
}

void picker_clear(picker *self) {
    for (uint32_t row = 0; self->rivals && row < plan_rows(&self->bank->plan); row++) {
        self->rows[row].count = 0;
        self->rivals[row] = (rival_list){0};
    }
    excerpts_forget(&self->excerpts, UINT64_MAX);
}

/* What a back end's float32 score must reach for the exact one to be worth working out. */
static float gate_of(const threshold *bar) {
    return (float)(bar->score * (1 - GATE_MARGIN));
}

void pick_gate(picker *self, const pick_target *target, search_job *job) {
    const bank *of = self->bank;
    const threshold *bar = threshold_at(target->thresholds, bank_lag_of(of, job->first));
    job->wants_near_misses = target->traces.margins != NULL;
    job->gate = target->traces.scores ? 0 : 1;
    if (job->is_cfar) {
        if (self->needed.pfa != bar->pfa)
            self->needed = bank_height(of, bar->pfa);
        job->height = self->needed.height;
        job->slope = self->needed.slope;
    }
    for (; bar && !bar->is_cfar; bar = bar->next)
        job->gate = fminf(job->gate, gate_of(bar));
}

static int add_find(const row_run *run, const candidate *found, uint64_t index) {
    const bank_member *member = bank_member_of(run->bank, run->row);
    if (index >= atomic_load(&member->until))
        return PEAKTAG_OK;
    const uint64_t channel = run->row / run->bank->plan.references;
    find made = {.index = index,
                 .lag = found->lag,
                 .dwell = run->dwell,
                 .bank = run->bank,
                 .order = tag_order(channel, member->name),
                 .row = run->row + found->variant,
                 .score = found->score,
                 .bin = found->bin,
                 .is_cfar = found->is_cfar,
.excerpts = found->is_cfar ? &run->picker->excerpts : NULL,
                 .bar = found->bar,
                 .height = found->height};
    const rival_list *near = &run->picker->rivals[run->row];
    for (const rival *each = near->items; each < near->items + near->count; each++)
        if (each->lag != found->lag && made.rival_count < MOST_RIVALS - 1)
            made.rivals[made.rival_count++] = *each;
    return finds_add(run->target->finds, made);
}

static candidate candidate_of(const row_run *run, uint32_t tile, uint32_t variant, uint32_t i) {
    const bank_plan *plan = &run->bank->plan;
    const size_t place = tile_first_hit(plan, run->tiles[variant * run->row_tiles + tile]) + i;
    const search_hit hit = run->hits[place];
    const uint64_t lag = run->tile_lag + (uint64_t)tile * plan->frame + hit.lag;
    return (candidate){.lag = lag,
                       .place = (int64_t)lag,
                       .score = hit.score,
                       .bar = run->bars ? run->bars[place] : 0,
                       .height = run->height,
                       .bin = hit.bin,
                       .variant = (uint8_t)variant,
.is_cfar = run->bars != NULL};
}

/* How far it has come through each variant's hits in a tile. */
typedef struct {
    uint32_t tile;
    uint32_t taken[MAX_VARIANTS];
} tile_reader;

static void start_tile(const row_run *run, uint32_t tile, tile_reader *reader) {
    reader->tile = tile;
    memset(reader->taken, 0, run->variants * sizeof *reader->taken);
}

static uint32_t hits_in(const row_run *run, uint32_t tile, uint32_t variant) {
    const tile_summary summary = run->tiles[variant * run->row_tiles + tile];
    return summary.is_near_miss ? 0 : summary.hits;
}

/* The first from that one on in which any variant has a hit, or tile_count. */
static uint32_t next_tile(const row_run *run, uint32_t from) {
    for (uint32_t tile = from; tile < run->tile_count; tile++)
        for (uint32_t variant = 0; variant < run->variants; variant++)
            if (hits_in(run, tile, variant) > 0)
                return tile;
    return run->tile_count;
}

/* Gives the hits of all the variants in order of lag. Returns false after the last. */
static bool next_hit(const row_run *run, tile_reader *reader, candidate *hit) {
    bool any = false;
    for (uint32_t variant = 0; variant < run->variants; variant++) {
        if (reader->taken[variant] == hits_in(run, reader->tile, variant))
            continue;
        const candidate own = candidate_of(run, reader->tile, variant, reader->taken[variant]);
        if (!any || own.lag < hit->lag || (own.lag == hit->lag && own.score > hit->score))
            *hit = own;
        any = true;
    }
    if (any)
        reader->taken[hit->variant]++;
    return any;
}

/* A candidate that leaves the window unbeaten is a peak. A dwell's images are only rivals. */
static int settle_before(const row_run *run, int64_t place) {
    for (candidate left; sliding_max_expire(&run->picker->rows[run->row], place, &left);)
        if (!left.beaten && left.place == (int64_t)left.lag)
            TRY(add_find(run, &left, left.lag));
    return PEAKTAG_OK;
}

/* Enters the run's hits, moved by `shift`, in the contest. */
static int enter_hits(const row_run *run, int64_t shift, int64_t spacing) {
    const bank_member *member = bank_member_of(run->bank, run->row);
    const threshold *bar = run->target->thresholds;
    uint64_t last = UINT64_MAX; /* of the hits that went in: at each lag, the highest variant's */
    const int64_t reach =
        (int64_t)min_u64(run->bank->reach, bank_integrates(run->bank) ? (uint64_t)spacing - 1
                                                                      : run->bank->plan.length / 2);
    sliding_max *row = &run->picker->rows[run->row];
    tile_reader reader;
    for (uint32_t tile = 0; (tile = next_tile(run, tile)) < run->tile_count; tile++) {
        start_tile(run, tile, &reader);
        for (candidate hit; next_hit(run, &reader, &hit);) {
            bar = threshold_at(bar, hit.lag);
            if (hit.lag >= member->until || hit.lag == last ||
                (!hit.is_cfar && hit.score < gate_of(bar)))
                continue;
            last = hit.lag;
            hit.place += shift;
            TRY(settle_before(run, hit.place - spacing + 1));
            TRY(sliding_max_add(row, hit));
            if (run->bars || run->bank->overlap > 1)
                rivals_add(&run->picker->rivals[run->row], &hit, sliding_max_first(row)->place,
                           reach);
        }
    }
    return PEAKTAG_OK;
}

static int pick_peaks(const row_run *run) {
    const int64_t spacing = run->bank->contest;
    TRY(enter_hits(run, 0, spacing));
    return settle_before(run, (int64_t)run->end - spacing + 1);
}

/* Spacing wraps round the period, so the dwell is entered between two images of itself. Between
 * whole lags, a fractional period rules out just what its whole part does. */
static int pick_dwell(const row_run *run) {
    const int64_t period = (int64_t)run->bank->plan.period;
    const int64_t spacing = (int64_t)min_u64(run->bank->contest, (uint64_t)period / 2 + 1);
    run->picker->rivals[run->row] = (rival_list){0};
    for (int64_t image = -1; image <= 1; image++)
        TRY(enter_hits(run, image * period, spacing));
    return settle_before(run, INT64_MAX);
}

static int pick_best(const row_run *run) {
    const bank_plan *plan = &run->bank->plan;
    sliding_max *row = &run->picker->rows[run->row];
    tile_reader reader;
    for (uint32_t tile = 0; tile < run->tile_count; tile++) {
        start_tile(run, tile, &reader);
        for (candidate hit; next_hit(run, &reader, &hit);)
            TRY(sliding_max_add(row, hit));
        const uint64_t end = min_u64(run->tile_lag + (tile + 1ULL) * plan->frame, run->end);
        const uint64_t last_sample = end - 1 + plan->length - 1;
        const int64_t oldest_frame = (int64_t)(last_sample / plan->frame) - run->bank->history;
        for (candidate left; sliding_max_expire(row, oldest_frame * plan->frame, &left);)
            continue;
        if (row->count > 0)
            TRY(add_find(run, sliding_max_first(row), last_sample));
    }
    return PEAKTAG_OK;
}

int pick_job(picker *self, const pick_target *target, const search_job *job,
             const search_result *result) {
    const bank *from = self->bank;
    const bank_plan *plan = &from->plan;
    row_run run = {self,
                   target,
                   from,
                   .tile_count = job_run_tiles(plan, job),
                   .row_tiles = (size_t)job->runs * job_run_tiles(plan, job),
                   .hits = result->hits,
                   .bars = job->is_cfar ? result->bars : NULL,
                   .height = job->height};
    if (job->is_cfar) {
        const uint64_t undecided = pick_frontier(self, from, job->first);
        const uint64_t first = min_u64(undecided, finds_next_index(target->finds));
        excerpts_forget(&self->excerpts, first - min_u64(first, from->reach));
        TRY(excerpts_take(&self->excerpts, plan, job, result));
    }
    for (run.row = 0; run.row < plan_rows(plan); run.row += run.variants) {
        run.variants = bank_member_of(from, run.row)->variants;
        run.tiles = result->tiles + run.row * run.row_tiles;
        for (uint32_t number = 0; number < job->runs; number++) {
            run.dwell = job->first + number;
            run.first = bank_lag_of(from, run.dwell);
            run.end = run.first + job->lags;
            run.tile_lag = run.first - job->skew;
            if (plan->best)
                TRY(pick_best(&run));
            else
                TRY(bank_integrates(from) ? pick_dwell(&run) : pick_peaks(&run));
            run.tiles += run.tile_count;
        }
    }
    return PEAKTAG_OK;
}

int pick_rest(picker *self, const pick_target *target) {
    row_run run = {self, target, self->bank};
    for (run.row = 0; !run.bank->plan.best && run.row < plan_rows(&run.bank->plan); run.row++)
        TRY(settle_before(&run, INT64_MAX));
    return PEAKTAG_OK;
}

uint64_t pick_frontier(const picker *self, const bank *of, uint64_t searched) {
    if (of->plan.best)
        return searched + of->plan.length - 1;
    uint64_t frontier = bank_lag_of(of, searched);
    for (uint32_t row = 0; self->rows && row < plan_rows(&of->plan); row++) {
        const candidate *first = sliding_max_first(&self->rows[row]);
        if (first && !first->beaten)
            frontier = min_u64(frontier, first->lag);
    }
    return frontier;
}
