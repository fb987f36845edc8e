#include "kernels/cross/notch_filter.cuh"

#include "kernels/device/samples.cuh"

/* `frames` is [frame][size]. Every FFT is forward: FFT(conj(x)) = conj(IFFT(x)). */

namespace {

constexpr unsigned THREADS = 256;

DEVICE uint32_t thread_number() {
    return blockIdx.x * THREADS + threadIdx.x;
}

/* Frames past the last repeat it, so that one FFT plan serves for any count. */
__global__ void window_frames(line_frames all, uint32_t points, bool is_measured,
                              const float2 *samples, float2 *frames) {
    const uint32_t i = thread_number(), k = i & (all.size - 1);
    if (i >= points)
        return;
    const uint32_t frame = is_measured ? line_measured_frame(all, i / all.size) : i / all.size;
    const float2 sample = samples[line_frame_start(all, frame) + k];
    const float weight = line_window(all.size, k);
    frames[i] = {sample.x * weight, sample.y * weight};
}

/* A thread for each bin, here and in the next two. It also starts the gains and the counts. */
__global__ void measure_levels(const float2 *frames, line_levels levels, uint32_t own, float *gains,
                               bool *has_lines, uint32_t *counts) {
    const uint32_t bin = thread_number();
    for (uint32_t octave = bin; octave < LINE_LEVELS; octave += gridDim.x * THREADS)
        counts[octave] = 0;
    if (bin >= levels.size)
        return;
    for (uint32_t turn = 0; turn < LINE_FRAMES; turn++)
        line_measure(levels, bin, turn, power_of(frames[turn * levels.size + bin]));
    gains[own * levels.size + bin] = own ? gains[bin] : 1;
    if (bin == 0)
        has_lines[own] = own && has_lines[0];
}

__global__ void count_lines(line_levels levels, uint32_t *counts, bool *is_seen) {
    const uint32_t bin = thread_number();
    if (bin < levels.size && line_is_at(levels, bin)) {
        atomicAdd(&counts[static_cast<int>(levels.mean[bin])], 1);
        *is_seen = true;
    }
}

__global__ void notch_lines(line_levels levels, const uint32_t *counts, float *gains,
                            bool *has_lines) {
    const uint32_t bin = thread_number();
    if (bin < levels.size && line_is_at(levels, bin) &&
        line_notch(levels, bin, line_least_notched(counts), gains))
        *has_lines = true;
}

__global__ void apply_gains(uint32_t size, uint32_t points, const float *gains, float2 *frames) {
    const uint32_t i = thread_number();
    const float gain = gains[i & (size - 1)];
    if (i < points)
        frames[i] = {frames[i].x * gain, -frames[i].y * gain};
}

__global__ void add_frames(line_frames all, const bool *has_lines, const float2 *frames,
                           float2 *samples) {
    const uint32_t n = thread_number();
    if (n >= all.count || !*has_lines)
        return;
    const uint32_t last = line_last_frame(all, n);
    float2 sum = {};
    float squares = 0;
    for (uint32_t frame = last - min(last, 2U); frame <= last; frame++) {
        const uint32_t k = n - line_frame_start(all, frame);
        if (k >= all.size)
            continue;
        const float weight = line_window(all.size, k);
        const float2 value = frames[frame * all.size + k];
        sum = {sum.x + weight * value.x, sum.y + weight * value.y};
        squares += weight * weight;
    }
    const float gain = line_gain(squares) / static_cast<float>(all.size);
    samples[n] = {sum.x * gain, -sum.y * gain};
}

gpu::launch_shape threads_for(size_t count) {
    return {blocks_for(count, THREADS), THREADS};
}

} // namespace

notch_filter::notch_filter(gpu &device, uint32_t length, size_t most, cudaStream_t stream,
                           cross_shape &taken)
    : device(device), stream(stream), all{line_frame_size(length), static_cast<uint32_t>(most)},
      most_frames(std::max<uint32_t>(line_frame_count(all), LINE_FRAMES)),
      fft(device, all.size, {most_frames, LINE_FRAMES}, stream, taken.device_bytes),
      on_device(device.device_memory, taken.device_bytes),
      on_host(device.mapped_memory, taken.host_bytes) {}

void notch_filter::transform(uint32_t count, bool is_measured) {
    device.launch("window", window_frames, threads_for(size_t{count} * all.size), stream, all,
                  count * all.size, is_measured, samples, frames);
    fft.run(frames, count);
}

void notch_filter::measure(float2 *given, uint32_t count, bool is_block) {
    samples = given;
    all.count = count;
    own = is_block ? 0 : 1;
    is_seen[own] = false;
    if (count < all.size)
        return;
    transform(LINE_FRAMES, true);
    device.launch("measure levels", measure_levels, threads_for(all.size), stream, frames, levels,
                  own, gains, has_lines, counts);
    device.launch("count lines", count_lines, threads_for(all.size), stream, levels, counts,
                  is_seen + own);
}

void notch_filter::apply() {
    if (all.count < all.size)
        return;
    float *own_gains = gains + size_t{own} * all.size;
    const uint32_t points = most_frames * all.size;
    device.launch("notch lines", notch_lines, threads_for(all.size), stream, levels, counts,
                  own_gains, has_lines + own);
    transform(most_frames, false);
    device.launch("apply gains", apply_gains, threads_for(points), stream, all.size, points,
                  own_gains, frames);
    fft.run(frames, most_frames);
    device.launch("add frames", add_frames, threads_for(all.count), stream, all, has_lines + own,
                  frames, samples);
}
