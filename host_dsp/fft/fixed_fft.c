#include "host_dsp/fft/fixed_fft.h"

#include <math.h>
#include <string.h>

#include "backend/integers.h"
#include "host_dsp/fft/fixed_rows.h"

#define ONE 32768.0F

/* Any value in an FFT is a mean of some outputs, each turned in phase. So after the last sum that
 * saturates, some output has a magnitude of 32,767 less the rounding, and a part over this. */
enum { SURE_PART = 22000 };

static fixed_value fixed_value_of(cf32 value) {
    const uint16_t real = (uint16_t)lrintf(fminf(fmaxf(crealf(value), 1 - ONE), ONE - 1)),
                   imaginary = (uint16_t)lrintf(fminf(fmaxf(cimagf(value), 1 - ONE), ONE - 1));
    return (fixed_value){(int32_t)(real * 0x10001U), (int32_t)(imaginary * 0x10001U)};
}

static fixed_value turn_by(double cycles, double gain) {
    return fixed_value_of((cf32)(gain * ONE * cexp(-2 * M_PI * I * cycles)));
}

/* The first pass's, so that radix-4 passes can finish. */
ALWAYS_INLINE size_t radix_for(size_t length) {
    return __builtin_ctzll(length) % 2 ? 2 : 4;
}

/* Decimation in frequency leaves the outputs' digits reversed. */
static void plan_half(fixed_fft *self, int half, size_t length) {
    for (size_t i = 0; i < length; i++)
        self->turns[half][i] = turn_by((double)i / (double)length, 1);
    for (size_t group = 0; group < length / 4; group++) {
        size_t output = 0, rest = 4 * group, weight = 1;
        for (size_t span = length, radix = radix_for(length); span > 4;
             weight *= radix, radix = 4) {
            span /= radix;
            output += rest / span * weight;
            rest %= span;
        }
        self->orders[half][group] = (uint8_t)output;
    }
}

bool fixed_fft_create(fixed_fft *self, uint32_t points, uint32_t shift, uint32_t lanes) {
    const uint32_t runs = 1U << log2_of(points) / 2, run = points / runs;
    *self = (fixed_fft){points,
                        run,
                        runs,
                        shift,
                        (uint32_t)divide_up(points, shift) + lanes,
                        vector_allocate(points, sizeof *self->between),
                        vector_allocate(points, sizeof *self->places)};
    plan_half(self, 0, run);
    plan_half(self, 1, runs);
    for (uint32_t i = 0; self->between && self->places && i < points; i++) {
        const uint32_t a = i / run, k = a + runs * (i % run);
        self->between[i] = turn_by((double)(a * (i % run)) / points, 1 / sqrt(runs));
        self->places[i] = k % shift * self->pitch + k / shift;
    }
    return self->between && self->places;
}

void fixed_fft_destroy(fixed_fft *self) {
    free(self->between);
    free(self->places);
}

void fixed_fft_pack_reference(const fixed_fft *self, spectrum_part from, float gain,
                              fixed_value *out) {
    for (size_t i = 0; i < self->points; i++) {
        const size_t k =
            (from.first + i / self->run + i % self->run * self->runs) & (from.size - 1);
        out[i] = fixed_value_of(gain * CMPLXF(from.bins.real[k], from.bins.imaginary[k]));
    }
}

VECTORISED void fixed_fft_pack_input(const fixed_fft *self, spectrum_part from, float gain,
                                     int16_t *out) {
    const uint32_t pitch = self->pitch, shift = self->shift, last = (uint32_t)from.size - 1;
    const float *restrict real = from.bins.real, *restrict imaginary = from.bins.imaginary;
    for (uint32_t row = 0; row < shift; row++, out += pitch) {
        int16_t *other = out + fixed_fft_input_bins(self);
        for (uint32_t column = 0; column < pitch; column++) {
            const uint32_t k = ((uint32_t)from.first + row + column * shift) & last;
            out[column] = (int16_t)rintf(gain * real[k]);
            other[column] = (int16_t)rintf(-gain * imaginary[k]);
        }
    }
}

float fixed_fft_gain(const fixed_fft *self) {
    return 1 / (ONE * sqrtf((float)self->runs));
}

/* How many products with a twiddle feed one output, for each point: 1/r + 1/4r + ... */
static float twiddles_in(size_t length) {
    return 4.0F / 3 / (float)radix_for(length);
}

/* Every error is taken to be at its largest, and in phase with all of the others. Sums are exact. A
 * complex product rounds twice in each part, by 1/2. Rounding a factor moves it by up to 0.71,
 * which Cauchy's inequality sums; or by 1 for a twiddle, which adds under 1.01 to its product. */
float fixed_fft_error(const fixed_fft *self, float reference_energy, float input_energy) {
    const float rounded = (float)M_SQRT2, twiddled = rounded + 1.01F, points = (float)self->points;
    const float factors = 0.71F / ONE * sqrtf(points) *
                          (sqrtf(reference_energy) + sqrtf(input_energy) + sqrtf(points));
    const float first = points * (rounded + twiddled * twiddles_in(self->run)) + factors;
    return 1.001F * (first / sqrtf((float)self->runs) +
                     (float)self->runs * twiddled * (1 + twiddles_in(self->runs)));
}

#ifdef FIXED_ROWS
#define INLINED FIXED_ROWS ALWAYS_INLINE
#define UNROLLED _Pragma("GCC unroll 4")

bool fixed_fft_can_run(void) {
    return FIXED_ROWS_CAN_RUN;
}

INLINED fixed_row times(fixed_row values, fixed_value by) {
    return fixed_product(values, (fixed_row){LANES_OF_PAIR(by.real), LANES_OF_PAIR(by.imaginary)});
}

INLINED void butterfly(fixed_row *x, const size_t radix) {
    const fixed_row even = fixed_sum(x[0], x[radix / 2]),
                    rest = fixed_difference(x[0], x[radix / 2]);
    if (radix == 2) {
        x[0] = even;
        x[1] = rest;
        return;
    }
    const fixed_row odd = fixed_sum(x[1], x[3]), turned = fixed_difference(x[1], x[3]);
    x[0] = fixed_sum(even, odd);
    x[2] = fixed_difference(even, odd);
    x[1] = (fixed_row){lanes_sum(rest.real, turned.imaginary),
                       lanes_difference(rest.imaginary, turned.real)};
    x[3] = (fixed_row){lanes_difference(rest.real, turned.imaginary),
                       lanes_sum(rest.imaginary, turned.real)};
}

/* One of the short FFTs. The first half reads products, and writes a column of `work`. The second
 * reads a row of it, and raises `powers`. */
typedef struct {
    bool is_second;
    const fixed_value *reference, *between;
    const uint32_t *places;
    const int16_t *real, *imaginary;
    fixed_row *work;
    size_t pitch;
    fixed_lanes *highest, *lowest; /* of the first half's outputs' parts */
    uint16_t (*powers)[FIXED_LANES];
} short_fft;

INLINED fixed_row input_of(const short_fft *self, size_t i) {
    if (self->is_second)
        return self->work[i];
    const size_t place = self->places[i];
    return times((fixed_row){LANES_READ(self->real + place), LANES_READ(self->imaginary + place)},
                 self->reference[i]);
}

INLINED void output_to(const short_fft *self, size_t i, fixed_row values) {
    if (self->is_second) {
        const fixed_lanes higher =
            lanes_unsigned_higher(LANES_READ(self->powers[i]), fixed_power(values));
        LANES_WRITE(self->powers[i], higher);
        return;
    }
    *self->highest = lanes_higher(*self->highest, lanes_higher(values.real, values.imaginary));
    *self->lowest = lanes_lower(*self->lowest, lanes_lower(values.real, values.imaginary));
    self->work[i * self->pitch] = times(values, self->between[i]);
}

INLINED void transform_short(const short_fft *self, const size_t length, const fixed_value *turns,
                             const uint8_t *order) {
    const size_t radix = radix_for(length);
    fixed_row rows[FIXED_MOST_RUNS], x[4];
    for (size_t j = 0; j < length / radix; j++) {
        UNROLLED
        for (size_t q = 0; q < radix; q++)
            x[q] = input_of(self, j + q * length / radix);
        butterfly(x, radix);
        UNROLLED
        for (size_t q = 0; q < radix; q++)
            rows[j + q * length / radix] = q > 0 ? times(x[q], turns[j * q]) : x[q];
    }
    UNROLLED
    for (size_t span = length / radix; span > 4; span /= 4) {
        for (fixed_row *own = rows; own < rows + length; own += span) {
            UNROLLED
            for (size_t j = 0; j < span / 4; j++) {
                UNROLLED
                for (size_t q = 0; q < 4; q++)
                    x[q] = own[j + q * span / 4];
                butterfly(x, 4);
                UNROLLED
                for (size_t q = 0; q < 4; q++)
                    own[j + q * span / 4] =
                        j * q > 0 ? times(x[q], turns[j * q * (length / span)]) : x[q];
            }
        }
    }
    for (size_t group = 0; group < length / 4; group++) {
        const size_t first = order[group];
        UNROLLED
        for (size_t q = 0; q < 4; q++)
            x[q] = rows[4 * group + q];
        butterfly(x, 4);
        UNROLLED
        for (size_t q = 0; q < 4; q++)
            output_to(self, first + q * length / 4, x[q]);
    }
}

/* Saturation in the first half need not show at the end, as its outputs are scaled down. */
INLINED void first_half(const fixed_fft *self, const size_t run, const fixed_value *reference,
                        const int16_t *input, fixed_row *work, uint16_t *powers) {
    fixed_lanes highest = LANES_OF_PAIR(0), lowest = highest;
    const int16_t *imaginary = input + fixed_fft_input_bins(self);
    for (size_t a = 0; a < self->runs; a++)
        transform_short(&(short_fft){false, reference + a * run, self->between + a * run,
                                     self->places + a * run, input, imaginary, work + a,
                                     self->runs + 1, &highest, &lowest},
                        run, self->turns[0], self->orders[0]);
    int16_t parts[FIXED_LANES];
    LANES_WRITE(parts, lanes_higher(highest, lanes_difference(LANES_OF_PAIR(0), lowest)));
    for (size_t lane = 0; lane < FIXED_LANES; lane++)
        powers[lane] = parts[lane] > SURE_PART ? UINT16_MAX : 0;
}

INLINED void second_half(const fixed_fft *self, const size_t runs, fixed_row *work,
                         uint16_t (*powers)[FIXED_LANES]) {
    for (size_t j = 0; j < self->run; j++)
        transform_short(&(short_fft){true, .work = work + j * (runs + 1), .powers = powers}, runs,
                        self->turns[1], self->orders[1]);
}

FIXED_ROWS void fixed_fft_run(const fixed_fft *self, const fixed_value *reference,
                              const int16_t *input, void *work, uint16_t (*powers)[FIXED_LANES]) {
    memset(powers, 0, self->runs * sizeof *powers);
    switch (self->run) {
    case 16: first_half(self, 16, reference, input, work, *powers); break;
    case 32: first_half(self, 32, reference, input, work, *powers); break;
    case 64: first_half(self, 64, reference, input, work, *powers); break;
    default: first_half(self, 128, reference, input, work, *powers);
    }
    switch (self->runs) {
    case 16: second_half(self, 16, work, powers); break;
    case 32: second_half(self, 32, work, powers); break;
    case 64: second_half(self, 64, work, powers); break;
    default: second_half(self, 128, work, powers);
    }
}

#else
bool fixed_fft_can_run(void) {
    return false;
}

/* Nothing is ruled out. */
void fixed_fft_run(const fixed_fft *self, const fixed_value *reference, const int16_t *input,
                   void *work, uint16_t (*powers)[FIXED_LANES]) {
    (void)reference, (void)input, (void)work;
    memset(powers, UINT8_MAX, self->runs * sizeof *powers);
}
#endif
