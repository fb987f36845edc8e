/* The split method: an FFT too large for shared memory is split into rows that fit there.
 *
 * Each split is a pass of 16-point transforms that turns one row into 16, each a sixteenth as long.
 * The first also takes the product. Then a block transforms each row, as the fused method does. A
 * row holds the lags whose lowest hexadecimal digits are those of its own number, reversed. */
#include "kernels/device/fft.cuh"
#include "kernels/methods/off_chip.cuh"
#include "kernels/partitioned/partitioned_screen.cuh"

namespace {

constexpr unsigned SPLIT_THREADS = 128, SMALLEST_ROW = 512, LARGEST_ROW = 8192;
constexpr uint32_t LARGEST_SIZE = 1 << 24; /* a float holds each twiddle's angle exactly */
constexpr size_t BATCH_BYTES = 512 << 20;  /* filling the GPU takes many row FFTs at once */

/* A range of a job's row FFTs or, behind a screen, of those that were kept. */
struct row_fft_batch {
    uint64_t first;
    uint32_t most;
    kept_row_ffts kept;

    DEVICE uint32_t count() const {
        return kept.row_ffts ? min_u64(max_u64(*kept.count, first) - first, most) : most;
    }

    DEVICE uint64_t row_fft(uint32_t of_batch) const {
        return kept.row_ffts ? kept.row_ffts[first + of_batch] : first + of_batch;
    }
};

template <bool FIRST>
DEVICE void split_row_fft(const job_view &view, const off_chip_arrays &arrays, row_fft_batch batch,
                          uint32_t of_batch, uint32_t length) {
    const uint32_t stride = length / POINTS, number = blockIdx.x * SPLIT_THREADS + threadIdx.x;
    const uint32_t column = number & (stride - 1), first = (number - column) * POINTS + column;
    float2 *row_fft = arrays.products + size_t{of_batch} * arrays.size;
    const row_fft_product product(view, arrays, batch.row_fft(of_batch / view.plan.periods),
                                  of_batch % view.plan.periods);
    float2 points[POINTS], rotations[POINTS];
#pragma unroll
    for (int i = 0; i < POINTS; i++)
        points[i] = FIRST ? product.at(first + i * stride) : row_fft[first + i * stride];
    run_stages<1>(points, plain_twiddles());
    row_fft[first] = points[0];
#pragma unroll
    for (int i = 1; i < POINTS; i++) {
        const int lowest_bit = i & -i;
        rotations[i] = i == lowest_bit
                           ? phasor(static_cast<float>(column * i) / static_cast<float>(length))
                           : times(rotations[lowest_bit], rotations[i - lowest_bit]);
        row_fft[first + i * stride] = times(points[i], rotations[i]);
    }
}

/* Blocks are (group of columns, row FFT and period). Rows have `length` points before this pass. */
template <bool FIRST>
__global__ void __launch_bounds__(SPLIT_THREADS)
    split(job_view view, off_chip_arrays arrays, row_fft_batch batch, uint32_t length) {
    for (uint32_t row_fft = blockIdx.y, count = batch.count() * view.plan.periods; row_fft < count;
         row_fft += gridDim.y)
        split_row_fft<FIRST>(view, arrays, batch, row_fft, length);
}

/* One thread's share of a row, whose outputs are the lags from `first_lag` on, `apart` apart. */
template <int N, bool INTEGRATES>
struct row_search {
    using fft = block_fft<N>;

    uint32_t first_lag, apart;
    const fft transformer{};

    DEVICE float weight_at(const float *weights, int i, uint32_t lags) const {
        return first_lag + i * apart < lags ? __ldg(weights + (first_lag + i * apart)) : 0;
    }

    /* A lag's weight is the same in every bin, so with one period the caller applies it. */
    DEVICE void measure(const off_chip_arrays &arrays, const float2 *row, const float *weights,
                        uint32_t periods, uint32_t lags, float (&sums)[POINTS]) const {
        for (uint32_t period = 0; period < (INTEGRATES ? periods : 1); period++) {
            float2 points[POINTS];
#pragma unroll
            for (int i = 0; i < POINTS; i++)
                points[i] = __ldcs(row + threadIdx.x + i * fft::THREADS);
            transformer.run(points);
#pragma unroll
            for (int i = 0; i < POINTS; i++)
                sums[i] = INTEGRATES
                              ? fmaf(power_of(points[i]), weight_at(weights, i, lags), sums[i])
                              : power_of(points[i]);
            row += arrays.size;
            weights += arrays.hop;
        }
    }
};

/* Blocks are (row, group of row FFTs). The maximum over a plane's bins is taken in registers. */
template <int N, bool INTEGRATES>
__global__ void __launch_bounds__(N / POINTS, LARGEST_ROW / N)
    finish_rows(job_view view, off_chip_arrays arrays, row_fft_batch batch) {
    using fft = block_fft<N>;
    const uint32_t rows = gridDim.x, bins = view.plan.grid.count;
    const uint32_t periods = INTEGRATES ? view.plan.periods : 1;
    uint32_t reversed = 0;
    for (uint32_t digit = 1; digit < rows; digit *= POINTS)
        reversed = reversed * POINTS + blockIdx.x / digit % POINTS;
    const row_search<N, INTEGRATES> search = {reversed + fft::first_output() * rows,
                                              fft::THREADS * rows};

    const uint32_t count = batch.count(), group = divide_up(count, gridDim.y);
    const uint32_t end = min((blockIdx.y + 1) * group, count);
    for (uint32_t row_fft = blockIdx.y * group; row_fft < end;) {
        const uint64_t first_row_fft = batch.row_fft(row_fft);
        const uint32_t number = first_row_fft / bins, first_bin = first_row_fft % bins;
        const uint32_t plane = first_bin / view.planes.bins, lowest = plane * view.planes.bins;
        const segment_strip strip = segment_strip_of(&view.plan, &view.job, arrays.hop, number);
        const float *weights = arrays.weights + static_cast<size_t>(strip.transform) * arrays.hop;
        uint32_t keys[POINTS] = {};
        for (uint32_t bin = first_bin;
             bin < min(bins, lowest + view.planes.bins) && row_fft < end &&
             batch.row_fft(row_fft) == first_row_fft + bin - first_bin;
             bin++, row_fft++) {
            const size_t doppler_offset =
                INTEGRATES ? segment_code_doppler_offset(&view.plan, bin) : 0;
            float sums[POINTS] = {};
            search.measure(arrays,
                           arrays.products + (size_t{row_fft} * periods * rows + blockIdx.x) * N,
                           weights + doppler_offset * arrays.hop, periods, strip.lags, sums);
#pragma unroll
            for (int i = 0; i < POINTS; i++)
                keys[i] = max(keys[i], key_of(sums[i], bin - lowest));
        }
        const key_writer out(view, strip, first_bin);
#pragma unroll
        for (int i = 0; i < POINTS; i++) {
            const uint32_t lag = search.first_lag + i * search.apart;
            if (lag < strip.lags)
                out.raise(lag, key_normalised(keys[i], INTEGRATES ? 1 : __ldg(weights + lag)));
        }
    }
}

/* Rows of 8,192 points need 68 KB of shared memory. Pascal has 48 KB and Turing 64. */
uint32_t largest_row(const gpu &device) {
    return LARGEST_ROW / (device.holds_shared(block_fft<LARGEST_ROW>::SHARED_BYTES) ? 1 : 2);
}

class split_method : public off_chip_method {
  public:
    split_method(const method_setup &setup, screened_segments segments)
        : off_chip_method(setup, segments, segments.stride > 0 ? BACKEND_MAX_SLOTS : 2),
          key_room(setup.least_keys()), row_size(segments.size) {
        const bank_plan &plan = setup.plan;
        bank_shape &shape = setup.shape;
        device.load(split<true>);
        device.load(split<false>);
        while (row_size > largest_row(device))
            row_size /= POINTS;
        load_finish<LARGEST_ROW>(plan.periods > 1);
        (void)snprintf(shape.method, sizeof shape.method, "split, FFT %u", arrays.size);

        /* The partitioned screen borrows the products' memory, and may need more of it. */
        const size_t row_fft_bytes = sizeof(float2) * arrays.size * plan.periods;
        const size_t room =
            min_u64(segments.partitioned ? partitioned_screen::WANTED_SPARE : BATCH_BYTES,
                    device.properties.totalGlobalMem / 64);
        batch = std::clamp<uint64_t>(room / row_fft_bytes, 1,
                                     row_fft_count(plan, shape.limit.runs, shape.limit.lags));
        const size_t bytes =
            max_u64(batch * row_fft_bytes,
                    segments.partitioned ? partitioned_screen::least_spare(plan, arrays.hop) : 0);
        take_products(bytes / sizeof(float2));
        if (segments.partitioned)
            screen = std::make_unique<partitioned_screen>(
                setup.device, plan, segments, setup.waveforms, spare_memory{arrays.products, bytes},
                work.get(), shape);
        else if (segments.stride > 0)
            screen = std::make_unique<gpu_screen>(setup.device, plan, segments, arrays.references,
                                                  work.get(), 1, false, shape);
    }

    ~split_method() override { work.reset(); } /* which waits, before the screen is freed */

    void score(uint32_t /*slot*/, job_view &view) override {
        transform_input(view);
        if (screen && screen->takes(0, view))
            return score_kept(view);
        queue_zeros(view.planes.keys, view.planes.count * view.planes.size, work.get());
        const uint64_t row_ffts = row_fft_count(view.plan, view.job.runs, view.job.lags);
        for (uint64_t first = 0; first < row_ffts; first += batch)
            correlate(view, {first, static_cast<uint32_t>(min_u64(batch, row_ffts - first)), {}});
    }

  private:
    template <uint32_t N>
    void load_finish(bool integrates) {
        if constexpr (N > SMALLEST_ROW)
            if (row_size < N)
                return load_finish<N / 2>(integrates);
        finish = integrates ? finish_rows<N, true> : finish_rows<N, false>;
        shared_bytes = block_fft<N>::SHARED_BYTES;
        device.load(finish, shared_bytes);
    }

    /* Only the GPU knows how many row FFTs the screen keeps, so this queues enough batches for the
     * caller's estimate. */
    void score_kept(job_view &view) {
        const uint32_t asked = view.kept.most;
        screen->run(0, work.get(), view,
                    {arrays.spectra, arrays.weights, arrays.size, arrays.hop, 0}, key_room);
        view.kept.most = blocks_for(std::min(asked, view.kept.items), batch) * batch;
        for (uint64_t first = 0; first < view.kept.most; first += batch)
            correlate(view, {first, batch, view.kept});
    }

    /* Takes the maximum of the keys, which start each job at 0, and the batch's scores. */
    void correlate(const job_view &view, row_fft_batch row_ffts) const {
        const uint32_t columns = arrays.size / POINTS / SPLIT_THREADS,
                       processors = device.properties.multiProcessorCount;
        const uint32_t at_once = row_ffts.kept.row_ffts
                                     ? blocks_for(8ULL * processors, columns)
                                     : min_u64(row_ffts.most * view.plan.periods, UINT16_MAX);
        for (uint32_t length = arrays.size; length > row_size; length /= POINTS)
            device.launch("split", length == arrays.size ? split<true> : split<false>,
                          {{columns, at_once}, SPLIT_THREADS}, work.get(), view, arrays, row_ffts,
                          length);
        const uint32_t rows = arrays.size / row_size;
        const uint32_t resident = processors * (LARGEST_ROW / row_size);
        device.launch("finish rows", finish,
                      {{rows, std::clamp(resident / rows, 1U, row_ffts.most)},
                       row_size / POINTS,
                       shared_bytes},
                      work.get(), view, arrays, row_ffts);
    }

    void (*finish)(job_view, off_chip_arrays, row_fft_batch);
    size_t key_room, shared_bytes;
    uint32_t row_size, batch; /* in points, and in row FFTs */
    std::unique_ptr<row_fft_screen> screen;
};

} // namespace

bool can_split(const gpu &device, uint32_t size) {
    return !device.host.force_cufft && size > largest_row(device) && size <= LARGEST_SIZE;
}

owned_method make_split_method(const method_setup &setup, screened_segments segments) {
    return std::make_unique<split_method>(setup, segments);
}
