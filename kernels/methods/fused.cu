/* The fused method: two kernels for each job.
 *
 *   transform  a block for each segment: raw samples to their spectrum and their weights
 *   correlate  a block for each strip and plane: product, FFT, power and the maximum over the
 *              grid, with the reference and the maxima in registers. Only keys leave the chip. */
#include "kernels/methods/fused.cuh"

#include <array>
#include <vector>

#include "kernels/device/fft.cuh"

namespace {

struct fused_arrays {
    const float2 *references; /* [reference][class][N] */
    float2 *spectra; /* [transform][pitch], wrapped round so that a shift needs no modulo */
    float *weights;  /* [transform][i][thread], as the threads hold their outputs */
    uint32_t pitch, hop;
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
                      view.plan.looks);
    }

    fft().run(points);
    fft::in_order(points);
    float2 *spectrum = arrays.spectra + static_cast<size_t>(blockIdx.x) * arrays.pitch;
#pragma unroll
    for (int i = 0; i < POINTS; i++)
        for (unsigned m = threadIdx.x + i * fft::THREADS; m < arrays.pitch; m += N)
            spectrum[m] = points[i];
}

/* One thread's share of a strip. It works out only its first KEPT outputs, as the rest are not
 * whole windows. With several looks it keeps half, to make room in the registers for their sums. */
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

    /* A lag's weight is the same at every frequency, so with one look it waits until the end. */
    DEVICE void try_frequency(const float2 *spectrum, const float *weights, uint32_t pitch,
                              uint32_t looks, uint32_t bin_in_plane) {
        float2 points[POINTS];
        float sums[KEPT] = {};
        for (uint32_t look = 0; look < (INTEGRATES ? looks : 1); look++) {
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

    DEVICE void write_keys(const float *weights, uint32_t *out, uint32_t lags) {
#pragma unroll
        for (int i = 0; i < KEPT; i++)
            keys[i] = key_weighed(keys[i], INTEGRATES ? 1 : __ldg(weights + i * fft::THREADS));
        fft::in_order(keys);
#pragma unroll
        for (int i = 0; i < KEPT; i++)
            if (threadIdx.x + i * fft::THREADS < lags)
                out[threadIdx.x + i * fft::THREADS] = keys[i];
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
        for (uint32_t bin = start; bin < bins; bin += classes, shift += arrays.walk.shift)
            search.try_frequency(spectra + shift % N, weights, arrays.pitch, view.plan.looks, bin);
    }
    search.write_keys(weights, view.planes.keys + blockIdx.y * view.planes.size + strip.place,
                      strip.lags);
}

/* The kernels for one size of transform, and one way to use it. */
struct fused_size {
    uint32_t points, most_lags;
    bool integrates;
    double cost; /* of a point, as measured on an H100 */
    size_t shared_bytes;
    void (*transform_references)(mixed_references, uint32_t, uint32_t, float2 *);
    void (*transform)(job_view, fused_arrays);
    void (*correlate)(job_view, fused_arrays);

    uint32_t hop(const bank_plan &plan) const {
        return min_u64(segment_hop(&plan, points), most_lags);
    }
};

template <int N, int KEPT, bool INTEGRATES>
constexpr fused_size size_of(double cost) noexcept {
    return {N,
            N / POINTS * KEPT,
            INTEGRATES,
            cost * (1 + 0.015 * (KEPT - POINTS)),
            block_fft<N>::SHARED_BYTES,
            transform_references<N>,
            transform<N>,
            correlate<N, KEPT, INTEGRATES>};
}

template <int N>
constexpr std::array<fused_size, 3> sizes_costing(double cost) noexcept {
    return {size_of<N, POINTS, false>(cost), size_of<N, POINTS * 3 / 4, false>(cost),
            size_of<N, POINTS / 2, true>(cost)};
}

const std::array<fused_size, 3> SIZES[] = {sizes_costing<1024>(1.0), sizes_costing<2048>(1.0),
                                           sizes_costing<4096>(1.0), sizes_costing<8192>(1.3),
                                           sizes_costing<16384>(1.8)};

/* What a lag costs on the cuFFT method, in the same units. */
constexpr double SPLIT_COST = 3.9, CUFFT_COST = 11;

class fused_method : public batch_method {
  public:
    fused_method(const method_setup &setup, const fused_size &size)
        : device(setup.device), size(size) {
        const bank_plan &plan = setup.plan;
        device.load(size.transform_references, size.shared_bytes);
        device.load(size.transform, size.shared_bytes);
        device.load(size.correlate, size.shared_bytes);
        common.hop = size.hop(plan);
        common.walk = grid_walk_for(&plan.grid, size.points);
        const uint64_t widest_shift =
            static_cast<uint64_t>(plan.grid.count - 1) / common.walk.classes * common.walk.shift;
        common.pitch = size.points + divide_up(min_u64(widest_shift, size.points), POINTS) * POINTS;

        const unsigned spectra = plan.references * common.walk.classes;
        references = setup.take<float2>(static_cast<size_t>(spectra) * size.points);
        common.references = references.get();
        device.launch("transform references", size.transform_references, shape_of(spectra),
                      setup.stream, setup.mixed_for(size.points), 1U, plan.length,
                      references.get());
        make_workspaces(setup);
        (void)snprintf(setup.shape.method, sizeof setup.shape.method, "fused, FFT %u", size.points);
    }

    bool is_fused() const override { return true; }
    cudaStream_t stream(uint32_t slot) const override { return workspaces[slot].stream.get(); }

    void score(uint32_t slot, job_view &view) override {
        const bank_plan &plan = view.plan;
        const workspace &own = workspaces[slot];
        fused_arrays arrays = common;
        arrays.spectra = own.spectra.get();
        arrays.weights = own.weights.get();
        const unsigned segments = segment_count(view.job.runs, view.job.lags, common.hop);
        const unsigned strips = segments * plan_rows(&plan);
        view.planes = planes_to_fill(view, own.keys.get(), key_room, strips, resident_blocks());
        device.launch("transform", size.transform, shape_of(segments * plan.channels * plan.looks),
                      stream(slot), view, arrays);
        device.launch("correlate", size.correlate, shape_of({strips, view.planes.count}),
                      stream(slot), view, arrays);
    }

  private:
    struct workspace {
        gpu_array<float2> spectra;
        gpu_array<float> weights;
        gpu_array<uint32_t> keys;
        owned_stream stream;
    };

    gpu::launch_shape shape_of(dim3 blocks) const {
        return {blocks, size.points / POINTS, size.shared_bytes};
    }

    size_t resident_blocks() const {
        return device.properties.multiProcessorCount * max_u64(1, 8192 / size.points);
    }

    void make_workspaces(const method_setup &setup) {
        const bank_plan &plan = setup.plan;
        const job_limit limit = setup.set_limits(common.hop);
        const size_t transforms = static_cast<size_t>(plan.channels) * plan.looks *
                                  segment_count(limit.runs, limit.lags, common.hop);
        key_room = setup.least_keys() + (plan.grid.count > 1 ? resident_blocks() * common.hop : 0);
        setup.shape.slots = setup.most_slots;
        for (uint32_t slot = 0; slot < setup.shape.slots; slot++)
            workspaces.push_back({setup.take<float2>(transforms * common.pitch),
                                  setup.take<float>(transforms * size.points),
                                  setup.take<uint32_t>(key_room), make_stream()});
    }

    const gpu &device;
    const fused_size &size;
    fused_arrays common{};
    size_t key_room = 0;
    gpu_array<float2> references;
    std::vector<workspace> workspaces;
};

} // namespace

std::unique_ptr<batch_method> make_fused_method(const method_setup &setup) {
    const bank_plan &plan = setup.plan;
    const fused_size *best = nullptr;
    const double otherwise = plan.looks == 1 && plan.grid.count > 1 ? SPLIT_COST : CUFFT_COST;
    double best_cost = plan.fft_size ? INFINITY : otherwise;
    for (const auto &of_one_size : SIZES) {
        for (const fused_size &size : of_one_size) {
            if (size.points <= plan.length || size.integrates != (plan.looks > 1) ||
                !setup.device.holds_shared(size.shared_bytes) ||
                (plan.fft_size && plan.fft_size != size.points))
                continue;
            const double cost = size.cost * segment_overhead(&plan, size.points, size.hop(plan));
            best = cost < best_cost ? &size : best;
            best_cost = fmin(cost, best_cost);
        }
    }
    return best ? std::make_unique<fused_method>(setup, *best) : nullptr;
}
