#include "plugin/bank/real_input.h"

#include "host_dsp/math/energy.h"
#include "host_dsp/math/mixer.h"

/* The centre that lies so far through those channels which hold mirror images; or NULL if none
 * does. */
static const double *mirrored_centre(real_channels real, double share) {
    size_t mirrored = 0;
    for (size_t i = 0; i < real.count; i++)
        mirrored += real_centre_is_mirrored(real.centres[i]);
    for (size_t i = 0, before = (size_t)(share * (double)mirrored); i < real.count; i++)
        if (real_centre_is_mirrored(real.centres[i]) && before-- == 0)
            return &real.centres[i];
    return NULL;
}

bool real_trial(const bank_plan *plan, real_channels real, uint32_t reference, uint32_t trial,
                cf32 *samples) {
    const double share = (trial + 0.5) / REAL_TRIALS;
    const double *centre = mirrored_centre(real, share);
    if (!centre)
        return false;
    mix_scaled((const cf32 *)plan->waveforms + (size_t)reference * plan->length, plan->length,
               *centre + grid_frequency(&plan->grid, (uint32_t)(share * plan->grid.count)),
               cexp(M_PI * I * share), samples);
    return true;
}

/* The real part is the mean of the reference and its image, whose correlation is the reference's
 * improper share. */
double real_copy_score(const bank_plan *plan, real_channels real, cf32 *scratch) {
    double least = 1;
    for (uint32_t reference = 0; reference < plan->references; reference++)
        for (uint32_t trial = 0; trial < REAL_TRIALS; trial++)
            if (real_trial(plan, real, reference, trial, scratch))
                least = fmin(least, (1 + improper_share(scratch, plan->length)) / 2);
    return least;
}
