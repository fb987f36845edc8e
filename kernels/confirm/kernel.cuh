/* The kernel that confirms candidates. It is the code under peaks/, with a block for each task. */
#ifndef KERNELS_CONFIRM_KERNEL_CUH
#define KERNELS_CONFIRM_KERNEL_CUH

#include "kernels/confirm/vectors.cuh"
#include "peaks/decide/task.h"

struct confirm_launch {
    const peak_task *tasks; /* whose pointers are the device's */
    uint32_t count;
    uint32_t *taken; /* how many the blocks have begun; it starts at 0 */
    ring_pair rings;

    cf32 *scratch; /* for each block: its window's transforms, and then its model */
    size_t scratch_each;
    fft_room room;

    /* Both lead to mapped memory, with a place for each task. A model's arrays follow it. */
    signal_model *const *models;
    peak_result *results;
};

__global__ void confirm_peaks(confirm_launch all);

#endif
