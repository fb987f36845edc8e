/* Window energies, as differences of running sums. The sums are doubles, so that a quiet window
 * after a loud one keeps its digits. */
#ifndef KERNELS_DEVICE_ENERGY_CUH
#define KERNELS_DEVICE_ENERGY_CUH

#include <cfloat>

#include "kernels/device/samples.cuh"

constexpr int POINTS = 16; /* that each thread holds */

/* Pads a shared-memory index, so that a stride of 16 causes no bank conflict. */
__host__ DEVICE constexpr unsigned spread(unsigned place) {
    return place + place / POINTS;
}

/* The exclusive prefix sum of `value` over the block's threads. Contains one barrier. */
DEVICE double sum_of_earlier_threads(double value) {
    __shared__ double warp_totals[WARP];
    const unsigned lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
    for (unsigned apart = 1; apart < WARP; apart *= 2) {
        const double earlier = __shfl_up_sync(WHOLE_WARP, value, apart);
        value += lane >= apart ? earlier : 0;
    }
    if (lane == WARP - 1)
        warp_totals[warp] = value;
    __syncthreads();
    const double in_warp = __shfl_up_sync(WHOLE_WARP, value, 1);
    return (lane > 0 ? in_warp : 0) + warp_sum(lane < warp ? warp_totals[lane] : 0);
}

/* Leaves the energy of the block's samples before sample n at before[spread(n)], for n up to and
 * including their count. The samples are held as read_span() gives them. */
DEVICE void accumulate_energy(const float2 (&samples)[POINTS], double *before) {
#pragma unroll
    for (int i = 0; i < POINTS; i++)
        before[spread(threadIdx.x + i * blockDim.x)] = power_of(samples[i]);
    __syncthreads();
    double *own = before + spread(threadIdx.x * POINTS), sum = 0;
#pragma unroll
    for (int i = 0; i < POINTS; i++)
        sum += own[i];
    sum = sum_of_earlier_threads(sum);
#pragma unroll
    for (int i = 0; i < POINTS; i++) {
        const double power = own[i];
        own[i] = sum;
        sum += power;
    }
    if (threadIdx.x == blockDim.x - 1)
        before[spread(blockDim.x * POINTS)] = sum;
    __syncthreads();
}

/* score = sum over periods of weight * |c|^2. `around` is the energy of the whole FFT's input. */
DEVICE float weight_of(double window, double around, uint32_t periods) {
    const bool has_energy = window > around * SILENT_ENERGY_RATIO + FLT_MIN;
    return has_energy ? __fdividef(1, static_cast<float>(window) * static_cast<float>(periods)) : 0;
}

#endif
