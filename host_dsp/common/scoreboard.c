#include "host_dsp/common/scoreboard.h"

#include <float.h>
#include <string.h>

#include "host_dsp/pool.h"

enum { TILES_PER_TASK = 32 };

typedef struct reduction {
    scoreboard *board;
    judge *judge; /* NULL unless the job is weighed */
    const bank_plan *plan;
    const search_job *job;
    uint32_t planes, plane_bins;
    size_t plane_size;
    void (*on_tile)(const struct reduction *work, uint32_t number);
} reduction;

void scoreboard_lay_out(scoreboard *board, const host_bank *bank, uint32_t planes, arena *from) {
    const bank_plan *plan = bank->plan;
    const job_limit limit = host_bank_limit(bank);
    const size_t tiles = job_limit_tiles(plan, limit);
    const size_t scores = (size_t)planes * plan_rows(plan) * limit.runs * limit.lags;
    board->scores = arena_take(from, scores, sizeof *board->scores);
    board->bins = arena_take(from, scores, sizeof *board->bins);
    board->tiles = arena_take(from, tiles, sizeof *board->tiles);
    board->hits = arena_take(from, tiles * plan_tile_hits(plan), sizeof *board->hits);
    board->spare = arena_take(from, plan->staged_names ? scores / planes : 0, sizeof(float));
    board->bars = arena_take(from, bank->weighs ? tiles * plan->frame : 0, sizeof(float));
    board->has_excerpt =
        arena_take(from, bank->weighs ? weighing_room_for(plan, limit).blocks * plan->channels : 0,
                   sizeof(bool));
}

static void merge_planes(const reduction *work, size_t place, size_t count) {
    float *scores = work->board->scores + place;
    uint16_t *bins = work->board->bins + place;
    for (size_t other = work->plane_size; other < work->planes * work->plane_size;
         other += work->plane_size) {
        for (size_t i = 0; i < count; i++) {
            if (scores[other + i] > scores[i]) {
                scores[i] = scores[other + i];
                bins[i] = bins[other + i];
            }
        }
    }
}

VECTORISED static uint32_t count_passing(const float *scores, size_t count, float gate) {
    uint32_t passing = 0;
#pragma omp simd reduction(+ : passing)
    for (size_t i = 0; i < count; i++)
        passing += scores[i] >= gate;
    return passing;
}

static search_hit hit_at(const reduction *work, size_t tile_place, uint32_t lag) {
    const size_t place = tile_place + lag;
    const uint16_t bin = work->plan->grid.count > 1 ? work->board->bins[place] : 0;
    return (search_hit){work->board->scores[place], (uint16_t)lag, bin};
}

static search_hit best_hit(const reduction *work, size_t tile_place, uint32_t from, uint32_t to) {
    const float *scores = work->board->scores;
    uint32_t best = from;
    for (uint32_t lag = from + 1; lag < to; lag++)
        if (scores[tile_place + lag] > scores[tile_place + best])
            best = lag;
    return hit_at(work, tile_place, best);
}

/* The number of the strip that holds one of a tile's lags. */
static uint32_t strip_under(const bank_plan *plan, const search_job *job, uint32_t hop,
                            job_tile tile, uint32_t lag) {
    const uint32_t segment = (uint32_t)(tile.start + lag) / hop;
    return (tile.run * segment_count(1, job->lags, hop) + segment) * plan_rows(plan) + tile.row;
}

/* The first of a tile's lags that is in a later strip than this one; or the tile's end. */
static uint32_t strip_end(uint32_t hop, job_tile tile, uint32_t lag) {
    return (uint32_t)min_u64(lag + hop - (uint32_t)(tile.start + lag) % hop, tile.to);
}

/* Whether the screen kept any of a tile. If so, the scores that it did not keep become 0. */
static bool fill_in_tile(const reduction *work, job_tile tile) {
    const scoreboard *board = work->board;
    bool any = board->hop == 0;
    for (int clearing = 0; board->hop > 0 && clearing <= any; clearing++) {
        for (uint32_t from = tile.from, to; from < tile.to; from = to) {
            to = strip_end(board->hop, tile, from);
            const size_t strip = strip_under(work->plan, work->job, board->hop, tile, from);
            for (uint32_t plane = 0; plane < work->planes; plane++) {
                if (board->is_kept[strip * work->planes + plane])
                    any = true;
                else if (clearing)
                    memset(board->scores + (plane * work->plane_size + tile.place + from), 0,
                           (to - from) * sizeof(float));
            }
        }
    }
    return any;
}

static void gate_tile(const reduction *work, uint32_t number) {
    const bank_plan *plan = work->plan;
    const job_tile tile = job_tile_of(plan, work->job, number);
    const uint32_t from = tile.from, to = tile.to;
    work->board->tiles[number] = (tile_summary){0, number};
    if (!fill_in_tile(work, tile))
        return;
    merge_planes(work, tile.place + from, to - from);
    search_hit *hits = work->board->hits + (size_t)number * plan_tile_hits(plan);
    uint32_t count = 0;
    if (plan->best) {
        const uint32_t split = (uint32_t)min_u64(max_u64(plan_tile_split(plan), from), to);
        if (from < split)
            hits[count++] = best_hit(work, tile.place, from, split);
        if (split < to)
            hits[count++] = best_hit(work, tile.place, split, to);
    } else {
        const float *scores = work->board->scores, gate = work->job->gate;
        const uint32_t passing = count_passing(scores + (tile.place + from), to - from, gate);
        for (uint32_t lag = from; count < passing; lag++)
            if (scores[tile.place + lag] >= gate)
                hits[count++] = hit_at(work, tile.place, lag);
        if (count == 0 && work->job->wants_near_misses) {
            hits[count++] = best_hit(work, tile.place, from, to);
            work->board->tiles[number].is_near_miss = true;
        }
    }
    work->board->tiles[number].hits = count;
}

/* A plane has one group, but for the one that the user's stages leave. */
static number_range groups_in(const reduction *work, uint32_t plane) {
    const uint32_t group_bins = work->plan->weighing.group_bins;
    const uint64_t end = min_u64((plane + 1ULL) * work->plane_bins, work->plan->grid.count);
    return (number_range){plane * work->plane_bins / group_bins,
                          (int64_t)divide_up(end, group_bins)};
}

/* No lag of a plane that scores under this is a hit. */
static float floor_of(const reduction *work, job_tile tile, uint32_t plane) {
    return work->job->wants_near_misses ? 0 : judge_floor(work->judge, tile, groups_in(work, plane));
}

/* Leaves the tile's count of hits at 0 if it can have none. */
static void sift_tile(const reduction *work, uint32_t number) {
    const job_tile tile = job_tile_of(work->plan, work->job, number);
    const float *scores = work->board->scores + (tile.place + tile.from);
    uint32_t reaching = 0;
    const bool any = fill_in_tile(work, tile);
    for (uint32_t plane = 0; any && plane < work->planes && reaching == 0; plane++)
        reaching = count_passing(scores + plane * work->plane_size, tile.to - tile.from,
                                 floor_of(work, tile, plane));
    work->board->tiles[number] = (tile_summary){reaching, number};
    if (reaching > 0 && work->board->hop == 0)
        judge_want(work->judge, tile);
}

/* A tile's best passing score at each lag, where `bars` is not 0; and its nearest miss. */
typedef struct {
    search_hit *hits;
    float *bars;
    search_hit nearest;
    step_bar nearest_bar;
} tile_verdicts;

static void consider(tile_verdicts *so_far, search_hit hit, step_bar bar) {
    if (hit.score >= bar.least &&
        (so_far->bars[hit.lag] == 0 || hit.score > so_far->hits[hit.lag].score)) {
        so_far->hits[hit.lag] = hit;
        so_far->bars[hit.lag] = bar.firm;
    }
    if (hit.score * so_far->nearest_bar.firm > so_far->nearest.score * bar.firm) {
        so_far->nearest = hit;
        so_far->nearest_bar = bar;
    }
}

/* No lag of a step that scores under this is of any interest. */
static float gate_of(const reduction *work, job_tile tile, number_range groups, uint32_t step) {
    float gate = work->job->wants_near_misses ? 0 : INFINITY;
    for (int64_t group = groups.first; group < groups.end; group++)
        gate =
            smaller(judge_bar(work->judge, tile.row, tile.run, (uint32_t)group, step).least, gate);
    return larger(gate, FLT_MIN);
}

static bool reaches_a_gate(const reduction *work, job_tile tile) {
    const uint32_t first = step_of(work->plan, work->job, tile.run, tile.start + tile.from),
                   last = step_of(work->plan, work->job, tile.run, tile.start + tile.to - 1);
    for (uint32_t plane = 0; plane < work->planes; plane++) {
        const number_range groups = groups_in(work, plane);
        float lowest = INFINITY;
        for (uint32_t step = first; step <= last; step++)
            lowest = smaller(gate_of(work, tile, groups, step), lowest);
        if (count_passing(work->board->scores + (plane * work->plane_size + tile.place + tile.from),
                          tile.to - tile.from, lowest) > 0)
            return true;
    }
    return false;
}

static void judge_plane(const reduction *work, job_tile tile, uint32_t plane,
                        tile_verdicts *so_far) {
    const bank_plan *plan = work->plan;
    const size_t place = plane * work->plane_size + tile.place;
    const float *scores = work->board->scores;
    const number_range groups = groups_in(work, plane);
    const int64_t first = job_look_index(plan, work->job, tile.run, 0) + tile.start;
    uint32_t step = step_of(plan, work->job, tile.run, tile.start + tile.from);
    for (uint32_t from = tile.from, to; from < tile.to; step++, from = to) {
        to = (uint32_t)min_i64(((first + from) | (step_lags(&plan->weighing) - 1)) + 1 - first,
                               tile.to);
        const float gate = gate_of(work, tile, groups, step);
        for (uint32_t lag = from; lag < to; lag++) {
            if (scores[place + lag] < gate)
                continue;
            const search_hit hit = hit_at(work, place, lag);
            consider(so_far, hit,
                     judge_bar(work->judge, tile.row, tile.run, hit.bin / plan->weighing.group_bins,
                               step));
        }
    }
}

static void judge_tile(const reduction *work, uint32_t number) {
    const bank_plan *plan = work->plan;
    if (work->board->tiles[number].hits == 0)
        return;
    const job_tile tile = job_tile_of(plan, work->job, number);
    work->board->tiles[number].hits = 0;
    if (!reaches_a_gate(work, tile))
        return;
    tile_verdicts all = {work->board->hits + (size_t)number * plan->frame,
                         work->board->bars + (size_t)number * plan->frame, .nearest_bar = {1, 1}};
    memset(all.bars, 0, tile.to * sizeof *all.bars);
    for (uint32_t plane = 0; plane < work->planes; plane++)
        judge_plane(work, tile, plane, &all);
    uint32_t count = 0;
    for (uint32_t lag = tile.from; lag < tile.to; lag++) {
        if (all.bars[lag] != 0) {
            all.hits[count] = all.hits[lag];
            all.bars[count++] = all.bars[lag];
        }
    }
    if (count == 0 && work->job->wants_near_misses && all.nearest.score > 0) {
        all.hits[count] = all.nearest;
        all.bars[count++] = all.nearest_bar.firm;
        work->board->tiles[number].is_near_miss = true;
    }
    work->board->tiles[number].hits = count;
}

static void choose_excerpts(const reduction *work, const weigher *from) {
    const bank_plan *plan = work->plan;
    const scoreboard *board = work->board;
    for (size_t place = 0; place < range_count(from->extent.blocks) * plan->channels; place++)
        board->has_excerpt[place] = plan->weighing.keeps_all && from->samples.is_cut[place];
    for (uint32_t number = 0; number < job_tiles(plan, work->job); number++) {
        const size_t first = (size_t)number * plan->frame, count = board->tiles[number].hits;
        if (count == 0 || board->tiles[number].is_near_miss)
            continue;
        const job_tile tile = job_tile_of(plan, work->job, number);
        const number_range blocks = blocks_under_lags(plan, work->job, tile, board->hits[first].lag,
                                                      board->hits[first + count - 1].lag);
        for (int64_t block = blocks.first; block < blocks.end; block++) {
            const size_t place = (size_t)(block - from->extent.blocks.first) * plan->channels +
                                 tile.row / plan->references;
            board->has_excerpt[place] = from->samples.is_cut[place];
        }
    }
}

static void visit_tiles(void *context, size_t task, uint32_t worker) {
    (void)worker;
    const reduction *work = context;
    const size_t first = task * TILES_PER_TASK, tiles = job_tiles(work->plan, work->job);
    for (size_t number = first; number < min_u64(first + TILES_PER_TASK, tiles); number++)
        work->on_tile(work, (uint32_t)number);
}

/* Looking at a score is about a sixteenth of the work of transforming a sample, or with its bars a
 * quarter. */
static void run_on_tiles(thread_pool *pool, reduction work,
                         void (*on_tile)(const reduction *work, uint32_t number)) {
    work.on_tile = on_tile;
    pool_run(pool, visit_tiles, &work, divide_up(job_tiles(work.plan, work.job), TILES_PER_TASK),
             work.plane_size * work.planes / (work.judge ? 4 : 16));
}

int scoreboard_report(scoreboard *board, host_bank *bank, uint32_t plane_bins) {
    const bank_plan *plan = bank->plan;
    const search_job *job = bank->job;
    const backend_host *host = bank->backend->host;
    reduction work = {board,
                      bank->weighs ? &bank->judge : NULL,
                      plan,
                      job,
                      (uint32_t)divide_up(plan->grid.count, plane_bins),
                      plane_bins,
                      (size_t)plan_rows(plan) * job->runs * job->lags};
    if (plan->staged_names) {
        merge_planes(&work, 0, work.plane_size);
        work.planes = 1;
        work.plane_bins = plan->grid.count;
        if (host_stages_score(host, plan, job, board->scores, board->spare) < 0)
            return PEAKTAG_ERROR_BACKEND;
    }
    if (bank->weighs) {
        if (board->hop == 0)
            judge_begin(work.judge, false);
        run_on_tiles(host->pool, work, sift_tile);
        if (board->hop == 0)
            judge_measure(work.judge);
        run_on_tiles(host->pool, work, judge_tile);
        choose_excerpts(&work, &bank->weigher);
    } else {
        run_on_tiles(host->pool, work, gate_tile);
    }
    bank->result = (search_result){.tiles = board->tiles,
                                   .hits = board->hits,
                                   .non_finite = host_bank_count_non_finite(bank),
                                   .bars = board->bars,
                                   .has_excerpt = board->has_excerpt,
                                   .gains = bank->weigher.gains,
                                   .weighed = bank->weigher.samples.own,
                                   .weighed_shift = bank->weigher.samples.shift};
    return PEAKTAG_OK;
}
