/* The plain method, for any size: product, cuFFT and maximum, in batches that fit the L2 cache. */
#include "kernels/methods/off_chip.cuh"

namespace {

/* One look of consecutive lines. */
struct cufft_batch {
    uint64_t first;
    uint32_t count, look;
    float *sums; /* [line of the batch][hop]: the scores of the looks so far */
};

/* Blocks are (chunk, line). */
__global__ void multiply(job_view view, off_chip_arrays arrays, cufft_batch batch) {
    const line_product product(view, arrays, batch.first + blockIdx.y, batch.look);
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
__global__ void fold(job_view view, off_chip_arrays arrays, cufft_batch batch,
                     uint64_t first_group) {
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
                batch.first + batch.count);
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
        float *sum = batch.sums + line * arrays.hop + n;
        const float score = power_of(__ldg(arrays.products + line * arrays.size + n)) * weight +
                            (batch.look > 0 ? *sum : 0);
        if (!last_look)
            *sum = score;
        key = max(key, key_of(__saturatef(score), line + batch.first - plane_line));
    }
    if (last_look)
        *kept = key;
}

class cufft_method : public off_chip_method {
  public:
    cufft_method(const method_setup &setup, screened_segments segments)
        : off_chip_method(setup, segments, 2),
          sums(take<float>(setup, setup.plan.looks > 1 ? size_t{cached_lines} * arrays.hop : 0)) {
        device.load(multiply);
        device.load(fold);
        take_products(setup, size_t{cached_lines} * arrays.size);
        (void)snprintf(setup.shape.method, sizeof setup.shape.method, "cuFFT %u", arrays.size);
    }

    void score(uint32_t /*slot*/, job_view &view) override {
        transform_input(view);
        const uint64_t lines = line_count(view.plan, view.job.runs, view.job.lags);
        for (uint64_t first = 0; first < lines; first += cached_lines)
            for (uint32_t look = 0; look < view.plan.looks; look++)
                correlate(view, {first, static_cast<uint32_t>(min_u64(cached_lines, lines - first)),
                                 look, sums});
    }

  private:
    void correlate(const job_view &view, cufft_batch lines) const {
        const auto group_of = [&](uint64_t line) {
            const uint32_t bins = view.plan.grid.count;
            return line / bins * view.planes.count + line % bins / view.planes.bins;
        };
        const uint64_t first_group = group_of(lines.first);
        const unsigned groups = group_of(lines.first + lines.count - 1) - first_group + 1;
        device.launch("multiply", multiply, {{arrays.chunks, lines.count}, THREADS}, work.get(),
                      view, arrays, lines);
        fft.run(arrays.products, lines.count);
        device.launch("fold", fold,
                      {{blocks_for(std::min(arrays.hop, view.job.lags), THREADS), groups}, THREADS},
                      work.get(), view, arrays, lines, first_group);
    }

    float *sums;
};

} // namespace

std::unique_ptr<batch_method> make_cufft_method(const method_setup &setup,
                                                screened_segments segments) {
    return std::make_unique<cufft_method>(setup, segments);
}
