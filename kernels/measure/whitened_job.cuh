/* What the whitening and CFAR kernels share. */
#ifndef KERNELS_MEASURE_WHITENED_JOB_CUH
#define KERNELS_MEASURE_WHITENED_JOB_CUH

#include "kernels/device/any_fft.cuh"
#include "kernels/device/candidates.cuh"
#include "kernels/runtime/gpu.cuh"
#include "rules/blanking.h"

constexpr uint32_t BLOCK_THREADS = 256, BLOCK_POINTS = BLOCK_THREADS * POINTS;

/* The whitening filter's output. `place` is block * channels + channel. */
struct whitened_arrays {
    sample_ring samples;
    float *gains;  /* [place][M], for filtered or blanked blocks only */
    float *folded; /* [place][FOLDED_SPECTRA][min(M, C)] */
    bool *is_changed, *is_wanted, *hides_copies;
};

/* One channel from the index `first` on, of which only the indices `readable` are read. */
DEVICE sample_span span_from(uint64_t origin, int64_t first, number_range readable,
                             uint32_t channel) {
    return {origin + first, origin + readable.first, origin + readable.end, channel};
}

/* Calls use(n, sample) for `count` of a span's samples. Sample n is offset_of(n) from its start. */
template <class Offset, class Use>
DEVICE void for_samples(const sample_ring &ring, const sample_span &span, uint32_t count,
                        Offset offset_of, Use use) {
    constexpr int AT_ONCE = 8; /* loads in flight */
    const span_reader reader(ring, span);
    with_values(ring, [&](const auto *values) {
        for (uint32_t first = threadIdx.x; first < count; first += AT_ONCE * blockDim.x) {
            float2 read[AT_ONCE];
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++)
                read[i] = reader.at(values, offset_of(first + i * blockDim.x));
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++)
                if (first + i * blockDim.x < count)
                    use(first + i * blockDim.x,
                        is_finite(read[i]) ? oriented(ring, read[i]) : float2{});
        }
    });
}

/* The same for its first `count` samples. */
template <class Use>
DEVICE void for_samples(const sample_ring &ring, const sample_span &span, uint32_t count, Use use) {
    for_samples(ring, span, count, [](uint32_t n) { return n; }, use);
}

/* Room for each of a kernel's blocks to transform so many points: on the chip, if they fit. */
class fft_memory {
  public:
    template <class Kernel>
    fft_memory(gpu &device, Kernel *kernel, uint32_t points, size_t blocks, uint64_t &device_bytes)
        : room{nullptr, points} {
        const size_t most = device.most_shared() - BLANKER_MEANS * sizeof(float);
        device.load(kernel, most); /* other banks may need more than this one */
        if (room.places() * sizeof(float2) > most)
            spill = device.device_memory.take<float2>(blocks * room.places(), device_bytes);
        room.spill = spill.get();
    }

    size_t shared_bytes() const { return spill ? 0 : room.places() * sizeof(float2); }

    fft_room room;

  private:
    gpu_array<float2> spill;
};

#endif
