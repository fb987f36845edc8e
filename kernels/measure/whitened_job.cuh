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

/* Calls use(n, sample) for `count` of one channel's samples. Sample n has the index index_of(n),
 * and is 0 unless that is readable and it is finite. */
template <class Index, class Use>
DEVICE void for_samples(const sample_ring &ring, uint64_t origin, number_range readable,
                        uint32_t channel, uint32_t count, Index index_of, Use use) {
    constexpr int AT_ONCE = 8; /* loads in flight */
    with_values(ring, [&](const auto *values) {
        for (uint32_t first = threadIdx.x; first < count; first += AT_ONCE * blockDim.x) {
            float2 read[AT_ONCE];
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++) {
                const int64_t index = index_of(first + i * blockDim.x);
                read[i] = index >= readable.first && index < readable.end
                              ? scaled(values[value_place(ring, origin + index, channel)])
                              : float2{};
            }
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++)
                if (first + i * blockDim.x < count)
                    use(first + i * blockDim.x,
                        is_finite(read[i]) ? oriented(ring, read[i]) : float2{});
        }
    });
}

/* Transforms count / size windowed spans of `size` samples. Span i starts at index start_of(i). */
template <class Start>
DEVICE void transform_windows(const sample_ring &ring, uint64_t origin, number_range readable,
                              uint32_t channel, Start start_of, const float *window, uint32_t size,
                              uint32_t count, float2 *points) {
    const int bits = log2_of(size);
    for_samples(
        ring, origin, readable, channel, count,
        [&](uint32_t n) { return start_of(n >> bits) + (n & (size - 1)); },
        [&](uint32_t n, float2 sample) {
            const float weight = __ldg(window + (n & (size - 1)));
            points[spread(n)] = {sample.x * weight, sample.y * weight};
        });
    any_fft<false>(points, count, size);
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
