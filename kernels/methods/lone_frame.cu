#include "kernels/methods/lone_frame.cuh"

namespace {

/* Reads up to a frame of new samples over the bus, in whole 16-byte words. A word's bytes beyond
 * the samples are either what the device has already, or will be read again. */
struct frame_fetch {
    static constexpr int WORDS = LARGEST_FRAME * sizeof(float2) / sizeof(uint4) / FRAME_THREADS + 1;
    uint4 words[WORDS];
    uint64_t first, end, mask;

    DEVICE frame_fetch(const sample_ring &host, position_range range) {
        const size_t bytes = ring_sample_bytes(&host);
        first = range.begin * bytes / sizeof(uint4) + threadIdx.x;
        end = divide_up(range.end * bytes, sizeof(uint4));
        mask = host.capacity * bytes / sizeof(uint4) - 1;
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            if (first + i * FRAME_THREADS < end)
                words[i] = __ldcv(reinterpret_cast<const uint4 *>(host.bytes) +
                                  ((first + i * FRAME_THREADS) & mask));
    }

    DEVICE void store(const sample_ring &device) const {
#pragma unroll
        for (int i = 0; i < WORDS; i++)
            if (first + i * FRAME_THREADS < end)
                reinterpret_cast<uint4 *>(device.bytes)[(first + i * FRAME_THREADS) & mask] =
                    words[i];
    }
};

/* Runs `work` once the ticket is released, and returns whether it was. The first kernel in the
 * queue makes a dry run while it waits, because instruction cache misses would dominate its
 * time. */
template <class Work>
DEVICE bool when_released(const lone_frame &frame, const job_view &view, Work work) {
#pragma unroll 1
    for (int real = frame.held.is_first ? 0 : 1; real < 2; real++) {
        if (real && !frame.held.wait())
            return false;
        frame_fetch(frame.host, real ? frame.fresh : position_range{}).store(view.ring);
        __syncthreads();
        work(real);
    }
    return true;
}

/* The block calls this once its candidates are written. */
DEVICE void raise_flag(const job_view &view, uint32_t done) {
    __syncthreads();
    if (threadIdx.x == 0) {
        __threadfence_system();
        if (done)
            *static_cast<volatile uint32_t *>(&view.output.status->done) = 1;
    }
}

/* Makes a frame's record, and reports how many of its new samples are not finite. */
DEVICE void transform_frame(const frame_fft &transformer, const job_view &view, int64_t frame,
                            frame_record out, bool real) {
    const unsigned count = warp_sum(record_frame(transformer, view, 0, frame, out));
    __shared__ uint32_t counts[FRAME_THREADS / WARP];
    if (threadIdx.x % WARP == 0)
        counts[threadIdx.x / WARP] = count;
    __syncthreads();
    if (threadIdx.x == 0 && real && counts[0] + counts[1] > 0)
        view.output.status->non_finite = counts[0] + counts[1];
}

DEVICE void report_row(const job_view &view, uint32_t row, uint32_t *keys) {
    job_lag_frame lag_frame = job_lag_frame_of(&view.plan, &view.job, row);
    lag_frame.place = static_cast<size_t>(lag_frame.start);
    const lag_frame_summary summary =
        report_lag_frame(view, {keys, 1, view.plan.grid.count, 0}, lag_frame, row);
    if (threadIdx.x % WARP == 0)
        view.output.lag_frames[row] = summary;
}

/* With few row FFTs, one block does everything. It sums old energies before the samples arrive, and
 * stores the frame's record after raising the flag. */
__global__ void __launch_bounds__(FRAME_THREADS)
    answer(job_view view, frame_arrays arrays, lone_frame frame) {
    __shared__ float2 spectrum[FRAME_FFT];
    __shared__ double energies[LARGEST_FRAME + 1];
    __shared__ uint32_t keys[FEW_ROW_FFTS * LARGEST_FRAME];
    const bank_plan &plan = view.plan;
    const frame_fft transformer;
    frame_windows windows(plan, arrays, 0, frame.number);
    const auto work = [&](bool real) {
        transform_frame(transformer, view, frame.number, {spectrum, energies}, real);
        windows.set_weights(plan, energies);
        for (uint32_t row = 0; row < plan.references; row++) {
            correlate_frame(transformer, plan, arrays, spectrum, row, {0, plan.grid.count}, 0);
            windows.write_keys(view, arrays, frame.number, keys + row * LARGEST_FRAME);
        }
        __syncthreads();
        for (uint32_t row = threadIdx.x / WARP; row < plan.references; row += FRAME_THREADS / WARP)
            report_row(view, row, keys + row * LARGEST_FRAME);
        raise_flag(view, real);
    };
    if (!when_released(frame, view, work))
        return;
    const frame_record kept = kept_record(plan, arrays, 0, frame.number);
    for (uint32_t i = threadIdx.x; i < FRAME_FFT; i += FRAME_THREADS) {
        kept.spectrum[i] = spectrum[i];
        if (i <= plan.frame)
            kept.energies[i] = energies[i];
    }
}

/* With many row FFTs, one block reads and transforms the frame for answer_together(). */
__global__ void __launch_bounds__(FRAME_THREADS)
    receive(job_view view, frame_arrays arrays, lone_frame frame) {
    const frame_fft transformer;
    const frame_record kept = kept_record(view.plan, arrays, 0, frame.number);
    frame_windows windows(view.plan, arrays, 0, frame.number);
    const bool is_released = when_released(frame, view, [&](bool real) {
        transform_frame(transformer, view, frame.number, kept, real);
        windows.set_weights(view.plan, kept.energies);
#pragma unroll
        for (int i = 0; i < frame_windows::COUNT; i++)
            frame.scratch->weights[threadIdx.x + i * FRAME_THREADS] = windows.weights[i];
    });
    if (threadIdx.x == 0)
        frame.scratch->is_released = is_released;
}

/* Whether this block is the last of `blocks` to arrive, and so sees all that they wrote. */
DEVICE bool is_last(uint32_t *count, uint32_t blocks) {
    __syncthreads();
    bool last = false;
    if (threadIdx.x == 0) {
        __threadfence();
        last = atomicInc(count, blocks - 1) == blocks - 1;
        __threadfence();
    }
    return __syncthreads_or(last);
}

/* Blocks are (row, some bins). The last block of each row to finish reports the row. */
__global__ void __launch_bounds__(FRAME_THREADS)
    answer_together(job_view view, frame_arrays arrays, lone_frame frame, uint32_t bins_each) {
    __shared__ uint32_t keys[LARGEST_FRAME];
    if (!frame.scratch->is_released)
        return;
    const bank_plan &plan = view.plan;
    const uint32_t row = blockIdx.x, first = blockIdx.y * bins_each;
    row_scratch &ours = frame.rows[row];
    correlate_frame(frame_fft(), plan, arrays, kept_record(plan, arrays, 0, frame.number).spectrum,
                    row, {first, min(first + bins_each, plan.grid.count)}, 0);
    for_windows(view, arrays, frame.number,
                [&](int, uint32_t lag, uint32_t power) { atomicMax(ours.keys + lag, power); });
    if (!is_last(&ours.blocks_done, gridDim.y))
        return;
    for_windows(view, arrays, frame.number, [&](int i, uint32_t lag, uint32_t) {
        keys[lag] = key_normalised(atomicExch(ours.keys + lag, 0),
                                   frame.scratch->weights[threadIdx.x + i * FRAME_THREADS]);
    });
    __syncthreads();
    if (threadIdx.x < WARP) {
        report_row(view, row, keys);
        __threadfence_system();
    }
    raise_flag(view, is_last(&frame.scratch->rows_done, gridDim.x));
}

} // namespace

void load_lone_frame(const gpu &device) {
    device.load(answer);
    device.load(receive);
    device.load(answer_together);
}

void launch_lone_frame(const gpu &device, cudaStream_t stream, const job_view &view,
                       const frame_arrays &arrays, const lone_frame &frame) {
    const char *name = frame.held.words ? "await frame" : "answer frame";
    device.launch(name, frame.scratch ? receive : answer, frame_blocks(1), stream, view, arrays,
                  frame);
    if (!frame.scratch)
        return;
    const uint32_t rows = view.plan.references, bins = view.plan.grid.count;
    const uint32_t each = std::min(
        bins, blocks_for(uint64_t{rows} * bins, 8 * device.properties.multiProcessorCount));
    device.launch("score frame", answer_together, frame_blocks({rows, blocks_for(bins, each)}),
                  stream, view, arrays, frame, each);
}
