/* Least squares for taps h within CHANNEL_SPAN: minimise |y - A h|^2, where A convolves with the
 * reference and keeps the window. Conjugate gradients apply A and its transpose by FFT, and
 * dividing by the reference's smoothed spectrum makes them converge in a few steps.
 *
 * Distinct echoes are fitted by matching pursuit: one at a time, the strongest first. */
#include "peaks/decide/channel.h"

#include "peaks/fit/image.h"

enum {
    STEPS = 6,      /* which leave 20 dB less than MISFIT of a noiseless burst */
    MOST_PATHS = 4, /* with more equal ones, none would have MAIN_SHARE */
    PASSES = 2,     /* over the paths, for each new one */
};

typedef struct {
    const peak_window *window;
    size_t size, length;
    double frequency; /* by which the samples have been shifted down */
    double energy;    /* that they had */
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

/* Takes the projection on `path`, and on any image of it, out of the residual. Returns its gain. */
PORTABLE static cf32 subtract(const solver *self, const cf32 *path) {
    const cf32 gain = (cf32)(correlation_of(self->residual, path, self->length) /
                             (energy_of(path, self->length) + 1e-60));
    vector_add_scaled(self->fitted, path, self->length, gain);
    vector_add_scaled(self->residual, path, self->length, -gain);
    if (self->has_image)
        image_cancel(self->window, path, self->frequency, self->residual);
    return gain;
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

/* The residual starts as the window's samples, with an energy of 1. */
PORTABLE static solver solver_for(const peak_window *window, double frequency) {
    const size_t size = window->size, length = window->length;
    const bool has_image = image_is_distinct(window, frequency);
    const cf32 *read = window_read(window, 0, window->scratch);
    const solver self = {window,
                         size,
                         length,
                         frequency,
                         energy_of(read, length),
                         has_image,
                         window_scratch(window, EXTENDED),
                         window_scratch(window, EXTENDED) + size / 2,
                         window_scratch(window, FILTERS),
                         window_scratch(window, FILTERS + 1),
                         window_scratch(window, RAMP)};
    mix_scaled(read, length, -frequency, 1 / sqrt(self.energy + 1e-60), self.residual);
    vector_clear(self.fitted, length);
    return self;
}

PORTABLE static const cf32 *path_at(const solver *self, const whitened_reference *wanted,
                                    double delay) {
    return fit_arrival(self->window, wanted->whitened, (fit_point){delay, 0}, 0);
}

/* `taken` is the share of the band's degrees of freedom that the fit has used. */
PORTABLE static channel_fit measure_channel(const solver *self, double taken) {
    const peak_window *window = self->window;
    const reference_spectrum *band = &window->reference->spectrum;
    const size_t size = self->size, length = self->length;
    to_spectrum(self, self->residual, self->gradient);
    to_spectrum(self, self->fitted, self->work);
    double residual = 0, fitted = 0, squares = 1e-60;
    FOR_EACH(k, size) {
        const double weight = spectrum_mask(band, k) / (double)size;
        const double power = power_of(self->work[k]) * weight;
        /* The fit of a plain carrier has ripples that the samples lack, and those explain nothing.
         */
        const double explained = power + crealf(self->work[k] * conjf(self->gradient[k])) * weight;
        residual += power_of(self->gradient[k]) * weight;
        fitted += power;
        squares += explained * explained * (double)size;
    }
    ADD_UP(residual, fitted, squares);
    const double at_0 = power_of(self->work[0]) / (double)length;
    return (channel_fit){
        self->energy * fitted, self->energy * residual,
        share_beside_line((double)length * fitted * fitted / squares,
                          window->is_real && at_0 < fitted / 2),
        1 - taken * (1 + (self->has_image ? image_overlap(window, self->frequency) : 0))};
}

PORTABLE channel_fit channel_fit_of(const peak_window *window, const whitened_reference *wanted,
                                    fit_point at) {
    const solver self = solver_for(window, at.frequency);
    subtract(&self, path_at(&self, wanted, at.delay));
    descend(&self, wanted->whitened, &window->reference->spectrum);
    return measure_channel(&self, 2 * CHANNEL_SPAN);
}

/* The main path, and then its echoes. */
typedef struct {
    size_t count;
    double delays[MOST_PATHS];
    cf32 gains[MOST_PATHS];
} path_list;

/* Adds the residual's strongest path, if that is its main cause. The few symbols of a path that
 * is more than LEAST_MATCH outside the window would match any wrong bits. */
PORTABLE static bool find_echo(const solver *self, const whitened_reference *wanted,
                               path_list *paths) {
    const reference_spectrum *band = &self->window->reference->spectrum;
    const size_t size = self->size;
    cf32 *lags = self->gradient;
    double left = 0;
    to_spectrum(self, self->residual, lags);
    FOR_EACH(k, size) {
        left += power_of(lags[k]) * spectrum_mask(band, k);
        lags[k] *= conjf(wanted->plain[k]);
    }
    ADD_UP(left);
    to_samples(self, lags);
    const size_t lag = highest_power_at(lags, size);
    const double delay = (double)lag - (2 * lag < size ? 0 : (double)size);
    if (fabs(delay) > LEAST_MATCH * (double)self->length)
        return false;
    const cf32 *path = path_at(self, wanted, delay);
    const double energy = squared(cabs(correlation_of(self->residual, path, self->length))) /
                          (energy_of(path, self->length) + 1e-60);
    if (energy <= MAIN_SHARE * left / (double)size)
        return false;
    paths->delays[paths->count] = delay;
    paths->gains[paths->count++] = 0;
    return true;
}

/* The paths overlap, so each is fitted again in turn, from the latest that was found. */
PORTABLE static void refit(const solver *self, const whitened_reference *wanted, path_list *paths) {
    for (int pass = 0; pass < PASSES; pass++)
        for (size_t i = paths->count; i-- > 0;)
            paths->gains[i] += subtract(self, path_at(self, wanted, paths->delays[i]));
}

/* A late echo fills the window's start with what was sent before the reference. That is taken off
 * the residual there, at the echo's own power. `energy` is that of a path whose gain is 1. */
PORTABLE static void allow_for_preamble(const solver *self, const path_list *paths, double energy) {
    double allowed = 0, latest = 0;
    for (size_t i = 1; i < paths->count; i++) {
        const double late = fmax(paths->delays[i], 0);
        allowed += energy * power_of(paths->gains[i]) * late / (double)self->length;
        latest = fmax(latest, late);
    }
    const double there = energy_of(self->residual, (size_t)latest) + 1e-60;
    vector_scale(self->residual, (size_t)latest, (float)sqrt(fmax(1 - allowed / there, 0)));
}

/* The sender's own symbols may also be a few copies of the reference. In a long preamble, those
 * have more power than the main path. If its pulses fill clearly under half of it, a payload may
 * have a copy in its gaps, in phase with it. */
PORTABLE static bool are_echoes(const peak_window *window, const path_list *paths) {
    double power = 0, in_phase = 0;
    for (size_t i = 1; i < paths->count; i++) {
        const cf64 relative = (cf64)paths->gains[i] / (cf64)paths->gains[0];
        power += squared(cabs(relative));
        in_phase += squared(fmax(creal(relative), 0));
    }
    const bool is_sparse = window->reference->duty_cycle * (1 + MISFIT) < 0.5;
    return power > 0 && power <= 1 && !(is_sparse && in_phase > (1 - MISFIT) * power);
}

PORTABLE bool channel_fit_echoes(const peak_window *window, const whitened_reference *wanted,
                                 fit_point at, channel_fit *made) {
    const solver self = solver_for(window, at.frequency);
    const cf32 *main_path = path_at(&self, wanted, at.delay);
    const double energy = energy_of(main_path, self.length);
    path_list paths;
    paths.count = 1;
    paths.delays[0] = at.delay;
    paths.gains[0] = subtract(&self, main_path);
    /* An echo is the highest of n values, and so takes about ln n times their mean. They may take
     * as many degrees of freedom as a short channel does. */
    const double freedom = window->reference->spectrum.mask_freedom, each = log(freedom) / freedom;
    while (paths.count < MOST_PATHS && (double)paths.count * each <= 2 * CHANNEL_SPAN &&
           find_echo(&self, wanted, &paths))
        refit(&self, wanted, &paths);
    if (!are_echoes(window, &paths))
        return false;
    allow_for_preamble(&self, &paths, energy);
    *made = measure_channel(&self, (double)(paths.count - 1) * each);
    return true;
}
