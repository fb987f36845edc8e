/* The cuFFT method: overlap-save with cuFFT between small kernels.
 *
 * Its lines go through product, FFT and fold in batches that stay in the second-level cache, or
 * else through split.cu. */
#include "kernels/methods/cufft.cuh"

#include <optional>

#include "kernels/device/energy.cuh"
#include "kernels/methods/lines.cuh"
#include "kernels/parts/parts_screen.cuh"
#include "kernels/runtime/batched_fft.cuh"

namespace {

constexpr unsigned THREADS = 256, CHUNK = THREADS * POINTS; /* samples that a block converts */
constexpr uint32_t LARGEST_BATCH = 32768;
constexpr uint64_t SPLIT_BYTES = 512 << 20; /* many lines of a strip must meet to fill the GPU */
constexpr uint64_t PARTS_BYTES = 1 << 30;   /* and many strands, to be worth reading the parts */

/* Blocks are (reference and class, group of points). */
__global__ void mix_references(mixed_references references, float2 *out) {
    for (uint32_t k = blockIdx.y * THREADS + threadIdx.x; k < references.size;
         k += gridDim.y * THREADS)
        out[static_cast<size_t>(blockIdx.x) * references.size + k] = references.at(blockIdx.x, k);
}

/* Blocks are (transform, chunk). Leaves each chunk's own energy in before_chunk, one place on. */
__global__ void __launch_bounds__(THREADS) convert(job_view view, cufft_arrays arrays) {
    __shared__ double before[spread(CHUNK) + 1];
    sample_span span = segment_span(view.plan, view.job, arrays.hop, blockIdx.x);
    span.start += blockIdx.y * CHUNK;
    float2 samples[POINTS];
    read_span(view.ring, span, samples);
    accumulate_energy(samples, before);
    const size_t transform = blockIdx.x, first = transform * arrays.size + blockIdx.y * CHUNK;
#pragma unroll
    for (int i = 0; i < POINTS; i++) {
        const unsigned n = threadIdx.x + i * THREADS;
        if (n < arrays.size) {
            arrays.spectra[first + n] = samples[i];
            arrays.in_chunk[first + n] = before[spread(n + 1)];
        }
    }
    if (threadIdx.x == 0)
        arrays.before_chunk[transform * (arrays.chunks + 1) + blockIdx.y + 1] =
            before[spread(CHUNK)];
}

/* A block for each transform turns its chunks' energies into running sums. */
__global__ void __launch_bounds__(THREADS) join_chunks(cufft_arrays arrays) {
    double *before = arrays.before_chunk + blockIdx.x * (arrays.chunks + 1ULL);
    const uint32_t share = divide_up(arrays.chunks, THREADS), first = threadIdx.x * share;
    const uint32_t end = min(first + share, arrays.chunks);
    double sum = 0;
    for (uint32_t chunk = first; chunk < end; chunk++)
        sum += before[chunk + 1];
    sum = sum_of_earlier_threads(sum);
    for (uint32_t chunk = first; chunk < end; chunk++)
        before[chunk + 1] = sum += before[chunk + 1];
    if (threadIdx.x == 0)
        before[0] = 0;
}

/* Blocks are (group of lags, transform). */
__global__ void weigh(cufft_arrays arrays, uint32_t length, uint32_t looks, uint32_t transforms) {
    const uint32_t n = blockIdx.x * THREADS + threadIdx.x;
    for (size_t transform = blockIdx.y; transform < transforms && n < arrays.hop;
         transform += gridDim.y) {
        const double *before = arrays.before_chunk + transform * (arrays.chunks + 1);
        const auto through = [&](uint32_t m) {
            return before[m / CHUNK] + arrays.in_chunk[transform * arrays.size + m];
        };
        arrays.weights[transform * arrays.hop + n] = weight_of(
            through(n + length - 1) - (n > 0 ? through(n - 1) : 0), before[arrays.chunks], looks);
    }
}

/* Blocks are (chunk, line). */
__global__ void multiply(job_view view, cufft_arrays arrays, line_batch batch) {
    const line_product product(view, arrays, batch, blockIdx.y);
    float2 *line = arrays.products + static_cast<size_t>(blockIdx.y) * arrays.size;
#pragma unroll
    for (int i = 0; i < POINTS; i++) {
        const uint32_t m = blockIdx.x * CHUNK + i * THREADS + threadIdx.x;
        if (m < arrays.size)
            line[m] = product.at(m);
    }
}

/* Blocks are (group of lags, strip and plane). Adds a look to the batch's lines and, after the
 * last, folds them into the keys. */
__global__ void fold(job_view view, cufft_arrays arrays, line_batch batch, uint64_t first_group) {
    const uint32_t n = blockIdx.x * THREADS + threadIdx.x, bins = view.plan.grid.count;
    const uint32_t number = (first_group + blockIdx.y) / view.planes.count;
    const uint32_t plane = (first_group + blockIdx.y) % view.planes.count;
    const segment_strip strip = segment_strip_of(&view.plan, &view.job, arrays.hop, number);
    if (n >= strip.lags)
        return;
    const uint64_t plane_line = static_cast<uint64_t>(number) * bins + plane * view.planes.bins;
    const uint64_t first = max_u64(plane_line, batch.first);
    const uint64_t end =
        min_u64(plane_line + min(view.planes.bins, bins - plane * view.planes.bins),
                batch.first + batch.most);
    const float *weights =
        arrays.weights + static_cast<size_t>(strip.transform + batch.look) * arrays.hop + n;
    const bool last_look = batch.look == view.plan.looks - 1;
    uint32_t *kept = view.planes.keys + plane * view.planes.size + strip.place + n;
    uint32_t key = last_look && first > plane_line ? *kept : 0;
#pragma unroll 4
    for (size_t line = first - batch.first; line < end - batch.first; line++) {
        const uint32_t bin = line + batch.first - static_cast<uint64_t>(number) * bins;
        const float weight =
            __ldg(weights + size_t{segment_pace_offset(&view.plan, bin)} * arrays.hop);
        float *sum = arrays.sums + line * arrays.hop + n;
        const float score = power_of(__ldg(arrays.products + line * arrays.size + n)) * weight +
                            (batch.look > 0 ? *sum : 0);
        if (!last_look)
            *sum = score;
        key = max(key, key_of(__saturatef(score), line + batch.first - plane_line));
    }
    if (last_look)
        *kept = key;
}

class cufft_method : public batch_method {
  public:
    cufft_method(const method_setup &setup, screened_segments segments)
        : device(setup.device), size(segments.size),
          batch(
              min_u64(power_of_two_from(device.properties.l2CacheSize / 4 / sizeof(float2) / size),
                      LARGEST_BATCH)),
          fft(setup.device, size, batched_fft::halving(batch), work.get(),
              setup.shape.device_bytes) {
        device.load(convert);
        device.load(join_chunks);
        device.load(weigh);
        device.load(multiply);
        device.load(fold);
        const uint32_t planned = batch;
        if (split_correlator::suits(device, size) &&
            (setup.plan.grid.count > 1 || segments.stride > 0))
            splitter.emplace(device, setup.plan, size);
        allocate(setup, segments);
        transform_references(setup, std::min(planned, batch));
        (void)snprintf(setup.shape.method, sizeof setup.shape.method, "%s %u",
                       splitter ? "split, FFT" : "cuFFT", size);
        if (segments.in_parts)
            screen = std::make_unique<parts_screen>(
                setup.device, setup.plan, segments, setup.waveforms,
                spare_memory{products.get(), product_room * sizeof(float2)}, work.get(),
                setup.shape);
        else if (segments.stride > 0)
            screen =
                std::make_unique<gpu_screen>(setup.device, setup.plan, segments, references.get(),
                                             work.get(), 1, false, setup.shape);
    }

    ~cufft_method() override {
        early.clear();
        work.reset();
    }

    /* One set of arrays fills the cache, so only a job's upload and weighing overlap the job
     * before. */
    cudaStream_t stream(uint32_t /*slot*/) const override { return work.get(); }

    cudaStream_t early_stream(uint32_t slot) const override { return early[slot].get(); }

    void score(uint32_t /*slot*/, job_view &view) override {
        const bank_plan &plan = view.plan;
        const uint32_t segments = segment_count(view.job.runs, view.job.lags, arrays.hop);
        view.planes = planes_for(view, keys.get());
        transform_input(view, segments * plan.channels * segment_transforms(&plan));
        if (screen && screen->takes(0, view))
            return score_kept(*screen, view);
        if (splitter)
            check(cudaMemsetAsync(keys.get(), 0,
                                  view.planes.count * view.planes.size * sizeof(uint32_t),
                                  work.get()),
                  "clearing the keys");
        const uint64_t lines = static_cast<uint64_t>(segments) * plan_rows(&plan) * plan.grid.count;
        for (uint64_t first = 0; first < lines; first += batch)
            for (uint32_t look = 0; look < (splitter ? 1 : plan.looks); look++)
                correlate(view,
                          {first, static_cast<uint32_t>(min_u64(batch, lines - first)), look, {}});
    }

  private:
    /* Only the device knows how many lines are kept, so this queues batches for as many as are
     * asked. */
    void score_kept(line_screen &by, job_view &view) {
        const uint32_t asked = view.kept.most;
        by.run(0, work.get(), view, {arrays.spectra, arrays.weights, size, arrays.hop, 0},
               key_room);
        view.kept.most = blocks_for(std::min(asked, view.kept.items), batch) * batch;
        for (uint64_t first = 0; first < view.kept.most; first += batch)
            correlate(view, {first, batch, 0, view.kept});
    }

    void allocate(const method_setup &setup, screened_segments segments) {
        const bank_plan &plan = setup.plan;
        const uint32_t hop = segment_hop(&plan, size), chunks = blocks_for(size, CHUNK);
        const grid_walk walk = grid_walk_for(&plan.grid, size);
        const job_limit limit = setup.set_limits(segments, 1);
        setup.shape.slots =
            std::min(segments.stride > 0 ? BACKEND_MAX_SLOTS : 2U, setup.most_slots);
        std::generate_n(std::back_inserter(early), setup.shape.slots, [] { return make_stream(); });
        const size_t transforms = static_cast<size_t>(plan.channels) * segment_transforms(&plan) *
                                  segment_count(limit.runs, limit.lags, hop);
        const uint64_t room = min_u64(segments.in_parts ? PARTS_BYTES : SPLIT_BYTES,
                                      device.properties.totalGlobalMem / 64);
        const size_t at_once = splitter ? plan.looks : 1;
        if (splitter)
            batch = std::clamp<uint64_t>(room / sizeof(float2) / size / at_once, 1,
                                         transforms / segment_transforms(&plan) * plan.references *
                                             plan.grid.count);
        references = setup.take<float2>(static_cast<size_t>(plan.references) * walk.classes * size);
        spectra = setup.take<float2>(transforms * size);
        in_chunk = setup.take<double>(transforms * size);
        before_chunk = setup.take<double>(transforms * (chunks + 1));
        weights = setup.take<float>(transforms * hop);
        product_room =
            max_u64(at_once * batch * size,
                    segments.in_parts ? parts_screen::least_spare(plan, hop) / sizeof(float2) : 0);
        products = setup.take<float2>(product_room);
        sums = setup.take<float>(plan.looks > at_once ? static_cast<size_t>(batch) * hop : 0);
        key_room = setup.least_keys();
        keys = setup.take<uint32_t>(key_room);
        arrays = {references.get(),
                  spectra.get(),
                  in_chunk.get(),
                  before_chunk.get(),
                  weights.get(),
                  products.get(),
                  sums.get(),
                  size,
                  hop,
                  chunks,
                  walk};
    }

    /* Every plan also runs once here, which loads cuFFT's kernels. */
    void transform_references(const method_setup &setup, uint32_t planned) {
        const unsigned count = setup.plan.references * arrays.walk.classes;
        check(cudaStreamSynchronize(setup.stream), "uploading the references");
        device.launch("mix references", mix_references, {{count, arrays.chunks}, THREADS},
                      work.get(), setup.mixed_for(size), references.get());
        fft.run(references.get(), count);
        check(cudaMemsetAsync(products.get(), 0, sizeof(float2) * planned * size, work.get()),
              "preparing cuFFT");
        fft.run(products.get(), planned);
        fft.run(products.get(), planned - 1);
        check(cudaStreamSynchronize(work.get()), "transforming the references");
    }

    void transform_input(const job_view &view, uint32_t transforms) const {
        device.launch("convert", convert, {{transforms, arrays.chunks}, THREADS}, work.get(), view,
                      arrays);
        device.launch("join chunks", join_chunks, {transforms, THREADS}, work.get(), arrays);
        device.launch(
            "weigh", weigh,
            {{blocks_for(arrays.hop, THREADS), std::min(transforms, LARGEST_BATCH)}, THREADS},
            work.get(), arrays, view.plan.length, view.plan.looks, transforms);
        fft.run(spectra.get(), transforms);
    }

    void correlate(const job_view &view, line_batch lines) const {
        if (splitter)
            return splitter->run(work.get(), view, arrays, lines);
        const auto group_of = [&](uint64_t line) {
            const uint32_t bins = view.plan.grid.count;
            return line / bins * view.planes.count + line % bins / view.planes.bins;
        };
        const uint64_t first_group = group_of(lines.first);
        const unsigned groups = group_of(lines.first + lines.most - 1) - first_group + 1;
        device.launch("multiply", multiply, {{arrays.chunks, lines.most}, THREADS}, work.get(),
                      view, arrays, lines);
        fft.run(products.get(), lines.most);
        device.launch("fold", fold,
                      {{blocks_for(std::min(arrays.hop, view.job.lags), THREADS), groups}, THREADS},
                      work.get(), view, arrays, lines, first_group);
    }

    const gpu &device;
    uint32_t size, batch;
    size_t key_room = 0, product_room = 0;
    owned_stream work = make_stream();
    std::vector<owned_stream> early;
    batched_fft fft;
    std::optional<split_correlator> splitter;
    std::unique_ptr<line_screen> screen;
    cufft_arrays arrays{};
    gpu_array<float2> references, spectra, products;
    gpu_array<double> in_chunk, before_chunk;
    gpu_array<float> weights, sums;
    gpu_array<uint32_t> keys;
};

} // namespace

std::unique_ptr<batch_method> make_cufft_method(const method_setup &setup,
                                                screened_segments segments) {
    return std::make_unique<cufft_method>(setup, segments);
}
