#include "plugin/symbols/carrier.h"

#include <math.h>

#include "host_dsp/math/energy.h"
#include "rules/constants.h"

enum { STEPS_IN_LOBE = 4, AT_ONCE = 16 };

/* A word's samples. Those under the mean power lie between its pulses, and count as 0. */
typedef struct {
    const cf32 *samples;
    size_t count;
    float mean_power;
} pulses;

static cf32 pulse_sample(const pulses *self, size_t k) {
    return power_of(self->samples[k]) > self->mean_power ? self->samples[k] : 0;
}

/* The periodogram at AT_ONCE frequencies, `step` apart, by Horner's rule. */
VECTORISED static void periodogram(const pulses *self, double first, double step, double *powers) {
    double turn_re[AT_ONCE], turn_im[AT_ONCE], re[AT_ONCE] = {0}, im[AT_ONCE] = {0};
    const double complex between = cexp(2 * M_PI * I * step);
    double complex turn = cexp(2 * M_PI * I * first);
    for (int i = 0; i < AT_ONCE; i++, turn *= between) {
        turn_re[i] = creal(turn);
        turn_im[i] = cimag(turn);
    }
    for (size_t k = 0; k < self->count; k++) {
        const cf32 sample = pulse_sample(self, k);
#pragma omp simd
        for (int i = 0; i < AT_ONCE; i++) {
            const double real = re[i] * turn_re[i] - im[i] * turn_im[i] + crealf(sample);
            im[i] = re[i] * turn_im[i] + im[i] * turn_re[i] + cimagf(sample);
            re[i] = real;
        }
    }
    for (int i = 0; i < AT_ONCE; i++)
        powers[i] = re[i] * re[i] + im[i] * im[i];
}

typedef struct {
    double frequency, power;
} line;

/* Each local maximum is refined by a parabola. The power is 0 if there is none. */
static line highest_line(const pulses *self, double reach) {
    const double step = 1.0 / (STEPS_IN_LOBE * (double)self->count);
    const int64_t last = (int64_t)ceil(fmin(reach, 0.5) / step);
    line best = {0};
    for (int64_t first = -last - 1; first < last; first += AT_ONCE - 2) {
        double powers[AT_ONCE];
        periodogram(self, (double)first * step, step, powers);
        for (int i = 1; i < AT_ONCE - 1 && first + i <= last; i++) {
            const double below = powers[i - 1], own = powers[i], above = powers[i + 1];
            if (!(own > below && own >= above))
                continue;
            const double off = (below - above) / (2 * (below + above - 2 * own));
            const line each = {((double)(first + i) + off) * step, own - (below - above) * off / 4};
            best = each.power > best.power ? each : best;
        }
    }
    return best;
}

double carrier_within_pulses(const cf32 *samples, size_t count) {
    return carg(correlation_of(samples + 1, samples, count)) / (2 * M_PI);
}

/* The pulses share a phase if the line has all but MISFIT of the most that their amplitudes allow.
 * Pulses of a sample or two tell little by themselves, so it is enough that the line's share is
 * over the correlation between their neighbouring samples.
 *
 * The channel's middle half comes first, as few pulses give high side lobes. Mode S's preamble has
 * one at 0.8 of its peak, 857 kHz away. */
double carrier_of_word(const cf32 *samples, size_t count, double reach) {
    const pulses word = {samples, count, (float)(energy_of(samples, count) / (double)count)};
    double amplitudes = 0, energy = 1e-60;
    double complex neighbours = 0, before = 0;
    for (size_t k = 0; k < count; k++) {
        const cf32 sample = pulse_sample(&word, k);
        amplitudes += sqrtf(power_of(sample));
        energy += power_of(sample);
        neighbours += sample * conj(before);
        before = sample;
    }
    const double least = fmin(1 - MISFIT, cabs(neighbours) / energy) * amplitudes * amplitudes;
    line best = highest_line(&word, reach / 2);
    if (best.power <= least)
        best = highest_line(&word, reach);
    return best.power > least ? best.frequency : carrier_within_pulses(samples, count);
}
