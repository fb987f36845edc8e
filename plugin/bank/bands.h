/* What whitening needs to know of a bank: the sizes of its spectra, and each reference's band. */
#ifndef PLUGIN_BANK_BANDS_H
#define PLUGIN_BANK_BANDS_H

#include "host_dsp/fft/transform.h"
#include "plugin/bank/real_input.h"

enum { BAND_TRANSFORMS = 4 };

/* The size of the transform that the calls below need. */
size_t bands_transform_size(uint32_t length);

/* The whitening filter's bins, M, where the ring has room for them. */
uint32_t bands_bins(uint32_t length);

/* The samples that a CFAR job may read before its first lag, and after its last window. */
typedef struct {
    uint64_t behind, ahead;
} whitening_reach;

#define ANY_REACH ((whitening_reach){UINT64_MAX, UINT64_MAX})
enum { LEAST_BEHIND = 32768 }; /* with which any bank can be whitened */

/* Fills in plan->whitening, once the plan has its references. It keeps within the reach, as far as
 * it can. bands_free() follows whether or not this succeeds. */
int bands_plan(bank_plan *plan, whitening_reach reach, real_channels real, const transform *fft,
               cf32 *scratch);
void bands_free(whitening_plan *plan);

uint64_t bands_bytes(const bank_plan *plan);

#endif
