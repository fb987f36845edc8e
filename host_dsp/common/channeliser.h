/* Cuts sub-bands out of the input, each at 1 / D of its rate, by fast convolution. One transform of
 * a block serves them all. Each takes the POINTS bins about its centre through a low-pass filter,
 * and transforms them back.
 *
 *     input    | SKIRT * D |        HOP * D        | SKIRT * D |      block b, from (b HOP - SKIRT)
 * D output               |          HOP          |                  from b HOP
 *
 * Output m is the input at index m D, mixed down by exp(-j 2 pi centre m D), with no delay. Blocks
 * are counted from index 0, so the output does not depend on how the input arrives. Impulses are
 * blanked first, as the filter would spread them.
 *
 * A score is over its window's energy, and a passband alone has too few degrees of freedom to tell
 * the noise's level. That would cost over 1 dB, so the noise about it is kept. */
#ifndef HOST_DSP_COMMON_CHANNELISER_H
#define HOST_DSP_COMMON_CHANNELISER_H

#include "host_dsp/fft/transform.h"

enum {
    CHANNELISER_POINTS = 512,
    CHANNELISER_SKIRT = 64, /* the filter's taps to each side */
    CHANNELISER_HOP = CHANNELISER_POINTS - 2 * CHANNELISER_SKIRT,
};

typedef struct {
    uint32_t octaves; /* D = 2^octaves */
    uint32_t count;
    const double *centres; /* in cycles a sample of the input, as is the passband's whole width */
    double passband;
    bool keeps_noise;        /* outside the passband, where all that is stronger is removed */
    whitening_plan blanking; /* its bins and its blanker; or zeroed, for none */
} channeliser_plan;

typedef struct {
    channeliser_plan plan;
    transform forward, inverse;
    float response[CHANNELISER_POINTS];
    cf32 *scratch;
    size_t scratch_each; /* values for each worker */
} channeliser;

/* Blocks to be made. Sub-band s of the input's channel c goes to channel c * count + s. */
typedef struct {
    const ring_pair *from;
    uint64_t stretch, origin; /* as in a search_job */
    number_range readable;    /* indices, outside which the input counts as 0 */
    const sample_ring *to;    /* of cf32 */
    uint64_t to_origin;
    number_range made; /* the indices of the output that are written */
    uint64_t apart; /* if not 0, `to` has one channel, and sub-bands lie so many positions apart */
} channeliser_job;

/* The plan's centres outlive it. channeliser_destroy() follows whether or not this succeeds. */
bool channeliser_create(channeliser *self, const channeliser_plan *plan, const backend_host *host,
                        uint32_t workers);
void channeliser_destroy(channeliser *self);

/* The input that is read beyond a block's hop, to each side. */
static inline int64_t channeliser_reach(const channeliser_plan *plan) {
    return ((int64_t)CHANNELISER_SKIRT << plan->octaves) + plan->blanking.bins / 4;
}

/* The input that a job reads. */
number_range channeliser_input(const channeliser_plan *plan, const channeliser_job *job);

/* With no pool, it runs on the caller's thread. */
void channeliser_run(const channeliser *self, const channeliser_job *job, struct thread_pool *pool);

/* frequency * index, modulo 1, exactly at any index. */
static inline double turns_at(double frequency, int64_t index) {
    return (double)((uint64_t)llround(remainder(frequency, 1) * 0x1p62) * 4 * (uint64_t)index) *
           0x1p-64;
}

#endif
