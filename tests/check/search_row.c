/* Stands in for the core: makes a signal, feeds it to the ring a job at a time, and checks each
 * result. The ring is loud wherever no job may read, and wraps round within the signal. */
#include "tests/check/search_row.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "host_dsp/common/host_backend.h"
#include "host_dsp/pool.h"
#include "plugin/bank/bands.h"
#include "tests/check/candidates.h"
#include "tests/check/cfar_candidates.h"
#include "tests/check/check.h"
#include "tests/check/row_signal.h"
#include "tests/support/tolerance.h"

enum { MOST_LENGTHS = 5, LONGER_EACH = 411, DWELLS_A_JOB = 2 };

typedef struct {
    bank_plan plan;
    bank_shape shape;
    void *handle;
    search_job job;
    uint64_t next; /* lag or dwell */
} bank;

typedef struct {
    search_row row;
    backend_host host;
    const backend_table *table;
    void *backend;
    bank banks[MOST_LENGTHS];

    sample_ring ring, means;
    uint64_t origin, begin; /* position - index, and the first index */
    row_signal signal;
    size_t fed, searched;    /* samples in the ring, and in a job */
    plain_channel *whitened; /* for each channel, or NULL */
    size_t whitened_candidates;

    bank painter;
    surface_columns layout;
    double *cells; /* the painter's, as they should be */
} rig;

/* With `debug` set no kernel waits for its frame, and timings mean nothing. */
static bool open_backend(rig *self) {
    const search_row *row = &self->row;
    self->host = (backend_host){.banks = row->lengths,
                                .spin = row->spin,
                                .staging = row->staging,
                                .debug = !row->spin && !check_is_timing()};
    self->table = lend_backend(row->on, &self->host, &self->backend);
    return self->table != NULL;
}

static void make_signal(rig *self) {
    const search_row *row = &self->row;
    const bank_plan *plan = &self->banks->plan;
    const size_t longest = self->banks[row->lengths - 1].plan.length;
    const double each = row->period_samples > 0
                            ? DWELLS_A_JOB * row->periods *
                                  (row->period_samples + fmax(plan_period_offset(plan, 0), 0))
                            : (row->lags ? row->lags : row->frame);
    self->signal = row_signal_make(row, plan, (size_t)(row->jobs * each) + longest + 2, longest);
}

static void whiten_plainly(rig *self) {
    const size_t count = self->signal.count;
    const number_range all = {(int64_t)self->begin, (int64_t)(self->begin + count)};
    self->whitened = check_take(self->row.channels, sizeof *self->whitened);
    for (size_t channel = 0; channel < self->row.channels; channel++)
        TIMED(PLAIN, self->whitened[channel] =
                         plain_whiten(&self->banks->plan, all, self->signal.x + channel * count));
}

/* Indices and positions both need more than 32 bits. */
static void attach_ring(rig *self) {
    const uint64_t first = (uint64_t)(1e10 + 1e9 * check_random());
    self->begin =
        self->row.period_samples > 0 ? plan_period_index(&self->banks->plan, first, 0) : first;
    self->origin = (1ULL << 32) - self->signal.count / 2 - self->begin;
    for (uint32_t i = 0; i < self->row.lengths; i++)
        self->banks[i].next = first;
    sample_ring *ring = &self->ring;
    *ring = (sample_ring){.capacity = power_of_two_from(self->signal.count + 4096),
                          .channels = self->row.channels,
                          .format = self->row.format,
                          .swapped = self->row.swap_iq};
    self->means =
        (sample_ring){.capacity = 2 * ring->capacity / DC_BLOCK, .channels = ring->channels};
    map_ring(ring);
    map_ring(&self->means);
    uint64_t bytes = 0;
    const ring_pair rings = {*ring, *ring, self->means, self->row.remove_dc ? ROW_DC_SAMPLES : 0};
    must(self->table->attach(self->backend, &rings, &bytes));
}

/* All of the banks' jobs end on the same sample, as they do in a stream. */
static search_job cut_job(const rig *self, const bank *of) {
    const bank *longest = &self->banks[self->row.lengths - 1];
    const bank_plan *plan = &of->plan;
    search_job job = {.origin = self->origin,
                      .first = of->next,
                      .runs = 1,
                      .stretch = self->origin + self->begin,
                      .begin = self->origin + self->begin,
                      .is_cfar = self->row.statistic > 0,
                      .fixed_threshold = self->row.fixed_threshold,
                      .statistic = self->row.statistic,
                      .slope = 1,
                      .wants_near_misses = self->row.nearest};
    const job_limit limit = self->whitened ? longest->shape.whitened_limit : longest->shape.limit;
    if (plan->period_samples > 0) {
        job.runs = (uint32_t)min_u64(DWELLS_A_JOB, limit.runs);
        job.lags = plan_dwell_lags(plan);
    } else {
        const uint64_t last = longest->next + longest->plan.length - 1, skew = last % plan->frame;
        const uint64_t lags = self->row.lags ? self->row.lags : plan->frame - skew;
        job.skew = (uint32_t)((job.first + plan->length - 1) % plan->frame);
        job.lags =
            (uint32_t)(last + min_u64(lags, limit.lags - skew) - (job.first + plan->length - 1));
    }
    job.end = job_period_position(plan, &job, job.runs - 1, plan->periods - 1) + job.lags +
              plan->length - 1;
    job.fresh = job.begin + self->searched;
    job.horizon = job.end;
    if (self->whitened)
        job.horizon = min_u64(max_u64(job.end + whitening_ahead(&plan->whitening),
                                      job.begin + whitening_start(&plan->whitening)),
                              job.begin + self->signal.count);
    return job;
}

static void start_job(rig *self, bank *of, uint32_t number) {
    const size_t bytes = ring_sample_bytes(&self->ring);
    const search_job *job = &of->job;
    of->job = cut_job(self, of);
    const stage_feed feed = {.position = job->begin + self->fed,
                             .stretch = job->stretch,
                             .count = (uint32_t)(job->horizon - job->begin - self->fed)};
    for (; job->begin + self->fed < job->horizon; self->fed++)
        memcpy(ring_at(&self->ring, job->begin + self->fed), self->signal.raw + self->fed * bytes,
               bytes);
    self->searched = job->end - job->begin;
    if (self->row.remove_dc)
        TIMED(TUNED, must(self->table->feed(self->backend, &feed)));
    TIMED(TUNED, must(self->table->start(of->handle, number % of->shape.slots, job)));
}

static void note_cells(rig *self, const search_job *job, uint32_t reference, const double *scores) {
    for (uint32_t n = 0; n < job->lags; n++) {
        double *cell = &self->cells[reference * self->layout.count +
                                    (job->first + n - self->begin) / self->layout.lags_each];
        *cell = fmax(*cell, scores[n]);
    }
}

static void check_job(rig *self, const bank *of, uint32_t number) {
    const bank_plan *plan = &of->plan;
    const search_job *job = &of->job;
    search_result result = {0};
    TIMED(TUNED, while (must(self->table->collect(of->handle, number % of->shape.slots, &result))));
    const size_t runs = (size_t)plan_rows(plan) * job->runs;
    for (size_t run = 0; run < runs; run++) {
        const uint32_t row = run / job->runs, channel = row / plan->references;
        plain_run exact;
        TIMED(PLAIN,
              exact = plain_score(plan, job, run % job->runs, row % plan->references,
                                  self->whitened ? self->whitened[channel].whitened
                                                 : self->signal.x + channel * self->signal.count));
        if (self->whitened)
            self->whitened_candidates +=
                whitened_candidates_check(&self->whitened[channel], job, &result, run, &exact);
        else
            candidates_check(plan, job, &result, run, &exact, self->signal.loudest);
        if (self->cells && channel == plan->channels - 1)
            note_cells(self, job, row % plan->references, exact.highest);
    }
    size_t non_finite = 0;
    for (size_t i = (job->fresh - job->begin) * plan->channels;
         i < (job->end - job->begin) * plan->channels; i++)
        plain_load(self->signal.raw, self->row.format, i, &non_finite);
    if (result.non_finite != non_finite)
        check_fail("job %u counts %lu values that are not finite, not %zu", number,
                   result.non_finite, non_finite);

    /* So that the next job in this slot cannot pass on what this one left. */
    const size_t lag_frames = runs * job_run_lag_frames(plan, job);
    for (const lag_frame_summary *lag_frame = result.lag_frames;
         lag_frame < result.lag_frames + lag_frames; lag_frame++)
        memset((void *)(result.candidates + lag_frame_first_candidate(plan, *lag_frame)), 0xFF,
               lag_frame->candidates * sizeof *result.candidates);
    memset((void *)result.lag_frames, 0xFF, lag_frames * sizeof *result.lag_frames);
}

/* A GPU has all of the banks' jobs in flight at once. A waiting kernel times out after 3 ms, so
 * some frames arrive after the first kernel has timed out, and some after all have. */
static void run_jobs(rig *self, uint32_t number) {
    bank *const end = self->banks + self->row.lengths;
    if (self->row.spin && number % 5 == 4)
        usleep(number % 2 ? 3000 : 20000);
    for (bank *each = self->banks; each < end; each++) {
        start_job(self, each, number);
        if (!self->table->on_gpu)
            check_job(self, each, number);
    }
    for (bank *each = self->banks; each < end && self->table->on_gpu; each++)
        check_job(self, each, number);
    for (bank *each = self->banks; each < end; each++) {
        each->next += each->plan.period_samples > 0 ? each->job.runs : each->job.lags;
        if (self->table->rest)
            must(self->table->rest(each->handle));
    }
    if (self->cells)
        must(self->table->painter->add(self->painter.handle, &self->banks->job, &self->layout));
}

/* The last column has no lags. */
static void open_painter(rig *self) {
    const search_row *row = &self->row;
    bank *own = &self->painter;
    own->plan = self->banks->plan;
    own->plan.channels = 1;
    self->layout =
        (surface_columns){.offset = self->begin,
                          .lags_each = divide_up((uint64_t)row->jobs * row->lags, row->columns - 1),
                          .count = row->columns};
    const size_t bytes = sizeof *self->cells * row->references * row->columns;
    self->cells = memset(check_take(bytes, 1), 0, bytes);
    must(self->table->painter->open(self->backend, &own->plan, row->channels - 1, row->columns,
                                    &own->handle, &own->shape));
}

/* Showing a surface starts an empty one. */
static void check_surface(rig *self) {
    const size_t columns = self->layout.count, cells = self->row.references * columns;
    const peaktag_picture picture = {.size = sizeof picture,
                                     .surface = check_take(cells, sizeof(float)),
                                     .trace = check_take(columns, sizeof(float))};
    must(self->table->painter->show(self->painter.handle, &picture));
    for (size_t column = 0; column < columns; column++) {
        float highest = 0;
        for (size_t i = column; i < cells; i += columns) {
            if (!check_within(picture.surface[i] - self->cells[i], TOLERANCE * self->cells[i]))
                check_fail("cell %zu is %.9g, not %.9g", i, picture.surface[i], self->cells[i]);
            highest = fmaxf(highest, picture.surface[i]);
            self->cells[i] = 0;
        }
        if (picture.trace[column] != highest)
            check_fail("the trace at %zu is %g, not %g", column, picture.trace[column], highest);
    }
}

static void run_rig(rig *self) {
    const search_row *row = &self->row;
    bank *const end = self->banks + row->lengths;
    for (bank *each = self->banks; each < end; each++) {
        each->plan =
            row_plan(row, &self->host, row->length + LONGER_EACH * (uint32_t)(each - self->banks));
        must(self->table->open_bank(self->backend, &each->plan, &each->handle, &each->shape));
        if (row->method && !getenv(SMALL_CARD) && !strstr(each->shape.method, row->method))
            check_fail("the method is \"%s\", not \"%s\"", each->shape.method, row->method);
    }
    make_signal(self);
    attach_ring(self);
    if (row->statistic > 0)
        whiten_plainly(self);
    if (row->columns)
        open_painter(self);
    for (uint32_t number = 0; number < row->jobs; number++)
        run_jobs(self, number);
    if (self->whitened && self->whitened_candidates == 0)
        check_fail("no lag passes, so the CFAR thresholds have not been checked");
    if (row->columns) {
        check_surface(self);
        check_surface(self);
        self->table->painter->close(self->painter.handle);
    }
    for (bank *each = self->banks; each < end; each++)
        self->table->close_bank(each->handle);
    self->table->close(self->backend);
    bands_free(&self->banks->plan.whitening);
    munmap(self->ring.bytes, ring_bytes(&self->ring));
    munmap(self->means.bytes, ring_bytes(&self->means));
}

void search_row_run(const void *row) {
    rig self = {.row = *(const search_row *)row};
    search_row *own = &self.row;
    uint32_t *counts[] = {&own->jobs, &own->references, &own->channels,
                          &own->bins, &own->periods,    &own->lengths};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        *counts[i] += *counts[i] == 0;
    own->frame = own->frame ? own->frame : 200;
    if (open_backend(&self))
        run_rig(&self);
    pool_destroy(self.host.pool);
}
