/* How kernels read samples and references, and their complex arithmetic. */
#ifndef KERNELS_DEVICE_SAMPLES_CUH
#define KERNELS_DEVICE_SAMPLES_CUH

#include "rules/segments.h"

#define DEVICE __device__ __forceinline__

constexpr unsigned WARP = 32, WHOLE_WARP = 0xFFFFFFFF;

DEVICE float2 times(float2 a, float2 b) {
    return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

/* sum + a * b */
DEVICE float2 add_product(float2 sum, float2 a, float2 b) {
    return {fmaf(a.x, b.x, fmaf(-a.y, b.y, sum.x)), fmaf(a.x, b.y, fmaf(a.y, b.x, sum.y))};
}

DEVICE float2 weighted(float2 value, float weight) {
    return {value.x * weight, value.y * weight};
}

DEVICE float2 conjugate(float2 a) {
    return {a.x, -a.y};
}

DEVICE float power_of(float2 a) {
    return a.x * a.x + a.y * a.y;
}

/* exp(-j 2 pi turns) */
DEVICE float2 phasor(float turns) {
    float2 rotated;
    sincospif(-2 * turns, &rotated.y, &rotated.x);
    return rotated;
}

/* phasor(count / 16) as a constant, for count < 8. */
DEVICE float2 sixteenth_root(int count) {
    constexpr float cosines[] = {1, 0.92387953F,  0.70710678F,  0.38268343F,
                                 0, -0.38268343F, -0.70710678F, -0.92387953F};
    return {cosines[count], -cosines[abs(count - 4)]};
}

/* The shared memory that the kernel was launched with. */
template <class T>
DEVICE T *block_memory() {
    extern __shared__ float4 launched_with[];
    return reinterpret_cast<T *>(launched_with);
}

template <class T>
DEVICE T warp_sum(T value) {
    for (unsigned apart = WARP / 2; apart > 0; apart /= 2)
        value += __shfl_xor_sync(WHOLE_WARP, value, apart);
    return value;
}

DEVICE int warp_max(int value) {
#if __CUDA_ARCH__ >= 800
    return __reduce_max_sync(WHOLE_WARP, value);
#else
    for (unsigned apart = WARP / 2; apart > 0; apart /= 2)
        value = max(value, __shfl_xor_sync(WHOLE_WARP, value, apart));
    return value;
#endif
}

/* Samples scaled to +-1. */
DEVICE float2 scaled(float2 raw) {
    return raw;
}
DEVICE float2 scaled(short2 raw) {
    return {raw.x * 0x1p-15F, raw.y * 0x1p-15F};
}
DEVICE float2 scaled(char2 raw) {
    return {raw.x * 0x1p-7F, raw.y * 0x1p-7F};
}
DEVICE float2 scaled(uchar2 raw) {
    return {(raw.x - 127.5F) * 0x1p-7F, (raw.y - 127.5F) * 0x1p-7F};
}
DEVICE float2 scaled(float raw) {
    return {raw, 0};
}
DEVICE float2 scaled(short raw) {
    return {raw * 0x1p-15F, 0};
}
DEVICE float2 scaled(signed char raw) {
    return {raw * 0x1p-7F, 0};
}

DEVICE float2 oriented(const sample_ring &ring, float2 sample) {
    return ring.swapped ? float2{sample.y, sample.x} : sample;
}

DEVICE bool is_finite(float2 sample) {
    return isfinite(sample.x) && isfinite(sample.y);
}

/* Calls `use` with the ring's bytes as an array of their own type, so that the format is looked
 * at once and a thread's loads are all in flight together. */
template <class Use>
DEVICE void with_values(const sample_ring &ring, Use use) {
    switch (ring.format) {
    case FORMAT_CF32: return use(reinterpret_cast<const float2 *>(ring.bytes));
    case FORMAT_CI16: return use(reinterpret_cast<const short2 *>(ring.bytes));
    case FORMAT_CI8: return use(reinterpret_cast<const char2 *>(ring.bytes));
    case FORMAT_CU8: return use(reinterpret_cast<const uchar2 *>(ring.bytes));
    case FORMAT_RF32: return use(reinterpret_cast<const float *>(ring.bytes));
    case FORMAT_RI16: return use(reinterpret_cast<const short *>(ring.bytes));
    case FORMAT_RI8: return use(reinterpret_cast<const signed char *>(ring.bytes));
    }
}

inline sample_ring ring_of(float2 *samples, uint64_t capacity, uint32_t channels) {
    return {reinterpret_cast<unsigned char *>(samples), capacity, channels, FORMAT_CF32, false};
}

DEVICE size_t value_place(const sample_ring &ring, uint64_t position, uint32_t channel) {
    return (position & (ring.capacity - 1)) * ring.channels + channel;
}

/* One sample, which is 0 unless its index is readable and it is finite. */
DEVICE float2 read_sample(const sample_ring &ring, uint64_t origin, number_range readable,
                          uint32_t channel, int64_t index) {
    float2 sample = {};
    if (index >= readable.first && index < readable.end)
        with_values(ring, [&](const auto *values) {
            sample = scaled(values[value_place(ring, origin + index, channel)]);
        });
    return is_finite(sample) ? oriented(ring, sample) : float2{};
}

/* The whole launch adds the values between two positions that are not finite to a total. */
DEVICE void count_non_finite(const sample_ring &ring, uint64_t begin, uint64_t end,
                             unsigned long long *total) {
    if (!format_is_float(ring.format) || begin >= end)
        return;
    const uint64_t stride = static_cast<uint64_t>(gridDim.x) * blockDim.x;
    unsigned count = 0;
    with_values(ring, [&](const auto *values) {
        for (uint32_t channel = 0; channel < ring.channels; channel++)
#pragma unroll 4
            for (uint64_t position = begin + blockIdx.x * blockDim.x + threadIdx.x; position < end;
                 position += stride)
                count += !is_finite(scaled(values[value_place(ring, position, channel)]));
    });
    count = warp_sum(count);
    if (count > 0 && threadIdx.x % WARP == 0)
        atomicAdd(total, count);
}

/* One channel from `start` on. What is outside `begin` ... `end`, or not finite, reads as 0. */
struct sample_span {
    uint64_t start, begin, end;
    uint32_t channel;
};

/* Finds a span's samples by their offsets from its start, in 32-bit arithmetic. */
class span_reader {
  public:
    DEVICE span_reader(const sample_ring &ring, const sample_span &span)
        : start(span.start), mask(ring.capacity - 1), channels(ring.channels),
          channel(span.channel), first(offset_of(span.begin - span.start)),
          count(max(offset_of(span.end - span.start), first) - first) {}

    template <class Value>
    DEVICE float2 at(const Value *values, uint32_t offset) const {
        const size_t place = size_t{(start + offset) & mask} * channels + channel;
        return offset - first < count ? scaled(values[place]) : float2{};
    }

  private:
    static DEVICE uint32_t offset_of(uint64_t difference) {
        return min_i64(max_i64(static_cast<int64_t>(difference), 0), UINT32_MAX);
    }

    uint32_t start, mask, channels, channel;
    uint32_t first, count; /* of the offsets that can be read */
};

/* out[i] is sample threadIdx.x + i * blockDim.x of the span. Bit i of the result says that it was
 * not finite. */
template <int COUNT>
DEVICE unsigned read_span(const sample_ring &ring, const sample_span &span, float2 (&out)[COUNT]) {
    const span_reader reader(ring, span);
    with_values(ring, [&](const auto *values) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            out[i] = reader.at(values, threadIdx.x + i * blockDim.x);
    });
    unsigned not_finite = 0;
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        not_finite |= !is_finite(out[i]) << i;
        out[i] = is_finite(out[i]) ? oriented(ring, out[i]) : float2{};
    }
    return not_finite;
}

/* The samples that one forward transform of a job covers. */
DEVICE sample_span segment_span(const bank_plan &plan, const search_job &job, uint32_t hop,
                                uint32_t transform) {
    const segment_start from = segment_start_of(&plan, &job, hop, transform);
    return {from.position, from.position, min_u64(from.position + hop + plan.length - 1, job.end),
            from.channel};
}

/* The references as a transform of `size` points uses them, numbered [reference][class]. */
struct mixed_references {
    const float2 *waveforms; /* on the device */
    frequency_grid grid;
    uint32_t length, classes, size;

    /* Sample k, mixed to the class's frequency and scaled for the transform; 0 outside. */
    DEVICE float2 at(uint32_t number, int64_t k) const {
        if (k < 0 || k >= length)
            return {};
        const double turns = grid_frequency(&grid, number % classes) * static_cast<double>(k);
        const float2 sample = waveforms[static_cast<size_t>(number / classes) * length + k];
        const float scale = 1 / static_cast<float>(size);
        return times({sample.x * scale, sample.y * scale},
                     phasor(static_cast<float>(rint(turns) - turns)));
    }
};

#endif
