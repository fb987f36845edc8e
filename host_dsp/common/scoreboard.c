#include "host_dsp/common/scoreboard.h"

#include "host_dsp/math/vector.h"
#include "host_dsp/pool.h"

enum { TILES_PER_TASK = 32 };

typedef struct {
    scoreboard *board;
    const bank_plan *plan;
    const search_job *job;
    uint32_t planes;
    size_t tiles;
} reduction;

void scoreboard_lay_out(scoreboard *board, const host_bank *bank, uint32_t planes, arena *from) {
    const bank_plan *plan = bank->plan;
    const size_t tiles = job_limit_tiles(plan, bank->limit);
    const size_t scores = (size_t)planes * plan_rows(plan) * bank->limit.runs * bank->limit.lags;
    board->scores = arena_take(from, scores, sizeof *board->scores);
    board->bins = arena_take(from, scores, sizeof *board->bins);
    board->tiles = arena_take(from, tiles, sizeof *board->tiles);
    board->hits = arena_take(from, tiles * plan_tile_hits(plan), sizeof *board->hits);
    board->spare = arena_take(from, plan->staged_names ? scores / planes : 0, sizeof(float));
}

static void merge_planes(const reduction *work, size_t place, size_t count) {
    const size_t plane_size = (size_t)plan_rows(work->plan) * work->job->runs * work->job->lags;
    float *scores = work->board->scores + place;
    uint16_t *bins = work->board->bins + place;
    for (size_t other = plane_size; other < work->planes * plane_size; other += plane_size) {
        for (size_t i = 0; i < count; i++) {
            if (scores[other + i] > scores[i]) {
                scores[i] = scores[other + i];
                bins[i] = bins[other + i];
            }
        }
    }
}

VECTORISED static tile_summary summarise(const float *scores, size_t count, float gate) {
    uint32_t passing = 0;
#pragma omp simd reduction(+ : passing)
    for (size_t i = 0; i < count; i++)
        passing += scores[i] >= gate;
    return (tile_summary){passing};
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

static void report_tile(const reduction *work, size_t number) {
    const bank_plan *plan = work->plan;
    const search_job *job = work->job;
    const uint32_t run_tiles = job_run_tiles(plan, job);
    const uint32_t start = (uint32_t)(number % run_tiles) * plan->frame;
    const uint32_t from = start == 0 ? job->skew : 0;
    const uint32_t to = (uint32_t)min_u64(plan->frame, job->skew + job->lags - start);
    const size_t place = number / run_tiles * job->lags + start - job->skew; /* of its lag 0 */

    merge_planes(work, place + from, to - from);
    tile_summary summary = summarise(work->board->scores + (place + from), to - from, job->gate);
    search_hit *hits = work->board->hits + number * plan_tile_hits(plan);
    if (plan->best) {
        const uint32_t split = (uint32_t)min_u64(max_u64(plan_tile_split(plan), from), to);
        summary.hits = 0;
        if (from < split)
            hits[summary.hits++] = best_hit(work, place, from, split);
        if (split < to)
            hits[summary.hits++] = best_hit(work, place, split, to);
    } else {
        for (uint32_t lag = from, found = 0; found < summary.hits; lag++)
            if (work->board->scores[place + lag] >= job->gate)
                hits[found++] = hit_at(work, place, lag);
    }
    work->board->tiles[number] = summary;
}

static void report_tiles(void *context, size_t task, uint32_t worker) {
    (void)worker;
    const reduction *work = context;
    const size_t first = task * TILES_PER_TASK;
    for (size_t number = first; number < min_u64(first + TILES_PER_TASK, work->tiles); number++)
        report_tile(work, number);
}

int scoreboard_report(scoreboard *board, host_bank *bank, const search_job *job, uint32_t planes) {
    const bank_plan *plan = bank->plan;
    const backend_host *host = bank->backend->host;
    reduction work = {board, plan, job, planes,
                      (size_t)plan_rows(plan) * job->runs * job_run_tiles(plan, job)};
    if (plan->staged_names) {
        merge_planes(&work, 0, (size_t)plan_rows(plan) * job->runs * job->lags);
        work.planes = 1;
        if (host_stages_score(host, plan, job, board->scores, board->spare) < 0)
            return PEAKTAG_ERROR_BACKEND;
    }
    /* Adding a score up is about a sixteenth of the work of transforming a sample. */
    pool_run(host->pool, report_tiles, &work, divide_up(work.tiles, TILES_PER_TASK),
             work.tiles * plan->frame * planes / 16);
    bank->result = (search_result){.tiles = board->tiles, .hits = board->hits};
    return PEAKTAG_OK;
}
