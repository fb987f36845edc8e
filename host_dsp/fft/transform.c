#include "host_dsp/fft/transform.h"

#include <pthread.h>
#include <string.h>
#include <volk/volk.h>

#ifdef HAVE_FFTW
#include <fftw3.h>
#else
#include <liquid/liquid.h>
#endif

/* FFTW has one planner for the process, so it is locked even if the application lends no lock. */
static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;

void planner_lock(const backend_host *host) {
    if (host->lock_planner)
        host->lock_planner(host->planner_context);
    pthread_mutex_lock(&planner);
}

void planner_unlock(const backend_host *host) {
    pthread_mutex_unlock(&planner);
    if (host->unlock_planner)
        host->unlock_planner(host->planner_context);
}

/* With FFTW_ESTIMATE, the planner uses only the arrays' alignment. */
bool transform_create(transform *self, const backend_host *host, uint32_t size) {
    *self = (transform){host, size};
    if (size >= LANE_FFT_SMALLEST && size <= LANE_FFT_LARGEST) {
        self->lanes = lane_fft_take(size, lane_fft_passes(1U << log2_of(size) / 2));
        return self->lanes != NULL;
    }
#ifdef HAVE_FFTW
    _Alignas(64) cf32 in[1], out[1];
    planner_lock(host);
    self->plan =
        fftwf_plan_dft_1d((int)size, in, out, FFTW_FORWARD, FFTW_ESTIMATE | FFTW_DESTROY_INPUT);
    planner_unlock(host);
    return self->plan != NULL;
#else
    return true;
#endif
}

void transform_destroy(transform *self) {
    if (self->lanes)
        lane_fft_give_back(self->lanes);
#ifdef HAVE_FFTW
    if (self->plan) {
        planner_lock(self->host);
        fftwf_destroy_plan(self->plan);
        planner_unlock(self->host);
    }
#endif
    *self = (transform){0};
}

void transform_run(const transform *self, cf32 *in, size_t count, cf32 *out) {
    memset(in + count, 0, (self->size - count) * sizeof *in);
    if (self->lanes) {
        self->lanes->passes->begin(&self->lanes->tables, in, NULL, in);
        self->lanes->passes->end(&self->lanes->tables, in, out);
        return;
    }
#ifdef HAVE_FFTW
    fftwf_execute_dft(self->plan, in, out);
#else
    fft_run(self->size, in, out, LIQUID_FFT_FORWARD, 0);
#endif
}

void transform_between(const transform *self, const cf32 *in, cf32 *spare, cf32 *out) {
    if (self->lanes) {
        self->lanes->passes->begin(&self->lanes->tables, in, NULL, spare);
        self->lanes->passes->end(&self->lanes->tables, spare, out);
    } else {
        transform_run(self, memcpy(spare, in, self->size * sizeof *in), self->size, out);
    }
}

void transform_inverse(const transform *self, const cf32 *in, cf32 *spare, cf32 *out) {
    if (self->lanes) {
        self->lanes->passes->inverse(&self->lanes->tables, in, spare, out);
        return;
    }
    for (size_t k = 0; k < self->size; k++) /* reversing the bins reverses the transform */
        spare[k] = in[(self->size - k) & (self->size - 1)] / (float)self->size;
    transform_run(self, spare, self->size, out);
}

void transform_split_complex(const transform *self, const cf32 *in, cf32 *spare,
                             split_complex out) {
    if (self->lanes) {
        self->lanes->passes->begin(&self->lanes->tables, in, NULL, spare);
        self->lanes->passes->end_split_complex(&self->lanes->tables, spare, out);
    } else {
        transform_between(self, in, spare, spare + self->size);
        volk_32fc_deinterleave_32f_x2(out.real, out.imaginary, spare + self->size, self->size);
    }
}

static void end_in_powers(const transform *self, cf32 *spare, float *powers) {
    if (self->lanes) {
        self->lanes->passes->end_in_powers(&self->lanes->tables, spare, powers);
    } else {
        transform_run(self, spare, self->size, spare + self->size);
        volk_32fc_magnitude_squared_32f(powers, spare + self->size, self->size);
    }
}

void transform_windowed(const transform *self, const cf32 *samples, const float *window,
                        cf32 *spare, float *powers) {
    if (self->lanes)
        self->lanes->passes->begin(&self->lanes->tables, samples, window, spare);
    else
        volk_32fc_32f_multiply_32fc(spare, samples, window, self->size);
    end_in_powers(self, spare, powers);
}

void transform_product(const transform *self, split_complex a, split_complex b, cf32 *spare,
                       float *powers) {
    if (self->lanes)
        self->lanes->passes->begin_product(&self->lanes->tables, a, b, spare);
    for (size_t k = 0; !self->lanes && k < self->size; k++)
        spare[k] = CMPLXF(a.real[k], a.imaginary[k]) * CMPLXF(b.real[k], -b.imaginary[k]);
    end_in_powers(self, spare, powers);
}
