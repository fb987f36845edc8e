/* The probes' work on the GPU. */
#include <cuda_runtime.h>

#include <cstring>

#include "tests/support/probes.h"

namespace {

constexpr unsigned THREADS = 128;

/* A hang ends by itself, so that the process can. */
__device__ void misbehave(const probe &self) {
    if (self.blocks == 4 && self.fault == PROBE_TRAPS)
        __trap();
    for (int ms = 0; self.blocks == 4 && self.fault == PROBE_HANGS && ms < 3000; ms++)
        __nanosleep(1000000);
}

__global__ void echo(probe self, peaktag_block block) {
    const size_t i = size_t{blockIdx.x} * THREADS + threadIdx.x;
    if (i == 0)
        misbehave(self);
    if (i < 2 * block.count * block.channels)
        block.out[i] = probe_echo(&self, &block, i);
}

__global__ void whiten(probe self, peaktag_block block, size_t row, bool is_r0) {
    const size_t n = size_t{blockIdx.x} * THREADS + threadIdx.x, place = row * block.pitch + n;
    if (n == 0)
        misbehave(self);
    if (n < block.count)
        block.out[place] = block.in[place] * probe_weight(&self, is_r0, block.index + n);
}

const char *launch_result() {
    const cudaError_t status = cudaGetLastError();
    return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

} // namespace

const char *probe_samples_on_gpu(probe *self, const peaktag_block *block) {
    const unsigned blocks = divide_up(2 * block->count * block->channels, THREADS);
    echo<<<blocks, THREADS, 0, block->stream>>>(*self, *block);
    return launch_result();
}

const char *probe_scores_on_gpu(probe *self, const peaktag_block *block) {
    for (size_t row = 0; row < size_t{block->channels} * block->references; row++)
        whiten<<<divide_up(block->count, THREADS), THREADS, 0, block->stream>>>(
            *self, *block, row, strcmp(block->names[row % block->references], "r0") == 0);
    return launch_result();
}
