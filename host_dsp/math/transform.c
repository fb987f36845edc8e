#include "host_dsp/math/transform.h"

#include <string.h>

#include "host_dsp/math/planner.h"

#ifdef HAVE_FFTW
#include <fftw3.h>
#else
#include <liquid/liquid.h>
#endif

bool transform_create(transform *self, const backend_host *host, uint32_t size, cf32 *in,
                      cf32 *out) {
    *self = (transform){host, size, NULL};
#ifdef HAVE_FFTW
    planner_lock(host);
    self->plan =
        fftwf_plan_dft_1d((int)size, in, out, FFTW_FORWARD, FFTW_ESTIMATE | FFTW_DESTROY_INPUT);
    planner_unlock(host);
    return self->plan != NULL;
#else
    return in && out;
#endif
}

void transform_destroy(transform *self) {
#ifdef HAVE_FFTW
    if (self->plan) {
        planner_lock(self->host);
        fftwf_destroy_plan(self->plan);
        planner_unlock(self->host);
    }
#endif
    self->plan = NULL;
}

void transform_run(const transform *self, cf32 *in, size_t count, cf32 *out) {
    memset(in + count, 0, (self->size - count) * sizeof *in);
#ifdef HAVE_FFTW
    fftwf_execute_dft(self->plan, in, out);
#else
    fft_run(self->size, in, out, LIQUID_FFT_FORWARD, 0);
#endif
}
