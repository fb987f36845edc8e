/* Each of a block's requests to the back end depends on the answer to the last. So the work is cut
 * into stages, each of which ends with a request and names the stage that reads its answer:
 *
 *     block against itself -> ambiguity function -> clutter's equations
 *     for each other channel: cancel the clutter -> keep the map for views -> cancel the echoes */
#include "plugin/live/live_search.h"

#include <inttypes.h>

#include "plugin/live/report.h"

typedef struct live_search live_search;

/* Returns BACKEND_BUSY or PEAKTAG_OK, either of which leads on to `next`; or an error. */
typedef int block_stage(live_search *self, const search_goal *goal);

struct live_search {
    search base;
    cross_layout layout;
    echo_search work;
    delay_doppler_map shown;

    /* The current block, or the next. */
    uint64_t block;    /* its first sample's index */
    block_stage *next; /* or NULL, between blocks */
    search_job read;   /* the range to count non-finite samples in; all 0 once counted */
    threshold_setting threshold;
    block_report report;
    detection *found; /* with room for every echo of every channel */
    size_t found_count;
    int64_t started_ns;
};

static block_stage take_lags, take_bins, take_clutter, cancel_clutter, keep_map, cancel_echoes;

/* How far a block's tags may come before it. */
static uint64_t earliest(const live_search *self) {
    return (uint64_t)max_i64(-(int64_t)self->layout.least, 0);
}

static void move_to(live_search *self, uint64_t block) {
    self->next = NULL;
    self->block = block;
    self->base.frontier = block - min_u64(block, earliest(self));
}

static int end_block(live_search *self, const search_goal *goal) {
    detection_list *into = goal->detections;
    TRY(detections_reserve(into, self->found_count));
    memcpy(into->items + into->count, self->found, self->found_count * sizeof *self->found);
    detections_merge(into, self->found_count);
    self->base.latency_ns = now_ns() - self->started_ns;
    move_to(self, self->block + self->layout.step);
    return PEAKTAG_OK;
}

/* Starts on the next channel from `channel` on, skipping the reference. With clutter, the residual
 * is limited to where every tap has a sample of the block. */
static int start_channel(live_search *self, const search_goal *goal, uint32_t channel) {
    const cross_layout *layout = &self->layout;
    cross_job *job = &self->work.map.job;
    job->channel = channel + (channel == layout->plan.channel);
    if (job->channel == self->base.bank.plan.channels)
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

static int take_scan(live_search *self, const search_goal *goal) {
    source_account(goal->source, &self->read,
                   &(search_result){.non_finite = self->work.map.result.non_finite});
    self->read = (search_job){0};
    self->next = take_lags;
    return ambiguity_ask_lags(&self->work.shape, &self->work.map);
}

static int take_lags(live_search *self, const search_goal *goal) {
    self->next = take_bins;
    const int code = ambiguity_ask_bins(&self->work.shape, &self->work.map);
    return code == PEAKTAG_OK ? end_block(self, goal) : code;
}

static int take_bins(live_search *self, const search_goal *goal) {
    echo_search *work = &self->work;
    ambiguity_finish(&work->shape, &work->map);
    floor_begin(&work->floor, &self->threshold, format_is_real(goal->source->ring.format));
    self->next = take_clutter;
    return clutter_ask_block(&work->clutter, &work->map);
}

static int take_clutter(live_search *self, const search_goal *goal) {
    clutter_prepare(&self->work.clutter, &self->work.map, self->work.shape.energy);
    return start_channel(self, goal, 0);
}

static int cancel_clutter(live_search *self, const search_goal *goal) {
    const int code = echo_search_cancel_clutter(&self->work);
    if (code != PEAKTAG_OK)
        return code;
    if (!clutter_solve(&self->work.clutter))
        return start_channel(self, goal, self->work.map.job.channel + 1);
    report_windows(&self->report);
    self->next = cancel_echoes;
    if (!goal->has_views || !self->shown.cells || self->report.lags.count == 0)
        return PEAKTAG_OK;
    self->next = keep_map;
    return delay_doppler_map_ask(&self->shown, &self->work.map, self->report.lags);
}

static int keep_map(live_search *self, const search_goal *goal) {
    delay_doppler_map_keep(&self->shown, &self->work.map, self->report.lags, self->report.energies);
    self->next = cancel_echoes;
    return cancel_echoes(self, goal);
}

static int cancel_echoes(live_search *self, const search_goal *goal) {
    const bool best = self->base.bank.plan.best;
    const int code = best ? PEAKTAG_OK : cancellation_run(&self->work.loop);
    if (code != PEAKTAG_OK)
        return code;
    detection *room = self->found + self->found_count;
    self->found_count += (best ? report_best : report_echoes)(&self->report, room);
    return start_channel(self, goal, self->work.map.job.channel + 1);
}

/* Scans the block against itself. Only lags whose first samples lie in the stretch are reported. */
static int start_block(live_search *self, const span *in, const search_goal *goal) {
    const cross_layout *layout = &self->layout;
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

static int poll_map(live_search *self) {
    backend *on = self->base.on->backend;
    const bool late = backend_is_late(on, self->base.waiting_ns);
    return backend_answer(on, scanner_poll(&self->work.map), late);
}

/* Runs stages until one has to wait for an answer, or the block is done. */
static int run_stages(live_search *self, const span *in, const search_goal *goal) {
    int worked = IDLE;
    do {
        const int on_map = poll_map(self);
        TRY(on_map);
        if (on_map == BACKEND_BUSY)
            break;
        TRY(self->next ? self->next(self, goal) : start_block(self, in, goal));
        self->base.in_flight = self->next != NULL;
        self->base.waiting_ns = now_ns();
        worked = WORKED;
    } while (self->next);
    return worked;
}

static int step(search *base, const span *in, const search_goal *goal) {
    live_search *self = (live_search *)base;
    const uint64_t after = self->block + self->layout.plan.length;
    if (search_is_done(base) || (!in->closed && in->end < after + self->layout.ahead))
        return IDLE;
    if (in->end < after) {
        base->frontier = UINT64_MAX;
        return WORKED;
    }
    const int code = run_stages(self, in, goal);
    if (code != PEAKTAG_ERROR_BACKEND)
        return code;
    return fail(code, "the %s back end failed in the block from sample %" PRIu64 ": %s",
                base->on->backend->table->name, self->block, peaktag_last_error());
}

static void begin(search *base, const span *in) {
    live_search *self = (live_search *)base;
    self->read = (search_job){0};
    move_to(self, divide_up(in->begin, self->layout.step) * self->layout.step);
}

static void rewind_block(search *base, const search_goal *goal) {
    live_search *self = (live_search *)base;
    source_account(goal->source, &self->read, NULL);
    self->read = (search_job){0};
    self->next = NULL;
    base->in_flight = 0;
}

static bool discard(search *base) {
    base->in_flight = poll_map((live_search *)base) == BACKEND_BUSY;
    return base->in_flight > 0;
}

static int open_map(search *base, placement *at) {
    live_search *self = (live_search *)base;
    const cross_table *calls = at->backend->table->cross;
    cross_shape shape = {0};
    TRY(calls->open(at->backend->handle, &self->layout.plan, &at->handle, &shape));
    at->close = calls->close;
    at->shape.host_bytes = shape.host_bytes + clutter_bytes(&self->work.clutter) + sizeof *self;
    at->shape.device_bytes = shape.device_bytes;
    self->work.map.calls = calls;
    self->work.map.map = at->handle;
    self->work.map.is_busy = false;
    return PEAKTAG_OK;
}

static void free_search(search *base) {
    live_search *self = (live_search *)base;
    echo_search_free(&self->work);
    delay_doppler_map_free(&self->shown);
    free(self->report.energies);
    free(self->found);
}

static search_needs needs(const search *base, bool is_cfar) {
    (void)is_cfar;
    const live_search *self = (const live_search *)base;
    const uint64_t delay = earliest(self) + self->layout.plan.length + self->layout.ahead - 1;
    return (search_needs){.behind = self->layout.behind,
                          .delay = delay,
                          .steady_delay = delay,
                          .in_jobs = self->layout.step};
}

static void describe(const search *base, const settings *wanted, FILE *out) {
    layout_describe(&((const live_search *)base)->layout, base->bank.members->name.text,
                    wanted->sample_rate, out);
}

static int open_view(search *base, peaktag_view_setup *setup) {
    return delay_doppler_map_open_view(&((live_search *)base)->shown, base->bank.sample_rate,
                                       setup);
}

static int paint(search *base, uint32_t channel, uint32_t columns, peaktag_picture *picture) {
    return delay_doppler_map_paint(&((live_search *)base)->shown, channel, columns, picture);
}

int live_search_create(search **made, const settings *wanted, const list_entry *entry,
                       name_list *names, const backend_host *host) {
    /* A block has dozens of requests in a row, so late wake-ups would add up. */
    static const search_kind kind = {.open = open_map,
                                     .rewind = rewind_block,
                                     .free = free_search,
                                     .begin = begin,
                                     .step = step,
                                     .discard = discard,
                                     .needs = needs,
                                     .describe = describe,
                                     .open_view = open_view,
                                     .paint = paint,
                                     .spin_ns = 2000000};
    TRY(search_create(made, &kind, sizeof(live_search)));
    live_search *self = (live_search *)*made;
    delay_doppler_map_make(&self->shown, &self->layout, wanted->channels);
    TRY(layout_make(&self->layout, wanted, entry));
    TRY(bank_make_live(&self->base.bank, wanted, entry, names));
    self->report = (block_report){&self->work, &self->base.bank,
                                  .energies = calloc(self->layout.plan.lags, sizeof(double))};
    self->found = calloc((size_t)wanted->channels * self->layout.most_echoes, sizeof *self->found);
    return self->report.energies && self->found ? echo_search_make(&self->work, &self->layout, host)
                                                : fail_memory("a live reference");
}
