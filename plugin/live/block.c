/* Each of a block's requests to the back end depends on the answer to the last. So the work is cut
 * into stages, each of which ends with a request and names the stage that reads its answer:
 *
 *     block against itself -> ambiguity function -> clutter's equations
 *     for each other channel: cancel the clutter -> keep the map for views -> cancel the echoes */
#include "plugin/live/block.h"

static block_stage take_lags, take_bins, take_clutter, cancel_clutter, keep_map, cancel_echoes;

int block_make(block_work *self, const cross_layout *layout, const bank *of,
               delay_doppler_map *shown, const backend_host *host) {
    self->layout = layout;
    self->shown = shown;
    self->report =
        (block_report){&self->work, of, .energies = calloc(layout->plan.lags, sizeof(double))};
    self->found = calloc((size_t)of->plan.channels * layout->most_echoes, sizeof *self->found);
    return self->report.energies && self->found ? echo_search_make(&self->work, layout, host)
                                                : fail_memory("a live reference");
}

void block_free(block_work *self) {
    echo_search_free(&self->work);
    free(self->report.energies);
    free(self->found);
    *self = (block_work){0};
}

static int end_block(block_work *self, const search_goal *goal) {
    detection_list *into = goal->detections;
    TRY(detections_reserve(into, self->found_count));
    memcpy(into->items + into->count, self->found, self->found_count * sizeof *self->found);
    detections_merge(into, self->found_count);
    self->next = NULL;
    self->is_due = false;
    return PEAKTAG_OK;
}

/* Starts on the next channel from `channel` on, skipping the reference. With clutter, the residual
 * is limited to where every tap has a sample of the block. */
static int start_channel(block_work *self, const search_goal *goal, uint32_t channel) {
    const cross_layout *layout = self->layout;
    cross_job *job = &self->work.map.job;
    job->channel = channel + (channel == layout->plan.channel);
    if (job->channel == self->report.bank->plan.channels)
        return end_block(self, goal);
    job->first_lag = layout->first_lag;
    job->centre = layout->centre;
    job->scale = (float)(1 / sqrt(self->work.shape.energy));
    job->from = job->begin;
    job->to = job->end;
    if (layout->clutter_taps > 0) {
        job->from = job->block + layout->clutter_taps - 1 - CLUTTER_LEAD;
        job->to = job->block + layout->plan.length - CLUTTER_LEAD;
    }
    echo_search_begin(&self->work);
    self->next = cancel_clutter;
    return PEAKTAG_OK;
}

static int take_scan(block_work *self, const search_goal *goal) {
    source_account(goal->source, &self->read,
                   &(search_result){.non_finite = self->work.map.result.non_finite});
    self->read = (search_job){0};
    self->next = take_lags;
    return ambiguity_ask_lags(&self->work.shape, &self->work.map);
}

static int take_lags(block_work *self, const search_goal *goal) {
    self->next = take_bins;
    const int code = ambiguity_ask_bins(&self->work.shape, &self->work.map);
    return code == PEAKTAG_OK ? end_block(self, goal) : code;
}

static int take_bins(block_work *self, const search_goal *goal) {
    echo_search *work = &self->work;
    ambiguity_finish(&work->shape, &work->map);
    floor_begin(&work->floor, &self->threshold, format_is_real(goal->source->ring.format));
    self->next = take_clutter;
    return clutter_ask_block(&work->clutter, &work->map);
}

static int take_clutter(block_work *self, const search_goal *goal) {
    clutter_prepare(&self->work.clutter, &self->work.map, self->work.shape.energy);
    return start_channel(self, goal, 0);
}

static int cancel_clutter(block_work *self, const search_goal *goal) {
    const int code = echo_search_cancel_clutter(&self->work);
    if (code != PEAKTAG_OK)
        return code;
    if (!clutter_solve(&self->work.clutter))
        return start_channel(self, goal, self->work.map.job.channel + 1);
    report_windows(&self->report);
    self->next = cancel_echoes;
    if (!goal->has_views || !self->shown->cells || self->report.lags.count == 0)
        return PEAKTAG_OK;
    self->next = keep_map;
    return delay_doppler_map_ask(self->shown, &self->work.map, self->report.lags);
}

static int keep_map(block_work *self, const search_goal *goal) {
    delay_doppler_map_keep(self->shown, &self->work.map, self->report.lags, self->report.energies);
    self->next = cancel_echoes;
    return cancel_echoes(self, goal);
}

static int cancel_echoes(block_work *self, const search_goal *goal) {
    const bool best = self->report.bank->plan.best;
    const int code = best ? PEAKTAG_OK : cancellation_run(&self->work.loop);
    if (code != PEAKTAG_OK)
        return code;
    detection *room = self->found + self->found_count;
    self->found_count += (best ? report_best : report_echoes)(&self->report, room);
    return start_channel(self, goal, self->work.map.job.channel + 1);
}

/* Scans the block against itself. Only lags whose first samples lie in the stretch are reported. */
int block_start(block_work *self, const span *in, const search_goal *goal) {
    const cross_layout *layout = self->layout;
    const int64_t first = max_i64((int64_t)(in->begin - self->block), layout->least);
    const int64_t end = min_i64((int64_t)(in->end - self->block), layout->most + 1);
    self->report.lags =
        (block_lags){self->block, (int32_t)first, (uint32_t)max_i64(end - first, 0)};
    self->report.origin = in->origin;
    self->report.traces = goal->picks.traces;
    self->threshold = *threshold_at(goal->picks.thresholds, self->block);
    self->found_count = 0;
    self->started_ns = now_ns();

    const uint64_t block = in->origin + self->block, after = block + layout->plan.length;
    const uint64_t last = min_u64(after + layout->ahead, in->origin + in->end);
    search_job read = {.horizon = last, .end = last};
    TRY(source_supply(goal->source, &read, true));
    self->read = read;
    self->work.map.job =
        (cross_job){.block = block,
                    .stretch = in->stretch,
                    .begin = block - min_u64(layout->behind, self->block - in->begin),
                    .end = last,
                    .from = block + layout->clutter_taps - (layout->clutter_taps > 0),
                    .to = after,
                    .fresh = read.fresh,
                    .channel = layout->plan.channel,
                    .scale = 1};
    self->next = take_scan;
    return scanner_start(&self->work.map);
}
