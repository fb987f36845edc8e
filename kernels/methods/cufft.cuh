/* Overlap-save on cuFFT, for any size. */
#ifndef KERNELS_METHODS_CUFFT_CUH
#define KERNELS_METHODS_CUFFT_CUH

#include "kernels/methods/method.cuh"

std::unique_ptr<batch_method> make_cufft_method(const method_setup &setup,
                                                screened_segments segments);

#endif
