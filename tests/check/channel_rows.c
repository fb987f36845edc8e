/* The channeliser and the matching of words, against their definitions in float64. */
#include <math.h>
#include <string.h>
#include <sys/mman.h>

#include "host_dsp/common/channeliser.h"
#include "host_dsp/pool.h"
#include "rules/blanking.h"
#include "rules/soft_symbols.h"
#include "tests/check/check.h"
#include "tests/check/lent_backend.h"
#include "tests/check/plain.h"
#include "tests/check/plain_blanking.h"

enum { POINTS = CHANNELISER_POINTS, SKIRT = CHANNELISER_SKIRT, HOP = CHANNELISER_HOP };
enum { CAPACITY = 1 << 17, CUT_CAPACITY = 4096, BEGIN = 301, TAPS = 13, RATES = 2, EACH = 2 };

#define ORIGIN ((1ULL << 32) - 5000) /* so that both rings wrap */
#define LEAST 0.72F                  /* which noise reaches in some tiles */
#define MATCH_ERROR 0.01             /* the discriminator's angles are up to 0.0012 off */
#define SAMPLE_ERROR 2e-7            /* of full scale */

typedef struct {
    const char *name;
    uint32_t octaves, count, channels;
    sample_format format;
    uint32_t blanked_bins;
    demodulator demodulator; /* DEMODULATOR_COHERENT for sub-bands */
    uint32_t scrambler[2];
    unsigned on;
} channel_row;

typedef struct {
    channel_row row;
    channeliser_plan plan;
    match_plan words;
    sample_ring ring, cut;
    number_range readable;
    double complex *input; /* [channel][CAPACITY], by index */
    size_t non_finite;
} rig;

/* Noise and a strong tone, with clicks, and in floats a NaN. */
static void make_input(rig *self) {
    const sample_ring *ring = &self->ring;
    self->input = check_take((size_t)ring->channels * CAPACITY, sizeof *self->input);
    for (int64_t n = self->readable.first; n < self->readable.end; n++) {
        for (uint32_t channel = 0; channel < ring->channels; channel++) {
            double complex value = 0.02 * check_random_complex();
            value += self->plan.words ? 0 : 0.05 * plain_phasor(0.1313 * (double)n);
            value += n % 509 == 7 && self->plan.blanking.bins > 0 ? 0.9 : 0;
            unsigned char *raw = ring_at(ring, ORIGIN + (uint64_t)n);
            plain_store(raw, ring->format, channel,
                        n == 777 && format_is_float(ring->format) ? NAN : value);
            self->input[(size_t)channel * CAPACITY + (size_t)n] =
                plain_load(raw, ring->format, channel, &self->non_finite);
        }
    }
}

static void read_plainly(const rig *self, uint32_t channel, int64_t first, size_t count,
                         double complex *out) {
    for (int64_t n = first; n < first + (int64_t)count; n++)
        out[n - first] = n >= self->readable.first && n < self->readable.end
                             ? self->input[(size_t)channel * CAPACITY + (size_t)n]
                             : 0;
}

static void blank_plainly(const rig *self, uint32_t channel, int64_t first, double complex *own) {
    const whitening_plan *plan = &self->plan.blanking;
    const size_t bins = plan->bins, margin = bins / 4;
    double probes[PROBES];
    for (size_t i = 0; i < PROBES; i++)
        probes[i] =
            plain_energy(own + (i + 1) * bins / (PROBES + 1), PROBE_SAMPLES) / PROBE_SAMPLES;
    qsort(probes, PROBES, sizeof *probes, by_value);
    double complex *seen = check_take(bins + 2 * margin, sizeof *seen);
    read_plainly(self, channel, first - (int64_t)margin, bins + 2 * margin, seen);
    plain_blank(plan->blanker, probes[BACKGROUND_RANK], first - (int64_t)margin, bins + 2 * margin,
                seen);
    memcpy(own, seen + margin, bins * sizeof *own);
}

/* Bins are from -POINTS / 2 on. */
static void filter_plainly(const channeliser_plan *plan, double complex *bins) {
    double limit = 0;
    for (size_t comb = 0; plan->keeps_noise && comb < NOISE_COMBS; comb++) {
        double powers[NOISE_TEETH];
        for (size_t i = 0; i < NOISE_TEETH; i++)
            powers[i] = plain_energy(bins + (i * NOISE_COMBS + comb) * 8, 1);
        qsort(powers, NOISE_TEETH, sizeof *powers, by_value);
        limit += 6 * powers[3];
    }
    for (size_t k = 0; k < POINTS; k++) {
        const double power = plain_energy(bins + k, 1);
        bins[k] *=
            fmax(power > limit ? limit / power : 1, plan->response[(k + POINTS / 2) % POINTS]);
    }
}

static void cut_block_plainly(const rig *self, uint32_t row, int64_t block, double complex *out) {
    const channeliser_plan *plan = &self->plan;
    const int64_t decimation = 1 << plan->octaves, size = POINTS * decimation;
    const int64_t start = (block * HOP - SKIRT) * decimation;
    const double centre = plan->centres[row % plan->count];
    const int64_t lowest = llround(centre * (double)size) - POINTS / 2;
    double complex *x = check_take((size_t)size, sizeof *x), bins[POINTS] = {0};
    double complex *roots = check_take((size_t)size, sizeof *roots);
    for (int64_t n = 0; n < size; n++)
        roots[n] = plain_phasor((double)n / (double)size);
    read_plainly(self, row / plan->count, start, (size_t)size, x);
    for (int64_t k = 0; plan->blanking.bins > 0 && k < size; k += plan->blanking.bins)
        blank_plainly(self, row / plan->count, start + k, x + k);
    for (int64_t k = 0; k < POINTS; k++)
        for (int64_t n = 0; n < size; n++)
            bins[k] += x[n] * roots[-(lowest + k) * n & (size - 1)] / (double)size;
    filter_plainly(plan, bins);
    for (int64_t m = 0; m < HOP; m++) {
        const int64_t n = (SKIRT + m) * decimation;
        out[m] = 0;
        for (int64_t k = 0; k < POINTS; k++)
            out[m] += bins[k] * roots[(lowest + k) * n & (size - 1)];
        out[m] *= plain_phasor(-centre * (double)(start + n));
    }
}

static const double complex *cut_plainly(const rig *self, uint32_t row, number_range indices) {
    const int64_t first = (int64_t)floor((double)indices.first / HOP);
    double complex *all = check_take(range_count(indices) + 2ULL * HOP, sizeof *all);
    for (int64_t block = first; block * HOP < indices.end; block++)
        cut_block_plainly(self, row, block, all + (block - first) * HOP);
    return all + (indices.first - first * HOP);
}

static void expect_sample(uint32_t row, size_t n, float complex got, double complex due) {
    if (!check_within(cabs(got - due), SAMPLE_ERROR))
        check_fail("sample %zu of row %u is %g%+gj, for %g%+gj", n, row, crealf(got), cimagf(got),
                   creal(due), cimag(due));
}

static double decide_plainly(const double *means, size_t count, size_t span) {
    double mean = 0, variance = 0;
    count = min_u64(count, span);
    for (size_t k = 0; k < count; k++)
        mean += means[k] / (double)count;
    for (size_t k = 0; k < count; k++)
        variance += pow(means[k] - mean, 2) / (double)count;
    return variance > 1e-36 ? fmax(fmin(2 * (*means - mean) / sqrt(variance), 1), -1) : 0;
}

static const double *soften_plainly(const match_plan *plan, const word_template *shape,
                                    const double complex *z, size_t count) {
    double *means = check_take(count, sizeof *means), *decisions = check_take(count, sizeof *means);
    count -= shape->width;
    for (size_t k = 0; k < count; k++) {
        means[k] = 0;
        for (const double complex *own = z + k; own < z + k + shape->width; own++)
            means[k] += (plan->kind == DEMODULATOR_DISCRIMINATOR ? carg(own[1] * conj(*own))
                         : plan->kind == DEMODULATOR_ENVELOPE    ? cabs(*own)
                                                                 : creal(*own)) /
                        shape->width;
    }
    if (!plan->scrambler[0])
        return means;
    for (size_t k = 0; k < count; k++)
        decisions[k] =
            decide_plainly(means + k, count - k, (size_t)(SLICER_SYMBOLS * shape->per_symbol));
    for (size_t k = plan->before; k < count; k++)
        means[k] = decisions[k] *
                   decisions[k - (size_t)lround(plan->scrambler[0] * shape->per_symbol)] *
                   decisions[k - (size_t)lround(plan->scrambler[1] * shape->per_symbol)];
    return means;
}

static double match_plainly(const word_template *shape, const double *soft) {
    double mean = 0, squares = 1e-60, dot = 0;
    for (const template_tap *tap = shape->taps; tap < shape->taps + shape->count; tap++)
        mean += soft[tap->offset] / shape->count;
    for (const template_tap *tap = shape->taps; tap < shape->taps + shape->count; tap++) {
        squares += pow(soft[tap->offset] - mean, 2);
        dot += (soft[tap->offset] - mean) * (tap->level - shape->mean);
    }
    return (shape->may_be_inverted ? fabs(dot) : dot) / shape->spread / sqrt(squares);
}

/* Returns how many tiles are marked. The filter's ringing before the input is too faint to check.
 */
static size_t check_words(const rig *self, const channeliser_job *job, uint32_t row,
                          const channeliser_result *result) {
    const match_plan *plan = &self->words;
    const size_t tiles = range_count(job->made) / TEMPLATE_TILE, kept = plan->history + plan->ahead;
    const number_range all = {job->made.first - (int64_t)kept, job->made.end};
    const double complex *z = cut_plainly(self, row, all);
    const double *soft[RATES];
    for (size_t rate = 0; rate < RATES; rate++)
        soft[rate] = soften_plainly(plan, plan->templates + rate * EACH, z, range_count(all));
    size_t marked = 0;
    for (size_t tile = 0, lag = 0; tile < tiles; tile++, lag += TEMPLATE_TILE) {
        double best = -1;
        for (size_t i = 0; i < (size_t)RATES * EACH; i++)
            for (size_t k = lag; k < lag + TEMPLATE_TILE; k++)
                best = fmax(best,
                            match_plainly(plan->templates + i, soft[i / EACH] + plan->history + k));
        const uint8_t mark = result->marks[row * tiles + tile];
        const bool is_checked = all.first + (int64_t)(plan->history + lag - plan->before) >= BEGIN;
        if (mark > 1 ||
            (is_checked && mark != (best >= LEAST) && !check_within(best - LEAST, MATCH_ERROR)))
            check_fail("tile %zu of row %u has the mark %u, and matches by %g", tile, row, mark,
                       best);
        for (size_t n = lag; mark && n < lag + TEMPLATE_TILE + kept; n++)
            expect_sample(row, n, ((const float complex *)result->samples)[row * result->apart + n],
                          z[n]);
        marked += mark;
    }
    return marked;
}

static void check_subband(const rig *self, const channeliser_job *job, uint32_t row) {
    const double complex *z = cut_plainly(self, row, job->made);
    for (size_t n = 0; n < range_count(job->made); n++)
        expect_sample(
            row, n,
            ((float complex *)ring_at(&self->cut, ORIGIN + (uint64_t)job->made.first + n))[row],
            z[n]);
}

static void make_template(word_template *shape, double per_symbol, bool may_be_inverted) {
    *shape =
        (word_template){per_symbol, .width = (uint32_t)(0.8 * per_symbol), TAPS,
                        check_take(TAPS, sizeof *shape->taps), .may_be_inverted = may_be_inverted};
    double sum = 0, squares = 0;
    for (uint32_t i = 0; i < TAPS; i++) {
        shape->taps[i] = (template_tap){(uint32_t)(i * per_symbol) + 1, (float)check_random()};
        sum += shape->taps[i].level;
        squares += pow(shape->taps[i].level, 2);
    }
    shape->mean = (float)(sum / TAPS);
    shape->spread = (float)sqrt(squares - sum * sum / TAPS);
}

/* The second rate's mean is too wide to be summed afresh, unless a descrambler reads far ahead. */
static void make_plan(rig *self) {
    const channel_row *row = &self->row;
    double *centres = check_take(row->count, sizeof *centres);
    for (uint32_t i = 0; i < row->count; i++)
        centres[i] = i == 1 ? -0.4999 : 0.13 + 0.3 * i * check_random() / row->count;
    const bool has_words = row->demodulator != DEMODULATOR_COHERENT;
    self->plan = (channeliser_plan){
        row->octaves,
        row->count,
        row->channels,
        centres,
        ldexp(0.6, -(int)row->octaves),
        !has_words,
        {row->blanked_bins, .blanker = {row->blanked_bins / 128, BLANKER_SPAN, IMPULSE_RATIO}},
        has_words ? &self->words : NULL};
    channeliser_design(&self->plan);
    self->words = (match_plan){row->demodulator,
                               {row->scrambler[0], row->scrambler[1]},
                               1,
                               RATES,
                               EACH,
                               check_take((size_t)RATES * EACH, sizeof(word_template)),
                               .block = HOP,
                               .before = 25,
                               .ahead = 331,
                               .history = 109};
    for (uint32_t i = 0; i < RATES * EACH; i++)
        make_template(self->words.templates + i,
                      i < EACH            ? 2.6
                      : row->scrambler[0] ? 4.3
                                          : 22.5,
                      i % 2);
}

/* Two jobs, of which the second follows on and runs past the input's end. */
static void run_jobs(rig *self, const channeliser_table *table, void *handle, uint32_t slots,
                     const backend_table *backend, void *into) {
    const int64_t ends[] = {self->plan.words ? 0 : BEGIN >> self->plan.octaves, 2LL * HOP,
                            self->plan.words ? 5LL * HOP : 5LL * HOP - 77};
    size_t non_finite = 0, marked = 0, tiles = 0;
    uint64_t fresh = ORIGIN + BEGIN;
    for (uint32_t i = 0; i < 2; i++) {
        channeliser_job job = {
            ORIGIN + BEGIN, ORIGIN, self->readable, fresh, .made = {ends[i], ends[i + 1]},
            into,           ORIGIN, LEAST};
        fresh = job.end = ORIGIN + (uint64_t)channeliser_read(&self->plan, &job).end;
        channeliser_result result;
        TIMED(TUNED, must(table->start(handle, i % slots, &job));
              while (must(table->collect(handle, i % slots, &result)) == BACKEND_BUSY) continue);
        if (into && backend->resident) {
            must(backend->resident->fetch(into, ORIGIN + (uint64_t)ends[i],
                                          ORIGIN + (uint64_t)ends[i + 1], true));
            while (must(backend->resident->fetched(into)) == BACKEND_BUSY)
                continue;
        }
        non_finite += result.non_finite;
        for (uint32_t row = 0; row < channeliser_rows(&self->plan); row++) {
            TIMED(PLAIN, if (into) check_subband(self, &job, row);
                  else marked += check_words(self, &job, row, &result));
            tiles += range_count(job.made) / TEMPLATE_TILE;
        }
    }
    if (non_finite != self->non_finite)
        check_fail("it counted %zu NaN, for %zu", non_finite, self->non_finite);
    if (!into && (marked < tiles / 10 || marked > tiles * 9 / 10))
        check_fail("%zu of %zu tiles are marked, which tries too little", marked, tiles);
}

static void run_row(const void *row) {
    rig self = {*(const channel_row *)row};
    backend_host host = {.banks = 1, .debug = !check_is_timing()};
    void *backend = NULL, *into = NULL, *handle = NULL;
    const backend_table *table = lend_backend(self.row.on, &host, &backend);
    if (table) {
        make_plan(&self);
        self.ring = (sample_ring){NULL, CAPACITY, self.row.channels, self.row.format};
        self.cut = (sample_ring){NULL, CUT_CAPACITY, channeliser_rows(&self.plan), FORMAT_CF32};
        self.readable = (number_range){BEGIN, (5LL * HOP - 100) << self.row.octaves};
        map_ring(&self.ring);
        map_ring(&self.cut);
        make_input(&self);
        channeliser_shape shape;
        backend_host second = host;
        second.device_input = table->resident != NULL;
        must(table->channels->open(backend, &self.plan, &handle, &shape));
        must(table->attach(backend, &(ring_pair){self.ring, self.ring}, &shape.device_bytes));
        if (!self.plan.words) {
            must(table->open(&second, &into, (char[256]){0}, 256));
            must(table->attach(into, &(ring_pair){self.cut, self.cut}, &shape.device_bytes));
        }
        run_jobs(&self, table->channels, handle, shape.slots, table, into);
        table->channels->close(handle);
        if (into)
            table->close(into);
        table->close(backend);
        munmap(self.ring.bytes, ring_bytes(&self.ring));
        munmap(self.cut.bytes, ring_bytes(&self.cut));
    }
    pool_destroy(host.pool);
}

void check_channels(void) {
    static const channel_row rows[] = {
        {"subbands-one", 4, 1, 1, FORMAT_CI16, 2048},
        {"subbands-narrow", 6, 2, 1, FORMAT_CI16},
        {"subbands-many", 1, 5, 2, FORMAT_CF32, 1024},
        {"subbands-full-rate", 0, 3, 1, FORMAT_RF32},
        {"words-discriminator", 2, 3, 1, FORMAT_CF32, 0, DEMODULATOR_DISCRIMINATOR},
        {"words-envelope", 0, 2, 2, FORMAT_CU8, 0, DEMODULATOR_ENVELOPE},
        {"words-scrambled", 1, 1, 1, FORMAT_RI16, 0, DEMODULATOR_AUDIO, {3, 5}},
    };
    for (size_t i = 0; i < 2 * sizeof rows / sizeof *rows; i++) {
        channel_row row = rows[i / 2];
        row.on = i % 2 ? CUDA : CPU;
        check_row(i % 2 ? "cuda" : "cpu", row.name, run_row, &row);
    }
}
