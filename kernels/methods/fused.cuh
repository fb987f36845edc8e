/* Overlap-save with the whole correlation on chip, for transforms that fit there. */
#ifndef KERNELS_METHODS_FUSED_CUH
#define KERNELS_METHODS_FUSED_CUH

#include "kernels/methods/method.cuh"

/* Returns null if no fused kernel suits the plan. */
std::unique_ptr<batch_method> make_fused_method(const method_setup &setup);

#endif
