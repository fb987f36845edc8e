/* Least squares for taps h within CHANNEL_SPAN: minimise |y - A h|^2, where A convolves with the
 * reference and keeps the window. Conjugate gradients apply A and its transpose by FFT, and
 * dividing by the reference's smoothed spectrum makes them converge in a few steps. */
#include "plugin/fit/channel.h"

#include <string.h>

#include "plugin/fit/image.h"

enum { STEPS = 6 }; /* which leave 20 dB less than MISFIT of a noiseless burst */

typedef struct {
    const peak_window *window;
    size_t size, length;
    double frequency; /* by which the samples have been shifted down */
    bool has_image;
    cf32 *fitted, *residual;           /* in time; neither has the image */
    cf32 *gradient, *direction, *work; /* spectra */
} solver;

static void to_samples(const solver *self, cf32 *values) {
    transform_inverse(&self->window->bank->fft, values, self->window->scratch, values);
}

static void to_spectrum(const solver *self, const cf32 *samples, cf32 *out) {
    transform_run(&self->window->bank->fft,
                  memcpy(self->window->scratch, samples, self->length * sizeof(cf32)), self->length,
                  out);
}

/* Zeroes the taps of a frequency response that lie outside the channel. */
static void shorten(const solver *self, cf32 *response) {
    const size_t span = max_u64((size_t)(CHANNEL_SPAN * (float)self->length), 1);
    to_samples(self, response);
    memset(response + span + 1, 0, (self->size - min_u64(2 * span + 1, self->size)) * sizeof(cf32));
    transform_between(&self->window->bank->fft, response, self->window->scratch, response);
}

/* Takes the projection on `path`, and on any image of it, out of the residual. */
static void subtract(const solver *self, const cf32 *path) {
    const cf32 gain = (cf32)(correlation_of(self->residual, path, self->length) /
                             (energy_of(path, self->length) + 1e-60));
    vector_add_scaled(self->fitted, path, self->length, gain);
    vector_add_scaled(self->residual, path, self->length, -gain);
    if (self->has_image)
        image_cancel(self->window, path, self->frequency, self->residual);
}

VECTORISED static void descend(const solver *self, const cf32 *restrict sent,
                               const reference_spectrum *band) {
    const size_t size = self->size;
    cf32 *gradient = self->gradient, *direction = self->direction, *work = self->work;
    const float *smooth = band->smooth, least = 1 / band->to_mask;
    double last = INFINITY;
    memset(direction, 0, size * sizeof(cf32));
    for (int step = 0; step < STEPS; step++) {
        to_spectrum(self, self->residual, gradient);
        for (size_t k = 0; k < size; k++)
            gradient[k] *= conjf(sent[k]);
        shorten(self, gradient);
        for (size_t k = 0; k < size; k++)
            work[k] = gradient[k] * (1 / (smooth[k] + least));
        /* Outside the band, taps would fit the residual a second time, through its image. */
        for (size_t k = 0; self->has_image && k < size; k++)
            work[k] *= spectrum_mask(band, k);
        shorten(self, work);
        const double slope = creal(correlation_of(work, gradient, size));
        if (!(slope > 0))
            return;
        const float kept = (float)(slope / last);
        for (size_t k = 0; k < size; k++) {
            direction[k] = work[k] + kept * direction[k];
            work[k] = direction[k] * sent[k];
        }
        last = slope;
        to_samples(self, work);
        subtract(self, work);
    }
}

channel_fit channel_fit_of(const peak_window *window, const whitened_reference *wanted,
                           fit_point at) {
    const reference_spectrum *band = &bank_member_of(window->bank, window->row)->spectrum;
    const size_t size = window->bank->fft.size, length = window->bank->plan.length;
    const solver self = {window,
                         size,
                         length,
                         at.frequency,
                         image_is_distinct(window, at.frequency),
                         window_scratch(window, EXTENDED),
                         window_scratch(window, EXTENDED) + size / 2,
                         window_scratch(window, FILTERS),
                         window_scratch(window, FILTERS + 1),
                         window_scratch(window, RAMP)};
    const cf32 *read = window_read(window, 0, window->scratch);
    const double energy = energy_of(read, length);
    mix_scaled(read, length, -at.frequency, 1 / sqrt(energy + 1e-60), self.residual);
    memset(self.fitted, 0, length * sizeof(cf32));
    subtract(&self, fit_arrival(window, wanted->whitened, (fit_point){at.delay, 0}, 0));
    descend(&self, wanted->whitened, band);

    to_spectrum(&self, self.residual, self.gradient);
    to_spectrum(&self, self.fitted, self.work);
    double residual = 0, fitted = 0, squares = 1e-60;
    for (size_t k = 0; k < size; k++) {
        const double weight = spectrum_mask(band, k) / (double)size;
        const double power = power_of(self.work[k]) * weight;
        /* The fit of a plain carrier has ripples that the samples lack, and those explain nothing.
         */
        const double explained = power + crealf(self.work[k] * conjf(self.gradient[k])) * weight;
        residual += power_of(self.gradient[k]) * weight;
        fitted += power;
        squares += explained * explained * (double)size;
    }
    const double at_0 = power_of(self.work[0]) / (double)length;
    return (channel_fit){energy * fitted, energy * residual,
                         share_beside_line((double)length * fitted * fitted / squares,
                                           window_is_real(window) && at_0 < fitted / 2),
                         1 - 2 * CHANNEL_SPAN *
                                 (1 + (self.has_image ? image_overlap(window, at.frequency) : 0))};
}
