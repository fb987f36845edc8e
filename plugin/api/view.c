/* Views: surfaces painted beside the search. A view reads the ring without holding the sink back,
 * and drops a picture whose samples were written over meanwhile.
 *
 * On a GPU the back end's painter does the work. Otherwise the view has a CPU back end of its own,
 * which runs on the caller's thread alone. That can be slower than the stream, so it works on a
 * copy of the samples. */
#include "host_dsp/math/samples.h"
#include "plugin/api/instance.h"
#include "plugin/sized.h"
#include "plugin/search/surface.h"

enum { MAX_COLUMNS = 65536 };

struct peaktag_view {
    peaktag *instance;
    uint32_t channel, columns;
    name_list names;
    bank *bank;
    backend_host host; /* with no stages, and no threads to share */

    const backend *beside; /* the instance's, when the next two were opened */
    void *painter;
    backend cpu;
    sample_ring copy; /* of the one channel */
};

static void leave_backend(peaktag_view *self) {
    if (self->painter && !atomic_load(&self->beside->hung))
        self->beside->table->painter->close(self->painter);
    self->painter = NULL;
    self->beside = NULL;
    if (self->bank)
        bank_close(self->bank);
    backend_close(&self->cpu);
    free(self->copy.bytes);
    self->copy.bytes = NULL;
}

static uint64_t history_of(const peaktag_view *self) {
    const bank_plan *plan = &self->bank->plan;
    return max_u64(self->instance->stream.lookback, plan->length + plan->frame);
}

static void count_view(stream *shared, int change) {
    stream_lock(shared);
    shared->views += change;
    stream_unlock(shared);
}

static int open_on(peaktag_view *self, const backend *current) {
    const painter_table *painter = current->table->painter;
    if (painter)
        return painter->open(current->handle, &self->bank->plan, self->channel, self->columns,
                             &self->painter, &self->bank->on.shape);
    const uint64_t most = max_u64(history_of(self), bank_shortest(self->bank) + 1);
    self->copy = (sample_ring){NULL, power_of_two_from(most), 1, FORMAT_CF32};
    self->copy.bytes = malloc(ring_bytes(&self->copy));
    if (!self->copy.bytes)
        return fail_memory("the view");
    TRY(backend_open(&self->cpu, backend_fallback(), &self->instance->settings, &self->host));
    TRY(backend_attach(&self->cpu, &self->host, (ring_pair){self->copy, self->copy}));
    return bank_open(self->bank, &self->cpu);
}

/* The instance's back end changes when its GPU fails. */
static int follow_backend(peaktag_view *self) {
    const backend *current = current_backend(self->instance);
    if (current == self->beside)
        return PEAKTAG_OK;
    leave_backend(self);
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
    self->host = self->instance->host;
    self->host.sample_stages = self->host.score_stages = &none;
    self->host.pool = pool_create(1);
    if (!self->host.pool)
        return fail_memory("the view");
    frequency_grid grid = {0};
    wanted.channels = 1;
    TRY(surface_bank(&self->bank, wanted, setup->reference, &self->names, &self->host, &grid));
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
    count_view(&instance->stream, 1);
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
    count_view(&view->instance->stream, -1);
    leave_backend(view);
    bank_destroy(view->bank);
    names_free(&view->names);
    pool_destroy(view->host.pool);
    free(view);
}

/* The newest history or dwell, of the samples that the search has finished with. */
static arrivals choose_samples(const peaktag_view *self, peaktag_picture *picture) {
    stream *shared = &self->instance->stream;
    stream_lock(shared);
    arrivals in = shared->settled;
    stream_unlock(shared);
    const bank_plan *plan = &self->bank->plan;
    uint64_t first = in.end - min_u64(in.end, history_of(self));
    if (bank_integrates(self->bank))
        first = jobs_newest_dwell(plan, in.end);
    in.begin = max_u64(in.begin, first);
    jobs_begin(self->bank, &in);
    search_job job;
    picture->offset = jobs_lag_of(self->bank, self->bank->started);
    picture->lags = 0;
    if (jobs_next(self->bank, &in, &job))
        picture->lags =
            bank_integrates(self->bank) ? job.lags : in.end - in.begin - plan->length + 1;
    if (picture->lags > 0 && bank_integrates(self->bank))
        in.end = job.end - in.origin;
    picture->column_lags = max_u64(1, divide_up(picture->lags, self->columns));
    return in;
}

static bool is_intact(const peaktag_view *self, const arrivals *in) {
    stream *shared = &self->instance->stream;
    stream_lock(shared);
    const bool intact = in->origin + in->begin >= shared->intact_from;
    stream_unlock(shared);
    return intact;
}

static bool next_job(bank *rows, const arrivals *in, search_job *job) {
    if (!jobs_next(rows, in, job))
        return false;
    job->fresh = job->end;
    rows->started += jobs_advance(rows, job);
    return true;
}

static surface_columns columns_of(const peaktag_view *self, const peaktag_picture *picture) {
    return (surface_columns){picture->offset, picture->column_lags, self->columns};
}

static int paint_on_gpu(peaktag_view *self, const arrivals *in, peaktag_picture *picture) {
    const painter_table *painter = self->beside->table->painter;
    const surface_columns columns = columns_of(self, picture);
    for (search_job job; next_job(self->bank, in, &job);)
        TRY(painter->add(self->painter, &job, &columns));
    TRY(painter->show(self->painter, picture));
    picture->dropped = !is_intact(self, in);
    return PEAKTAG_OK;
}

static void copy_samples(const peaktag_view *self, const arrivals *in) {
    stream *shared = &self->instance->stream;
    stream_lock(shared);
    const sample_ring searched = shared->searched;
    stream_unlock(shared);
    const uint64_t end = in->origin + in->end;
    for (uint64_t at = in->origin + in->begin, part; at < end; at += part) {
        part = ring_straight(&self->copy, at, end - at);
        samples_read(&searched, self->channel, at, part, (cf32 *)ring_at(&self->copy, at));
    }
}

static void trace_on_cpu(const peaktag_view *self, const peaktag_picture *picture) {
    for (size_t column = 0; picture->trace && column < self->columns; column++) {
        float highest = 0;
        for (size_t row = 0; row < self->bank->plan.references; row++)
            highest = fmaxf(highest, picture->surface[row * self->columns + column]);
        picture->trace[column] = highest;
    }
}

static int paint_on_cpu(peaktag_view *self, const arrivals *in, peaktag_picture *picture) {
    if (is_intact(self, in))
        copy_samples(self, in);
    picture->dropped = !is_intact(self, in);
    if (picture->dropped)
        return PEAKTAG_OK;
    bank *rows = self->bank;
    const surface_columns columns = columns_of(self, picture);
    memset(picture->surface, 0, sizeof(float) * rows->plan.references * self->columns);
    for (search_job job; next_job(rows, in, &job);) {
        search_result result;
        TRY(self->cpu.table->start(rows->on.handle, 0, &job));
        TRY(self->cpu.table->collect(rows->on.handle, 0, &result));
        surface_paint(picture->surface, &columns, &rows->plan, &job, &result);
    }
    trace_on_cpu(self, picture);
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
    TRY(follow_backend(view));
    if (!known.surface && !view->painter)
        return fail(PEAKTAG_ERROR_USAGE, "the %s back end has no pixel buffers; give a `surface`",
                    view->beside->table->name);
    const arrivals in = choose_samples(view, &known);
    known.dropped = 0;
    if (known.lags > 0)
        TRY(view->painter ? paint_on_gpu(view, &in, &known) : paint_on_cpu(view, &in, &known));
    if (known.dropped)
        known.lags = 0;
    sized_write(picture, known.size, &known, sizeof known);
    return PEAKTAG_OK;
}
