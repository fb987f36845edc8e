/* Builds the twiddle tables of the FFT and of the filter, and picks the vector width. */
#include "host_dsp/fft/lane_fft.h"

#include <math.h>
#include <pthread.h>

#include "backend/integers.h"

static pthread_mutex_t sharing = PTHREAD_MUTEX_INITIALIZER;
static lane_fft shared[32][5]; /* by the logarithms of the size and the lanes */

static cf32 twiddle_for(double cycles) {
    return (cf32)cexp(-2 * M_PI * I * cycles);
}

/* The phase of a block's twiddle, in cycles. */
static double cycles_of(size_t block) {
    double cycles = 0, bit = 0.25;
    for (; block > 0; block /= 2, bit /= 2)
        cycles += (double)(block % 2) * bit;
    return cycles;
}

/* Writes one lane of a pass's radix / 2 rows of twiddles, for z = exp(-j 2 pi cycles). */
static void put_twiddles(float *lane, size_t lanes, size_t radix, double cycles) {
    for (size_t blocks = 1; blocks < radix; blocks *= 2) {
        for (size_t block = 0; block < blocks; block += 2, lane += 2 * lanes) {
            const cf32 twiddle =
                twiddle_for(cycles * (double)radix / (double)(2 * blocks) + cycles_of(block));
            lane[0] = crealf(twiddle);
            lane[lanes] = cimagf(twiddle);
        }
    }
}

/* One allocation, freed through by_lane, whose twiddles are in natural or bit-reversed order. */
static lane_tables lane_tables_make(size_t rows, size_t lanes, bool bit_reversed) {
    float *by_lane = vector_allocate(rows, (lanes + 1) * sizeof(float) + sizeof(uint32_t));
    if (!by_lane)
        return (lane_tables){0};
    cf32 *twiddles = (cf32 *)(by_lane + rows * lanes);
    uint32_t *places = (uint32_t *)(twiddles + rows / 2);
    for (size_t block = 0; block < rows / 2; block++)
        twiddles[block] = twiddle_for(cycles_of(block));
    for (size_t k = 0; k < rows; k++) {
        places[k] = k == 0 ? 0 : places[k / 2] / 2 + (uint32_t)(k % 2 * (rows / 2));
        put_twiddles(by_lane + k / lanes * lanes * lanes + k % lanes, lanes, lanes,
                     (double)(bit_reversed ? places[k] : k) / (double)(rows * lanes));
    }
    return (lane_tables){(uint32_t)rows, by_lane, twiddles, places};
}

static float *lane_joins_make(size_t rows, size_t lanes) {
    float *joins = vector_allocate(rows * lanes, sizeof(cf32));
    for (size_t length = rows, radix = 4; joins && length >= lanes;) {
        for (size_t n = 0; n < length / radix * lanes; n++)
            put_twiddles(joins + (length + n / lanes * radix) * lanes + n % lanes, lanes, radix,
                         (double)n / (double)(length * lanes));
        length /= radix;
        radix = length > lanes ? first_radix(length / lanes) : lanes;
    }
    return joins;
}

const lane_passes *lane_fft_passes(uint32_t most_lanes) {
#ifdef __x86_64__
    if (most_lanes >= 16 && __builtin_cpu_supports("avx512f"))
        return &passes_of_16;
    if (most_lanes >= 8 && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        return &passes_of_8;
#endif
    (void)most_lanes;
    return &passes_of_4;
}

const lane_fft *lane_fft_take(uint32_t size, const lane_passes *passes) {
    lane_fft *self = &shared[log2_of(size)][log2_of(passes->lanes)];
    pthread_mutex_lock(&sharing);
    if (self->users == 0)
        *self = (lane_fft){passes, lane_tables_make(size / passes->lanes, passes->lanes, false)};
    const bool made = self->tables.by_lane != NULL;
    self->users += made;
    pthread_mutex_unlock(&sharing);
    return made ? self : NULL;
}

void lane_fft_give_back(const lane_fft *self) {
    pthread_mutex_lock(&sharing);
    if (--((lane_fft *)self)->users == 0)
        free((void *)self->tables.by_lane);
    pthread_mutex_unlock(&sharing);
}

/* A bin takes 4 multiply-adds for each of its column's points, and a stage of the FFT takes 3. */
bool lane_fft_may_prune(const lane_fft *self, size_t count) {
    const uint32_t length = self->tables.rows / PRUNED_COLUMNS;
    return length >= PRUNED_CHAINS &&
           4 * count <= 3ULL * PRUNED_COLUMNS * log2_of(length * self->passes->lanes);
}

void lane_fft_list_bins(const lane_fft *self, const bool *marks, pruned_bin *wanted) {
    const uint32_t lanes = self->passes->lanes, size = self->tables.rows * lanes;
    for (uint32_t row = 0; row < self->tables.rows; row += self->tables.rows / PRUNED_COLUMNS) {
        for (uint32_t bin = self->tables.places[row]; bin < size; bin += PRUNED_COLUMNS) {
            if (!marks[bin])
                continue;
            const double cycles = (double)bin / size;
            *wanted = (pruned_bin){.over_row = twiddle_for(cycles * lanes),
                                   twiddle_for(cycles * lanes * PRUNED_CHAINS),
                                   bin,
                                   row};
            for (uint32_t lane = 0; lane < lanes; lane++) {
                const cf32 twiddle = twiddle_for(cycles * lane);
                wanted->real[lane] = crealf(twiddle);
                wanted->imaginary[lane] = cimagf(twiddle);
            }
            wanted++;
        }
    }
}

bool filter_create(fir_filter *self, const lane_fft *of_taps) {
    const size_t rows = (size_t)FILTER_POINTS * of_taps->tables.rows,
                 lanes = of_taps->passes->lanes;
    *self = (fir_filter){
        of_taps->passes,
        {&of_taps->tables, lane_tables_make(rows, lanes, true), lane_joins_make(rows, lanes)}};
    return self->tables.whole.by_lane && self->tables.joins;
}

void filter_destroy(fir_filter *self) {
    free((void *)self->tables.whole.by_lane);
    free((void *)self->tables.joins);
    *self = (fir_filter){0};
}
