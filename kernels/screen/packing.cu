/* Puts references, spectra and thresholds into the screen's half-precision layout. */
#include "kernels/screen/screen.cuh"

namespace {

constexpr unsigned THREADS = 256, LEVEL_THREADS = 1024;

/* Blocks are (reference and class, phase, fold). Each spectrum has an energy of 1 / size. */
__global__ void __launch_bounds__(THREADS)
    pack_reference(screen_arrays arrays, const float2 *spectra) {
    const float scale = sqrtf(REFERENCE_ENERGY * static_cast<float>(arrays.size));
    const float2 *spectrum = spectra + size_t{blockIdx.x} * arrays.size;
    quad *out = arrays.references +
                ((size_t{blockIdx.x} * arrays.folds + blockIdx.y) * arrays.folds + blockIdx.z) *
                    FRAGMENTS * FRAGMENT_QUADS;
    for (uint32_t i = threadIdx.x; i < FRAGMENTS * FRAGMENT_QUADS; i += THREADS)
        out[i] = fragment_quad(i % FRAGMENT_QUADS, [&](uint32_t m) {
            const uint32_t point = blockIdx.z * WARP_POINTS + m + i / FRAGMENT_QUADS;
            const float2 bin = spectrum[(arrays.shape.first_bin + point) & (arrays.size - 1)];
            return times(times({bin.x * scale, bin.y * scale}, first_twiddle(m / 256)),
                         phasor(static_cast<float>(point * blockIdx.y) /
                                static_cast<float>(arrays.shape.points)));
        });
}

/* A thread for each bin. These two kernels take the highest over references, then over shifts. */
__global__ void margin_of_references(screen_arrays arrays, const float2 *spectra, uint32_t count,
                                     float *out) {
    const uint32_t k = blockIdx.x * THREADS + threadIdx.x;
    float highest = 0;
    for (size_t number = 0; number < count; number++)
        highest = fmaxf(highest, power_of(spectra[number * arrays.size + k]));
    const bool inside = ((k - arrays.shape.first_bin) & (arrays.size - 1)) < arrays.shape.points;
    out[k] = highest * (inside ? ROUNDING_POWER : OUTSIDE_WEIGHT);
}

__global__ void margin_of_shifts(screen_arrays arrays, const float *unshifted, uint32_t shifts) {
    const uint32_t k = blockIdx.x * THREADS + threadIdx.x;
    float highest = 0;
    for (uint32_t i = 0; i < shifts; i++)
        highest = fmaxf(highest, unshifted[(k - i * arrays.walk.shift) & (arrays.size - 1)]);
    arrays.margin_gains[k] = highest;
}

struct level_sums {
    double energy, margin_power;
    int highest_weight; /* float bits, which sort as the weights do */

    DEVICE void join_warp() {
        *this = {warp_sum(energy), warp_sum(margin_power), warp_max(highest_weight)};
    }
};

/* The whole block calls this. */
DEVICE segment_level level_from(level_sums own, uint32_t size, float &input_scale) {
    __shared__ level_sums of_warps[LEVEL_THREADS / WARP];
    own.join_warp();
    if (threadIdx.x % WARP == 0)
        of_warps[threadIdx.x / WARP] = own;
    __syncthreads();
    own = of_warps[threadIdx.x % WARP];
    own.join_warp();
    input_scale = own.energy > FLT_MIN ? static_cast<float>(sqrt(INPUT_ENERGY / own.energy)) : 1;
    const float scale =
        input_scale * sqrtf(REFERENCE_ENERGY * static_cast<float>(size)) * PASS_GAIN * PASS_GAIN;
    return {scale, static_cast<float>(sqrt(own.margin_power)) + LEAST_MARGIN / scale,
            __int_as_float(own.highest_weight)};
}

/* A warp takes four quads of each of eight fragments, so that both its reads and its writes are
 * whole sectors. */
DEVICE void pack_fragments(const screen_arrays &arrays, const float2 *spectrum, float scale,
                           quad *out) {
    const uint32_t number = threadIdx.x % 4 + threadIdx.x / WARP % 16 * 4,
                   at_once = LEVEL_THREADS / FRAGMENT_QUADS;
    for (uint32_t fold = 0; fold < arrays.folds; fold++) {
#pragma unroll 3
        for (uint32_t fragment = threadIdx.x % WARP / 4 + threadIdx.x / WARP / 16 * 8;
             fragment < arrays.fragments; fragment += at_once) {
            const uint32_t first =
                arrays.shape.first_bin + fold * WARP_POINTS +
                (arrays.fragments_apart < FRAGMENTS
                     ? fragment
                     : fragment / FRAGMENTS * arrays.walk.shift + fragment % FRAGMENTS);
            store_quad(out + (fold * arrays.fragments + fragment) * FRAGMENT_QUADS + number,
                       fragment_quad(number, [&](uint32_t m) {
                           const float2 bin = __ldg(spectrum + ((first + m) & (arrays.size - 1)));
                           return float2{bin.x * scale, -bin.y * scale};
                       }));
        }
    }
}

/* Leaves the highest weight from each point to the next, and returns this thread's highest. */
DEVICE int pool_weights(const screen_arrays &arrays, const segment_arrays &segments, uint32_t lags,
                        float *pooled) {
    const uint32_t stride = arrays.shape.stride, sharers = min(stride, WARP),
                   each = stride / sharers;
    float overall = 0;
#pragma unroll 4
    for (uint32_t i = threadIdx.x; i < arrays.shape.points * sharers; i += LEVEL_THREADS) {
        const uint32_t point = i >> log2_of(sharers), first = point * stride + (i & (sharers - 1));
        float highest = first < lags ? segments.weight(blockIdx.x, first) : 0;
        for (uint32_t more = 1; more < each && first + more * WARP < lags; more++)
            highest = fmaxf(highest, segments.weight(blockIdx.x, first + more * WARP));
        for (uint32_t apart = sharers / 2; apart > 0; apart /= 2)
            highest = fmaxf(highest, __shfl_xor_sync(WHOLE_WARP, highest, apart));
        if ((i & (sharers - 1)) == 0)
            pooled[point] = highest;
        overall = fmaxf(overall, highest);
    }
    return __float_as_int(overall);
}

/* The highest weight between a point's two neighbours. */
DEVICE float weight_at(const screen_arrays &arrays, const float *pooled, uint32_t point) {
    return arrays.shape.stride > 1 && point > 0 ? fmaxf(pooled[point - 1], pooled[point])
                                                : pooled[point];
}

/* A block for each transform. */
__global__ void __launch_bounds__(LEVEL_THREADS)
    pack_segment(job_view view, screen_arrays arrays, segment_arrays segments) {
    const size_t transform = blockIdx.x;
    const uint32_t lags = segment_start_of(&view.plan, &view.job, arrays.hop, blockIdx.x).lags;
    const float2 *spectrum = segments.spectra + transform * segments.pitch;
    float *weights = arrays.weights + transform * arrays.shape.points;
    level_sums sums = {};
#pragma unroll 4
    for (uint32_t k = threadIdx.x; k < arrays.size; k += LEVEL_THREADS) {
        const float power = power_of(__ldg(spectrum + k));
        sums.energy += power;
        sums.margin_power += power * __ldg(arrays.margin_gains + k);
    }
    sums.highest_weight = pool_weights(arrays, segments, lags, weights);
    float input_scale = 0;
    const segment_level level = level_from(sums, arrays.size, input_scale);
    if (threadIdx.x == 0)
        arrays.levels[transform] = level;
    pack_fragments(arrays, spectrum, input_scale,
                   arrays.input + transform * arrays.folds * arrays.fragments * FRAGMENT_QUADS);
    const float unit = dwell_unit(view.plan) / level.scale / level.scale;
    for (uint32_t i = threadIdx.x; view.plan.periods > 1 && i < arrays.folds * OUTPUT_QUADS;
         i += LEVEL_THREADS)
        store_quad(arrays.period_weights + transform * arrays.folds * OUTPUT_QUADS + i,
                   output_quad(i % OUTPUT_QUADS, [&](uint32_t n) {
                       return weight_at(arrays, weights, n * arrays.folds + i / OUTPUT_QUADS) *
                              unit;
                   }));
}

/* A warp computes sqrt(sum over periods of weight * margin^2), at the worst code Doppler. */
DEVICE float dwell_margin(const segment_level *levels, const bank_plan &plan) {
    float worst = 0;
    for (uint32_t code_doppler = 0; code_doppler < plan_code_dopplers(&plan);
         code_doppler++, levels += plan.periods) {
        float sum = 0;
        for (uint32_t period = threadIdx.x % WARP; period < plan.periods; period += WARP)
            sum += levels[period].margin * levels[period].highest_weight * levels[period].margin;
        sum = warp_sum(sum);
        worst = sum <= worst || isnan(worst) ? worst : sum;
    }
    return sqrtf(worst);
}

/* Blocks are (strip, group, phase), with a warp for each set. The sum over a dwell rounds once in
 * each period. */
__global__ void __launch_bounds__(SETS *WARP) set_limits(job_view view, screen_arrays arrays) {
    const bank_plan &plan = view.plan;
    const segment_strip strip = segment_strip_of(&plan, &view.job, arrays.hop, blockIdx.x);
    const segment_level level = arrays.levels[strip.transform];
    const bool dwells = plan.periods > 1, whitened = view.job.is_cfar;
    const float share = screen_share(arrays.shape.loss, whitened, view.job.statistic) *
                        (1 - ROUNDING_SHARE - static_cast<float>(plan.periods) * 0x1p-12F);
    const float margin =
        dwells ? dwell_margin(arrays.levels + strip.transform, plan) : level.margin;
    const float scale = dwells ? sqrtf(dwell_unit(plan)) : level.scale;
    const float *weights = arrays.weights + size_t{strip.transform} * arrays.shape.points;
    const strip_thresholds thresholds(view, strip, blockIdx.y);
    const auto limit_at = [&](uint32_t n) {
        const uint32_t point = n * arrays.folds + blockIdx.z, reach = arrays.shape.stride - 1;
        const uint32_t lag = point * arrays.shape.stride, last = strip.lags - 1;
        float threshold = thresholds.least(min(lag + reach, last));
        if (reach > 0)
            threshold = fminf(threshold, thresholds.least(min(max(lag, reach) - reach, last)));
        const float passing =
            rsqrtf(__fdividef(dwells ? 1 : weight_at(arrays, weights, point), threshold));
        const float limit = scale * screen_limit(share, passing, margin);
        return lag > last + reach ? -LARGEST_HALF : -fminf(limit * limit, LARGEST_HALF);
    };
    quad *out = arrays.limits +
                ((size_t{blockIdx.x} * arrays.groups + blockIdx.y) * arrays.folds + blockIdx.z) *
                    LIMIT_QUADS;
    const uint32_t set = threadIdx.x / WARP, lane = threadIdx.x % WARP;
    half2 lowest = __float2half2_rn(-LARGEST_HALF);
    for (uint32_t quarter = 0; quarter < arrays.outputs / (WARP_POINTS / 4); quarter++) {
        const uint32_t number = (set * 4 + quarter) * WARP + lane;
        const quad limits = output_quad(number, limit_at);
        store_quad(out + number, limits);
        for (const half2 &each : limits.of)
            lowest = __hmax2_nan(lowest, each);
    }
    out[OUTPUT_QUADS + lane].of[set] = lowest;
    if (blockIdx.x + blockIdx.y + blockIdx.z + threadIdx.x == 0)
        view.kept.count[0] = view.kept.count[1] = 0;
}

} // namespace

void load_packing(const gpu &device) {
    device.load(pack_segment);
    device.load(set_limits);
}

void pack_references(const gpu &device, cudaStream_t stream, const bank_plan &plan,
                     const screen_arrays &arrays, const float2 *spectra, float *spare) {
    const char *name = "pack references";
    const uint32_t count = plan.references * arrays.walk.classes;
    const gpu::launch_shape every_bin = {arrays.size / THREADS, THREADS};
    device.launch(name, pack_reference, {{count, arrays.folds, arrays.folds}, THREADS}, stream,
                  arrays, spectra);
    device.launch(name, margin_of_references, every_bin, stream, arrays, spectra, count, spare);
    device.launch(name, margin_of_shifts, every_bin, stream, arrays, spare,
                  blocks_for(plan.grid.count, arrays.walk.classes));
}

void pack_job(const gpu &device, cudaStream_t stream, const job_view &view,
              const screen_arrays &arrays, const segment_arrays &segments) {
    const bank_plan &plan = view.plan;
    const uint32_t count = segment_count(view.job.runs, view.job.lags, arrays.hop);
    device.launch("pack segments", pack_segment,
                  {count * plan.channels * segment_transforms(&plan), LEVEL_THREADS}, stream, view,
                  arrays, segments);
    device.launch("set limits", set_limits,
                  {{count * plan_rows(&plan), arrays.groups, arrays.folds}, SETS * WARP}, stream,
                  view, arrays);
}
