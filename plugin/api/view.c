/* Views: surfaces painted beside the search. A view reads the ring without holding the sink back,
 * and drops a picture whose samples were written over meanwhile.
 *
 * On a GPU the back end's painter does the work. Otherwise the view has a CPU back end of its own,
 * which runs on the caller's thread alone. That can be slower than the stream, so it works on a
 * copy of the samples. A live reference's view only reads what its search has kept. */
#include "host_dsp/math/dc.h"
#include "plugin/api/instance.h"
#include "plugin/search/jobs.h"
#include "plugin/sized.h"
#include "plugin/stream/history_readers.h"

enum { MAX_COLUMNS = 65536 };

struct peaktag_view {
    peaktag *instance;
    uint32_t channel, columns;
    search *live; /* the instance's search, for a live reference; or NULL */
    name_list names;
    search *search;
    backend_host host; /* with no stages, and no threads to share */

    backend *beside; /* the instance's back end when `search` was opened */
    bool on_gpu;
    backend cpu;
    sample_ring copy; /* of the one channel */
};

static void leave_backend(peaktag_view *self) {
    if (self->search)
        search_close(self->search);
    self->beside = NULL;
    backend_close(&self->cpu);
    free(self->copy.bytes);
    self->copy.bytes = NULL;
}

static uint64_t history_of(const peaktag_view *self) {
    const bank_plan *plan = &self->search->bank.plan;
    return max_u64(self->instance->stream.source.history, plan->length + plan->frame);
}

static int open_on(peaktag_view *self, backend *current) {
    if (self->on_gpu)
        return stored_search_open_painter(self->search, current, self->channel, self->columns);
    const uint64_t most = max_u64(history_of(self), bank_shortest(&self->search->bank) + 1);
    self->copy = (sample_ring){NULL, power_of_two_from(most), 1, FORMAT_CF32};
    self->copy.bytes = malloc(ring_bytes(&self->copy));
    if (!self->copy.bytes)
        return fail_memory("the view");
    TRY(backend_open(&self->cpu, BACKEND_CPU, &self->instance->settings, &self->host));
    TRY(backend_attach(&self->cpu, &self->host, (ring_pair){self->copy, self->copy}));
    return search_open(self->search, &self->cpu);
}

/* The instance's back end changes when its GPU fails. */
static int follow_backend(peaktag_view *self) {
    backend *current = self->instance->backends.current;
    if (current == self->beside)
        return PEAKTAG_OK;
    leave_backend(self);
    self->on_gpu = current->table->painter != NULL;
    TRY(open_on(self, current));
    self->beside = current;
    return PEAKTAG_OK;
}

static int open_view(peaktag_view *self, peaktag_view_setup *setup) {
    static const stage_chain none;
    settings wanted = current_settings(self->instance);
    if (setup->channel >= wanted.channels || setup->columns == 0 || setup->columns > MAX_COLUMNS)
        return fail(PEAKTAG_ERROR_USAGE,
                    "a view needs a `channel` from 0 to %u, and `columns` from 1 to %d",
                    wanted.channels - 1, MAX_COLUMNS);
    self->channel = setup->channel;
    self->columns = setup->columns;
    peaktag_reference given;
    TRY(SIZED_READ(peaktag_reference, length, &given, setup->reference));
    self->live = search_list_find_live(&self->instance->search_list, given.name);
    setup->is_live = self->live != NULL;
    if (self->live)
        return self->live->kind->open_view(self->live, setup);
    self->host = self->instance->backends.host;
    self->host.sample_stages = self->host.score_stages = &none;
    self->host.pool = pool_create(1);
    if (!self->host.pool)
        return fail_memory("the view");
    frequency_grid grid = {0};
    wanted = current_settings_for(self->instance, given.name);
    wanted.channels = 1;
    TRY(stored_search_create(&self->search));
    TRY(surface_bank(&self->search->bank, wanted, setup->reference, &self->names, &self->host,
                     &grid));
    setup->frequencies = grid.count;
    setup->lowest = grid.lowest * wanted.sample_rate;
    setup->step = grid_step(&grid) * wanted.sample_rate;
    return follow_backend(self);
}

int peaktag_view_open(peaktag *instance, peaktag_view_setup *setup, peaktag_view **view) {
    if (view)
        *view = NULL;
    peaktag_view_setup known;
    TRY(SIZED_READ(peaktag_view_setup, step, &known, setup));
    if (!instance || !view || !known.reference)
        return fail_null("peaktag_view_open");
    peaktag_view *self = calloc(1, sizeof *self);
    if (!self)
        return fail_memory("the view");
    self->instance = instance;
    history_count_views(&instance->stream, 1);
    const int code = open_view(self, &known);
    if (code < 0)
        peaktag_view_close(self);
    else
        *view = self;
    sized_write(setup, known.size, &known, sizeof known);
    return code;
}

void peaktag_view_close(peaktag_view *view) {
    if (!view)
        return;
    history_count_views(&view->instance->stream, -1);
    leave_backend(view);
    search_destroy(view->search);
    names_free(&view->names);
    pool_destroy(view->host.pool);
    free(view);
}

/* The newest history or dwell, of the samples that the search has finished with. */
static span choose_samples(const peaktag_view *self, peaktag_picture *picture) {
    const bank *rows = &self->search->bank;
    span in = history_settled(&self->instance->stream);
    in.closed = true;
    in.begin =
        max_u64(in.begin, bank_integrates(rows) ? jobs_newest_dwell(&rows->plan, in.end)
                                                : in.end - min_u64(in.end, history_of(self)));
    const uint64_t first = jobs_first(rows, &in);
    search_job job;
    picture->offset = bank_lag_of(rows, first);
    picture->lags = 0;
    if (jobs_cut(rows, (job_bounds){self->search->on->shape.limit, UINT64_MAX}, &in, first, &job))
        picture->lags =
            bank_integrates(rows) ? job.lags : in.end - in.begin - rows->plan.length + 1;
    if (picture->lags > 0 && bank_integrates(rows))
        in.end = job.end - in.origin;
    picture->column_lags = max_u64(1, divide_up(picture->lags, self->columns));
    return in;
}

static int search_all(const peaktag_view *self, const span *in, const peaktag_picture *picture) {
    surface painted = {picture->surface, {picture->offset, picture->column_lags, self->columns}};
    search_begin(self->search, in);
    while (!search_is_done(self->search))
        TRY(search_step(self->search, in, &(search_goal){.surface = &painted}));
    return PEAKTAG_OK;
}

static int paint_on_gpu(peaktag_view *self, const span *in, peaktag_picture *picture) {
    TRY(search_all(self, in, picture));
    TRY(self->beside->table->painter->show(self->search->on->handle, picture));
    picture->dropped = !history_is_intact(&self->instance->stream, in);
    return PEAKTAG_OK;
}

static void copy_samples(const peaktag_view *self, const span *in) {
    const uint64_t end = in->origin + in->end;
    for (uint64_t at = in->origin + in->begin, part; at < end; at += part) {
        part = ring_straight(&self->copy, at, end - at);
        searched_read(&self->beside->rings, in->stretch, self->channel, at, part,
                      (cf32 *)ring_at(&self->copy, at));
    }
}

static int paint_on_cpu(peaktag_view *self, const span *in, peaktag_picture *picture) {
    stream *shared = &self->instance->stream;
    if (history_is_intact(shared, in))
        copy_samples(self, in);
    picture->dropped = !history_is_intact(shared, in);
    if (picture->dropped)
        return PEAKTAG_OK;
    const size_t rows = self->search->bank.plan.references;
    memset(picture->surface, 0, sizeof(float) * rows * self->columns);
    TRY(search_all(self, in, picture));
    surface_trace(picture, rows, self->columns);
    return PEAKTAG_OK;
}

static int paint_history(peaktag_view *self, peaktag_picture *picture) {
    TRY(follow_backend(self));
    if (!picture->surface && !self->on_gpu)
        return fail(PEAKTAG_ERROR_USAGE, "the %s back end has no pixel buffers; give a `surface`",
                    self->beside->table->name);
    const span in = choose_samples(self, picture);
    if (picture->lags > 0)
        TRY(self->on_gpu ? paint_on_gpu(self, &in, picture) : paint_on_cpu(self, &in, picture));
    if (picture->dropped)
        picture->lags = 0;
    return PEAKTAG_OK;
}

int peaktag_view_paint(peaktag_view *view, peaktag_picture *picture) {
    peaktag_picture known;
    TRY(SIZED_READ(peaktag_picture, dropped, &known, picture));
    if (!view)
        return fail_null("peaktag_view_paint");
    if (!known.pixel_buffer == !known.surface)
        return fail(PEAKTAG_ERROR_USAGE,
                    "a picture needs either `pixel_buffer` or `surface`, and not both");
    known.dropped = 0;
    known.block = 0;
    TRY(view->live ? view->live->kind->paint(view->live, view->channel, view->columns, &known)
                   : paint_history(view, &known));
    sized_write(picture, known.size, &known, sizeof known);
    return PEAKTAG_OK;
}
