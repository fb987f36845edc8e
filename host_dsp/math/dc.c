#include "host_dsp/math/dc.h"

#include <math.h>
#include <string.h>

#include "host_dsp/math/samples.h"

/* Subtracts the running mean sample by sample, and returns the final mean. */
static cf32 track_scalar(double complex mean, uint64_t age, uint64_t memory, cf32 *samples,
                         size_t count) {
    for (size_t i = 0; i < count; i++) {
        const bool finite = sample_is_finite(samples[i]);
        if (finite)
            mean += (samples[i] - mean) / (double)min_u64(age + i + 1, memory);
        samples[i] = finite ? (cf32)(samples[i] - mean) : 0;
    }
    return (cf32)mean;
}

/* The vectorised form, for a settled mean. It rounds `count` up to a multiple of 4. For precision
 * it tracks the mean's change, not the mean. The result is not finite if any sample is not. */
VECTORISED static cf32 track_vector(cf32 mean, uint64_t memory, const cf32 *samples, size_t count,
                                    cf32 *out) {
    const float share = 1 / (float)memory, i = crealf(mean), q = cimagf(mean);
    const float8 zero = {0}, start = {i, q, i, q, i, q, i, q};
    const float8 decay = 1 - share * (float8){1, 1, 2, 2, 3, 3, 4, 4};
    float8 moved = zero;
    for (size_t k = 0; k < count; k += 4) {
        float8 values = READ8(samples + k) - start;
        float8 sums = values + SHUFFLE(places8, values, zero, 8, 9, 0, 1, 12, 13, 4, 5);
        sums += SHUFFLE(places8, sums, zero, 8, 9, 10, 11, 2, 3, 2, 3);
        sums *= share;
        values -= moved * decay + sums;
        moved = moved * decay[7] + SHUFFLE(places8, sums, sums, 6, 7, 6, 7, 6, 7, 6, 7);
        memcpy(out + k, &values, sizeof values);
    }
    return mean + CMPLXF(moved[0], moved[1]);
}

/* The median of a block's first, middle and last I or Q values, which ignores a lone impulse. */
static float typical_value(const float *parts) {
    const float a = parts[0], b = parts[DC_BLOCK], c = parts[2 * DC_BLOCK - 2];
    return (a < b) == (b < c) ? b : (a < b) == (a < c) ? c : a;
}

/* What a block adds to a settled mean: after = before * (1 - forgotten) + added. The result is not
 * finite if any sample is not. For precision, the sums are relative to a typical sample. */
VECTORISED static cf32 added_by(const cf32 *samples, uint64_t memory, float forgotten) {
    enum { SUMS = 4, AT_ONCE = 4 * SUMS };
    const float share = 1 / (float)memory, i = typical_value((const float *)samples),
                q = typical_value((const float *)samples + 1);
    const float8 start = {i, q, i, q, i, q, i, q};
    const float decay = 1 - share * AT_ONCE * (1 - share * (AT_ONCE - 1) / 2);
    float8 sums[SUMS] = {0}, all = {0};
    for (size_t k = 0; k < DC_BLOCK; k += AT_ONCE)
        for (size_t sum = 0; sum < SUMS; sum++)
            sums[sum] = sums[sum] * decay + (READ8(samples + k + 4 * sum) - start);
    for (size_t sum = 0; sum < SUMS; sum++)
        all += sums[sum] *
               (1 - share * ((float8){3, 3, 2, 2, 1, 1, 0, 0} + 4 * (float)(SUMS - 1 - sum)));
    return forgotten * CMPLXF(i, q) +
           share * CMPLXF(all[0] + all[2] + all[4] + all[6], all[1] + all[3] + all[5] + all[7]);
}

static cf32 *mean_at(const ring_pair *rings, uint32_t channel, uint64_t position) {
    return (cf32 *)ring_at(&rings->means, position / DC_BLOCK) + channel;
}

/* Removes DC from the samples between the last checkpoint and `end`, and gives the final mean.
 * Returns how many were not finite. `samples` has room for a multiple of 4. */
static size_t track(const ring_pair *rings, uint64_t began, uint32_t channel, uint64_t end,
                    cf32 *samples, cf32 *last) {
    const uint64_t first = dc_checkpoint(began, end - 1), count = end - first;
    const cf32 mean = first > began ? *mean_at(rings, channel, first) : 0;
    const bool has_settled = first - began >= rings->dc_samples;
    const cf32 *in_place = samples_pointer(&rings->input, first, count);
    if (in_place && has_settled && count % 4 == 0) {
        *last = track_vector(mean, rings->dc_samples, in_place, count, samples);
        if (sample_is_finite(*last))
            return 0;
    }
    const size_t bad = samples_read(&rings->input, channel, first, count, samples);
    if (bad > 0)
        samples_read_raw(&rings->input, channel, first, count, samples);
    memset(samples + count, 0, -count % 4 * sizeof *samples);
    *last = bad > 0 || !has_settled
                ? track_scalar(mean, first - began, rings->dc_samples, samples, count)
                : track_vector(mean, rings->dc_samples, samples, count, samples);
    return bad;
}

enum { MEANS_AT_ONCE = 2048 };

typedef struct {
    const ring_pair *rings;
    uint64_t began, first; /* positions: of the stretch, and of the first checkpoint to store */
    float forgotten;
    cf32 added[MEANS_AT_ONCE]; /* [checkpoint][channel]; not finite if track() is needed */
} checkpoint_job;

static void add_up_block(void *context, size_t task, uint32_t worker) {
    (void)worker;
    checkpoint_job *self = context;
    const sample_ring *input = &self->rings->input;
    const uint64_t memory = self->rings->dc_samples,
                   start = self->first - DC_BLOCK + task * DC_BLOCK;
    const cf32 *in_place = samples_pointer(input, start, DC_BLOCK);
    const bool has_settled = start >= self->began + memory;
    cf32 spare[DC_BLOCK];
    for (uint32_t channel = 0; channel < input->channels; channel++) {
        if (has_settled && !in_place)
            samples_read_raw(input, channel, start, DC_BLOCK, spare);
        self->added[task * input->channels + channel] =
            has_settled ? added_by(in_place ? in_place : spare, memory, self->forgotten) : NAN;
    }
}

static void store_mean(const checkpoint_job *self, uint32_t channel, uint64_t checkpoint,
                       cf32 added) {
    cf32 spare[DC_BLOCK], mean = 0;
    if (sample_is_finite(added)) {
        const cf32 before = *mean_at(self->rings, channel, checkpoint - DC_BLOCK);
        mean = before + (added - self->forgotten * before);
    } else {
        track(self->rings, self->began, channel, checkpoint, spare, &mean);
    }
    /* In silence the mean would decay into subnormal numbers, which are slow. */
    *mean_at(self->rings, channel, checkpoint) = power_of(mean) < 1e-37F ? 0 : mean;
}

void dc_note_means(const ring_pair *rings, thread_pool *pool, uint64_t began, uint64_t begin,
                   uint64_t end) {
    const uint32_t channels = rings->input.channels;
    checkpoint_job self;
    self.rings = rings;
    self.began = began;
    self.forgotten = (float)-expm1(DC_BLOCK * log1p(-1 / (double)rings->dc_samples));
    for (self.first = (begin / DC_BLOCK + 1) * DC_BLOCK; self.first <= end;) {
        const size_t count = min_u64((end - self.first) / DC_BLOCK + 1, MEANS_AT_ONCE / channels);
        pool_run(pool, add_up_block, &self, count, count * DC_BLOCK * channels / 4);
        for (size_t i = 0; i < count; i++, self.first += DC_BLOCK)
            for (uint32_t channel = 0; channel < channels; channel++)
                store_mean(&self, channel, self.first, self.added[i * channels + channel]);
    }
}

size_t input_read(const ring_pair *rings, uint64_t began, uint32_t channel, uint64_t position,
                  size_t count, cf32 *out) {
    if (rings->dc_samples == 0)
        return samples_read(&rings->input, channel, position, count, out);
    cf32 spare[DC_BLOCK], unwanted = 0;
    size_t bad = 0;
    for (uint64_t at = position, end; at < position + count; at = end) {
        end = min_u64((at / DC_BLOCK + 1) * DC_BLOCK, position + count);
        const bool is_whole = end - at == DC_BLOCK;
        bad +=
            track(rings, began, channel, end, is_whole ? out + (at - position) : spare, &unwanted);
        if (!is_whole)
            memcpy(out + (at - position), spare + (at - dc_checkpoint(began, at)),
                   (end - at) * sizeof *out);
    }
    return bad;
}
