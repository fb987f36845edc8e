/* The vector calls of the code under peaks/, for a block of threads. Each does what its namesake in
 * host_dsp/math or host_dsp/fft/transform.h does. */
#ifndef KERNELS_CONFIRM_VECTORS_CUH
#define KERNELS_CONFIRM_VECTORS_CUH

#include "kernels/confirm/together.cuh"
#include "kernels/device/any_fft.cuh"

#define VECTOR_CALL __device__ __noinline__ inline
#define VECTORISED
#define restrict

/* CUDA lacks these forms of C's functions. */
DEVICE double fmin(double a, int b) {
    return fmin(a, static_cast<double>(b));
}
DEVICE double fmax(double a, int b) {
    return fmax(a, static_cast<double>(b));
}
#define lgamma_r(x, sign) ((void)(sign), lgamma(x))

VECTOR_CALL cf32 *vector_copy(const cf32 *in, size_t count, cf32 *out) {
    FOR_EACH(k, count)
        out[k] = in[k];
    return out;
}

VECTOR_CALL void vector_clear(cf32 *values, size_t count) {
    FOR_EACH(k, count)
        values[k] = 0;
}

VECTOR_CALL void vector_scale(cf32 *values, size_t count, cf32 factor) {
    FOR_EACH(k, count)
        values[k] *= factor;
}

VECTOR_CALL void vector_add_scaled(cf32 *sums, const cf32 *values, size_t count, cf32 factor) {
    FOR_EACH(k, count)
        sums[k] += values[k] * factor;
}

/* A phase in units of 2^-64 of a turn stays exact as it wraps, and needs no doubles. */
DEVICE uint64_t fixed_turns(double turns) {
    return static_cast<uint64_t>(llrint((turns - rint(turns)) * 0x1p63)) * 2;
}

DEVICE cf32 fixed_phasor(uint64_t turns) {
    const float2 turn = phasor(static_cast<float>(static_cast<int32_t>(turns >> 32)) * 0x1p-32F);
    return {turn.x, -turn.y};
}

VECTOR_CALL void mix_scaled(const cf32 *in, size_t count, double frequency, cf64 gain, cf32 *out) {
    const uint64_t step = fixed_turns(frequency);
    const cf32 start = gain;
    FOR_EACH(k, count)
        out[k] = in[k] * (start * fixed_phasor(step * k));
}

DEVICE void mix(const cf32 *in, size_t count, double frequency, cf32 *out) {
    mix_scaled(in, count, frequency, 1, out);
}

VECTOR_CALL void drift_apply(cf32 *samples, size_t count, double middle, double drift) {
    FOR_EACH(k, drift != 0 ? count : 0)
        samples[k] *= fixed_phasor(fixed_turns(drift / 2 * (k - middle) * (k - middle)));
}

VECTOR_CALL double energy_of(const cf32 *samples, size_t count) {
    double sum = 0;
    FOR_EACH(k, count) {
        const cf64 sample = samples[k];
        sum = fma(sample.real, sample.real, fma(sample.imaginary, sample.imaginary, sum));
    }
    ADD_UP(sum);
    return sum;
}

VECTOR_CALL double squared_powers_of(const cf32 *samples, size_t count) {
    double sum = 0;
    FOR_EACH(k, count) {
        const double power = power_of(samples[k]);
        sum += power * power;
    }
    ADD_UP(sum);
    return sum;
}

VECTOR_CALL cf64 correlation_of(const cf32 *samples, const cf32 *waveform, size_t count) {
    cf32 sum = 0;
    FOR_EACH(k, count)
        sum += samples[k] * conj(waveform[k]);
    ADD_UP(sum);
    return sum;
}

/* A warp takes each part. */
VECTOR_CALL void correlations_of_parts(const cf32 *samples, const cf32 *waveform, size_t count,
                                       size_t part, cf64 *out) {
    FOR_EACH(thread, divide_up(count, part) * WARP) {
        const size_t first = thread / WARP * part, end = min_u64(first + part, count);
        cf32 sum = 0;
        for (size_t k = first + thread % WARP; k < end; k += WARP)
            sum += samples[k] * conj(waveform[k]);
        sum = cf32(warp_sum(sum.real), warp_sum(sum.imaginary));
        if (thread % WARP == 0)
            out[thread / WARP] = sum;
    }
}

VECTOR_CALL double improper_share(const cf32 *samples, size_t count) {
    cf32 sum = 0;
    FOR_EACH(k, count)
        sum += samples[k] * samples[k];
    ADD_UP(sum);
    return fmin(cabs(sum), 1.0);
}

/* A key has the power's bits above those of the place, which are inverted so that the first wins.
 */
VECTOR_CALL size_t highest_power_at(const cf32 *values, size_t count) {
    unsigned long long highest = UINT32_MAX;
    FOR_EACH(k, count)
        highest = max_u64(highest, uint64_t{__float_as_uint(fmaxf(power_of(values[k]), 0))} << 32 |
                                       (UINT32_MAX - k));
    combine([](auto a, auto b) { return a > b ? a : b; }, highest);
    return UINT32_MAX - static_cast<uint32_t>(highest);
}

VECTOR_CALL float samples_largest_part(const cf32 *samples, size_t count) {
    float largest = 0;
    FOR_EACH(k, count)
        largest = fmaxf(largest, fmaxf(fabsf(samples[k].real), fabsf(samples[k].imaginary)));
    combine([](auto a, auto b) { return fmaxf(a, b); }, largest);
    return largest;
}

/* The points are in shared memory if they fit, and are put in order as they are copied. */
struct transform {
    uint32_t size;
    float2 *points;
};

/* The inverse is the forward transform, read backwards, so that both run the same instructions. */
VECTOR_CALL void transform_either_way(const transform *self, const cf32 *in, uint32_t count,
                                      bool is_inverse, cf32 *out) {
    const uint32_t size = self->size;
    float2 *points = self->points;
    const float scale = is_inverse ? 1 / static_cast<float>(size) : 1;
    cf32 *values = reinterpret_cast<cf32 *>(points);
    FOR_EACH(n, size)
        values[spread(n)] = n < count ? in[n] * scale : cf32(0);
    any_fft<false>(points, size, size);
    FOR_EACH(k, size)
        out[k] = values[spread(bits_reversed(is_inverse ? -k : k, size))];
}

DEVICE void transform_run(const transform *self, const cf32 *in, size_t count, cf32 *out) {
    transform_either_way(self, in, count, false, out);
}

DEVICE void transform_between(const transform *self, const cf32 *in, cf32 * /* spare */,
                              cf32 *out) {
    transform_either_way(self, in, self->size, false, out);
}

DEVICE void transform_inverse(const transform *self, const cf32 *in, cf32 * /* spare */,
                              cf32 *out) {
    transform_either_way(self, in, self->size, true, out);
}

/* The device's searched ring has had its DC removed already. */
VECTOR_CALL void searched_read(const ring_pair *rings, uint64_t /* began */, uint32_t channel,
                               uint64_t position, size_t count, cf32 *out) {
    const sample_ring ring = rings->searched;
    with_values(ring, [&](const auto *values) {
        FOR_EACH(k, count) {
            const float2 sample =
                oriented(ring, scaled(values[value_place(ring, position + k, channel)]));
            out[k] = is_finite(sample) ? cf32(sample.x, sample.y) : cf32(0);
        }
    });
}

/* A copy costs no more than a check of the samples would, so none are read in place. */
DEVICE const cf32 *searched_pointer(const ring_pair *, uint64_t, size_t) {
    return nullptr;
}

DEVICE const cf32 *searched_in_place(const ring_pair *, uint64_t, size_t) {
    return nullptr;
}

#endif
