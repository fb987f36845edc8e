/* Overlap-save with the whole correlation on chip, for transforms that fit there. */
#ifndef KERNELS_METHODS_FUSED_CUH
#define KERNELS_METHODS_FUSED_CUH

#include "kernels/methods/method.cuh"

/* The lags that it takes from a transform of that size; or 0, if that does not fit on the chip. */
uint32_t fused_hop(const gpu &device, const bank_plan &plan, uint32_t size);

std::unique_ptr<batch_method> make_fused_method(const method_setup &setup,
                                                screened_segments segments);

#endif
