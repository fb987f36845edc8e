/* The model of a signal that was fitted in a sub-band, against the signal itself. */
#include <criterion/criterion.h>

#include "plugin/confirm/models.h"

TestSuite(model, .timeout = 60);

enum { LENGTH = 4096, LAG = 1000, COUNT = LENGTH + 2 * LAG };

#define OWN_CARRIER 0.21

/* A Gaussian pulse on a carrier, of unit energy. It is known between samples too. */
static double complex pulse_at(double time, double width) {
    return exp(-pow((time - LENGTH / 2.0) / width, 2) / 2) / sqrt(width * sqrt(M_PI)) *
           cexp(2 * M_PI * I * OWN_CARRIER * time);
}

/* The share of the signal's energy that cancelling its model leaves. */
static double left_by_model(double width, fit_point at) {
    static cf32 pulse[LENGTH], samples[COUNT];
    const cf32 amplitude = 0.6F - 0.8F * I;
    for (size_t n = 0; n < LENGTH; n++)
        pulse[n] = (cf32)pulse_at((double)n, width);
    for (int n = -LAG; n < LENGTH + LAG; n++)
        samples[LAG + n] = (cf32)(amplitude * pulse_at(n - at.delay, width) *
                                  cexp(2 * M_PI * I * at.frequency * n));

    const backend_host host = {0};
    const reference_traits traits = {pulse,
                                     .next = (cf32)correlation_of(pulse + 1, pulse, LENGTH - 1),
                                     .first_negative = LENGTH};
    const bank_plan plan = {.length = LENGTH, .references = 1, .periods = 1};
    transform fft;
    cr_assert(transform_create(&fft, &host, 2 * LENGTH));
    const peak_window window = {
        &plan,
        &traits,
        &fft,
        LENGTH,
        fft.size,
        .lag = LAG,
        .scratch = vector_allocate(2ULL * LENGTH * WINDOW_TRANSFORMS, sizeof(cf32))};
    signal_model *model = model_allocate(&window);
    cr_assert(window.scratch && model);
    model_fill_at(model, &window, at, amplitude);
    cr_expect_lt(cabs(correlation_of(samples + LAG, model->filter, LENGTH) - amplitude), 1e-3);
    model_add(model, &(residual_samples){{0, COUNT}, samples}, -1);
    free(model);
    free(window.scratch);
    transform_destroy(&fft);
    return energy_of(samples, COUNT);
}

Test(model, cancels_wide_and_narrow_signals_between_samples) {
    static const double widths[] = {4, 40, 400}, delays[] = {-0.5, -0.01, 0, 0.3};
    for (size_t i = 0; i < 3; i++)
        for (size_t j = 0; j < 4; j++)
            cr_expect_lt(left_by_model(widths[i], (fit_point){delays[j], -0.137}), FAINTEST,
                         "width %g, delay %g", widths[i], delays[j]);
}
