#include "kernels/partitioned/partitioned_screen.cuh"

namespace {

constexpr uint32_t THREADS = 256, LEVEL_THREADS = 1024;
constexpr uint32_t MOST_PERIODS = 64; /* half precision would lose a longer sum */
/* With more, a batch would have few basebands to share each read of the partitions. */
constexpr uint32_t BATCH_REFERENCES = 3 * SET_REFERENCES;
constexpr uint32_t MOST_BASEBANDS = 1024; /* in a batch */
constexpr uint64_t PART_OF_MEMORY = 32;   /* the partitions, and a batch, may each take 1/32 */

/* With no noise to dither them, a chirp's sums may all round down together. Only a fixed threshold
 * can be this near a clean signal's score. */
constexpr float CLEAN_LOSS = 0.09F;

/* A block for each transform. Each period is scaled by the root of its highest weight, so that the
 * sum of powers bounds the score at every lag. */
__global__ void __launch_bounds__(LEVEL_THREADS)
    set_scales(job_view view, partitioned_arrays arrays, segment_arrays segments) {
    __shared__ int of_warps[LEVEL_THREADS / WARP];
    const uint32_t lags = segment_start_of(&view.plan, &view.job, arrays.hop, blockIdx.x).lags;
    int highest = 0;
#pragma unroll 8
    for (uint32_t lag = threadIdx.x; lag < lags; lag += LEVEL_THREADS)
        highest = max(highest, __float_as_int(segments.weight(blockIdx.x, lag)));
    highest = warp_max(highest);
    if (threadIdx.x % WARP == 0)
        of_warps[threadIdx.x / WARP] = highest;
    __syncthreads();
    highest = warp_max(of_warps[threadIdx.x % WARP]);
    if (threadIdx.x == 0)
        arrays.scales[blockIdx.x] =
            sqrtf(__int_as_float(highest)) * sqrtf(dwell_unit(view.plan) / WARP_POINTS);
    if (blockIdx.x + threadIdx.x == 0)
        view.kept.count[0] = view.kept.count[1] = 0;
}

/* A thread for each bound. Keeps the row FFTs whose bound reaches their lowest threshold. */
__global__ void __launch_bounds__(THREADS)
    keep_row_ffts(job_view view, partitioned_arrays arrays, float share) {
    const bank_plan &plan = view.plan;
    const uint32_t place = blockIdx.x * THREADS + threadIdx.x;
    const uint32_t baseband = place / GROUP_SIZE % arrays.basebands,
                   reference = place / GROUP_SIZE / arrays.basebands;
    const uint32_t first = arrays.first_bin(baseband), bin = first + place % GROUP_SIZE;
    if (reference >= plan.references || bin >= plan.grid.count ||
        plan_code_doppler_of(&plan, bin) != plan_code_doppler_of(&plan, first))
        return;
    const uint32_t number = baseband / arrays.groups * plan.references + reference;
    const segment_strip strip = segment_strip_of(&plan, &view.job, arrays.hop, number);
    const bool whitened = view.job.is_cfar;
    const strip_thresholds thresholds(view, strip, whitened ? bin / plan.whitening.group_bins : 0);
    float threshold = thresholds.least(strip.lags - 1);
    for (uint32_t lag = 0; whitened && lag < strip.lags; lag += step_lags(&plan.whitening))
        threshold = fminf(threshold, thresholds.least(lag));
    if (!(__int_as_float(arrays.bounds[place]) <
          share * NOISE_AMPLITUDE * sqrtf(dwell_unit(plan) * threshold)))
        view.kept.keep(number * plan.grid.count, bin);
}

void fit_to(partitioned_arrays &arrays, uint32_t lags) {
    arrays.subsegments = blocks_for(lags, arrays.advance * arrays.partition);
    arrays.fours = blocks_for(arrays.advance * (arrays.subsegments - 1) + arrays.partitions(), 4);
}

partitioned_arrays cut_for(const bank_plan &plan, uint32_t hop, uint32_t advance) {
    partitioned_arrays arrays{};
    arrays.hop = hop;
    arrays.advance = advance;
    arrays.partition = WARP_POINTS / (advance + 1);
    arrays.steps = blocks_for(plan.length, arrays.partition * STEP_PARTITIONS);
    fit_to(arrays, hop);
    return arrays;
}

bool fits(const partitioned_arrays &arrays) {
    return arrays.steps <= MOST_STEPS && arrays.round_fours() <= ROUND_FOURS;
}

/* Shorter partitions leave more of each transform as whole lags. */
partitioned_arrays layout_of(const bank_plan &plan, uint32_t hop) {
    partitioned_arrays arrays = cut_for(plan, hop, 1);
    for (const uint32_t advance : {3, 4})
        if (const partitioned_arrays shorter = cut_for(plan, hop, advance);
            fits(shorter) && shorter.subsegments < arrays.subsegments)
            arrays = shorter;
    arrays.code_doppler_bins =
        plan.code_dopplers.bins > 0 ? plan.code_dopplers.bins : plan.grid.count;
    arrays.code_doppler_groups = blocks_for(arrays.code_doppler_bins, GROUP_SIZE);
    const uint32_t before_last = plan_code_dopplers(&plan) - 1;
    arrays.groups =
        before_last * arrays.code_doppler_groups +
        blocks_for(plan.grid.count - before_last * arrays.code_doppler_bins, GROUP_SIZE);
    return arrays;
}

size_t reference_values(const bank_plan &plan, const partitioned_arrays &arrays) {
    return size_t{plan.references} * GROUP_SIZE * arrays.partitions() * WARP_POINTS;
}

/* The size of the sums of one reference on one baseband. */
size_t baseband_bytes(const bank_plan &plan, const partitioned_arrays &arrays) {
    return size_t{plan.periods} * arrays.rounds() * ROUND_PACKETS * PACKET_VECTORS * sizeof(uint4);
}

} // namespace

/* Rounding to bytes costs a peak up to 2%, and the sum rounds twice in each period. */
screen_shape partitioned_screen::shape(const bank_plan &plan) {
    return {1, WARP_POINTS, 0, {0.98F - static_cast<float>(plan.periods) * 0x1p-11F, 0, 0}};
}

size_t partitioned_screen::least_spare(const bank_plan &plan, uint32_t hop) {
    return baseband_bytes(plan, layout_of(plan, hop)) * std::min(plan.references, SET_REFERENCES);
}

/* A subsegment's FFT takes 0.4 of the instructions of float32, and writes two bytes a point. A
 * partly filled set or round costs as much as a full one. Each input block's FFT is in float32, and
 * writes four bytes a point. */
double partitioned_screen::cost(const gpu &device, const bank_plan &plan, uint32_t hop,
                                double byte) {
    const partitioned_arrays arrays = layout_of(plan, hop);
    const size_t room = device.properties.totalGlobalMem / PART_OF_MEMORY;
    if (!fits(arrays) || plan.periods > MOST_PERIODS ||
        std::max(reference_values(plan, arrays) * sizeof(half2), least_spare(plan, hop)) > room)
        return INFINITY;
    const double references = plan.references, sets = blocks_for(plan.references, SET_REFERENCES);
    const double sums = 2 * byte * sets * SET_REFERENCES / references;
    const double points = arrays.subsegments * 0.4 + arrays.rounds() * ROUND_SUBSEGMENTS * sums +
                          4 * arrays.fours * (1 + 4 * byte) / GROUP_SIZE / references;
    const double lags = plan.period_samples > 0 ? plan_dwell_lags(&plan) : hop;
    return points * WARP_POINTS * ceil(lags / hop) / lags * arrays.groups * GROUP_SIZE /
           plan.grid.count;
}

partitioned_screen::partitioned_screen(gpu &device, const bank_plan &plan, screened_segments of,
                                       const float2 *waveforms, spare_memory spare,
                                       cudaStream_t stream, bank_shape &made)
    : row_fft_screen(device, plan, {shape(plan), of.hop, 1, 1, false}, stream, made),
      common(layout_of(plan, of.hop)) {
    load_spectra(device);
    load_sums(device, common);
    load_bounds(device, common);
    device.load(set_scales);
    device.load(keep_row_ffts);

    const size_t segments =
        size_t{segment_count(made.limit.runs, made.limit.lags, of.hop)} * plan.channels;
    const size_t room = spare.bytes / baseband_bytes(plan, common),
                 basebands = segments * common.groups;
    largest.periods = plan.periods;
    largest.references =
        min_u64(plan.references,
                min_u64(BATCH_REFERENCES, max_u64(room / SET_REFERENCES, 1) * SET_REFERENCES));
    /* The blocks are to take no more memory than the sums. */
    const size_t values = size_t{plan.periods} * common.fours * WARP_POINTS;
    largest.basebands =
        std::clamp<size_t>(min_u64(room / largest.references, spare.bytes / values / sizeof(quad)),
                           1, min_u64(basebands, MOST_BASEBANDS));

    common.references = pool.take<half2>(reference_values(plan, common));
    common.input = pool.take<quad>(largest.basebands * values +
                                   size_t{ROUND_FOURS + FOURS_AHEAD} * CHUNK_BINS);
    common.scales = pool.take<float>(segments * segment_transforms(&plan));
    common.bounds = pool.take<int>(basebands * plan.references * GROUP_SIZE);
    common.sums = static_cast<uint4 *>(spare.memory);

    const frequency_grid steps = {0, plan.grid.numerator, plan.grid.denominator, GROUP_SIZE};
    transform_partitions(device, stream, common, {waveforms, steps, plan.length, GROUP_SIZE, 1},
                         plan.references);
    check(cudaStreamSynchronize(stream), "transforming the references");
    const size_t used = strlen(made.method);
    (void)snprintf(made.method + used, sizeof made.method - used, ", screened in %u partitions",
                   blocks_for(plan.length, common.partition));
}

void partitioned_screen::list_kept(uint32_t /*workspace*/, cudaStream_t stream,
                                   const job_view &view, const segment_arrays &segments) const {
    const bank_plan &plan = view.plan;
    const uint32_t count = segment_count(view.job.runs, view.job.lags, common.hop) * plan.channels;
    partitioned_arrays arrays = common;
    fit_to(arrays, std::min(view.job.lags, common.hop));
    arrays.basebands = count * arrays.groups;
    const size_t places = size_t{arrays.basebands} * plan.references * GROUP_SIZE;
    queue_zeros(arrays.bounds, places, stream, "clearing the screen");
    device.launch("set scales", set_scales, {count * segment_transforms(&plan), LEVEL_THREADS},
                  stream, view, arrays, segments);
    const uint32_t each =
        blocks_for(arrays.basebands, blocks_for(arrays.basebands, largest.basebands));
    for (partitioned_batch batch = largest; batch.first_baseband < arrays.basebands;
         batch.first_baseband += each) {
        batch.basebands = std::min(each, arrays.basebands - batch.first_baseband);
        transform_blocks(device, stream, view, arrays, batch);
        for (batch.first_reference = 0; batch.first_reference < plan.references;
             batch.first_reference += largest.references) {
            batch.references =
                std::min(largest.references, plan.references - batch.first_reference);
            sum_partitions(device, stream, arrays, batch);
            find_bounds(device, stream, arrays, batch, tables);
        }
    }
    device.launch("keep row FFTs", keep_row_ffts, {blocks_for(places, THREADS), THREADS}, stream,
                  view, arrays, shape(plan).loss.share - (view.job.is_cfar ? 0 : CLEAN_LOSS));
}
