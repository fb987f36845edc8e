/* The plain method, for any size: product, cuFFT and maximum, in batches that fit the L2 cache. */
#include "kernels/methods/off_chip.cuh"

namespace {

/* One period of consecutive row FFTs. */
struct cufft_batch {
    uint64_t first;
    uint32_t count, period;
    float *sums; /* [row FFT of the batch][hop]: the scores of the periods so far */
};

/* Blocks are (chunk, row FFT). */
__global__ void multiply(job_view view, off_chip_arrays arrays, cufft_batch batch) {
    const row_fft_product product(view, arrays, batch.first + blockIdx.y, batch.period);
    float2 *row_fft = arrays.products + static_cast<size_t>(blockIdx.y) * arrays.size;
#pragma unroll
    for (int i = 0; i < POINTS; i++) {
        const uint32_t m = blockIdx.x * CHUNK + i * THREADS + threadIdx.x;
        if (m < arrays.size)
            row_fft[m] = product.at(m);
    }
}

/* Blocks are (group of lags, strip and plane). Adds one period to the batch's sums and, after the
 * last period, takes their maximum over the bins into the keys. */
__global__ void fold(job_view view, off_chip_arrays arrays, cufft_batch batch,
                     uint64_t first_group) {
    const uint32_t n = blockIdx.x * THREADS + threadIdx.x, bins = view.plan.grid.count;
    const uint32_t number = (first_group + blockIdx.y) / view.planes.count;
    const uint32_t plane = (first_group + blockIdx.y) % view.planes.count;
    const segment_strip strip = segment_strip_of(&view.plan, &view.job, arrays.hop, number);
    if (n >= strip.lags)
        return;
    const uint64_t plane_row_fft = static_cast<uint64_t>(number) * bins + plane * view.planes.bins;
    const uint64_t first = max_u64(plane_row_fft, batch.first);
    const uint64_t end =
        min_u64(plane_row_fft + min(view.planes.bins, bins - plane * view.planes.bins),
                batch.first + batch.count);
    const float *weights =
        arrays.weights + static_cast<size_t>(strip.transform + batch.period) * arrays.hop + n;
    const bool last_period = batch.period == view.plan.periods - 1;
    uint32_t *kept = view.planes.keys + plane * view.planes.size + strip.place + n;
    uint32_t key = last_period && first > plane_row_fft ? *kept : 0;
#pragma unroll 4
    for (size_t row_fft = first - batch.first; row_fft < end - batch.first; row_fft++) {
        const uint32_t bin = row_fft + batch.first - static_cast<uint64_t>(number) * bins;
        const float weight =
            __ldg(weights + size_t{segment_code_doppler_offset(&view.plan, bin)} * arrays.hop);
        float *sum = batch.sums + row_fft * arrays.hop + n;
        const float score = power_of(__ldg(arrays.products + row_fft * arrays.size + n)) * weight +
                            (batch.period > 0 ? *sum : 0);
        if (!last_period)
            *sum = score;
        key = max(key, key_of(__saturatef(score), row_fft + batch.first - plane_row_fft));
    }
    if (last_period)
        *kept = key;
}

class cufft_method : public off_chip_method {
  public:
    cufft_method(const method_setup &setup, screened_segments segments)
        : off_chip_method(setup, segments, 2),
          sums(
              pool.take<float>(setup.plan.periods > 1 ? size_t{cached_row_ffts} * arrays.hop : 0)) {
        device.load(multiply);
        device.load(fold);
        take_products(size_t{cached_row_ffts} * arrays.size);
        (void)snprintf(setup.shape.method, sizeof setup.shape.method, "cuFFT %u", arrays.size);
    }

    void score(uint32_t /*slot*/, job_view &view) override {
        transform_input(view);
        const uint64_t row_ffts = row_fft_count(view.plan, view.job.runs, view.job.lags);
        for (uint64_t first = 0; first < row_ffts; first += cached_row_ffts)
            for (uint32_t period = 0; period < view.plan.periods; period++)
                correlate(view,
                          {first, static_cast<uint32_t>(min_u64(cached_row_ffts, row_ffts - first)),
                           period, sums});
    }

  private:
    void correlate(const job_view &view, cufft_batch row_ffts) const {
        const auto group_of = [&](uint64_t row_fft) {
            const uint32_t bins = view.plan.grid.count;
            return row_fft / bins * view.planes.count + row_fft % bins / view.planes.bins;
        };
        const uint64_t first_group = group_of(row_ffts.first);
        const unsigned groups = group_of(row_ffts.first + row_ffts.count - 1) - first_group + 1;
        device.launch("multiply", multiply, {{arrays.chunks, row_ffts.count}, THREADS}, work.get(),
                      view, arrays, row_ffts);
        fft.run(arrays.products, row_ffts.count);
        device.launch("fold", fold,
                      {{blocks_for(std::min(arrays.hop, view.job.lags), THREADS), groups}, THREADS},
                      work.get(), view, arrays, row_ffts, first_group);
    }

    float *sums;
};

} // namespace

owned_method make_cufft_method(const method_setup &setup, screened_segments segments) {
    return std::make_unique<cufft_method>(setup, segments);
}
