#include "kernels/methods/batched_fft.cuh"

#include <stdexcept>

namespace {

void check_fft(cufftResult status, const char *doing) {
    if (status == CUFFT_ALLOC_FAILED)
        check(cudaErrorMemoryAllocation, doing);
    if (status != CUFFT_SUCCESS)
        throw std::runtime_error(std::string(doing) + ": cuFFT error " + std::to_string(status));
}

} // namespace

batched_fft::owned_plan::owned_plan() {
    check_fft(cufftCreate(&handle), "planning an FFT");
}

batched_fft::owned_plan::~owned_plan() {
    (void)cufftDestroy(handle);
}

batched_fft::batched_fft(const method_setup &setup, uint32_t size, uint32_t largest,
                         cudaStream_t stream)
    : device(setup.device), size(size), stream(stream), plans(32 - __builtin_clz(largest)) {
    size_t work_bytes = 0;
    for (size_t i = 0; i < plans.size(); i++) {
        size_t bytes = 0;
        check_fft(cufftSetAutoAllocation(plans[i].handle, 0), "planning an FFT");
        check_fft(cufftSetStream(plans[i].handle, stream), "planning an FFT");
        check_fft(
            cufftMakePlan1d(plans[i].handle, static_cast<int>(size), CUFFT_C2C, 1 << i, &bytes),
            "planning an FFT");
        work_bytes = max_u64(work_bytes, bytes);
    }
    work_area = setup.take<char>(work_bytes);
    for (const owned_plan &plan : plans)
        check_fft(cufftSetWorkArea(plan.handle, work_area.get()), "planning an FFT");
}

void batched_fft::run(float2 *data, size_t count) const {
    for (size_t i = plans.size(); i-- > 0;) {
        const size_t batch = size_t{1} << i;
        for (; count >= batch; count -= batch, data += batch * size)
            device.step("cuFFT", stream, [&] {
                check_fft(cufftExecC2C(plans[i].handle, data, data, CUFFT_FORWARD), "cuFFT");
            });
    }
}
