/* A live reference's map, its sums and its areas, against the same sums in float64. */
#include <math.h>
#include <string.h>
#include <sys/mman.h>

#include "host_dsp/pool.h"
#include "rules/lines.h"
#include "tests/check/check.h"
#include "tests/check/lent_backend.h"
#include "tests/check/plain.h"

enum { CHANNELS = 3, OWN = 2, OTHER = 1, FILTERS = 2, AROUND = 150, FIRST_LAG = -41 };
#define TOLERANCE 1e-5 /* of the largest cell's amplitude */

typedef struct {
    const char *name;
    cross_plan plan;
    sample_format format;
    double centre;
    uint32_t filters;
    double line; /* the amplitude of a tone in every channel, and of one more in the other */
    unsigned on;
} cross_row;

typedef struct {
    cross_row row;
    sample_ring ring;
    cross_job job;
    double complex *taps, *block, *residual, *map;
    float *gains;
    bool has_lines;
    size_t non_finite;
} rig;

static double complex sample_at(const rig *self, uint32_t channel, uint64_t position,
                                uint64_t begin, uint64_t end) {
    size_t unwanted = 0;
    return position < begin || position >= end
               ? 0
               : plain_load(ring_at(&self->ring, position), self->ring.format, channel, &unwanted);
}

static void make_job(rig *self) {
    static const double frequencies[FILTERS] = {0, -0.0123};
    const cross_plan *plan = &self->row.plan;
    const uint64_t block = (1ULL << 32) - plan->length / 2, end = block + plan->length + AROUND;
    for (uint64_t at = block - AROUND; at < end; at++)
        for (uint32_t channel = 0; channel < CHANNELS; channel++)
            plain_store(ring_at(&self->ring, at), self->ring.format, channel,
                        (0.7 - 2 * self->row.line) * check_random_complex() +
                            self->row.line * (plain_phasor(0.0317 * (double)(at - block + AROUND)) +
                                              (channel == OTHER)));
    for (uint32_t i = 0; format_is_float(self->ring.format) && i < CHANNELS;
         i++, self->non_finite++)
        plain_store(ring_at(&self->ring, block + 5ULL * i), self->ring.format, i, NAN);

    float complex *responses = check_take((size_t)FILTERS * plan->filter_size, sizeof *responses);
    self->taps = check_take((size_t)FILTERS * plan->taps, sizeof *self->taps);
    for (size_t i = 0; i < (size_t)FILTERS * plan->taps; i++)
        self->taps[i] = check_random_complex() / 8;
    for (size_t i = 0; i < (size_t)FILTERS * plan->filter_size; i++) {
        double complex sum = 0;
        for (size_t t = 0; t < plan->taps; t++)
            sum += self->taps[i / plan->filter_size * plan->taps + t] *
                   plain_phasor(-(double)(i % plan->filter_size * t) / plan->filter_size);
        responses[i] = (float complex)(sum / plan->filter_size);
    }
    self->job = (cross_job){block,
                            block - AROUND,
                            block - AROUND,
                            end,
                            block - 17,
                            end - 130,
                            block - AROUND,
                            FIRST_LAG,
                            OTHER,
                            0.5F,
                            self->row.centre,
                            self->row.filters,
                            frequencies,
                            (const float *)responses};
}

/* Gives a frame's spectrum. */
static void transform_frame(line_frames all, const double complex *x, uint32_t frame,
                            double complex *spectrum) {
    for (uint32_t bin = 0; bin < all.size; bin++) {
        spectrum[bin] = 0;
        for (uint32_t k = 0; k < all.size; k++)
            spectrum[bin] += x[line_frame_start(all, frame) + k] * line_window(all.size, k) *
                             plain_phasor(-(double)(bin * k) / all.size);
    }
}

/* The gains, and whether there are lines, carry over from the block to the residual. */
static void notch_lines(rig *self, double complex *x, uint32_t count) {
    const line_frames all = {line_frame_size(self->row.plan.length), count};
    const uint32_t size = all.size;
    double complex *spectrum = check_take(size, sizeof *spectrum);
    const line_levels levels = {size, check_take(size, sizeof(float)),
                                check_take(size, sizeof(float)), check_take(size, sizeof(float))};
    for (uint32_t turn = 0; count >= size && turn < LINE_FRAMES; turn++) {
        transform_frame(all, x, line_measured_frame(all, turn), spectrum);
        for (uint32_t bin = 0; bin < size; bin++)
            line_measure(levels, bin, turn, (float)plain_energy(spectrum + bin, 1));
    }
    for (uint32_t bin = 0; count >= size && bin < size; bin++)
        self->has_lines |= line_notch(levels, bin, 0, self->gains);
    if (!self->has_lines || count < size)
        return;
    double complex *sums = memset(check_take(count, sizeof *sums), 0, count * sizeof *sums);
    float *squares = memset(check_take(count, sizeof *squares), 0, count * sizeof *squares);
    for (uint32_t frame = 0; frame < line_frame_count(all); frame++) {
        transform_frame(all, x, frame, spectrum);
        for (uint32_t k = 0, n = line_frame_start(all, frame); k < size; k++, n++) {
            const float weight = line_window(size, k);
            for (uint32_t bin = 0; bin < size; bin++)
                sums[n] += weight * self->gains[bin] * spectrum[bin] / size *
                           plain_phasor((double)(bin * k) / size);
            squares[n] += weight * weight;
        }
    }
    for (uint32_t n = 0; n < count; n++)
        x[n] = sums[n] * line_gain(squares[n]);
}

/* For the block's scan against itself. */
static void make_block(rig *self) {
    const cross_plan *plan = &self->row.plan;
    self->gains = check_take(line_frame_size(plan->length), sizeof(float));
    for (uint32_t bin = 0; bin < line_frame_size(plan->length); bin++)
        self->gains[bin] = 1;
    self->block = check_take(plan->length, sizeof *self->block);
    for (size_t k = 0; k < plan->length; k++)
        self->block[k] = sample_at(self, OWN, self->job.block + k, 0, UINT64_MAX);
    notch_lines(self, self->block, plan->length);
    if (self->row.line > 0 && !self->has_lines)
        check_fail("the tone is not notched");
    self->residual = check_take(cross_span(plan), sizeof *self->residual);
    for (size_t k = 0; k < cross_span(plan); k++)
        self->residual[k] = k >= plan->ends && k < plan->length ? self->block[k] : 0;
}

static void make_residual(rig *self) {
    const cross_plan *plan = &self->row.plan;
    const cross_job *job = &self->job;
    self->residual = check_take(cross_span(plan), sizeof *self->residual);
    for (int64_t i = 0; i < (int64_t)cross_span(plan); i++) {
        const uint64_t at = cross_first(job) + (uint64_t)i;
        self->residual[i] = sample_at(self, OTHER, at, job->from, job->to);
        for (size_t j = 0; at >= job->from && at < job->to && j < (size_t)job->filters * plan->taps;
             j++)
            self->residual[i] -=
                self->taps[j] *
                plain_phasor(job->frequencies[j / plan->taps] * (double)(FIRST_LAG + i)) *
                sample_at(self, OWN, at - (uint64_t)(plan->first_tap + (int64_t)(j % plan->taps)),
                          job->begin, job->end);
    }
    const uint32_t from = cross_before(plan, job, job->from);
    notch_lines(self, self->residual + from, cross_before(plan, job, job->to) - from);
}

/* Returns the largest cell's amplitude. */
static double make_map(rig *self) {
    const cross_plan *plan = &self->row.plan;
    double complex *sums = check_take(plan->batches, sizeof *sums);
    self->map = check_take((size_t)plan->lags * plan->bins, sizeof *self->map);
    double largest = 0;
    for (size_t lag = 0; lag < plan->lags; lag++) {
        for (size_t k = 0; k < plan->length; k++)
            sums[k / plan->batch] = (k % plan->batch ? sums[k / plan->batch] : 0) +
                                    self->residual[lag + k] *
                                        plain_phasor(-self->job.centre * (double)k) *
                                        conj(self->block[k]);
        for (size_t bin = 0; bin < plan->bins; bin++) {
            double complex cell = 0;
            for (size_t batch = 0; batch < plan->batches; batch++)
                cell += self->job.scale * sums[batch] *
                        plain_phasor(-(double)(bin * batch) / plan->bins);
            self->map[lag * plan->bins + bin] = cell;
            largest = fmax(largest, cabs(cell));
        }
    }
    return largest;
}

static void expect(const char *what, size_t where, double complex got, double complex due,
                   double scale) {
    if (!check_within(cabs(got - due), TOLERANCE * scale))
        check_fail("%s %zu is %g, not %g", what, where, cabs(got), cabs(due));
}

static void expect_powers(const char *what, size_t batch, power_sums got, const double complex *x,
                          size_t count, size_t squared) {
    double squares = 0;
    for (size_t k = 0; k < squared; k++)
        squares += pow(cabs(x[k]), 4);
    expect(what, batch, got.energy, plain_energy(x, count), 10.0 * (double)count);
    expect(what, batch, got.squares, squares, 10 * (squares + (double)count));
}

static void check_sums(const rig *self, const cross_result *result, double largest) {
    const cross_plan *plan = &self->row.plan;
    const double most = largest * largest;
    for (size_t lag = 0; lag < plan->lags; lag++) {
        const double complex *cells = self->map + lag * plan->bins;
        const lag_summary got = result->lags[lag];
        double highest = 0, top = 0;
        for (uint32_t bin = 0; bin < plan->bins; bin++)
            top = fmax(top, cabs(cells[bin]));
        expect("the top of lag", lag, sqrtf(got.top), top, largest);
        for (uint32_t row = 0; row < plan->rows; row++)
            highest = fmax(highest, cabs(cells[((uint32_t)plan->first_bin + row) % plan->bins]));
        expect("the highest of lag", lag, sqrtf(got.highest), highest, largest);
        expect("the chosen cell of lag", lag,
               got.row < plan->rows
                   ? cabs(cells[((uint32_t)plan->first_bin + got.row) % plan->bins])
                   : 0,
               highest, largest);
        expect("the sum of lag", lag, got.sum, plain_energy(cells, plan->bins), most * plan->bins);
        expect("the change of lag", lag, got.change,
               plain_energy(self->residual + lag + plan->length, 1) -
                   plain_energy(self->residual + lag, 1),
               10);
    }
    for (size_t bin = 0; bin < plan->bins; bin++) {
        double sum = 0;
        for (size_t lag = 0; lag < plan->lags; lag++)
            sum += plain_energy(self->map + lag * plan->bins + bin, 1);
        expect("the sum of bin", bin, result->bin_sums[bin], sum, sum);
    }
    for (uint32_t batch = 0; batch < plan->batches; batch++) {
        const size_t start = (size_t)batch * plan->batch, count = cross_batch_length(plan, batch);
        double own = 0;
        for (size_t k = start; k < start + count; k++)
            own += pow(cabs(sample_at(self, OWN, self->job.block + k, 0, UINT64_MAX)), 2);
        const batch_energy got = result->energies[batch];
        expect("the raw energy in batch", batch, got.raw, own, own);
        expect_powers("the block's powers in batch", batch, got.block, self->block + start, count,
                      count);
        expect_powers("the residual's powers in batch", batch, got.residual, self->residual + start,
                      count, count + (batch == plan->batches - 1 ? plan->lags - 1 : 0));
    }
    for (size_t end = 0; end < 2; end++)
        for (size_t k = 0; k < plan->ends; k++)
            expect("a sample at the ends", k, ((const float complex *)result->ends[end])[k],
                   self->block[end * (plan->length - plan->ends) + k], 1);
    expect("the count of NaN", 0, (double)result->non_finite, (double)self->non_finite, 1);
}

static cross_result await(const cross_table *table, void *map) {
    cross_result result;
    while (must(table->collect(map, &result)) == BACKEND_BUSY)
        continue;
    return result;
}

static void check_map(rig *self, const cross_table *table, void *map) {
    const cross_plan *plan = &self->row.plan;
    cross_result result;
    double largest = 0;
    make_job(self);
    const cross_job other = self->job;
    self->job.channel = OWN;
    self->job.first_lag = 0;
    self->job.filters = 0;
    self->job.from = other.block + plan->ends;
    self->job.to = other.block + plan->length;
    make_block(self);
    must(table->scan(map, &self->job));
    result = await(table, map);
    check_sums(self, &result, make_map(self));

    self->job = other;
    TIMED(PLAIN, make_residual(self); largest = make_map(self));
    TIMED(TUNED, must(table->scan(map, &self->job)); result = await(table, map));
    check_sums(self, &result, largest);
    const map_area areas[] = {{0, plan->lags - 3, -7, 61}, {3, plan->lags - 3, 20, 61}};
    must(table->peek(map, areas, 2));
    const float complex *cell = (const float complex *)await(table, map).cells;
    for (const map_area *area = areas; area < areas + 2; area++)
        for (size_t lag = area->lag; lag < area->lag + area->lags; lag++)
            for (uint32_t i = 0; i < area->bins; i++)
                expect("a cell of lag", lag, *cell++,
                       self->map[lag * plan->bins + ((uint32_t)area->bin + i) % plan->bins],
                       largest);
}

static void run_row(const void *row) {
    rig self = {*(const cross_row *)row};
    backend_host host = {.banks = 1, .debug = !check_is_timing()};
    void *backend = NULL, *map = NULL;
    const backend_table *table = lend_backend(self.row.on, &host, &backend);
    if (table) {
        self.ring = (sample_ring){NULL, 16384, CHANNELS, self.row.format};
        map_ring(&self.ring);
        cross_shape shape;
        must(table->cross->open(backend, &self.row.plan, &map, &shape));
        must(table->attach(backend, &(ring_pair){self.ring, self.ring}, &shape.device_bytes));
        check_map(&self, table->cross, map);
        table->cross->close(map);
        table->close(backend);
        munmap(self.ring.bytes, ring_bytes(&self.ring));
    }
    pool_destroy(host.pool);
}

void check_crosses(void) {
    static const cross_row rows[] = {
        {"cross-plain", {1003, OWN, 15, 67, 128, 75, 256, -9, 21, -70, 131, 2048, FILTERS}},
        {"cross-filters",
         {5001, OWN, 77, 65, 256, 101, 256, -128, 256, -70, 131, 2048, FILTERS},
         FORMAT_CI16,
         .centre = 0.31,
         .filters = FILTERS},
        {"cross-lines",
         {2001, OWN, 31, 65, 256, 101, 256, -9, 21, -70, 131, 2048, FILTERS, .ends = 41},
         .filters = FILTERS,
         .line = 0.2},
        {"cross-unbatched",
         {64, OWN, 1, 64, 128, 71, 128, 5, 1, 3, 40, 2048, FILTERS},
         FORMAT_RF32,
         .filters = 1},
    };
    for (size_t i = 0; i < 2 * sizeof rows / sizeof *rows; i++) {
        cross_row row = rows[i / 2];
        row.on = i % 2 ? CUDA : CPU;
        check_row(i % 2 ? "cuda" : "cpu", row.name, run_row, &row);
    }
}
