/* A transform too large for the chip is split into rows that are not.
 *
 * Each split is a pass of 16-point transforms that turns one row into 16, each a sixteenth as long.
 * The first also takes the product. Then a block transforms each row, as the fused method does. A
 * row holds the lags whose lowest hexadecimal digits are those of its own number, reversed. */
#include "kernels/device/fft.cuh"
#include "kernels/methods/lines.cuh"

namespace {

constexpr unsigned SPLIT_THREADS = 128, LARGEST_ROW = 8192;
constexpr uint32_t LARGEST_SIZE = 1 << 24; /* a float holds each twiddle's angle exactly */

template <bool FIRST>
DEVICE void split_line(const job_view &view, const cufft_arrays &arrays, line_batch batch,
                       uint32_t of_batch, uint32_t length) {
    const uint32_t stride = length / POINTS, number = blockIdx.x * SPLIT_THREADS + threadIdx.x;
    const uint32_t column = number & (stride - 1), first = (number - column) * POINTS + column;
    float2 *line = arrays.products + size_t{of_batch} * arrays.size;
    batch.look = of_batch % view.plan.looks;
    const line_product product(view, arrays, batch, of_batch / view.plan.looks);
    float2 points[POINTS], turns[POINTS];
#pragma unroll
    for (int i = 0; i < POINTS; i++)
        points[i] = FIRST ? product.at(first + i * stride) : line[first + i * stride];
    run_stages<1>(points, plain_twiddles());
    line[first] = points[0];
#pragma unroll
    for (int i = 1; i < POINTS; i++) {
        const int lowest_bit = i & -i;
        turns[i] = i == lowest_bit
                       ? phasor(static_cast<float>(column * i) / static_cast<float>(length))
                       : times(turns[lowest_bit], turns[i - lowest_bit]);
        line[first + i * stride] = times(points[i], turns[i]);
    }
}

/* Blocks are (group of columns, lines' looks). The rows have `length` points until this pass. */
template <bool FIRST>
__global__ void __launch_bounds__(SPLIT_THREADS)
    split(job_view view, cufft_arrays arrays, line_batch batch, uint32_t length) {
    for (uint32_t line = blockIdx.y, count = batch.count() * view.plan.looks; line < count;
         line += gridDim.y)
        split_line<FIRST>(view, arrays, batch, line, length);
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

    /* A lag's weight is the same at every frequency, so with one look it waits until the end. */
    DEVICE void measure(const cufft_arrays &arrays, const float2 *row, const float *weights,
                        uint32_t looks, uint32_t lags, float (&sums)[POINTS]) const {
        for (uint32_t look = 0; look < (INTEGRATES ? looks : 1); look++) {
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

/* Blocks are (row, group of lines). Lines of one strip and plane meet in registers. */
template <int N, bool INTEGRATES>
__global__ void __launch_bounds__(N / POINTS, LARGEST_ROW / N)
    finish_rows(job_view view, cufft_arrays arrays, line_batch batch) {
    using fft = block_fft<N>;
    const uint32_t rows = gridDim.x, bins = view.plan.grid.count;
    const uint32_t looks = INTEGRATES ? view.plan.looks : 1;
    uint32_t reversed = 0;
    for (uint32_t digit = 1; digit < rows; digit *= POINTS)
        reversed = reversed * POINTS + blockIdx.x / digit % POINTS;
    const row_search<N, INTEGRATES> search = {reversed + fft::first_output() * rows,
                                              fft::THREADS * rows};

    const uint32_t count = batch.count(), group = divide_up(count, gridDim.y);
    const uint32_t end = min((blockIdx.y + 1) * group, count);
    for (uint32_t line = blockIdx.y * group; line < end;) {
        const uint64_t first_line = batch.line(line);
        const uint32_t number = first_line / bins, first_bin = first_line % bins;
        const uint32_t plane = first_bin / view.planes.bins, lowest = plane * view.planes.bins;
        const segment_strip strip = segment_strip_of(&view.plan, &view.job, arrays.hop, number);
        const float *weights = arrays.weights + static_cast<size_t>(strip.transform) * arrays.hop;
        uint32_t keys[POINTS] = {};
        for (uint32_t bin = first_bin; bin < min(bins, lowest + view.planes.bins) && line < end &&
                                       batch.line(line) == first_line + bin - first_bin;
             bin++, line++) {
            const size_t paced = INTEGRATES ? segment_pace_offset(&view.plan, bin) : 0;
            float sums[POINTS] = {};
            search.measure(arrays, arrays.products + (size_t{line} * looks * rows + blockIdx.x) * N,
                           weights + paced * arrays.hop, looks, strip.lags, sums);
#pragma unroll
            for (int i = 0; i < POINTS; i++)
                keys[i] = max(keys[i], key_of(sums[i], bin - lowest));
        }
        const key_writer out(view, strip, first_bin);
#pragma unroll
        for (int i = 0; i < POINTS; i++) {
            const uint32_t lag = search.first_lag + i * search.apart;
            if (lag < strip.lags)
                out.raise(lag, key_weighed(keys[i], INTEGRATES ? 1 : __ldg(weights + lag)));
        }
    }
}

uint32_t row_size_for(uint32_t size) {
    while (size > LARGEST_ROW)
        size /= POINTS;
    return size;
}

} // namespace

bool split_correlator::suits(const gpu &device, uint32_t size) {
    return !device.host.force_cufft && size > LARGEST_ROW && size <= LARGEST_SIZE &&
           device.holds_shared(block_fft<LARGEST_ROW>::SHARED_BYTES);
}

split_correlator::split_correlator(const gpu &device, const bank_plan &plan, uint32_t size)
    : device(device), row_size(row_size_for(size)) {
    const auto choose = [&](auto points) {
        if (row_size == points) {
            shared_bytes = block_fft<points>::SHARED_BYTES;
            finish = plan.looks > 1 ? finish_rows<points, true> : finish_rows<points, false>;
        }
    };
    choose(std::integral_constant<uint32_t, 1024>());
    choose(std::integral_constant<uint32_t, 2048>());
    choose(std::integral_constant<uint32_t, 4096>());
    choose(std::integral_constant<uint32_t, LARGEST_ROW>());
    device.load(split<true>);
    device.load(split<false>);
    device.load(finish, shared_bytes);
}

void split_correlator::run(cudaStream_t stream, const job_view &view, const cufft_arrays &arrays,
                           line_batch lines) const {
    const uint32_t columns = arrays.size / POINTS / SPLIT_THREADS,
                   processors = device.properties.multiProcessorCount;
    const uint32_t at_once = lines.kept.lines ? blocks_for(8ULL * processors, columns)
                                              : min_u64(lines.most * view.plan.looks, UINT16_MAX);
    for (uint32_t length = arrays.size; length > row_size; length /= POINTS)
        device.launch("split", length == arrays.size ? split<true> : split<false>,
                      {{columns, at_once}, SPLIT_THREADS}, stream, view, arrays, lines, length);
    const uint32_t rows = arrays.size / row_size;
    const uint32_t resident = processors * (LARGEST_ROW / row_size);
    device.launch(
        "finish rows", finish,
        {{rows, std::clamp(resident / rows, 1U, lines.most)}, row_size / POINTS, shared_bytes},
        stream, view, arrays, lines);
}
