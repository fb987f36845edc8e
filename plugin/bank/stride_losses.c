#include "plugin/bank/stride_losses.h"

#include "host_dsp/math/energy.h"
#include "host_dsp/math/mixer.h"

enum { STRIDES_IN_LENGTH = 16 }; /* at least, so a stride is shorter than a CFAR step */

#define MOST_LEAK 0.02 /* with more, the margin alone would let noise through */

/* The references' mean frequency, in cycles a sample. */
static double centre_of(const bank_plan *plan) {
    double complex turn = 0;
    for (size_t i = 0; i < plan->references; i++) {
        const cf32 *waveform = (const cf32 *)plan->waveforms + i * plan->length;
        turn += correlation_of(waveform + 1, waveform, plan->length - 1);
    }
    return carg(turn) / (2 * M_PI);
}

/* Half a stride either side of a peak, the mean correlation weights each bin by a cosine. The
 * cosines' mean is the share that the signal keeps, and their deviation is the share of the noise
 * that is independent. Bins are weighted by amplitude, to allow for a tilted spectrum. */
static stride_loss loss_at(const cf32 *spectrum, size_t size, uint32_t stride) {
    const int64_t reach = (int64_t)(size / stride / 2);
    const double complex step = cexp(M_PI * I * stride / (double)size);
    double complex turn = -I;
    double inside = 0, sum = 0, mean = 0, square = 0;
    for (int64_t k = -reach; k < reach; k++, turn *= step) {
        const double power = power_of(spectrum[(size_t)k & (size - 1)]), amplitude = sqrt(power);
        inside += power / (double)size;
        sum += amplitude;
        mean += amplitude * creal(turn);
        square += amplitude * creal(turn) * creal(turn);
    }
    if (1 - inside > MOST_LEAK)
        return (stride_loss){0, 0, 1};
    const double deviation = sqrt(fmax(square * sum - mean * mean, 0));
    return (stride_loss){(float)(inside * mean / sum), (float)(deviation / sum),
                         (float)fmax(1 - inside, 0)};
}

void stride_losses_of(const bank_plan *plan, const transform *fft, cf32 *scratch,
                      screen_plan *made) {
    made->centre = centre_of(plan);
    for (uint32_t i = 0; i < SCREEN_STRIDES; i++)
        made->losses[i] = (stride_loss){i == 0 || plan->length >> i >= STRIDES_IN_LENGTH ? 1 : 0};
    cf32 *spectrum = scratch + fft->size;
    for (size_t number = 0; number < plan->references && made->losses[1].share > 0; number++) {
        mix((const cf32 *)plan->waveforms + number * plan->length, plan->length, -made->centre,
            scratch);
        transform_run(fft, scratch, plan->length, spectrum);
        for (uint32_t i = 1; i < SCREEN_STRIDES && made->losses[i].share > 0; i++) {
            const stride_loss own = loss_at(spectrum, fft->size, 1U << i), worst = made->losses[i];
            made->losses[i] =
                (stride_loss){fminf(own.share, worst.share), fmaxf(own.deviation, worst.deviation),
                              fmaxf(own.leak, worst.leak)};
        }
    }
    for (uint32_t i = 1; i < SCREEN_STRIDES; i++)
        made->losses[i].share = fminf(made->losses[i].share, made->losses[i - 1].share);
}
