/* What weighing needs to know of a bank: the sizes of its spectra, and each reference's band. */
#ifndef PLUGIN_BANK_BANDS_H
#define PLUGIN_BANK_BANDS_H

#include "host_dsp/math/transform.h"

enum { BAND_TRANSFORMS = 4 };

/* The size of the transform that the calls below need. */
size_t bands_transform_size(uint32_t length);

/* Fills in plan->weighing, once the plan has its references. It reads no more than `behind` samples
 * before a lag, if it can help it. bands_free() follows whether or not this succeeds. */
int bands_plan(bank_plan *plan, uint64_t behind, const transform *fft, cf32 *scratch);
void bands_free(weighing_plan *plan);

uint64_t bands_bytes(const bank_plan *plan);

#endif
