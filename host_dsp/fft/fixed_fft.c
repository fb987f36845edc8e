#include "host_dsp/fft/fixed_fft.h"

#include <math.h>

#include "backend/integers.h"

#define ONE 32768.0F

static fixed_value fixed_value_of(cf32 value) {
    const uint16_t real = (uint16_t)lrintf(fminf(fmaxf(crealf(value), 1 - ONE), ONE - 1)),
                   imaginary = (uint16_t)lrintf(fminf(fmaxf(cimagf(value), 1 - ONE), ONE - 1));
    return (fixed_value){(int32_t)(real * 0x10001U), (int32_t)(imaginary * 0x10001U)};
}

static fixed_value turn_by(double cycles, double gain) {
    return fixed_value_of((cf32)(gain * ONE * cexp(-2 * M_PI * I * cycles)));
}

/* Decimation in frequency leaves the outputs' digits reversed. */
static void plan_half(fixed_fft *self, int half, size_t length) {
    for (size_t i = 0; i < length; i++)
        self->turns[half][i] = turn_by((double)i / (double)length, 1);
    for (size_t group = 0; group < length / 4; group++) {
        size_t output = 0, rest = 4 * group, weight = 1;
        for (size_t span = length, radix = fixed_radix_for(length); span > 4;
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
    return 4.0F / 3 / (float)fixed_radix_for(length);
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

fixed_kernel *fixed_fft_kernel(uint32_t most_bits) {
    (void)most_bits;
#if defined(__x86_64__)
    if (most_bits >= 512 && __builtin_cpu_supports("avx512bw"))
        return fixed_fft_run_whole_rows;
    return __builtin_cpu_supports("avx2") ? fixed_fft_run_split_rows : NULL;
#elif defined(__aarch64__)
    return fixed_fft_run_split_rows;
#else
    return NULL;
#endif
}
