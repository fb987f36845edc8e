#include "plugin/cross/cross_search.h"

#include <inttypes.h>

#include "plugin/cross/report.h"
#include "plugin/search/search.h"
#include "seam/weighing.h"

int cross_create(cross_search **made, const settings *wanted, const list_entry *entry,
                 name_list *names, const backend_host *host) {
    cross_search *self = *made = calloc(1, sizeof *self);
    if (!self)
        return fail_memory("a live reference");
    portrait_make(&self->portrait, &self->layout, wanted->channels);
    TRY(names_keep(names, entry->name, &self->name));
    TRY(layout_make(&self->layout, wanted, entry));
    self->energies = calloc(self->layout.plan.lags, sizeof *self->energies);
    return self->energies ? pursuit_make(&self->work, &self->layout, host)
                          : fail_memory("a live reference");
}

void cross_destroy(cross_search *list) {
    for (cross_search *next = NULL; list; list = next) {
        next = list->next;
        cross_close(list);
        pursuit_free(&list->work);
        portrait_free(&list->portrait);
        free(list->energies);
        free(list);
    }
}

int cross_open(cross_search *self, backend *on) {
    scanner *map = &self->work.map;
    if (map->on == on)
        return PEAKTAG_OK;
    self->left = *map;
    map->on = NULL;
    TRY(scanner_open(map, on));
    self->host_bytes = map->shape.host_bytes + clutter_bytes(&self->work.clutter) + sizeof *self;
    self->device_bytes = map->shape.device_bytes;
    return PEAKTAG_OK;
}

void cross_close(cross_search *self) {
    scanner_close(&self->work.map);
    scanner_close(&self->left);
}

/* How far a block's tags may come before it. */
static uint64_t earliest(const cross_search *self) {
    return self->layout.least < 0 ? (uint64_t)-(int64_t)self->layout.least : 0;
}

uint64_t cross_delay(const cross_search *self) {
    return earliest(self) + self->layout.plan.length + self->layout.ahead - 1;
}

static void move_to(cross_search *self, uint64_t block) {
    self->block = block;
    self->frontier = block - min_u64(block, earliest(self));
}

void cross_begin(cross_search *self, const span *in) {
    move_to(self, divide_up(in->begin, self->layout.step) * self->layout.step);
}

/* The block against itself. With clutter, every residue is cut to where all its lags are whole. */
static cross_job first_job(const cross_search *self, const span *in) {
    const cross_layout *layout = &self->layout;
    const uint64_t block = in->origin + self->block, after = block + layout->plan.length;
    return (cross_job){.block = block,
                       .stretch = in->stretch,
                       .begin = block - min_u64(layout->behind, self->block - in->begin),
                       .end = min_u64(after + layout->ahead, in->origin + in->end),
                       .from = block + layout->clutter_taps - (layout->clutter_taps > 0),
                       .to = after,
                       .channel = layout->plan.channel,
                       .scale = 1};
}

/* Returns 0 if nothing can be found with it. */
static int study_block(cross_search *self, const cross_goal *goal) {
    pursuit *work = &self->work;
    cross_job *job = &work->map.job;
    *job = first_job(self, goal->in);
    search_job samples = {.horizon = job->end, .end = job->end};
    TRY(source_supply(goal->source, &samples, true));
    job->fresh = samples.fresh;
    int code = scanner_start(&work->map);
    if (code >= 0)
        code = scanner_await(&work->map);
    const search_result counted = {.non_finite = work->map.result.non_finite};
    source_account(goal->source, &samples, code < 0 ? NULL : &counted);
    TRY(code);
    TRY(ambiguity_measure(&work->shape, &work->map));
    if (work->shape.energy == 0)
        return 0;
    floor_begin(&work->floor, threshold_at(goal->thresholds, self->block),
                format_is_real(goal->source->ring.format));
    TRY(clutter_prepare(&work->clutter, &work->map, goal->source, work->shape.energy));
    return 1;
}

static void aim_at(cross_search *self, uint32_t channel) {
    cross_job *job = &self->work.map.job;
    job->channel = channel;
    job->first_lag = self->layout.first_lag;
    job->centre = self->layout.centre;
    job->scale = (float)(1 / sqrt(self->work.shape.energy));
    if (self->layout.clutter_taps == 0) {
        job->from = job->begin;
        job->to = job->end;
    } else {
        job->from = job->block + self->layout.clutter_taps - 1 - CLUTTER_LEAD;
        job->to = job->block + self->layout.plan.length - CLUTTER_LEAD;
    }
}

/* Those whose first samples lie in the stretch. */
static portrait_lags lags_within(const cross_search *self, const span *in) {
    const int64_t block = (int64_t)self->block;
    const int64_t first = max_i64((int64_t)in->begin - block, self->layout.least);
    const int64_t end = min_i64((int64_t)in->end - block, self->layout.most + 1);
    return (portrait_lags){self->block, (int32_t)first, end > first ? (uint32_t)(end - first) : 0};
}

/* Returns how many events it wrote. */
static int search_channel(cross_search *self, const cross_goal *goal, sighting *seen) {
    pursuit *work = &self->work;
    const block_report about = {work,           goal->in,     lags_within(self, goal->in),
                                self->energies, goal->traces, goal->source->backends->wanted,
                                self->name};
    TRY(pursuit_begin(work));
    if (!clutter_solve(&work->clutter))
        return 0;
    report_windows(&about);
    if (goal->is_watched)
        TRY(portrait_keep(&self->portrait, &work->map, about.lags, self->energies));
    if (self->layout.best)
        return report_best(&about, seen);
    TRY(pursuit_finish(work));
    return report_echoes(&about, seen);
}

static int search_block(cross_search *self, const cross_goal *goal) {
    const uint32_t channels = goal->source->ring.channels;
    const int usable = study_block(self, goal);
    if (usable <= 0)
        return usable;
    sighting_list *into = goal->sightings;
    TRY(sightings_reserve(into, (size_t)channels * self->layout.most_echoes));
    size_t count = 0;
    for (uint32_t channel = 0; channel < channels; channel++) {
        if (channel == self->layout.plan.channel)
            continue;
        aim_at(self, channel);
        const int found = search_channel(self, goal, into->items + into->count + count);
        TRY(found);
        count += (size_t)found;
    }
    sightings_merge(into, count);
    return PEAKTAG_OK;
}

int cross_step(cross_search *self, const cross_goal *goal) {
    const span *in = goal->in;
    const uint64_t after = self->block + self->layout.plan.length;
    if (self->frontier == UINT64_MAX || (!in->closed && in->end < after + self->layout.ahead))
        return IDLE;
    if (in->end < after) {
        self->frontier = UINT64_MAX;
        return WORKED;
    }
    const int64_t started = now_ns();
    const int code = search_block(self, goal);
    if (code == PEAKTAG_ERROR_BACKEND)
        return fail(code, "the %s back end failed in the block from sample %" PRIu64 ": %s",
                    self->work.map.on->table->name, self->block, peaktag_last_error());
    TRY(code);
    self->latency_ns = now_ns() - started;
    move_to(self, self->block + self->layout.step);
    return WORKED;
}
