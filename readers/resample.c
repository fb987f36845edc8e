#include "readers/resample.h"

#include <math.h>
#include <stdlib.h>

enum { LOBES = 32, PHASES = 256 }; /* the taps are interpolated between two phases */

void sinc_weights(double fraction, double band, int half, double *weights) {
    const double first = 1 - half - fraction;
    const double complex wave_step = cexp(M_PI * I * band), window_step = cexp(M_PI * I / half);
    double complex wave = cexp(M_PI * I * band * first), window = cexp(M_PI * I * first / half);
    for (int i = 0; i < 2 * half; i++, wave *= wave_step, window *= window_step) {
        const double apart = first + i, cosine = creal(window);
        const double taper = 0.35875 + 0.48829 * cosine + 0.14128 * (2 * cosine * cosine - 1) +
                             0.01168 * cosine * (4 * cosine * cosine - 3);
        weights[i] = fabs(apart) < 1e-5 ? band : taper * cimag(wave) / (M_PI * apart);
    }
}

resampler resampler_make(double step) {
    const double stretch = fmax(step, 1);
    const size_t half = (size_t)lround(LOBES * stretch), taps = 2 * half;
    double *weights = calloc(taps, sizeof *weights);
    const resampler self = {half, weights ? malloc((PHASES + 1) * taps * sizeof(float)) : NULL};
    for (size_t phase = 0; self.table && phase <= PHASES; phase++) {
        sinc_weights((double)phase / PHASES, 1 / stretch, (int)half, weights);
        for (size_t i = 0; i < taps; i++)
            self.table[phase * taps + i] = (float)weights[i];
    }
    free(weights);
    return self;
}

void resample(const resampler *self, const float complex *in, double position, double step,
              size_t count, float complex *out, size_t stride) {
    const size_t taps = 2 * self->half;
    for (size_t n = 0; n < count; n++) {
        const double at = position + (double)n * step, phase = (at - floor(at)) * PHASES;
        const float *before = self->table + (size_t)phase * taps, *after = before + taps;
        const float *values = (const float *)(in + (size_t)at + 1 - self->half);
        const float between = (float)(phase - floor(phase));
        float real = 0, imaginary = 0;
#pragma omp simd reduction(+ : real, imaginary)
        for (size_t i = 0; i < taps; i++) {
            const float weight = before[i] + between * (after[i] - before[i]);
            real += weight * values[2 * i];
            imaginary += weight * values[2 * i + 1];
        }
        out[n * stride] = real + imaginary * I;
    }
}
