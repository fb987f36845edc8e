/* rules/channeliser.h in three steps: read and blank each block, transform the blocks by cuFFT, and
 * cut each channel out of each. */
#include "kernels/channels/channeliser.cuh"

#include "kernels/measure/blanker.cuh"
#include "kernels/measure/report.cuh"
#include "kernels/measure/whitened_job.cuh"
#include "rules/channeliser.h"

namespace {

constexpr uint32_t BINS = CHANNELISER_POINTS, SKIRT = CHANNELISER_SKIRT, HOP = CHANNELISER_HOP;
constexpr uint32_t CUTS = BLOCK_THREADS / WARP; /* in a thread block; each has a warp */
/* A job has up to so many of the input's samples, and of the channels' if they are matched. */
constexpr uint64_t JOB_INPUT = 1 << 21, JOB_MATCHED = 1 << 21;

struct block_input {
    sample_ring ring;
    uint64_t origin;
    number_range readable;
    int64_t start, hop; /* of the first block, and from each to the next */
    uint32_t size, part;
    whitening_plan blanking;
};

/* Thread blocks are (part of a block, channel). A part is M samples, if it is blanked. */
__global__ void __launch_bounds__(BLOCK_THREADS) read_blocks(block_input from, float2 *blocks) {
    const uint32_t parts = from.size / from.part, block = blockIdx.x / parts;
    const uint32_t place = blockIdx.x % parts * from.part;
    const int64_t first = from.start + block * from.hop + place;
    float2 *own = blocks + (size_t{block} * gridDim.y + blockIdx.y) * from.size + place;
    float peak = 0;
    for_samples(from.ring, span_from(from.origin, first, from.readable, blockIdx.y), from.part,
                [&](uint32_t n, float2 sample) {
                    peak = fmaxf(peak, power_of(sample));
                    own[n] = sample;
                });
    if (from.blanking.bins == 0)
        return;
    __syncthreads();
    const float background = probed_background(from.blanking, [&](uint32_t n) { return own[n]; });
    const float onset = blanker_onset(&from.blanking, background);
    if (!__syncthreads_or(peak > onset))
        return;
    const int64_t margin = from.part / 4;
    blank_samples(
        from.blanking, onset, {first - margin, first + from.part + margin},
        {first, first + from.part},
        [&](int n) {
            return read_sample(from.ring, from.origin, from.readable, blockIdx.y,
                               first - margin + n);
        },
        [&](int n, float2 sample) { own[n - margin] = sample; });
}

/* A cut is one channel of one block. Cuts are numbered [block][row]. */
struct cut_input {
    const float2 *spectra;
    const double *centres;
    const float *response;
    uint32_t size, count, rows, cuts;
    bool keeps_noise;
    int64_t first_block, start, hop; /* the last two are of the input, as in block_input */
};

/* Index m of a row lies at ((origin + m) & mask) * step + row * apart. */
struct cut_output {
    float2 *samples;
    number_range indices;
    uint64_t origin, mask, step, apart;
};

cut_output in_rows(const word_matcher &words, number_range indices) {
    return {words.samples, indices, static_cast<uint64_t>(-indices.first),
            UINT64_MAX,    1,       words.apart};
}

cut_output in_ring(const sample_ring &ring, uint64_t origin, number_range indices) {
    return {reinterpret_cast<float2 *>(ring.bytes),
            indices,
            origin,
            ring.capacity - 1,
            ring.channels,
            1};
}

/* The sum of the combs' lower quartiles. Each half of the warp ranks one comb at a time. */
DEVICE float sum_of_quartiles(const float2 *points, uint32_t base) {
    const uint32_t lane = threadIdx.x % WARP, tooth = lane % NOISE_TEETH;
    float sum = 0;
    for (uint32_t comb = lane / NOISE_TEETH; comb < NOISE_COMBS; comb += WARP / NOISE_TEETH) {
        const float own =
            power_of(points[spread(base + bits_reversed(noise_bin(comb, tooth), BINS))]);
        uint32_t rank = 0;
#pragma unroll
        for (uint32_t other = 0; other < NOISE_TEETH; other++) {
            const float power = __shfl_sync(WHOLE_WARP, own, other, NOISE_TEETH);
            rank += power < own || (power == own && other < tooth);
        }
        sum += rank == NOISE_RANK ? own : 0;
    }
    return warp_sum(sum);
}

/* One warp filters a cut's bins, and leaves them from point `base` on for the inverse transform. */
DEVICE void take_bins(const cut_input &from, const float2 *spectrum, uint32_t centre,
                      float2 *points, uint32_t base) {
    const float scale = 1 / static_cast<float>(from.size);
    float2 bins[BINS / WARP];
#pragma unroll
    for (uint32_t i = 0; i < BINS / WARP; i++) {
        const uint32_t k = threadIdx.x % WARP + i * WARP;
        const float2 bin = spectrum[(centre + k - (k < BINS / 2 ? 0 : BINS)) & (from.size - 1)];
        bins[i] = {bin.x * scale, bin.y * scale};
        if (from.keeps_noise)
            points[spread(base + bits_reversed(k, BINS))] = bins[i];
    }
    __syncwarp();
    const float limit = from.keeps_noise ? noise_limit(sum_of_quartiles(points, base)) : 0;
    __syncwarp();
#pragma unroll
    for (uint32_t i = 0; i < BINS / WARP; i++) {
        const uint32_t k = threadIdx.x % WARP + i * WARP;
        const float gain = channeliser_gain(power_of(bins[i]), limit, __ldg(from.response + k));
        points[spread(base + bits_reversed(k, BINS))] = {bins[i].x * gain, bins[i].y * gain};
    }
}

__global__ void __launch_bounds__(BLOCK_THREADS) cut_channels(cut_input from, cut_output to) {
    __shared__ float2 points[spread(CUTS * BINS)];
    __shared__ float first_turns[CUTS], step_turns[CUTS]; /* of the mixer, beyond the whole bins */
    const uint32_t warp = threadIdx.x / WARP, first = blockIdx.x * CUTS;
    const uint32_t count = min(CUTS, from.cuts - first);
    if (warp < count) {
        const uint32_t cut = first + warp;
        const double frequency = from.centres[cut % from.count];
        const double centre = frequency * from.size, nearest = round(centre);
        take_bins(from, from.spectra + size_t{cut / from.count} * from.size,
                  static_cast<uint32_t>(static_cast<int64_t>(nearest)), points, warp * BINS);
        if (threadIdx.x % WARP == 0) {
            first_turns[warp] =
                static_cast<float>(turns_at(frequency, from.start + cut / from.rows * from.hop));
            step_turns[warp] = static_cast<float>(centre - nearest) / BINS;
        }
    }
    any_fft<true>(points, count * BINS, BINS);

    /* Neighbouring threads write neighbouring places. */
    const bool by_rows = to.step >= CUTS / 2;
    const uint32_t own = by_rows ? threadIdx.x % CUTS : warp, cut = first + own;
    const int64_t index = (from.first_block + cut / from.rows) * HOP - SKIRT;
    float2 *row = to.samples + cut % from.rows * to.apart;
    for (uint32_t k = SKIRT + (by_rows ? threadIdx.x / CUTS : threadIdx.x % WARP);
         own < count && k < SKIRT + HOP; k += WARP)
        if (index + k >= to.indices.first && index + k < to.indices.end)
            row[((to.origin + index + k) & to.mask) * to.step] =
                times(points[spread(own * BINS + k)],
                      phasor(first_turns[own] + step_turns[own] * static_cast<float>(k)));
}

/* It always has two slots, so beside many banks its jobs shrink instead. */
uint64_t share_of(const gpu &device, uint64_t samples) {
    return device.job_share(samples) * device.bank_slots() / BACKEND_MAX_SLOTS;
}

/* A slow word's job reads many large blocks again, which are then transformed a few at a time. */
uint32_t blocks_at_once(const channeliser_plan &plan, uint32_t in_job) {
    return std::clamp<uint64_t>(2 * JOB_INPUT / plan.channels / channeliser_size(&plan), 1, in_job);
}

uint32_t most_in_job(const gpu &device, const channeliser_plan &plan) {
    const uint64_t input = share_of(device, JOB_INPUT) / plan.channels >> plan.octaves;
    const uint64_t unit = plan.words ? plan.words->block : HOP;
    const uint64_t most =
        plan.words ? min_u64(input, share_of(device, JOB_MATCHED) / channeliser_rows(&plan))
                   : input;
    return static_cast<uint32_t>(max_u64(most / unit, 1) * unit);
}

} // namespace

gpu_channeliser::gpu_channeliser(gpu &device, const channeliser_plan &plan,
                                 channeliser_shape &shape)
    : device(device), plan(plan),
      most_blocks(blocks_for(most_in_job(device, plan) + channeliser_kept(&plan), HOP)),
      at_once(blocks_at_once(plan, most_blocks)), arrays(device.device_memory, shape.device_bytes),
      spectra(arrays.take<float2>(size_t{at_once} * plan.channels * channeliser_size(&plan))),
      centres(arrays.take<double>(plan.count)), response(arrays.take<float>(BINS)),
      non_finite(
          device.mapped_memory.take<unsigned long long>(CHANNELISER_SLOTS, shape.host_bytes)),
      finished{make_event(), make_event()} {
    shape.most = most_in_job(device, plan);
    shape.slots = CHANNELISER_SLOTS;
    device.load(read_blocks);
    device.load(cut_channels);
    load_non_finite_count(device);
    queue_copy(centres, plan.centres, plan.count * sizeof *centres, stream.get());
    queue_copy(response, plan.response, sizeof plan.response, stream.get());
    /* Each cuFFT plan runs once here, so that no job waits for its kernels to load. */
    const std::vector<uint32_t> counts = batched_fft::halving(at_once * plan.channels);
    forward = std::make_unique<batched_fft>(device, channeliser_size(&plan), counts, stream.get(),
                                            shape.device_bytes);
    for (const uint32_t count : counts)
        forward->run(spectra, count);
    if (plan.words)
        words.emplace(device, plan, shape, stream.get());
    check(cudaStreamSynchronize(stream.get()), "uploading the channels' plan");
}

/* Queues a job's upload and DC removal, and returns the ring that its kernels are to read. */
sample_ring gpu_channeliser::prepare(searched_input &input, const channeliser_job &job,
                                     number_range read) {
    const position_range positions = {min_u64(job.origin + read.first, job.end), job.end};
    const uint64_t first = input.dc ? dc_checkpoint(job.stretch, positions.begin) : positions.begin;
    input.history.bring({min_u64(first, job.fresh), job.end});
    input.order_before(stream.get());
    if (!input.dc || positions.begin == positions.end)
        return input.history.on_device;
    if (!less_dc)
        less_dc.emplace(device, *input.dc, range_count(channeliser_input(&plan, {0, most_blocks})),
                        dc_bytes);
    return less_dc->fill(stream.get(), job.stretch, positions);
}

void gpu_channeliser::start(searched_input &input, uint32_t slot, const channeliser_job &job,
                            device_history *into) {
    const number_range indices = channeliser_output(&plan, &job);
    const number_range blocks = channeliser_blocks(indices), read = channeliser_read(&plan, &job);
    const uint32_t size = channeliser_size(&plan), rows = channeliser_rows(&plan);
    const int64_t hop = int64_t{HOP} << plan.octaves;
    const uint32_t part =
        plan.blanking.bins > 0 ? plan.blanking.bins : std::min(size, BLOCK_POINTS);
    const sample_ring ring = prepare(input, job, read);
    const cut_output to =
        words ? in_rows(*words, indices) : in_ring(into->on_device, job.into_origin, indices);
    for (int64_t first = blocks.first; first < blocks.end; first += at_once) {
        const auto count = static_cast<uint32_t>(min_i64(at_once, blocks.end - first));
        const int64_t start = channeliser_start(&plan, first);
        device.launch("read blocks", read_blocks,
                      {{count * (size / part), plan.channels}, BLOCK_THREADS}, stream.get(),
                      block_input{ring, job.origin, read, start, hop, size, part, plan.blanking},
                      spectra);
        forward->run(spectra, size_t{count} * plan.channels);
        const cut_input cuts = {spectra,      centres,          response, size,  plan.count, rows,
                                count * rows, plan.keeps_noise, first,    start, hop};
        device.launch("cut channels", cut_channels, {blocks_for(cuts.cuts, CUTS), BLOCK_THREADS},
                      stream.get(), cuts, to);
    }
    if (words)
        words->run(stream.get(), slot, job);
    else
        into->follow(stream.get());

    launch_non_finite_count(device, stream.get(), input.history.on_device, job.fresh, job.end,
                            &non_finite[slot]);
    record(finished[slot].get(), stream.get());
}

int gpu_channeliser::collect(uint32_t slot, channeliser_result &result) const {
    if (!is_complete(finished[slot].get(), "cutting out channels"))
        return BACKEND_BUSY;
    result = {};
    result.non_finite = non_finite[slot];
    if (words)
        words->show(slot, result);
    return PEAKTAG_OK;
}
