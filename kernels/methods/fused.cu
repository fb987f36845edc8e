/* The fused method: overlap-save with the whole correlation on chip, in two kernels.
 *
 *   transform  a block for each segment: raw samples to their spectrum and their weights
 *   correlate  a block for each strip and plane: product, FFT, power and the maximum over the
 *              grid, with the reference and the maxima in registers. Only keys leave the chip.
 *
 * Behind a screen, correlate_kept() runs instead, a block to each bin group that was kept. Where
 * the grid has several CFAR thresholds, correlate_passing() does, and writes only the keys that
 * pass. */
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "kernels/device/fft.cuh"
#include "kernels/measure/cfar.cuh"
#include "kernels/methods/method.cuh"

namespace {

struct fused_arrays {
    const float2 *references; /* [reference][class][N] */
    float2 *spectra;     /* [transform][pitch], wrapped round so that a shift needs no modulo */
    float *weights;      /* [transform][i][thread], as the threads hold their outputs */
    uint32_t pitch, hop; /* N <= pitch <= 2 N */
    grid_walk walk;
};

template <int N>
__global__ void __launch_bounds__(N / POINTS) transform(job_view view, fused_arrays arrays) {
    using fft = block_fft<N>;
    float2 points[POINTS];
    read_span(view.ring, segment_span(view.plan, view.job, arrays.hop, blockIdx.x), points);

    double *before = fft::template shared<double>();
    accumulate_energy(points, before);
    float *weights = arrays.weights + static_cast<size_t>(blockIdx.x) * N + threadIdx.x;
#pragma unroll
    for (int i = 0; i < POINTS; i++) {
        const unsigned n = min(fft::first_output() + i * fft::THREADS, arrays.hop - 1);
        weights[i * fft::THREADS] =
            weight_of(before[spread(n + view.plan.length)] - before[spread(n)], before[spread(N)],
                      view.plan.periods);
    }

    fft().run(points);
    fft::in_order(points);
    float2 *spectrum = arrays.spectra + static_cast<size_t>(blockIdx.x) * arrays.pitch;
#pragma unroll
    for (int i = 0; i < POINTS; i++) {
        const unsigned m = threadIdx.x + i * fft::THREADS;
        spectrum[m] = points[i];
        if (m + N < arrays.pitch)
            spectrum[m + N] = points[i];
    }
}

/* One thread's share of a strip. It computes only its first KEPT outputs, as the rest are not whole
 * windows. With several periods KEPT is half, to leave registers for their sums. */
template <int N, int KEPT, bool INTEGRATES>
struct strip_search {
    using fft = block_fft<N>;

    const fft transformer{};
    float2 reference[POINTS];
    uint32_t keys[KEPT] = {};

    DEVICE void take_reference(const float2 *spectrum) {
#pragma unroll
        for (int i = 0; i < POINTS; i++)
            reference[i] = __ldg(spectrum + i * fft::THREADS);
    }

    /* The FFT's first butterflies take the product's second factor as their twiddle. */
    DEVICE void correlate(const float2 *spectrum, float2 (&points)[POINTS]) const {
#pragma unroll
        for (int i = 0, j = POINTS / 2; j < POINTS; i++, j++) {
            points[i] = times(conjugate(__ldg(spectrum + i * fft::THREADS)), reference[i]);
            points[j] = conjugate(__ldg(spectrum + j * fft::THREADS));
            twiddles::join(points[i], points[j], reference[j]);
        }
        transformer.template run<2>(points);
    }

    /* A lag's weight is the same in every bin, so with one period write_keys() applies it. */
    DEVICE void try_frequency(const float2 *spectrum, const float *weights, uint32_t pitch,
                              uint32_t periods, uint32_t bin_in_plane) {
        float2 points[POINTS];
        float sums[KEPT] = {};
        for (uint32_t period = 0; period < (INTEGRATES ? periods : 1); period++) {
            correlate(spectrum, points);
#pragma unroll
            for (int i = 0; i < KEPT; i++)
                sums[i] = INTEGRATES ? fmaf(power_of(points[i]), __ldg(weights + i * fft::THREADS),
                                            sums[i])
                                     : power_of(points[i]);
            spectrum += pitch;
            weights += N;
        }
#pragma unroll
        for (int i = 0; i < KEPT; i++)
            keys[i] = max(keys[i], key_of(sums[i], bin_in_plane));
    }

    /* Few keys pass, so they need not be put in order. The first loop has no branch, so that its
     * loads are in flight together. It starts the maxima afresh. */
    DEVICE void write_passing(const float *weights, uint32_t lags, const key_writer &out) {
        uint32_t passing = 0;
#pragma unroll
        for (int i = 0; i < KEPT; i++) {
            const uint32_t lag = fft::first_output() + i * fft::THREADS;
            keys[i] = key_normalised(keys[i], INTEGRATES ? 1 : __ldg(weights + i * fft::THREADS));
            passing |= ((lag < lags) & (key_score(keys[i]) >= out.least(min(lag, lags - 1)))) << i;
        }
#pragma unroll
        for (int i = 0; i < KEPT; i++) {
            if (passing != 0 && (passing >> i & 1))
                out.write(fft::first_output() + i * fft::THREADS, keys[i]);
            keys[i] = 0;
        }
    }

    template <class Write>
    DEVICE void write_keys(const float *weights, uint32_t lags, Write write) {
#pragma unroll
        for (int i = 0; i < KEPT; i++)
            keys[i] = key_normalised(keys[i], INTEGRATES ? 1 : __ldg(weights + i * fft::THREADS));
        fft::in_order(keys);
#pragma unroll
        for (int i = 0; i < KEPT; i++)
            if (threadIdx.x + i * fft::THREADS < lags)
                write(threadIdx.x + i * fft::THREADS, keys[i]);
    }
};

/* 512 threads on a multiprocessor have the 128 registers that each needs. */
template <int N, int KEPT, bool INTEGRATES>
__global__ void __launch_bounds__(N / POINTS, N < 8192 ? 8192 / N : 1)
    correlate(job_view view, fused_arrays arrays) {
    const segment_strip strip = segment_strip_of(&view.plan, &view.job, arrays.hop, blockIdx.x);
    const size_t transform = strip.transform;
    const float2 *spectra = arrays.spectra + transform * arrays.pitch + threadIdx.x;
    const float *weights = arrays.weights + transform * N + threadIdx.x;
    const uint32_t classes = arrays.walk.classes, first = blockIdx.y * view.planes.bins;
    const uint32_t bins = min(view.planes.bins, view.plan.grid.count - first);

    strip_search<N, KEPT, INTEGRATES> search;
    for (uint32_t start = 0; start < min(classes, bins); start++) {
        const size_t number = strip.reference * classes + (first + start) % classes;
        search.take_reference(arrays.references + number * N + threadIdx.x);
        uint32_t shift = grid_walk_shift(arrays.walk, first + start, N);
        for (uint32_t bin = start; bin < bins; bin += classes, shift += arrays.walk.shift) {
            const size_t doppler_offset =
                INTEGRATES ? segment_code_doppler_offset(&view.plan, first + bin) : 0;
            search.try_frequency(spectra + doppler_offset * arrays.pitch + shift % N,
                                 weights + doppler_offset * N, arrays.pitch, view.plan.periods,
                                 bin);
        }
    }
    uint32_t *out = view.planes.keys + blockIdx.y * view.planes.size + strip.place;
    search.write_keys(weights, strip.lags, [&](uint32_t lag, uint32_t key) { out[lag] = key; });
}

/* Blocks are (strip, some of the grid's groups). */
template <int N, int KEPT, bool INTEGRATES>
__global__ void __launch_bounds__(N / POINTS, N < 8192 ? 8192 / N : 1)
    correlate_passing(job_view view, fused_arrays arrays) {
    const segment_strip strip = segment_strip_of(&view.plan, &view.job, arrays.hop, blockIdx.x);
    const float2 *spectra = arrays.spectra + size_t{strip.transform} * arrays.pitch + threadIdx.x;
    const float *weights = arrays.weights + size_t{strip.transform} * N + threadIdx.x;
    const uint32_t classes = arrays.walk.classes, each = view.plan.whitening.group_bins;
    const uint32_t bins = min(each, PLANE_BINS), count = view.plan.grid.count;

    strip_search<N, KEPT, INTEGRATES> search;
    for (uint32_t first = blockIdx.y * bins, held = classes; first < count;
         first += gridDim.y * bins) {
        for (uint32_t bin = first; bin < min(first + bins, count); bin++) {
            const size_t doppler_offset =
                INTEGRATES ? segment_code_doppler_offset(&view.plan, bin) : 0;
            if (bin % classes != held) {
                held = bin % classes;
                search.take_reference(arrays.references +
                                      (size_t{strip.reference} * classes + held) * N + threadIdx.x);
            }
            search.try_frequency(
                spectra + doppler_offset * arrays.pitch + grid_walk_shift(arrays.walk, bin, N),
                weights + doppler_offset * N, arrays.pitch, view.plan.periods, bin % PLANE_BINS);
        }
        search.write_passing(weights, strip.lags, key_writer(view, strip, first));
    }
}

template <int N, int KEPT, bool INTEGRATES>
__global__ void __launch_bounds__(N / POINTS, N < 8192 ? 8192 / N : 1)
    correlate_kept(job_view view, fused_arrays arrays) {
    const uint32_t count = *view.kept.count, classes = arrays.walk.classes;
    if (blockIdx.x >= count)
        return;
    strip_search<N, KEPT, INTEGRATES> search;
    for (uint32_t i = blockIdx.x; i < count; i += gridDim.x) {
        const uint32_t row_fft = view.kept.row_ffts[i], first = row_fft % view.plan.grid.count;
        const segment_strip strip =
            segment_strip_of(&view.plan, &view.job, arrays.hop, row_fft / view.plan.grid.count);
        const float2 *spectra =
            arrays.spectra + size_t{strip.transform} * arrays.pitch + threadIdx.x;
        const float *weights = arrays.weights + size_t{strip.transform} * N + threadIdx.x;
        for (uint32_t left = view.kept.masks[row_fft], held = classes; left != 0;
             left &= left - 1) {
            const uint32_t bin = first + __ffs(static_cast<int>(left)) - 1;
            const size_t doppler_offset =
                INTEGRATES ? segment_code_doppler_offset(&view.plan, bin) : 0;
            if (bin % classes != held) {
                held = bin % classes;
                search.take_reference(arrays.references +
                                      (size_t{strip.reference} * classes + held) * N + threadIdx.x);
            }
            search.try_frequency(spectra + doppler_offset * arrays.pitch +
                                     grid_walk_shift(arrays.walk, bin, N),
                                 weights + doppler_offset * N, arrays.pitch, view.plan.periods,
                                 bin % view.planes.bins);
        }
        if (threadIdx.x == 0) /* every thread read it before the FFT's barriers */
            view.kept.masks[row_fft] = 0;
        search.write_passing(weights, strip.lags, key_writer(view, strip, first));
    }
}

/* The kernels for one size of transform, and one way to use it. */
struct fused_size {
    uint32_t points, most_lags;
    bool integrates;
    size_t shared_bytes;
    void (*transform_references)(mixed_references, uint32_t, uint32_t, float2 *);
    void (*transform)(job_view, fused_arrays);
    void (*correlate)(job_view, fused_arrays);
    void (*correlate_passing)(job_view, fused_arrays);
    void (*correlate_kept)(job_view, fused_arrays);

    uint32_t hop(const bank_plan &plan) const {
        return min_u64(segment_hop(&plan, points), most_lags);
    }
};

/* No transform under 4,096 points is screened. */
template <int N, int KEPT, bool INTEGRATES>
constexpr fused_size size_of() noexcept {
    return {N,
            N / POINTS * KEPT,
            INTEGRATES,
            block_fft<N>::SHARED_BYTES,
            transform_references<N>,
            transform<N>,
            correlate<N, KEPT, INTEGRATES>,
            correlate_passing<N, KEPT, INTEGRATES>,
            correlate_kept<std::max<int>(N, WARP_POINTS), KEPT, INTEGRATES>};
}

template <int N>
constexpr std::array<fused_size, 3> sizes_of() noexcept {
    return {size_of<N, POINTS, false>(), size_of<N, POINTS * 3 / 4, false>(),
            size_of<N, POINTS / 2, true>()};
}

const std::array<fused_size, 3> SIZES[] = {sizes_of<1024>(), sizes_of<2048>(), sizes_of<4096>(),
                                           sizes_of<8192>(), sizes_of<16384>()};

/* Leaving a quarter of the outputs out saves a sixteenth of the work. */
const fused_size *size_for(const gpu &device, const bank_plan &plan, uint32_t points) {
    for (const auto &[all, most, half] : SIZES) {
        if (all.points != points || !device.holds_shared(all.shared_bytes))
            continue;
        const auto overhead = [&](const fused_size &of) {
            return segment_overhead(&plan, points, of.hop(plan));
        };
        return plan.periods > 1 ? &half : overhead(most) * 15 / 16 < overhead(all) ? &most : &all;
    }
    return nullptr;
}

/* Whether its CFAR jobs that are not screened run correlate_passing(). */
bool writes_passing(const bank_plan &plan) {
    return plan.screen != nullptr && plan_groups(&plan) > 1;
}

class fused_method : public batch_method {
  public:
    fused_method(const method_setup &setup, const fused_size &size, screened_segments segments)
        : device(setup.device), size(size), at_floor(segments.at_floor), pool(setup.pool()) {
        const bank_plan &plan = setup.plan;
        device.load(size.transform_references, size.shared_bytes);
        device.load(size.transform, size.shared_bytes);
        device.load(size.correlate, size.shared_bytes);
        if (writes_passing(plan))
            device.load(size.correlate_passing, size.shared_bytes);
        common.hop = size.hop(plan);
        common.walk = grid_walk_for(&plan.grid, size.points);
        const uint64_t widest_shift =
            static_cast<uint64_t>(plan.grid.count - 1) / common.walk.classes * common.walk.shift;
        common.pitch = size.points + divide_up(min_u64(widest_shift, size.points), POINTS) * POINTS;

        const unsigned spectra = plan.references * common.walk.classes;
        float2 *references = pool.take<float2>(size_t{spectra} * size.points);
        common.references = references;
        device.launch("transform references", size.transform_references, shape_of(spectra),
                      setup.stream, setup.mixed_for(size.points), 1U, plan.length, references);
        make_workspaces(setup, segments);
        (void)snprintf(setup.shape.method, sizeof setup.shape.method, "fused, FFT %u", size.points);
        if (segments.stride == 0)
            return;
        device.load(size.correlate_kept, size.shared_bytes);
        screen.emplace(setup.device, plan, segments, references, setup.stream, setup.shape.slots,
                       true, setup.shape);
    }

    bool is_fused() const override { return true; }
    bool defers_thresholds() const override { return at_floor; }
    cudaStream_t stream(uint32_t slot) const override { return workspaces[slot].stream.get(); }

    void score(uint32_t slot, job_view &view) override {
        const bank_plan &plan = view.plan;
        workspace &own = workspaces[slot];
        fused_arrays arrays = common;
        arrays.spectra = own.spectra;
        arrays.weights = own.weights;
        const unsigned segments = segment_count(view.job.runs, view.job.lags, common.hop);
        const unsigned strips = segments * plan_rows(&plan);
        device.launch("transform", size.transform,
                      shape_of(segments * plan.channels * segment_transforms(&plan)), stream(slot),
                      view, arrays);
        const bool was_clear = std::exchange(own.is_clear, false);
        if (screen && screen->takes(slot, view)) {
            view.planes = planes_across_groups(view, own.keys);
            screen->run(
                slot, stream(slot), view,
                {arrays.spectra, arrays.weights, arrays.pitch, size.points, size.points / POINTS},
                key_room);
            if (view.thresholds.floor > 0)
                set_kept_thresholds(device, stream(slot), view, common.hop);
            device.launch("correlate", size.correlate_kept, shape_of(resident_blocks()),
                          stream(slot), view, arrays);
            return;
        }
        if (view.thresholds.floor > 0)
            set_all_thresholds(device, stream(slot), view);
        if (view.job.is_cfar && writes_passing(plan))
            return score_passing(own, was_clear, view, arrays, strips);
        view.planes = planes_to_fill(view, own.keys, key_room, strips, resident_blocks());
        device.launch("correlate", size.correlate, shape_of({strips, view.planes.count}),
                      stream(slot), view, arrays);
    }

  private:
    struct workspace {
        float2 *spectra;
        float *weights;
        uint32_t *keys;
        bool *marks; /* for correlate_passing(), or null */
        owned_stream stream;
        bool is_clear = false; /* its keys and marks are all 0 */
    };

    /* The groups are shared out until the GPU has several rounds of blocks. */
    void score_passing(workspace &own, bool was_clear, job_view &view, const fused_arrays &arrays,
                       unsigned strips) const {
        if (!was_clear) {
            queue_zeros(own.keys, key_room, own.stream.get());
            queue_zeros(own.marks, lag_frames, own.stream.get());
        }
        own.is_clear = true;
        view.planes = planes_across_groups(view, own.keys);
        view.kept = {};
        view.kept.marks = own.marks;
        const unsigned parts =
            blocks_for(view.plan.grid.count, std::min(view.plan.whitening.group_bins, PLANE_BINS));
        const unsigned each = blocks_for(parts, blocks_for(4 * resident_blocks(), strips));
        device.launch("correlate", size.correlate_passing,
                      shape_of({strips, blocks_for(parts, each)}), own.stream.get(), view, arrays);
    }

    gpu::launch_shape shape_of(dim3 blocks) const {
        return {blocks, size.points / POINTS, size.shared_bytes};
    }

    size_t resident_blocks() const {
        return device.properties.multiProcessorCount * max_u64(1, 8192 / size.points);
    }

    void make_workspaces(const method_setup &setup, screened_segments segments) {
        const bank_plan &plan = setup.plan;
        setup.shape.slots = setup.most_slots;
        const bool spans_groups = writes_passing(plan);
        const job_limit limit = setup.set_limits(segments, setup.shape.slots, spans_groups);
        lag_frames = job_limit_lag_frames(&plan, limit);
        const size_t transforms = static_cast<size_t>(plan.channels) * segment_transforms(&plan) *
                                  segment_count(limit.runs, limit.lags, common.hop);
        key_room = setup.least_keys(spans_groups) +
                   (plan.grid.count > 1 ? resident_blocks() * common.hop : 0);
        for (uint32_t slot = 0; slot < setup.shape.slots; slot++)
            workspaces.push_back(
                {pool.take<float2>(transforms * common.pitch),
                 pool.take<float>(transforms * size.points), pool.take<uint32_t>(key_room),
                 writes_passing(plan) ? pool.take<bool>(lag_frames) : nullptr, make_stream()});
    }

    const gpu &device;
    const fused_size &size;
    const bool at_floor;
    fused_arrays common{};
    size_t key_room = 0, lag_frames = 0;
    array_pool pool;
    std::optional<gpu_screen> screen;
    std::vector<workspace> workspaces;
};

} // namespace

uint32_t fused_hop(const gpu &device, const bank_plan &plan, uint32_t size) {
    const fused_size *fitting = size_for(device, plan, size);
    return fitting ? fitting->hop(plan) : 0;
}

owned_method make_fused_method(const method_setup &setup, screened_segments segments) {
    return std::make_unique<fused_method>(setup, *size_for(setup.device, setup.plan, segments.size),
                                          segments);
}
