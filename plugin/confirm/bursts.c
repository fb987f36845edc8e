#include "plugin/confirm/bursts.h"

#include <string.h>

#include "host_dsp/math/dc.h"
#include "host_dsp/math/mixer.h"

static size_t read_length(const burst_cutter *self) {
    return self->length + 2 * self->between.half;
}

int bursts_make(burst_cutter *self, const settings *wanted) {
    *self = (burst_cutter){wanted->burst_before, wanted->burst_length};
    if (!wanted->burst_correct)
        return PEAKTAG_OK;
    self->between = resampler_make(1);
    self->scratch = vector_allocate(2 * read_length(self), sizeof(cf32));
    return self->between.table && self->scratch ? PEAKTAG_OK : fail_memory("the bursts");
}

void bursts_free(burst_cutter *self) {
    free(self->between.table);
    free(self->scratch);
}

/* The indices of the burst, and of a margin to each side, that lie in the stretch. */
static number_range indices_of(const burst_cutter *self, const span *in, const peaktag_event *peak,
                               size_t margin) {
    const uint64_t early = min_u64(self->before + margin, peak->offset - in->begin);
    const uint64_t end = min_u64(peak->offset + self->length + margin - self->before, in->end);
    return (number_range){(int64_t)(peak->offset - early), (int64_t)end};
}

int bursts_ask(const burst_cutter *self, source *from, const span *in, const peaktag_event *peak) {
    const number_range read = indices_of(self, in, peak, self->between.half);
    return source_ask_any(from, in->stretch, in->origin + (uint64_t)read.first,
                          in->origin + (uint64_t)read.end);
}

static void read_samples(const source *from, const span *in, uint32_t channel, number_range indices,
                         cf32 *out) {
    searched_read(&from->rings, in->stretch, channel, in->origin + (uint64_t)indices.first,
                  range_count(indices), out);
}

/* Remove the carrier before resampling, so that the signal lies in the reference's own band. */
void bursts_cut(const burst_cutter *self, const source *from, const span *in, reference_terms terms,
                peaktag_event *peak, cf32 *out) {
    const number_range kept = indices_of(self, in, peak, 0);
    peak->burst_offset = (uint64_t)kept.first;
    peak->burst_length = (uint32_t)range_count(kept);
    peak->burst_is_short = peak->burst_length < self->length;
    if (!self->between.table) {
        read_samples(from, in, peak->channel, kept, out);
        return;
    }
    const size_t half = self->between.half, count = peak->burst_length + 2 * half;
    const number_range read = indices_of(self, in, peak, half);
    const int64_t first = kept.first - (int64_t)half;
    cf32 *raw = memset(self->scratch, 0, count * sizeof *raw), *turned = raw + count;
    read_samples(from, in, peak->channel, read, raw + (read.first - first));
    const double frequency = peak->frequency / from->map.sample_rate;
    const double slope = peak->drift / pow(from->map.sample_rate, 2),
                 before = (double)((int64_t)peak->offset - first);
    const double phase = peak->phase + terms.phase_step * peak->fraction -
                         M_PI * slope * pow(terms.middle, 2) - 2 * M_PI * frequency * before;
    mix(raw, count, -frequency, turned);
    drift_apply(turned, count, before + terms.middle, -slope);
    vector_scale(turned, count, (cf32)(cexp(-I * phase) / (peak->gain > 0 ? peak->gain : 1)));
    resample(&self->between, turned, (double)half + peak->fraction, 1, peak->burst_length, out, 1);
}
