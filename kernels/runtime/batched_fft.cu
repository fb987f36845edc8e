#include "kernels/runtime/batched_fft.cuh"

#include <stdexcept>

namespace {

void check_fft(cufftResult status, const char *doing = "planning an FFT") {
    if (status == CUFFT_ALLOC_FAILED)
        check(cudaErrorMemoryAllocation, doing);
    if (status != CUFFT_SUCCESS)
        throw std::runtime_error(std::string(doing) + ": cuFFT error " + std::to_string(status));
}

} // namespace

batched_fft::owned_plan::owned_plan() {
    check_fft(cufftCreate(&handle));
}

std::vector<uint32_t> batched_fft::halving(uint32_t largest) {
    std::vector<uint32_t> counts;
    for (uint32_t count = power_of_two_from(largest + 1ULL) / 2; count > 0; count /= 2)
        counts.push_back(count);
    return counts;
}

batched_fft::batched_fft(gpu &device, uint32_t size, std::vector<uint32_t> planned,
                         cudaStream_t stream, uint64_t &device_bytes)
    : device(device), size(size), stream(stream), counts(std::move(planned)), plans(counts.size()) {
    size_t work_bytes = 0;
    for (size_t i = 0; i < plans.size(); i++) {
        size_t bytes = 0;
        check_fft(cufftSetAutoAllocation(plans[i].handle, 0));
        check_fft(cufftSetStream(plans[i].handle, stream));
        check_fft(cufftMakePlan1d(plans[i].handle, static_cast<int>(size), CUFFT_C2C,
                                  static_cast<int>(counts[i]), &bytes));
        work_bytes = max_u64(work_bytes, bytes);
    }
    work_area = device.device_memory.take<char>(work_bytes, device_bytes);
    for (const owned_plan &plan : plans)
        check_fft(cufftSetWorkArea(plan.handle, work_area.get()));
}

void batched_fft::run(float2 *data, size_t count) const {
    for (size_t i = 0; i < plans.size(); i++) {
        const size_t batch = counts[i];
        for (; count >= batch; count -= batch, data += batch * size)
            device.step("cuFFT", stream, [&] {
                check_fft(cufftExecC2C(plans[i].handle, data, data, CUFFT_FORWARD), "cuFFT");
            });
    }
}
