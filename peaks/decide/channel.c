/* Least squares for taps h within CHANNEL_SPAN: minimise |y - A h|^2, where A convolves with the
 * reference and keeps the window. Conjugate gradients apply A and its transpose by FFT, and
 * dividing by the reference's smoothed spectrum makes them converge in a few steps. */
#include "peaks/decide/channel.h"

#include "peaks/fit/image.h"

enum { STEPS = 6 }; /* which leave 20 dB less than MISFIT of a noiseless burst */

typedef struct {
    const peak_window *window;
    size_t size, length;
    double frequency; /* by which the samples have been shifted down */
    bool has_image;
    cf32 *fitted, *residual;           /* in time; neither has the image */
    cf32 *gradient, *direction, *work; /* spectra */
} solver;

PORTABLE static void to_samples(const solver *self, cf32 *values) {
    transform_inverse(self->window->fft, values, self->window->scratch, values);
}

PORTABLE static void to_spectrum(const solver *self, const cf32 *samples, cf32 *out) {
    transform_run(self->window->fft, vector_copy(samples, self->length, self->window->scratch),
                  self->length, out);
}

/* Zeroes the taps of a frequency response that lie outside the channel. */
PORTABLE static void shorten(const solver *self, cf32 *response) {
    const size_t span = max_u64((size_t)(CHANNEL_SPAN * (float)self->length), 1);
    to_samples(self, response);
    vector_clear(response + span + 1, self->size - min_u64(2 * span + 1, self->size));
    transform_between(self->window->fft, response, self->window->scratch, response);
}

/* Takes the projection on `path`, and on any image of it, out of the residual. */
PORTABLE static void subtract(const solver *self, const cf32 *path) {
    const cf32 gain = (cf32)(correlation_of(self->residual, path, self->length) /
                             (energy_of(path, self->length) + 1e-60));
    vector_add_scaled(self->fitted, path, self->length, gain);
    vector_add_scaled(self->residual, path, self->length, -gain);
    if (self->has_image)
        image_cancel(self->window, path, self->frequency, self->residual);
}

PORTABLE VECTORISED static void descend(const solver *self, const cf32 *restrict sent,
                                        const reference_spectrum *band) {
    const size_t size = self->size;
    cf32 *gradient = self->gradient, *direction = self->direction, *work = self->work;
    const float *smooth = band->smooth, least = 1 / band->to_mask;
    double last = INFINITY;
    vector_clear(direction, size);
    for (int step = 0; step < STEPS; step++) {
        to_spectrum(self, self->residual, gradient);
        FOR_EACH(k, size)
            gradient[k] *= conjf(sent[k]);
        shorten(self, gradient);
        FOR_EACH(k, size)
            work[k] = gradient[k] * (1 / (smooth[k] + least));
        /* Outside the band, taps would fit the residual a second time, through its image. */
        if (self->has_image)
            FOR_EACH(k, size)
                work[k] *= spectrum_mask(band, k);
        shorten(self, work);
        const double slope = creal(correlation_of(work, gradient, size));
        if (!(slope > 0))
            return;
        const float kept = (float)(slope / last);
        FOR_EACH(k, size) {
            direction[k] = work[k] + kept * direction[k];
            work[k] = direction[k] * sent[k];
        }
        last = slope;
        to_samples(self, work);
        subtract(self, work);
    }
}

PORTABLE channel_fit channel_fit_of(const peak_window *window, const whitened_reference *wanted,
                                    fit_point at) {
    const reference_spectrum *band = &window->reference->spectrum;
    const size_t size = window->size, length = window->length;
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
    vector_clear(self.fitted, length);
    subtract(&self, fit_arrival(window, wanted->whitened, (fit_point){at.delay, 0}, 0));
    descend(&self, wanted->whitened, band);

    to_spectrum(&self, self.residual, self.gradient);
    to_spectrum(&self, self.fitted, self.work);
    double residual = 0, fitted = 0, squares = 1e-60;
    FOR_EACH(k, size) {
        const double weight = spectrum_mask(band, k) / (double)size;
        const double power = power_of(self.work[k]) * weight;
        /* The fit of a plain carrier has ripples that the samples lack, and those explain nothing.
         */
        const double explained = power + crealf(self.work[k] * conjf(self.gradient[k])) * weight;
        residual += power_of(self.gradient[k]) * weight;
        fitted += power;
        squares += explained * explained * (double)size;
    }
    ADD_UP(residual, fitted, squares);
    const double at_0 = power_of(self.work[0]) / (double)length;
    return (channel_fit){energy * fitted, energy * residual,
                         share_beside_line((double)length * fitted * fitted / squares,
                                           window->is_real && at_0 < fitted / 2),
                         1 - 2 * CHANNEL_SPAN *
                                 (1 + (self.has_image ? image_overlap(window, at.frequency) : 0))};
}
