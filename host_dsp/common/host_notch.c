#include "host_dsp/common/host_notch.h"

#include "host_dsp/common/host_backend.h"

static size_t lay_out(host_notch *self, size_t most, arena from) {
    const size_t size = self->fft.size;
    self->window = arena_take(&from, size, sizeof(float));
    self->levels.size = self->fft.size;
    self->levels.mean = arena_take(&from, size, sizeof(float));
    self->levels.lowest = arena_take(&from, size, sizeof(float));
    self->levels.highest = arena_take(&from, size, sizeof(float));
    self->gains = arena_take(&from, 2 * size, sizeof(float));
    self->frames = arena_take(&from, 2 * most, sizeof(cf32));
    self->scratch = arena_take(&from, 2 * size * pool_workers(self->fft.host->pool), sizeof(cf32));
    return from.used;
}

size_t host_notch_make(host_notch *self, const backend_host *host, uint32_t length, size_t most) {
    if (!transform_create(&self->fft, host, line_frame_size(length)))
        return 0;
    const size_t bytes = lay_out(self, most, (arena){0});
    self->memory = vector_allocate(bytes, 1);
    if (!self->memory)
        return 0;
    lay_out(self, most, (arena){self->memory});
    for (uint32_t k = 0; k < self->fft.size; k++)
        self->window[k] = line_window(self->fft.size, k);
    return bytes;
}

void host_notch_free(host_notch *self) {
    transform_destroy(&self->fft);
    free(self->memory);
}

VECTORISED static void measure(host_notch *self) {
    const line_levels levels = self->levels;
    float *powers = (float *)self->frames;
    for (uint32_t turn = 0; turn < LINE_FRAMES; turn++) {
        const uint32_t start = line_frame_start(self->all, line_measured_frame(self->all, turn));
        transform_windowed(&self->fft, self->samples + start, self->window, self->scratch, powers);
#pragma omp simd
        for (size_t bin = 0; bin < levels.size; bin++)
            line_measure(levels, bin, turn, powers[bin]);
    }
}

/* Leaves the conjugate of the notched frame, times its size. */
VECTORISED static void notch_frame(void *context, size_t number, uint32_t worker) {
    const host_notch *self = context;
    const size_t size = self->all.size;
    const cf32 *samples = self->samples + line_frame_start(self->all, (uint32_t)number);
    cf32 *frame = self->frames + number * size, *spare = self->scratch + 2 * size * worker;
    for (size_t k = 0; k < size; k++)
        frame[k] = samples[k] * self->window[k];
    transform_between(&self->fft, frame, spare, frame);
    for (size_t bin = 0; bin < size; bin++)
        frame[bin] = conjf(frame[bin]) * self->used_gains[bin];
    transform_between(&self->fft, frame, spare, frame);
}

/* A task makes half a frame of samples. */
VECTORISED static void add_frames(void *context, size_t task, uint32_t worker) {
    const host_notch *self = context;
    const size_t size = self->all.size, first = task * size / 2;
    const size_t count = min_u64(size / 2, self->all.count - first);
    cf32 *sums = memset(self->samples + first, 0, count * sizeof *sums);
    float *squares = memset(self->scratch + 2 * size * worker, 0, count * sizeof *squares);
    const uint32_t last = line_last_frame(self->all, (uint32_t)first);
    for (uint32_t frame = last - (uint32_t)min_u64(last, 2); frame <= last; frame++) {
        const size_t start = line_frame_start(self->all, frame);
        for (size_t n = max_u64(first, start); n < min_u64(first + count, start + size); n++) {
            const float weight = self->window[n - start];
            sums[n - first] += weight * self->frames[frame * size + n - start];
            squares[n - first] += weight * weight;
        }
    }
    for (size_t k = 0; k < count; k++)
        sums[k] = conjf(sums[k]) * (line_gain(squares[k]) / (float)size);
}

void host_notch_run(host_notch *self, cf32 *samples, uint32_t count, bool is_block) {
    const uint32_t size = self->fft.size;
    if (count < size)
        return;
    self->samples = samples;
    self->all = (line_frames){size, count};
    measure(self);
    float *gains = self->gains + (is_block ? 0 : size);
    uint32_t counts[LINE_LEVELS] = {0}, lines = 0;
    for (uint32_t bin = 0; bin < size; bin++) {
        gains[bin] = is_block ? 1 : self->gains[bin];
        if (line_is_at(self->levels, bin)) {
            counts[(int)self->levels.mean[bin]]++;
            lines++;
        }
    }
    const float least = line_least_notched(counts);
    bool has_own = false;
    for (uint32_t bin = 0; lines > 0 && bin < size; bin++)
        has_own |= line_notch(self->levels, bin, least, gains);
    self->has_lines = is_block ? has_own : self->has_lines;
    if (!has_own && !self->has_lines)
        return;
    self->used_gains = gains;
    pool_run(self->fft.host->pool, notch_frame, self, line_frame_count(self->all), 4ULL * count);
    pool_run(self->fft.host->pool, add_frames, self, divide_up(count, size / 2), count);
}
