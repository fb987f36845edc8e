#include "host_dsp/math/conditioner.h"

#include <math.h>

#include "host_dsp/math/samples.h"

/* The mean of all the samples so far, until there are enough to start forgetting. So there is no
 * transient to wait out. */
static void remove_mean(running_mean *kept, uint64_t memory, cf32 *samples, size_t stride,
                        size_t count) {
    running_mean own = *kept;
    const double settled_share = 1 / (double)memory;
    for (cf32 *at = samples; at < samples + count * stride; at += stride) {
        if (!isfinite(crealf(*at)) || !isfinite(cimagf(*at)))
            continue;
        const double share = own.count < memory ? 1 / (double)++own.count : settled_share;
        own.mean = own.mean * (1 - share) + *at * share;
        *at = (cf32)(*at - own.mean);
    }
    if (cabs(own.mean) < 1e-30) /* in silence it would decay into the slow, subnormal numbers */
        own.mean = 0;
    *kept = own;
}

void conditioner_run(const conditioner *self, const sample_ring *raw, const sample_ring *made,
                     uint64_t position, size_t count) {
    cf32 *out = (cf32 *)ring_at(made, position);
    const size_t channels = raw->channels;
    samples_scale(ring_at(raw, position), raw->format, 1, count * channels, (float *)out);
    for (size_t i = 0; self->swap_iq && i < count * channels; i++)
        out[i] = __builtin_complex(cimagf(out[i]), crealf(out[i]));
    for (size_t channel = 0; self->dc_samples && channel < channels; channel++)
        remove_mean(&self->means[channel], self->dc_samples, out + channel, channels, count);
}
