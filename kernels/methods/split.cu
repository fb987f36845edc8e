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
DEVICE void split_line(const job_view &view, const cufft_arrays &arrays, const line_batch &batch,
                       uint32_t of_batch, uint32_t length) {
    const uint32_t stride = length / POINTS, number = blockIdx.x * SPLIT_THREADS + threadIdx.x;
    const uint32_t column = number & (stride - 1), first = (number - column) * POINTS + column;
    float2 *line = arrays.products + size_t{of_batch} * arrays.size;
    const line_product product(view, arrays, batch, of_batch);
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

/* Blocks are (group of columns, lines). The rows have `length` points until this pass. */
template <bool FIRST>
__global__ void __launch_bounds__(SPLIT_THREADS)
    split(job_view view, cufft_arrays arrays, line_batch batch, uint32_t length) {
    for (uint32_t line = blockIdx.y, count = batch.count(); line < count; line += gridDim.y)
        split_line<FIRST>(view, arrays, batch, line, length);
}

/* Blocks are (row, group of lines). Lines of one strip and plane meet in registers. */
template <int N>
__global__ void __launch_bounds__(N / POINTS, LARGEST_ROW / N)
    finish_rows(job_view view, cufft_arrays arrays, line_batch batch) {
    using fft = block_fft<N>;
    const fft transformer;
    const uint32_t rows = gridDim.x, bins = view.plan.grid.count;
    uint32_t first_lag = 0;
    for (uint32_t digit = 1; digit < rows; digit *= POINTS)
        first_lag = first_lag * POINTS + blockIdx.x / digit % POINTS;
    first_lag += fft::first_output() * rows;

    const uint32_t count = batch.count(), group = divide_up(count, gridDim.y);
    const uint32_t end = min((blockIdx.y + 1) * group, count);
    for (uint32_t line = blockIdx.y * group; line < end;) {
        const uint64_t first_line = batch.line(line);
        const uint32_t number = first_line / bins, first_bin = first_line % bins;
        const uint32_t plane = first_bin / view.planes.bins, lowest = plane * view.planes.bins;
        uint32_t keys[POINTS] = {};
        for (uint32_t bin = first_bin; bin < min(bins, lowest + view.planes.bins) && line < end &&
                                       batch.line(line) == first_line + bin - first_bin;
             bin++, line++) {
            const float2 *row =
                arrays.products + (static_cast<size_t>(line) * rows + blockIdx.x) * N;
            float2 points[POINTS];
#pragma unroll
            for (int i = 0; i < POINTS; i++)
                points[i] = __ldcs(row + threadIdx.x + i * fft::THREADS);
            transformer.run(points);
#pragma unroll
            for (int i = 0; i < POINTS; i++)
                keys[i] = max(keys[i], key_of(power_of(points[i]), bin - lowest));
        }
        const segment_strip strip = segment_strip_of(&view.plan, &view.job, arrays.hop, number);
        const float *weights = arrays.weights + static_cast<size_t>(strip.transform) * arrays.hop;
        const key_writer out(view, strip, first_bin);
#pragma unroll
        for (int i = 0; i < POINTS; i++) {
            const uint32_t lag = first_lag + i * fft::THREADS * rows;
            if (lag < strip.lags)
                out.raise(lag, key_weighed(keys[i], __ldg(weights + lag)));
        }
    }
}

uint32_t row_size_for(uint32_t size) {
    while (size > LARGEST_ROW)
        size /= POINTS;
    return size;
}

} // namespace

bool split_correlator::suits(const gpu &device, const bank_plan &plan, uint32_t size) {
    return !device.host.force_cufft && plan.looks == 1 && size > LARGEST_ROW &&
           size <= LARGEST_SIZE && device.holds_shared(block_fft<LARGEST_ROW>::SHARED_BYTES);
}

split_correlator::split_correlator(const gpu &device, uint32_t size)
    : device(device), row_size(row_size_for(size)) {
    const auto choose = [&](auto points) {
        if (row_size == points) {
            shared_bytes = block_fft<points>::SHARED_BYTES;
            finish = finish_rows<points>;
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
    const uint32_t at_once = lines.kept.lines ? blocks_for(8ULL * processors, columns) : lines.most;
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
