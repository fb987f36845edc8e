#include "plugin/symbols/carrier.h"

#include <math.h>
#include <stdbool.h>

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
    float turn_re[AT_ONCE], turn_im[AT_ONCE], re[AT_ONCE] = {0}, im[AT_ONCE] = {0};
    const double complex between = cexp(2 * M_PI * I * step);
    double complex turn = cexp(2 * M_PI * I * first);
    for (int i = 0; i < AT_ONCE; i++, turn *= between) {
        turn_re[i] = (float)creal(turn);
        turn_im[i] = (float)cimag(turn);
    }
    for (size_t k = 0; k < self->count; k++) {
        const cf32 sample = pulse_sample(self, k);
#pragma omp simd
        for (int i = 0; i < AT_ONCE; i++) {
            const float real = re[i] * turn_re[i] - im[i] * turn_im[i] + crealf(sample);
            im[i] = re[i] * turn_im[i] + im[i] * turn_re[i] + cimagf(sample);
            re[i] = real;
        }
    }
    for (int i = 0; i < AT_ONCE; i++)
        powers[i] = (double)re[i] * re[i] + (double)im[i] * im[i];
}

typedef struct {
    double frequency, power;
} line;

/* Each local maximum is refined by a parabola. The power is 0 if there is none. */
static line highest_line(const pulses *self, double reach) {
    const double step = 1.0 / (STEPS_IN_LOBE * (double)self->count);
    const int64_t last = (int64_t)ceil(reach / step);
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

/* The chance that pulses of random phases give a line with that share of the most power. It is
 * (1 - share)^(pulses - 1) for each lobe that is searched. */
static double chance_of_line(const pulses *self, double share, double band) {
    double count = 0;
    for (size_t k = 0; k < self->count; k++)
        count += pulse_sample(self, k) != 0 && (k == 0 || pulse_sample(self, k - 1) == 0);
    return fmax(band * (double)self->count, 1) * pow(fmax(1 - share, 0), count - 1);
}

/* Whether the phase steps within the pulses rule a frequency out. They do if their mean is further
 * from it than their scatter explains, and half a lobe more. Under three steps show no scatter. */
static bool steps_rule_out(const pulses *self, double frequency) {
    double complex sum = 0, squares = 0;
    double energy = 0, count = 0;
    for (size_t k = 0; k + 1 < self->count; k++) {
        const double complex step = pulse_sample(self, k + 1) * conj(pulse_sample(self, k));
        sum += step;
        squares += step * step;
        energy += creal(step * conj(step));
        count += step != 0;
    }
    if (count < 3)
        return false;
    const double across = fmax(energy - creal(squares * cexp(-2 * I * carg(sum))), 0) / 2;
    const double deviation = sqrt(across * count / (count - 2)) / cabs(sum);
    return fabs(carg(sum * cexp(-2 * M_PI * I * frequency))) >
           DEVIATIONS * deviation + M_PI / (double)self->count;
}

/* Pulses of one phase add up to a line whose power is the square of their summed amplitudes. A line
 * must reach half of that. A few random phases often do so at some frequency, so unless that
 * is unlikely, the steps within the pulses must agree.
 *
 * The channel's middle half comes first, as few pulses give high side lobes. Mode S's preamble has
 * one at 0.8 of its peak, 857 kHz away. */
double carrier_of_word(const cf32 *samples, size_t count, double reach) {
    const pulses word = {samples, count, (float)(energy_of(samples, count) / (double)count)};
    double amplitudes = 1e-60;
    for (size_t k = 0; k < count; k++)
        amplitudes += sqrtf(power_of(pulse_sample(&word, k)));
    for (int halves = 1; halves <= 2; halves++) {
        const double edge = fmin(reach * halves / 2, 0.5);
        const line best = highest_line(&word, edge);
        const double share = best.power / (amplitudes * amplitudes);
        if (share > SAME_SIGNAL && (chance_of_line(&word, share, 2 * edge) < CHANCE_OF_DEVIATIONS ||
                                    !steps_rule_out(&word, best.frequency)))
            return best.frequency;
    }
    return carrier_within_pulses(samples, count);
}
