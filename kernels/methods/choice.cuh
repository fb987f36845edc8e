/* Which method scores a bank's batches. */
#ifndef KERNELS_METHODS_CHOICE_CUH
#define KERNELS_METHODS_CHOICE_CUH

#include "kernels/methods/cufft.cuh"
#include "kernels/methods/fused.cuh"

inline std::unique_ptr<batch_method> make_batch_method(const method_setup &setup) {
    auto fused = setup.device.host.force_cufft ? nullptr : make_fused_method(setup);
    return fused ? std::move(fused) : make_cufft_method(setup);
}

#endif
