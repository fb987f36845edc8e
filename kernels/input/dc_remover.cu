/* Each sample updates the mean by an affine map. Maps compose, so a prefix scan gives all means. */
#include "kernels/input/dc_remover.cuh"

namespace {

constexpr unsigned EACH = 4, THREADS = DC_BLOCK / EACH; /* a thread has neighbouring steps */

struct dc_input {
    sample_ring samples, means;
    uint64_t began, memory;

    DEVICE float2 *mean_at(uint64_t position, uint32_t channel) const {
        return reinterpret_cast<float2 *>(means.bytes) +
               value_place(means, position / DC_BLOCK, channel);
    }

    /* The mean is in host memory, so one thread reads it for the block. */
    DEVICE float2 mean_before(uint64_t position, uint32_t channel) const {
        __shared__ float2 mean;
        if (threadIdx.x == 0)
            mean = position > began ? *mean_at(position, channel) : float2{};
        __syncthreads();
        return mean;
    }
};

DEVICE float2 changed(float2 mean, mean_change by) {
    return {mean.x + (by.added.x - by.share * mean.x), mean.y + (by.added.y - by.share * mean.y)};
}

DEVICE mean_change compose(mean_change first, mean_change second) {
    return {first.share + (second.share - second.share * first.share),
            changed(first.added, second)};
}

DEVICE mean_change from_earlier_lane(mean_change own, unsigned apart) {
    const mean_change earlier = {__shfl_up_sync(WHOLE_WARP, own.share, apart),
                                 {__shfl_up_sync(WHOLE_WARP, own.added.x, apart),
                                  __shfl_up_sync(WHOLE_WARP, own.added.y, apart)}};
    return threadIdx.x % WARP >= apart ? earlier : mean_change{};
}

/* An inclusive scan: each change becomes the composition of the block's changes up to it. */
DEVICE void scan(mean_change (&changes)[EACH]) {
    __shared__ mean_change of_warps[THREADS / WARP];
#pragma unroll
    for (unsigned i = 1; i < EACH; i++)
        changes[i] = compose(changes[i - 1], changes[i]);
    mean_change so_far = changes[EACH - 1], before = {};
    for (unsigned apart = 1; apart < WARP; apart *= 2)
        so_far = compose(from_earlier_lane(so_far, apart), so_far);
    if (threadIdx.x % WARP == WARP - 1)
        of_warps[threadIdx.x / WARP] = so_far;
    __syncthreads();
    for (unsigned warp = 0; warp < threadIdx.x / WARP; warp++)
        before = compose(before, of_warps[warp]);
    before = compose(before, from_earlier_lane(so_far, 1));
#pragma unroll
    for (unsigned i = 0; i < EACH; i++)
        changes[i] = compose(before, changes[i]);
}

/* Reads the block of samples that starts at a position, as far as `end`, and scans it. */
DEVICE void read_and_scan(const dc_input &input, uint64_t start, uint64_t end,
                          float2 (&samples)[EACH], mean_change (&changes)[EACH]) {
    const sample_ring &ring = input.samples;
    with_values(ring, [&](const auto *values) {
#pragma unroll
        for (unsigned i = 0; i < EACH; i++) {
            const uint64_t position = start + threadIdx.x * EACH + i;
            samples[i] =
                position >= input.began && position < end
                    ? oriented(ring, scaled(values[value_place(ring, position, blockIdx.y)]))
                    : float2{NAN, NAN};
        }
    });
#pragma unroll
    for (unsigned i = 0; i < EACH; i++) {
        const uint64_t count =
            min_u64(start + threadIdx.x * EACH + i + 1 - input.began, input.memory);
        const float share = 1 / static_cast<float>(static_cast<uint32_t>(count));
        changes[i] = is_finite(samples[i])
                         ? mean_change{share, {share * samples[i].x, share * samples[i].y}}
                         : mean_change{};
    }
    scan(changes);
}

/* Blocks are (block of samples, channel). */
__global__ void __launch_bounds__(THREADS)
    sum_blocks(dc_input input, uint64_t first, mean_change *out) {
    float2 samples[EACH];
    mean_change changes[EACH];
    const uint64_t start = first + uint64_t{blockIdx.x} * DC_BLOCK;
    read_and_scan(input, start, start + DC_BLOCK, samples, changes);
    if (threadIdx.x == THREADS - 1)
        out[blockIdx.y * DC_BLOCK + blockIdx.x] = changes[EACH - 1];
}

/* A thread block for each channel. A feed has at most DC_BLOCK blocks of samples. */
__global__ void __launch_bounds__(THREADS)
    chain_blocks(dc_input input, uint64_t first, uint32_t count, const mean_change *of_blocks) {
    mean_change changes[EACH];
#pragma unroll
    for (unsigned i = 0; i < EACH; i++)
        changes[i] = threadIdx.x * EACH + i < count
                         ? of_blocks[blockIdx.x * DC_BLOCK + threadIdx.x * EACH + i]
                         : mean_change{};
    scan(changes);
    const float2 mean = input.mean_before(first, blockIdx.x);
#pragma unroll
    for (unsigned i = 0; i < EACH; i++)
        if (threadIdx.x * EACH + i < count)
            *input.mean_at(first + (threadIdx.x * EACH + i + 1ULL) * DC_BLOCK, blockIdx.x) =
                changed(mean, changes[i]);
}

/* Blocks are (block of samples, channel). */
__global__ void __launch_bounds__(THREADS)
    subtract_means(dc_input input, position_range range, sample_ring out, uint64_t shift) {
    float2 samples[EACH];
    mean_change changes[EACH];
    const uint64_t start = (range.begin / DC_BLOCK + blockIdx.x) * DC_BLOCK;
    read_and_scan(input, start, range.end, samples, changes);
    const float2 before = input.mean_before(start, blockIdx.y);
#pragma unroll
    for (unsigned i = 0; i < EACH; i++) {
        const uint64_t position = start + threadIdx.x * EACH + i;
        const float2 mean = changed(before, changes[i]);
        if (position >= range.begin && position < range.end)
            reinterpret_cast<float2 *>(
                out.bytes)[value_place(out, position - shift, blockIdx.y)] = {
                samples[i].x - mean.x, samples[i].y - mean.y};
    }
}

} // namespace

dc_remover::dc_remover(gpu &device, const ring_pair &rings, const sample_ring &input,
                       uint64_t &device_bytes)
    : device(device), means(rings.means), input(input), memory(rings.dc_samples),
      changes(
          device.device_memory.take<mean_change>(size_t{input.channels} * DC_BLOCK, device_bytes)) {
    device.load(sum_blocks);
    device.load(chain_blocks);
    device.load(subtract_means);
}

void dc_remover::note_means(cudaStream_t on, const stage_feed &feed) const {
    const uint64_t first = feed.position / DC_BLOCK * DC_BLOCK;
    const auto count = static_cast<uint32_t>((feed.position + feed.count - first) / DC_BLOCK);
    if (count == 0 || feed.silent)
        return;
    const dc_input from = {input, means.mapped, feed.stretch, memory};
    device.launch("sum for DC", sum_blocks, {{count, input.channels}, THREADS}, on, from, first,
                  changes.get());
    device.launch("note means", chain_blocks, {input.channels, THREADS}, on, from, first, count,
                  changes.get());
}

void dc_remover::subtract(cudaStream_t on, uint64_t began, position_range range,
                          const sample_ring &out, uint64_t shift) const {
    const unsigned blocks = blocks_for(range.end - range.begin / DC_BLOCK * DC_BLOCK, DC_BLOCK);
    device.launch("remove DC", subtract_means, {{blocks, input.channels}, THREADS}, on,
                  dc_input{input, means.mapped, began, memory}, range, out, shift);
}
