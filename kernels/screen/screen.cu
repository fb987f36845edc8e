#include "kernels/screen/screen.cuh"

namespace {

constexpr uint32_t MOST_FOLDS = 4, MOST_PERIODS = 256; /* half precision would lose a longer sum */
constexpr uint32_t MOST_FRAGMENTS = 8192; /* over one strip's periods and folds: 8 MiB */
constexpr uint32_t ITEMS_EACH = 21;       /* for a warp, unless the GPU is then short of work */
static_assert(ITEMS_EACH <= WARP, "a lane holds the places of one item");

/* A multiprocessor holds two blocks, whose warps then have all the registers that they can use. */
constexpr uint32_t WARPS = 4, RESIDENT_BLOCKS = 2;

#if __CUDA_ARCH__ >= 800 || !defined(__CUDA_ARCH__)

constexpr unsigned ALL_SETS = (1U << SETS) - 1;
constexpr int UNBOUNDED_ITEMS = 7;

/* A thread's part of the arrays of one item, for its first period. */
struct item_arrays {
    const quad *input, *reference, *limits, *weights;
};

/* How many fragments, or items' limits or weights, come before an item's own. */
struct item_places {
    uint32_t input, reference, limits, weights;

    /* For the item whose places lane `holder` holds. */
    DEVICE item_arrays arrays_of(const screen_arrays &arrays, int holder) const {
        const auto own = [&](const quad *array, uint32_t place, size_t quads) {
            return array + threadIdx.x % WARP + __shfl_sync(WHOLE_WARP, place, holder) * quads;
        };
        return {own(arrays.input, input, FRAGMENT_QUADS),
                own(arrays.references, reference, FRAGMENT_QUADS),
                own(arrays.limits, limits, LIMIT_QUADS),
                own(arrays.period_weights, weights, OUTPUT_QUADS)};
    }
};

template <int FOLDS, bool DWELLS>
DEVICE item_places places_of(const bank_plan &plan, const screen_arrays &arrays, uint32_t item) {
    const uint32_t bins = plan.grid.count, classes = arrays.walk.classes;
    const uint32_t strip = item / bins / FOLDS, phase = item / bins % FOLDS, bin = item % bins;
    const uint32_t transform = DWELLS ? strip / plan.references * segment_transforms(&plan) +
                                            segment_code_doppler_offset(&plan, bin)
                                      : strip / plan.references;
    const uint32_t fragment =
        transform * FOLDS * arrays.fragments + bin / classes * arrays.fragments_apart;
    const uint32_t mixed = strip % plan.references * classes + bin % classes;
    const uint32_t group = strip * arrays.groups + bin / arrays.group_bins;
    return {fragment, (mixed * FOLDS + phase) * FOLDS * FRAGMENTS, group * FOLDS + phase,
            DWELLS ? transform * FOLDS + phase : 0};
}

/* One period of one item, but for the sums over c. */
template <int FOLDS>
DEVICE void correlate(const half_fft &fft, const screen_arrays &arrays, const item_arrays &item,
                      half_pair (&sets)[SETS][POINTS]) {
#pragma unroll
    for (int c = 0; c < POINTS; c++) {
        half_pair fragment[2][2];
#pragma unroll
        for (int part = 0; part < 2 * FOLDS; part++) {
            const int fold = part / 2, j = part % 2;
            const quad a =
                load_quad(item.input + (fold * arrays.fragments + c) * FRAGMENT_QUADS + j * WARP);
            const quad b =
                load_quad(item.reference + (fold * FRAGMENTS + c) * FRAGMENT_QUADS + j * WARP);
#pragma unroll
            for (int i = 0; i < 2; i++)
                fragment[j][i] = fold == 0 ? times(a.pair(i), b.pair(i))
                                           : add_product(fragment[j][i], a.pair(i), b.pair(i));
        }
        fft.take_fragment(fragment, c, sets);
    }
}

DEVICE half2 at_output(const quad *values, int set, int h) {
    return load_quad(values + (set * 4 + h / 4) * WARP).of[h % 4];
}

/* A sum starts at its limit negated, so that only its sign matters, and one that is not a number
 * counts as reaching. `signs` is the AND of a thread's sums. */
DEVICE bool any_reaches(unsigned signs) {
    return __any_sync(WHOLE_WARP, (~signs & 0x80008000) != 0);
}

/* Whether any output reaches its limit. In noise, the bound on a set's power rules out most sets.
 * Where it rules out none, the next few items do without it: `unbounded` counts them down. */
template <int KEPT, int FOLDS>
DEVICE bool window_reaches(const half_fft &fft, const screen_arrays &arrays,
                           const item_arrays &item, int &unbounded) {
    half_pair sets[SETS][POINTS];
    const quad lowest = load_quad(item.limits + OUTPUT_QUADS);
    correlate<FOLDS>(fft, arrays, item, sets);
    unsigned wanted = ALL_SETS, signs = ~0U;
    if (--unbounded < 0) {
        wanted = 0;
#pragma unroll
        for (int set = 0; set < SETS; set++) {
            const half2 excess = __hadd2(fft.power_bound(set, sets[set]), lowest.of[set]);
            wanted |= unsigned{any_reaches(bits_of(excess))} << set;
        }
        unbounded = wanted == ALL_SETS ? UNBOUNDED_ITEMS : 0;
    }
#pragma unroll
    for (int set = 0; set < SETS; set++) {
        if ((wanted >> set & 1) == 0)
            continue;
        fft.finish_set(set, sets[set]);
#pragma unroll
        for (int h = 0; h < KEPT; h++)
            signs &= bits_of(add_power(at_output(item.limits, set, h), sets[set][h]));
    }
    return any_reaches(signs);
}

/* The same for the weighted sums over a dwell's periods. */
template <int KEPT, int FOLDS>
DEVICE bool dwell_reaches(const half_fft &fft, const screen_arrays &arrays, item_arrays item,
                          uint32_t periods) {
    half2 sums[SETS][KEPT];
#pragma unroll
    for (int i = 0; i < SETS * KEPT; i++)
        sums[i / KEPT][i % KEPT] = at_output(item.limits, i / KEPT, i % KEPT);
    for (uint32_t period = 0; period < periods; period++) {
        half_pair sets[SETS][POINTS];
        correlate<FOLDS>(fft, arrays, item, sets);
#pragma unroll
        for (int set = 0; set < SETS; set++) {
            fft.finish_set(set, sets[set]);
#pragma unroll
            for (int h = 0; h < KEPT; h++)
                sums[set][h] = __hfma2(add_power({}, sets[set][h]), at_output(item.weights, set, h),
                                       sums[set][h]);
        }
        item.input += size_t{FOLDS} * arrays.fragments * FRAGMENT_QUADS;
        item.weights += FOLDS * OUTPUT_QUADS;
    }
    unsigned signs = ~0U;
#pragma unroll
    for (int i = 0; i < SETS * KEPT; i++)
        signs &= bits_of(sums[i / KEPT][i % KEPT]);
    return any_reaches(signs);
}

#endif

/* A block takes `each` items in a row, so that their spectra stay in its cache. Lane i finds the
 * places of its warp's i-th item, which spares the loop its divisions. */
template <int KEPT, int FOLDS, bool DWELLS>
__global__ void __launch_bounds__(WARPS *WARP, RESIDENT_BLOCKS)
    screen(job_view view, screen_arrays arrays, uint32_t items, uint32_t each) {
#if __CUDA_ARCH__ >= 800 || !defined(__CUDA_ARCH__)
    const half_fft fft(arrays.tables);
    const uint32_t end = min((blockIdx.x + 1) * each, items), bins = view.plan.grid.count;
    const uint32_t first = blockIdx.x * each + threadIdx.x / WARP;
    const item_places places =
        places_of<FOLDS, DWELLS>(view.plan, arrays, first + threadIdx.x % WARP * WARPS);
    int unbounded = 0;
    for (uint32_t item = first; item < end; item += WARPS) {
        const item_arrays own = places.arrays_of(arrays, (item - first) / WARPS);
        const bool reaches = DWELLS
                                 ? dwell_reaches<KEPT, FOLDS>(fft, arrays, own, view.plan.periods)
                                 : window_reaches<KEPT, FOLDS>(fft, arrays, own, unbounded);
        if (reaches && threadIdx.x % WARP == 0)
            view.kept.keep(item / bins / FOLDS * bins, item % bins);
    }
#endif
}

using screen_kernel = void (*)(job_view, screen_arrays, uint32_t, uint32_t);

/* Each works out only the outputs that may be whole windows, in sixteenths. */
template <int FOLDS>
screen_kernel kernel_for(bool dwells, uint32_t outputs) {
    if (dwells)
        return outputs == WARP_POINTS / 2 ? screen<8, FOLDS, true> : screen<12, FOLDS, true>;
    return outputs < WARP_POINTS ? screen<12, FOLDS, false> : screen<16, FOLDS, false>;
}

screen_arrays layout_of(const bank_plan &plan, screened_segments of) {
    screen_arrays arrays{};
    arrays.shape = screen_shape_of(&plan, of.size, of.stride);
    arrays.size = of.size;
    arrays.hop = of.hop;
    arrays.folds = arrays.shape.points / WARP_POINTS;
    const uint32_t needed =
        blocks_for(blocks_for(of.hop - 1, of.stride) + 1, std::max(arrays.folds, 1U));
    arrays.outputs = std::max(blocks_for(needed, WARP_POINTS / 4), plan.periods > 1 ? 2U : 3U) *
                     (WARP_POINTS / 4);
    arrays.walk = grid_walk_for(&plan.grid, of.size);
    arrays.fragments_apart = std::min(arrays.walk.shift, FRAGMENTS);
    arrays.fragments =
        FRAGMENTS + (plan.grid.count - 1) / arrays.walk.classes * arrays.fragments_apart;
    return arrays;
}

} // namespace

/* A point takes 0.4 of the instructions of float32, and each further fold a third more. Limits cost
 * about one row FFT for each group, and packing about three for each segment. */
double gpu_screen::cost(const bank_plan &plan, screened_segments of) {
    const screen_arrays arrays = layout_of(plan, of);
    if (arrays.folds < 1 || arrays.folds > MOST_FOLDS || plan.periods > MOST_PERIODS ||
        uint64_t{arrays.fragments} * arrays.folds * plan.periods * plan.channels > MOST_FRAGMENTS)
        return INFINITY;
    const double groups = plan.whitening.at_once ? of.limit_groups(plan) : 1,
                 bins = plan.grid.count;
    const double others =
        (groups / plan.periods + 3.0 * of.stride * plan_code_dopplers(&plan) / plan.references) /
        bins;
    return 0.4 * (1 + (arrays.folds - 1) / 3.0 + others) / of.stride;
}

gpu_screen::gpu_screen(gpu &device, const bank_plan &plan, screened_segments of,
                       const float2 *references, cudaStream_t stream, uint32_t count,
                       bool in_bin_groups, bank_shape &shape)
    : row_fft_screen(device, plan,
                     {screen_shape_of(&plan, of.size, of.stride), of.hop,
                      of.size / of.stride / WARP_POINTS, count, in_bin_groups},
                     stream, shape) {
    screen_arrays arrays = layout_of(plan, of);
    const bool dwells = plan.periods > 1;
    const uint32_t folds = arrays.folds;
    kernel = (folds == 1   ? kernel_for<1>
              : folds == 2 ? kernel_for<2>
                           : kernel_for<MOST_FOLDS>)(dwells, arrays.outputs);
    device.load(kernel);
    load_packing(device);

    const size_t mixed = size_t{plan.references} * arrays.walk.classes;
    arrays.tables = tables;
    arrays.references = pool.take<quad>(mixed * folds * folds * FRAGMENTS * FRAGMENT_QUADS);
    arrays.margin_gains = pool.take<float>(2ULL * of.size);
    pack_references(device, stream, plan, arrays, references, arrays.margin_gains + of.size);

    const size_t segments = segment_count(shape.limit.runs, shape.limit.lags, of.hop);
    const size_t whitened =
        segment_count(shape.whitened_limit.runs, shape.whitened_limit.lags, of.hop);
    const size_t transforms = segments * plan.channels * segment_transforms(&plan),
                 rows = plan_rows(&plan);
    const size_t groups = rows * std::max(segments, whitened * of.limit_groups(plan));
    while (workspaces.size() < count) {
        arrays.input = pool.take<quad>(transforms * folds * arrays.fragments * FRAGMENT_QUADS);
        arrays.period_weights = pool.take<quad>(dwells ? transforms * folds * OUTPUT_QUADS : 0);
        arrays.limits = pool.take<quad>(groups * folds * LIMIT_QUADS);
        arrays.levels = pool.take<segment_level>(transforms);
        arrays.weights = pool.take<float>(transforms * arrays.shape.points);
        workspaces.push_back(arrays);
    }
    screen_describe(arrays.shape, &shape);
}

void gpu_screen::list_kept(uint32_t workspace, cudaStream_t stream, const job_view &view,
                           const segment_arrays &segments) const {
    const bank_plan &plan = view.plan;
    screen_arrays arrays = workspaces[workspace];
    const bool in_groups = view.job.is_cfar && view.thresholds.floor == 0;
    arrays.groups = in_groups ? plan_groups(&plan) : 1;
    arrays.group_bins = in_groups ? plan.whitening.group_bins : plan.grid.count;
    pack_job(device, stream, view, arrays, segments);

    const uint32_t items = view.kept.items;
    const uint32_t rounds =
        blocks_for(items, WARPS * RESIDENT_BLOCKS * device.properties.multiProcessorCount);
    const uint32_t passes = blocks_for(rounds, std::max(4U, blocks_for(ITEMS_EACH, plan.periods)));
    const uint32_t each = WARPS * blocks_for(rounds, passes);
    device.launch("screen", kernel, {blocks_for(items, each), WARPS * WARP}, stream, view, arrays,
                  items, each);
}
