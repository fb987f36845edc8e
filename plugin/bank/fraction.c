#include "plugin/bank/fraction.h"

#include <math.h>
#include <pthread.h>
#include <stdbool.h>

#include "host_dsp/math/energy.h"

enum { REACH = 16 }; /* of the sinc, in samples each side */

/* Below this correlation between neighbours, a waveform fills the band and has no carrier. */
#define NARROW_BAND 0.3

static double sincs[FRACTION_STEPS + 1][2 * REACH + 1]; /* under a window, at each delay */

static void make_sincs(void) {
    for (int i = 0; i <= FRACTION_STEPS; i++) {
        for (int j = -REACH; j <= REACH; j++) {
            const double t = j - ((double)i / FRACTION_STEPS - 0.5),
                         window = cos(M_PI * t / (2 * REACH + 1));
            sincs[i][j + REACH] = fabs(t) < 1e-9 ? 1 : sin(M_PI * t) / (M_PI * t) * window * window;
        }
    }
}

/* `around` is its autocorrelation, from lag -REACH - 1 to REACH + 1. */
static double error_at(const cf32 *waveform, size_t length, const double complex *around,
                       double complex carrier, const double *sinc) {
    double complex early = 0, on_time = 0, late = 0;
    double complex turn = cexp(-I * carg(carrier) * REACH);
    for (int j = -REACH; j <= REACH; j++, turn *= carrier) {
        /* This tap adds the waveform j samples late. The lags either side lack the one product
         * that would need a sample from outside the window. */
        const double complex tap = sinc[j + REACH] * turn;
        const bool inside = (size_t)abs(j) <= length;
        on_time += tap * around[-j];
        early += tap * around[-1 - j];
        late += tap * around[1 - j];
        if (j < 0 && inside)
            early -= tap * waveform[-1 - j] * conj(waveform[0]);
        if (j > 0 && inside)
            late -= tap * waveform[length - (size_t)j] * conj(waveform[length - 1]);
    }
    return fraction_discriminator(early, on_time, late, carrier) / creal(on_time * conj(on_time));
}

double complex fraction_carrier_of(const cf32 *waveform, size_t length) {
    const double complex next = correlation_of(waveform + 1, waveform, length - 1);
    return cabs(next) > NARROW_BAND * energy_of(waveform, length) ? next / cabs(next) : 1;
}

fraction_model fraction_calibrate(const cf32 *waveform, size_t length) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_sincs);
    double complex lags[2 * REACH + 3] = {0};
    double complex *around = lags + REACH + 1;
    for (int lag = 0; lag <= REACH + 1 && (size_t)lag < length; lag++) {
        around[lag] = correlation_of(waveform + lag, waveform, length - (size_t)lag);
        around[-lag] = correlation_of(waveform, waveform + lag, length - (size_t)lag);
    }
    fraction_model model = {fraction_carrier_of(waveform, length)};
    for (int i = 0; i <= FRACTION_STEPS; i++)
        model.curve[i] = (float)error_at(waveform, length, around, model.carrier, sincs[i]);
    return model;
}
