/* A cache of the newest periodograms of one size and one blanker, which jobs and banks share, with
 * the FFT and the filter for that size. */
#ifndef HOST_DSP_COMMON_PERIODOGRAMS_H
#define HOST_DSP_COMMON_PERIODOGRAMS_H

#include "host_dsp/fft/transform.h"

typedef struct periodogram_store {
    struct periodogram_store *next;
    uint32_t bins;
    blanker_plan blanker;
    transform fft;
    fir_filter filter;
    size_t slots, channels;
    float *powers;       /* [number % slots][channel][M] */
    uint64_t *positions; /* [number % slots]: of its first sample */
} periodogram_store;

/* A bank's store, from the list or added to it, with room for `count` periodograms; or NULL if
 * memory runs out. */
periodogram_store *periodogram_store_for(periodogram_store **stores, const backend_host *host,
                                         const bank_plan *plan, size_t count);
void periodogram_stores_free(periodogram_store *stores);

/* Records where a periodogram starts. Returns true if its powers have yet to be computed. */
bool periodogram_claim(periodogram_store *self, int64_t number, uint64_t position);
/* The M powers are followed by the blanker's background. */
float *periodogram_powers(const periodogram_store *self, int64_t number, uint32_t channel);

#endif
