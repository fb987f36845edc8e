/* Several recordings as the channels of one input. The first sets the indices and the clock. The
 * others are resampled to the times of its samples, and are 0 where they have none. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "plugin/recording/state.h"

enum { BLOCK = 4096 }; /* samples that are aligned at a time */

#define WEEK 604800.0
#define MOST_DRIFT 1e-4 /* of a recording's stamps against its rate; more is a gap */

static const file_segment *first_stamped(const recording *file) {
    for (size_t i = 0; i < file->segment_count; i++)
        if (file->segments[i].has_time)
            return &file->segments[i];
    return NULL;
}

static double seconds_between(const file_segment *from, const file_segment *to) {
    return (double)(((long double)to->time_ns - from->time_ns) / 1e9L);
}

/* Sets each segment's `start` and `rate`. `zero` is the segment at time 0, or NULL to ignore the
 * stamps. A KiwiSDR's stamps restart each week and have one rate; others' is taken pair by pair. */
static void set_clocks(recording *file, const file_segment *zero, bool is_weekly) {
    const file_segment *known = zero ? first_stamped(file) : file->segments,
                       *end = file->segments + file->segment_count;
    const double weeks = is_weekly ? WEEK * round(seconds_between(zero, known) / WEEK) : 0;
    double rate = zero && file->stamp_rate > 0 ? file->stamp_rate : file->sample_rate;
    for (file_segment *run = file->segments, *next = run + 1; run < end; run++, next++) {
        known = zero && run->has_time ? run : known;
        if (zero && file->stamp_rate == 0 && next < end && next->has_time) {
            const double own = (double)(next->index - known->index) / seconds_between(known, next);
            rate = fabs(own / file->sample_rate - 1) <= MOST_DRIFT ? own : rate;
        }
        run->rate = rate;
        run->start = (zero ? seconds_between(zero, known) - weeks : 0) +
                     (double)(int64_t)(run->index - known->index) / rate;
    }
}

static double end_of(const recording *file) {
    const file_segment *last = &file->segments[file->segment_count - 1];
    return last->start + (double)last->count / last->rate;
}

/* `zero` is as for set_clocks(). */
static int align_file(peaktag_recording *self, recording *file, const file_segment *zero) {
    const recording *first = self->files;
    set_clocks(file, zero, zero && first->stamp_rate > 0 && file->stamp_rate > 0);
    const double early = first->segments->start - end_of(file),
                 late = file->segments->start - end_of(first);
    if (early >= 0 || late >= 0)
        return refuse("%s does not overlap %s in time: by their stamps, it %s %.6g s %s; give "
                      "recordings of the same time",
                      file->name, first->name, late >= 0 ? "starts" : "ends", fmax(early, late),
                      late >= 0 ? "after that ends" : "before that starts");
    const double step = file->sample_rate / first->sample_rate;
    const double tuned = file->segments->frequency, own = first->segments->frequency;
    if (step > LARGEST_STEP || step < 1.0 / LARGEST_STEP)
        return refuse("%s has %.10g samples a second, and %s has %.10g; resample one of them",
                      file->name, file->sample_rate, first->name, first->sample_rate);
    if (tuned != 0 && own != 0 && tuned != own)
        add_warning(self, "%s is tuned %+.10g Hz from %s, so its signals show at %+.10g Hz",
                    file->name, tuned - own, first->name, own - tuned);
    file->filter = resampler_make(step < 1 + 4 * MOST_DRIFT ? 1 : step);
    return file->filter.table ? PEAKTAG_OK : fail_memory("the recordings");
}

/* The settings' format and rate are for the files that lack their own, or are overridden. */
static int reconcile_one(peaktag_recording *self, recording *file, given_format given,
                         bool splits) {
    given.channels = (uint32_t)max_u64(file->channels, 1) * (splits && file->may_be_real ? 2 : 1);
    if (file->type.bytes > 0 && !file->type_is_hint)
        given.format = "";
    if (file > self->files && file->sample_rate > 0 && !given.rate_is_override)
        given.sample_rate = 0;
    TRY(reconcile(self, file, given));
    file->sample_rate = file->sample_rate > 0 ? file->sample_rate : self->files->sample_rate;
    if (file->sample_rate == 0)
        return refuse("%s does not say its sample rate; give it with -s sample_rate=RATE",
                      file->name);
    return file->count > 0 ? PEAKTAG_OK : refuse("%s has no samples; leave it out", file->name);
}

int align_open(peaktag_recording *self, given_format given) {
    const recording *end = self->files + self->file_count, *unstamped = NULL, *stamped = NULL;
    uint64_t columns = 0; /* the channels, if each possible I and Q is two real ones */
    for (const recording *file = self->files; file < end; file++)
        columns += max_u64(file->channels, 1) * (file->may_be_real ? 2 : 1);
    for (recording *file = self->files; file < end; file++) {
        TRY(reconcile_one(self, file, given, *given.format == 'r' || given.channels == columns));
        *(first_stamped(file) ? &stamped : &unstamped) = file;
    }
    if (given.channels > 0 && given.channels != self->info.channels)
        return refuse("the recordings have %u channels in all, but the settings have %u; remove "
                      "the setting",
                      self->info.channels, given.channels);
    if (stamped && unstamped)
        add_warning(
            self, "%s has no time stamps, so all the recordings are aligned by their first samples",
            unstamped->name);
    for (recording *file = self->files; file < end; file++)
        TRY(align_file(self, file, unstamped ? NULL : first_stamped(self->files)));
    self->block_position = UINT64_MAX;
    self->block = calloc((size_t)BLOCK * self->info.channels, sizeof *self->block);
    return self->block ? PEAKTAG_OK : fail_memory("the recordings");
}

/* The last segment that starts by that time, or else the first. */
static const file_segment *segment_by(const recording *file, double time) {
    size_t low = 0;
    for (size_t high = file->segment_count; low + 1 < high;) {
        const size_t middle = (low + high) / 2;
        *(file->segments[middle].start <= time ? &low : &high) = middle;
    }
    return &file->segments[low];
}

/* Reads a file at the times of `count` samples, the first of which is `since` into `clock`. */
static bool read_at_times(recording *file, const file_segment *clock, uint64_t since, size_t count,
                          float complex *out, size_t stride) {
    const double nudge = 1e-3 / clock->rate; /* so that rounding does not choose the file_segment */
    for (size_t done = 0, part; done < count; done += part) {
        const double time = clock->start + (double)(since + done) / clock->rate;
        const file_segment *run = segment_by(file, time + nudge);
        const double step = run->rate / clock->rate;
        const double into = (clock->start - run->start) * run->rate + (double)(since + done) * step;
        const double to_next = run + 1 < file->segments + file->segment_count
                                   ? (run[1].start - time - nudge) * clock->rate
                                   : INFINITY;
        /* Stamps may leave up to a sample between contiguous segments. */
        const double to_start = (-0.5 - into) / step,
                     to_end = ((double)run->count + 0.5 - into) / step;
        const double same = to_start > 0 ? to_start : to_end > 0 ? fmin(to_end, to_next) : to_next;
        part = (size_t)fmax(fmin(ceil(same), (double)(count - done)), 1);
        if (to_start <= 0 && to_end > 0 &&
            !recording_resample(file, WHOLE_FILE, (double)run->position + into, step, part,
                                out + done * stride, stride))
            return false;
    }
    return true;
}

/* Aligns the samples from a position, up to BLOCK or the end of its segment. */
static int fill_block(peaktag_recording *self, const file_segment *run, uint64_t position) {
    const size_t since = position - run->position, count = min_u64(run->count - since, BLOCK);
    const size_t stride = self->info.channels;
    float complex *out = memset(self->block, 0, count * stride * sizeof *out);
    for (recording *file = self->files; file < self->files + self->file_count; file++) {
        if (!(file == self->files
                  ? recording_resample(file, WHOLE_FILE, (double)position, 1, count, out, stride)
                  : read_at_times(file, run, since, count, out, stride)))
            return fail(PEAKTAG_ERROR_READ, "%s %s", file->name, file->fault);
        out += file->channels;
    }
    self->block_position = position;
    return PEAKTAG_OK;
}

/* The blocks lie in fixed places, so that the rounding does not depend on the sizes of the reads.
 */
int align_read(peaktag_recording *self, uint64_t position, size_t count, void *samples) {
    const file_segment *run = recording_segment_at(self->files, position);
    const size_t channels = self->info.channels, parts = *self->info.format == 'c' ? 2 : 1;
    float *out = samples;
    for (size_t done = 0, part; done < count; done += part) {
        const size_t skipped = (position + done - run->position) % BLOCK;
        const uint64_t from = position + done - skipped;
        TRY(from == self->block_position ? PEAKTAG_OK : fill_block(self, run, from));
        part = min_u64(count - done, BLOCK - skipped);
        const float *values = (const float *)(self->block + skipped * channels);
        for (size_t i = 0, step = 2 / parts; i < 2 * part * channels; i += step)
            *out++ = values[i];
    }
    return PEAKTAG_OK;
}
