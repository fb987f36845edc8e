#include "kernels/partitioned/partitioned_screen.cuh"

namespace {

constexpr uint32_t THREADS = 256, GAUGE_THREADS = 1024;
constexpr uint32_t MOST_PERIODS = 64; /* half precision would lose a longer sum */
/* With more, a batch would have few strands, and each must read all of its references' parts. */
constexpr uint32_t BATCH_REFERENCES = 3 * SET_REFERENCES;
constexpr uint32_t MOST_STRANDS = 1024;      /* in a batch */
constexpr uint64_t PARTITION_OF_MEMORY = 32; /* for the parts, and again for the smallest batch */

/* With no noise to spread them, a chirp's sums may all round down alike. Only a threshold can be so
 * near a clean signal's score. */
constexpr float CLEAN_LOSS = 0.09F;

/* Blocks are transforms. Each look is scaled by its highest weight, which lets a sum of powers
 * stand for the scores of all of a line's lags. */
__global__ void __launch_bounds__(GAUGE_THREADS)
    gauge(job_view view, partitioned_arrays arrays, segment_arrays segments) {
    __shared__ int of_warps[GAUGE_THREADS / WARP];
    const uint32_t lags = segment_start_of(&view.plan, &view.job, arrays.hop, blockIdx.x).lags;
    int highest = 0;
#pragma unroll 8
    for (uint32_t lag = threadIdx.x; lag < lags; lag += GAUGE_THREADS)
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

/* A thread for each reach. */
__global__ void __launch_bounds__(THREADS)
    keep_row_ffts(job_view view, partitioned_arrays arrays, float share) {
    const bank_plan &plan = view.plan;
    const uint32_t place = blockIdx.x * THREADS + threadIdx.x;
    const uint32_t strand = place / OCTET % arrays.strands,
                   reference = place / OCTET / arrays.strands;
    const uint32_t first = arrays.first_bin(strand), bin = first + place % OCTET;
    if (reference >= plan.references || bin >= plan.grid.count ||
        plan_code_doppler_of(&plan, bin) != plan_code_doppler_of(&plan, first))
        return;
    const uint32_t number = strand / arrays.octets * plan.references + reference;
    const segment_strip strip = segment_strip_of(&plan, &view.job, arrays.hop, number);
    const bool whitened = view.job.is_cfar;
    const strip_thresholds thresholds(view, strip, whitened ? bin / plan.whitening.group_bins : 0);
    float threshold = thresholds.least(strip.lags - 1);
    for (uint32_t lag = 0; whitened && lag < strip.lags; lag += step_lags(&plan.whitening))
        threshold = fminf(threshold, thresholds.least(lag));
    if (!(__int_as_float(arrays.reaches[place]) <
          share * NOISE_AMPLITUDE * sqrtf(dwell_unit(plan) * threshold)))
        view.kept.keep(number * plan.grid.count, bin);
}

void fit_to(partitioned_arrays &arrays, uint32_t lags) {
    arrays.pieces = blocks_for(lags, arrays.advance * arrays.partition);
    arrays.fours = blocks_for(arrays.advance * (arrays.pieces - 1) + arrays.partitions(), 4);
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

/* Shorter parts leave more of each transform as whole lags. */
partitioned_arrays layout_of(const bank_plan &plan, uint32_t hop) {
    partitioned_arrays arrays = cut_for(plan, hop, 1);
    for (const uint32_t advance : {3, 4})
        if (const partitioned_arrays shorter = cut_for(plan, hop, advance);
            fits(shorter) && shorter.pieces < arrays.pieces)
            arrays = shorter;
    arrays.code_doppler_bins =
        plan.code_dopplers.bins > 0 ? plan.code_dopplers.bins : plan.grid.count;
    arrays.code_doppler_octets = blocks_for(arrays.code_doppler_bins, OCTET);
    const uint32_t before_last = plan_code_dopplers(&plan) - 1;
    arrays.octets = before_last * arrays.code_doppler_octets +
                    blocks_for(plan.grid.count - before_last * arrays.code_doppler_bins, OCTET);
    return arrays;
}

size_t reference_values(const bank_plan &plan, const partitioned_arrays &arrays) {
    return size_t{plan.references} * OCTET * arrays.partitions() * WARP_POINTS;
}

/* Of the sums of one reference on one strand. */
size_t strand_bytes(const bank_plan &plan, const partitioned_arrays &arrays) {
    return size_t{plan.periods} * arrays.rounds() * ROUND_BUNDLES * BUNDLE_VECTORS * sizeof(uint4);
}

} // namespace

/* Bytes keep a peak to within 2%, and the sum over the looks rounds twice for each. */
screen_shape partitioned_screen::shape(const bank_plan &plan) {
    return {1, WARP_POINTS, 0, {0.98F - static_cast<float>(plan.periods) * 0x1p-11F, 0, 0}};
}

size_t partitioned_screen::least_spare(const bank_plan &plan, uint32_t hop) {
    return strand_bytes(plan, layout_of(plan, hop)) * std::min(plan.references, SET_REFERENCES);
}

/* A piece's transform takes 0.4 of the instructions that it does in float32, and each point is two
 * bytes written. A set or a round with some missing takes as long as a whole one. Each block is
 * transformed in float32, and is four bytes written. */
double partitioned_screen::cost(const gpu &device, const bank_plan &plan, uint32_t hop,
                                double byte) {
    const partitioned_arrays arrays = layout_of(plan, hop);
    const size_t room = device.properties.totalGlobalMem / PARTITION_OF_MEMORY;
    if (!fits(arrays) || plan.periods > MOST_PERIODS ||
        std::max(reference_values(plan, arrays) * sizeof(half2), least_spare(plan, hop)) > room)
        return INFINITY;
    const double references = plan.references, sets = blocks_for(plan.references, SET_REFERENCES);
    const double sums = 2 * byte * sets * SET_REFERENCES / references;
    const double points = arrays.pieces * 0.4 + arrays.rounds() * ROUND_PIECES * sums +
                          4 * arrays.fours * (1 + 4 * byte) / OCTET / references;
    const double lags = plan.period_samples > 0 ? plan_dwell_lags(&plan) : hop;
    return points * WARP_POINTS * ceil(lags / hop) / lags * arrays.octets * OCTET / plan.grid.count;
}

partitioned_screen::partitioned_screen(gpu &device, const bank_plan &plan, screened_segments of,
                                       const float2 *waveforms, spare_memory spare,
                                       cudaStream_t stream, bank_shape &made)
    : row_fft_screen(device, plan, {shape(plan), of.hop, 1, 1, false}, stream, made),
      common(layout_of(plan, of.hop)) {
    load_spectra(device);
    load_sums(device, common);
    load_pieces(device, common);
    device.load(gauge);
    device.load(keep_row_ffts);

    const size_t segments =
        size_t{segment_count(made.limit.runs, made.limit.lags, of.hop)} * plan.channels;
    const size_t room = spare.bytes / strand_bytes(plan, common),
                 strands = segments * common.octets;
    largest.periods = plan.periods;
    largest.references =
        min_u64(plan.references,
                min_u64(BATCH_REFERENCES, max_u64(room / SET_REFERENCES, 1) * SET_REFERENCES));
    /* The blocks are to take no more memory than the sums. */
    const size_t values = size_t{plan.periods} * common.fours * WARP_POINTS;
    largest.strands =
        std::clamp<size_t>(min_u64(room / largest.references, spare.bytes / values / sizeof(quad)),
                           1, min_u64(strands, MOST_STRANDS));

    memory_store &here = device.device_memory;
    references = here.take<half2>(reference_values(plan, common), made.device_bytes);
    input =
        here.take<quad>(largest.strands * values + size_t{ROUND_FOURS + FOURS_AHEAD} * CHUNK_BINS,
                        made.device_bytes);
    scales = here.take<float>(segments * segment_transforms(&plan), made.device_bytes);
    reaches = here.take<int>(strands * plan.references * OCTET, made.device_bytes);
    common.references = references.get();
    common.input = input.get();
    common.scales = scales.get();
    common.reaches = reaches.get();
    common.sums = static_cast<uint4 *>(spare.memory);

    const frequency_grid steps = {0, plan.grid.numerator, plan.grid.denominator, OCTET};
    transform_partitions(device, stream, common, {waveforms, steps, plan.length, OCTET, 1},
                         plan.references);
    check(cudaStreamSynchronize(stream), "transforming the references");
    const size_t used = strlen(made.method);
    (void)snprintf(made.method + used, sizeof made.method - used, ", screened in %u parts",
                   blocks_for(plan.length, common.partition));
}

void partitioned_screen::period(uint32_t /*workspace*/, cudaStream_t stream, const job_view &view,
                                const segment_arrays &segments) const {
    const bank_plan &plan = view.plan;
    const uint32_t count = segment_count(view.job.runs, view.job.lags, common.hop) * plan.channels;
    partitioned_arrays arrays = common;
    fit_to(arrays, std::min(view.job.lags, common.hop));
    arrays.strands = count * arrays.octets;
    const size_t places = size_t{arrays.strands} * plan.references * OCTET;
    check(cudaMemsetAsync(arrays.reaches, 0, places * sizeof(int), stream), "clearing the screen");
    device.launch("gauge looks", gauge, {count * segment_transforms(&plan), GAUGE_THREADS}, stream,
                  view, arrays, segments);
    const uint32_t each = blocks_for(arrays.strands, blocks_for(arrays.strands, largest.strands));
    for (partitioned_batch batch = largest; batch.first_strand < arrays.strands;
         batch.first_strand += each) {
        batch.strands = std::min(each, arrays.strands - batch.first_strand);
        transform_blocks(device, stream, view, arrays, batch);
        for (batch.first_reference = 0; batch.first_reference < plan.references;
             batch.first_reference += largest.references) {
            batch.references =
                std::min(largest.references, plan.references - batch.first_reference);
            sum_partitions(device, stream, arrays, batch);
            search_pieces(device, stream, arrays, batch, tables.get());
        }
    }
    device.launch("keep lines", keep_row_ffts, {blocks_for(places, THREADS), THREADS}, stream, view,
                  arrays, shape(plan).loss.share - (view.job.is_cfar ? 0 : CLEAN_LOSS));
}
