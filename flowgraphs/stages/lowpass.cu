/* An example stage in CUDA: a low-pass filter, to keep a neighbour's power out of the score.
 *
 *     stages = ( { library = "lowpass.so"; arguments = "cutoff=100e3 taps=63"; } );
 *
 * The cutoff is in Hz. The stage declares the filter's delay, so tags stay on their samples. */
#include <cuda_runtime.h>
#include <peaktag/cuda.h>

#include <cmath>
#include <cstdio>
#include <new>

namespace {

constexpr unsigned MOST_TAPS = 1023, THREADS = 256;

/* Small enough to go with each launch, so there is nothing to keep on the GPU. */
struct filter {
    int length;
    float taps[MOST_TAPS / 2 + 1]; /* from the middle outwards, as the two halves are alike */

    /* `newest` is one channel's value, and those before it are `stride` apart. */
    __host__ __device__ float2 at(const float2 *newest, ptrdiff_t stride) const {
        const float2 *middle = newest - length / 2 * stride;
        float2 sum = {taps[0] * middle->x, taps[0] * middle->y};
        for (int k = 1; k <= length / 2; k++) {
            sum.x += taps[k] * (middle[-k * stride].x + middle[k * stride].x);
            sum.y += taps[k] * (middle[-k * stride].y + middle[k * stride].y);
        }
        return sum;
    }
};

__global__ void apply(filter lowpass, peaktag_block block) {
    const size_t i = size_t{blockIdx.x} * THREADS + threadIdx.x;
    if (i < block.count * block.channels)
        reinterpret_cast<float2 *>(block.out)[i] =
            lowpass.at(reinterpret_cast<const float2 *>(block.in) + i, block.channels);
}

const char *cause_of(cudaError_t status) {
    return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

/* Loads the kernel now, as its first launch would otherwise stall the stream to do so. */
const char *start(void * /*state*/, cudaStream_t * /*stream*/) {
    cudaFuncAttributes attributes{};
    return cause_of(cudaFuncGetAttributes(&attributes, apply));
}

const char *run(void *state, const peaktag_block *block) {
    const unsigned blocks = (block->count * block->channels + THREADS - 1) / THREADS;
    apply<<<blocks, THREADS, 0, block->stream>>>(*static_cast<filter *>(state), *block);
    return cause_of(cudaGetLastError());
}

const char *twin(void *state, const peaktag_block *block) {
    for (size_t i = 0; i < block->count * block->channels; i++)
        reinterpret_cast<float2 *>(block->out)[i] = static_cast<filter *>(state)->at(
            reinterpret_cast<const float2 *>(block->in) + i, block->channels);
    return nullptr;
}

/* A sinc under a Hamming window. The cutoff is in cycles a sample. */
void design(filter &made, double cutoff) {
    made.taps[0] = static_cast<float>(2 * cutoff);
    for (int k = 1; k <= made.length / 2; k++)
        made.taps[k] = static_cast<float>(sin(2 * M_PI * cutoff * k) / (M_PI * k) *
                                          (0.54 + 0.46 * cos(2 * M_PI * k / (made.length - 1))));
}

} // namespace

const char *peaktag_make_stage(const peaktag_stage_setup *setup, peaktag_stage *stage) {
    double cutoff = 0, taps = 0;
    char more = 0;
    // NOLINTNEXTLINE(cert-err34-c,bugprone-unchecked-string-to-number-conversion): checked below
    if (sscanf(setup->arguments, " cutoff=%lf taps=%lf %c", &cutoff, &taps, &more) != 2)
        return "write its arguments as \"cutoff=100e3 taps=63\", in that order";
    if (!(cutoff > 0 && cutoff < setup->sample_rate / 2))
        return "cutoff must lie between 0 and half the sample rate";
    if (fmod(taps, 2) != 1 || taps > MOST_TAPS)
        return "taps must be an odd number up to 1023";
    auto *made = new (std::nothrow) filter{static_cast<int>(taps), {}};
    if (!made)
        return "out of memory";
    design(*made, cutoff / setup->sample_rate);

    stage->kind = PEAKTAG_STAGE_SAMPLES;
    stage->history = made->length - 1;
    stage->delay = made->length / 2;
    stage->state = made;
    stage->start = start;
    stage->run = run;
    stage->twin = twin;
    stage->close = [](void *state) { delete static_cast<filter *>(state); };
    return nullptr;
}
