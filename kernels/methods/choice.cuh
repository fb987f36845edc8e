/* Which method scores a bank's batches, in transforms of what size, and behind what screen. */
#ifndef KERNELS_METHODS_CHOICE_CUH
#define KERNELS_METHODS_CHOICE_CUH
#include "kernels/methods/method.cuh"

std::unique_ptr<batch_method> make_batch_method(const method_setup &setup);

#endif
