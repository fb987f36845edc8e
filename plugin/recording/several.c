#include "plugin/recording/several.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "readers/resample.h"

enum { AT_A_TIME = 4096 };

#define WEEK 604800.0
#define MOST_DRIFT 1e-4 /* of a recording's stamps against its rate; more is a gap */

/* When one of a recording's pieces was taken, in seconds after the first recording began. */
typedef struct {
    double start, rate;
} piece_clock;

typedef struct {
    recording *file;
    double rate;
    piece_clock *clocks;
    resampler between;
} member;

struct several {
    uint32_t channels;
    bool is_real;
    size_t count;
    float *raw;                 /* as a member has them */
    float complex *run, *mixed; /* one of its channels; and all of the input's */
    uint64_t mixed_from;        /* the place of that */
    member members[];
};

static const recording_piece *first_stamped(const recording *file) {
    for (size_t i = 0; i < file->piece_count; i++)
        if (file->pieces[i].has_time)
            return &file->pieces[i];
    return NULL;
}

static double seconds_between(const recording_piece *from, const recording_piece *to) {
    return (double)(((long double)to->time_ns - from->time_ns) / 1e9L);
}

/* `zero` is the piece whose time is 0; or NULL, to go by the samples alone. A KiwiSDR's stamps
 * start again each week, and give its rate as a whole. Others give it from one to the next. */
static void set_clocks(member *self, const recording_piece *zero, bool is_weekly) {
    const recording *file = self->file;
    const recording_piece *known = zero ? first_stamped(file) : file->pieces;
    const double weeks = is_weekly ? WEEK * round(seconds_between(zero, known) / WEEK) : 0;
    double rate = zero && file->stamp_rate > 0 ? file->stamp_rate : self->rate;
    for (size_t i = 0; i < file->piece_count; i++) {
        const recording_piece *piece = &file->pieces[i], *next = piece + 1;
        known = zero && piece->has_time ? piece : known;
        if (zero && file->stamp_rate == 0 && i + 1 < file->piece_count && next->has_time) {
            const double own = (double)(next->index - known->index) / seconds_between(known, next);
            rate = fabs(own / self->rate - 1) <= MOST_DRIFT ? own : rate;
        }
        self->clocks[i] = (piece_clock){(zero ? seconds_between(zero, known) - weeks : 0) +
                                            (double)(int64_t)(piece->index - known->index) / rate,
                                        rate};
    }
}

static double end_of(const member *self) {
    const size_t last = self->file->piece_count - 1;
    return self->clocks[last].start +
           (double)self->file->pieces[last].count / self->clocks[last].rate;
}

static int check_overlap(const member *first, const member *other) {
    const double early = first->clocks->start - end_of(other),
                 late = other->clocks->start - end_of(first);
    if (early >= 0 || late >= 0)
        return refuse("%s does not overlap %s in time: by their stamps, it %s %.6g s %s; give "
                      "recordings of the same time",
                      other->file->name, first->file->name, late >= 0 ? "starts" : "ends",
                      fmax(early, late), late >= 0 ? "after that ends" : "before that starts");
    return PEAKTAG_OK;
}

static int align(several *self, text_list *warnings) {
    const member *first = self->members;
    const member *unstamped = NULL, *stamped = NULL;
    for (const member *each = self->members; each < self->members + self->count; each++)
        *(first_stamped(each->file) ? &stamped : &unstamped) = each;
    if (stamped && unstamped)
        add_warning(warnings,
                    "%s has no time stamps, so all the recordings are aligned by their first "
                    "samples",
                    unstamped->file->name);
    for (member *each = self->members; each < self->members + self->count; each++) {
        set_clocks(each, unstamped ? NULL : first_stamped(first->file),
                   !unstamped && first->file->stamp_rate > 0 && each->file->stamp_rate > 0);
        TRY(check_overlap(first, each));
    }
    return PEAKTAG_OK;
}

static int prepare_resampling(several *self, text_list *warnings) {
    const member *first = self->members;
    size_t most = 0;
    for (member *each = self->members; each < self->members + self->count; each++) {
        const double step = each->rate / first->rate;
        const double tuned = each->file->pieces->frequency, own = first->file->pieces->frequency;
        if (step > LARGEST_STEP || step < 1.0 / LARGEST_STEP)
            return refuse("%s has %.10g samples a second, and %s has %.10g; resample one of them",
                          each->file->name, each->rate, first->file->name, first->rate);
        if (tuned != 0 && own != 0 && tuned != own)
            add_warning(warnings, "%s is tuned %+.10g Hz from %s, so its signals show at %+.10g Hz",
                        each->file->name, tuned - own, first->file->name, own - tuned);
        each->between = resampler_make(step < 1 + 4 * MOST_DRIFT ? 1 : step);
        if (!each->between.table)
            return fail_memory("the recordings");
        most = max_u64(most, (size_t)(AT_A_TIME * step * 1.1) + 2 * each->between.half + 4);
    }
    self->raw = calloc(2 * most * self->channels, sizeof(float));
    self->run = calloc(most, sizeof(float complex));
    self->mixed = calloc((size_t)AT_A_TIME * self->channels, sizeof(float complex));
    return self->raw && self->run && self->mixed ? PEAKTAG_OK : fail_memory("the recordings");
}

/* Each is settled as if it were alone, but for what the settings say of them all. */
static int add_member(several *self, recording *file, stated said, bool splits,
                      text_list *warnings) {
    const member *first = self->members;
    said.channels = (uint32_t)max_u64(file->channels, 1) * (splits && file->may_be_real ? 2 : 1);
    if (file->type.bytes > 0 && !file->type_is_hint)
        *said.format = '\0';
    if (self->count > 0 && file->sample_rate > 0 && !said.rate_is_override)
        said.sample_rate = 0;
    TRY(settle_file(file->name, file, said, warnings));
    file->as_floats = true;
    member *added = &self->members[self->count++];
    *added = (member){file, file->sample_rate > 0 ? file->sample_rate : first->rate,
                      calloc(file->piece_count, sizeof(piece_clock))};
    self->channels += file->channels;
    self->is_real &= !file->type.is_complex;
    if (added->rate == 0)
        return refuse("%s does not say its sample rate; give it with -s sample_rate=RATE",
                      file->name);
    if (file->count == 0)
        return refuse("%s has no samples; leave it out", file->name);
    return added->clocks ? PEAKTAG_OK : fail_memory("the recordings");
}

int several_open(recording *files, size_t count, stated said, text_list *warnings, several **made) {
    several *self = *made = calloc(1, sizeof *self + count * sizeof(member));
    if (!self)
        return fail_memory("the recordings");
    self->is_real = true;
    self->mixed_from = UINT64_MAX;
    uint64_t columns = 0; /* if each pair is two real channels */
    for (size_t i = 0; i < count; i++)
        columns += max_u64(files[i].channels, 1) * (files[i].may_be_real ? 2 : 1);
    for (size_t i = 0; i < count; i++)
        TRY(add_member(self, &files[i], said, *said.format == 'r' || said.channels == columns,
                       warnings));
    if (said.channels > 0 && said.channels != self->channels)
        return refuse(
            "the recordings have %u channels in all, but the settings have %u; remove the "
            "setting",
            self->channels, said.channels);
    TRY(align(self, warnings));
    return prepare_resampling(self, warnings);
}

void several_close(several *self) {
    if (!self)
        return;
    for (member *each = self->members; each < self->members + self->count; each++) {
        free(each->clocks);
        free(each->between.table);
    }
    free(self->raw);
    free(self->run);
    free(self->mixed);
    free(self);
}

/* Reads samples `step` apart from a place, which is 0 outside the file, into each of its channels.
 * Samples that fall on the file's own are copied. */
static bool read_run(several *self, const member *from, double place, double step, size_t count,
                     float complex *out) {
    recording *file = from->file;
    const bool is_whole = step == 1 && fabs(place - round(place)) < 1e-6;
    const size_t half = is_whole ? 0 : from->between.half, parts = file->type.is_complex ? 2 : 1;
    const int64_t begin = (int64_t)(is_whole ? round(place) : floor(place)) - (int64_t)half;
    const size_t span = (size_t)((double)(count - 1) * step) + 2 * half + 2;
    const size_t skipped = min_u64((uint64_t)(begin < 0 ? -begin : 0), span);
    const uint64_t first = min_u64((uint64_t)(begin + (int64_t)skipped), file->count);
    const size_t held = min_u64(span - skipped, file->count - first);
    if (!recording_read(file, first, held, self->raw))
        return false;
    for (size_t channel = 0; channel < file->channels; channel++) {
        memset(self->run, 0, span * sizeof *self->run);
        for (size_t n = 0; n < held; n++) {
            const float *value = self->raw + (n * file->channels + channel) * parts;
            self->run[skipped + n] = parts > 1 ? *(const float complex *)value : *value;
        }
        for (size_t n = 0; is_whole && n < count; n++)
            out[n * self->channels + channel] = self->run[n];
        if (!is_whole)
            resample(&from->between, self->run, place - (double)begin, step, count, out + channel,
                     self->channels);
    }
    return true;
}

/* The last piece that starts by that time, or else the first. */
static size_t piece_by(const member *self, double time) {
    size_t low = 0;
    for (size_t high = self->file->piece_count; low + 1 < high;) {
        const size_t middle = (low + high) / 2;
        *(self->clocks[middle].start <= time ? &low : &high) = middle;
    }
    return low;
}

/* At the times of so many of the first's samples, which are `since` from one of its pieces. */
static bool read_member(several *self, const member *from, piece_clock clock, uint64_t since,
                        size_t count, float complex *out) {
    const double nudge = 1e-3 / clock.rate; /* so that rounding does not choose the piece */
    for (size_t done = 0, part; done < count; done += part) {
        const double time = clock.start + (double)(since + done) / clock.rate;
        const size_t number = piece_by(from, time + nudge);
        const recording_piece *piece = &from->file->pieces[number];
        const piece_clock own = from->clocks[number];
        const double step = own.rate / clock.rate;
        const double into = (clock.start - own.start) * own.rate + (double)(since + done) * step;
        const double to_next = number + 1 < from->file->piece_count
                                   ? (from->clocks[number + 1].start - time - nudge) * clock.rate
                                   : INFINITY;
        /* Stamps may leave up to a sample between pieces that follow on. */
        const double to_start = (-0.5 - into) / step,
                     to_end = ((double)piece->count + 0.5 - into) / step;
        const double same = to_start > 0 ? to_start : to_end > 0 ? fmin(to_end, to_next) : to_next;
        part = (size_t)fmax(fmin(ceil(same), (double)(count - done)), 1);
        if (to_start <= 0 && to_end > 0 &&
            !read_run(self, from, (double)piece->place + into, step, part,
                      out + done * self->channels))
            return false;
    }
    return true;
}

/* Makes the samples from a place, up to AT_A_TIME or the end of its piece. */
static int mix_from(several *self, const recording_piece *piece, uint64_t place) {
    const member *first = self->members;
    const piece_clock clock = first->clocks[piece - first->file->pieces];
    const size_t count = min_u64(piece->place + piece->count - place, AT_A_TIME);
    float complex *out = memset(self->mixed, 0, count * self->channels * sizeof *out);
    for (const member *each = first; each < first + self->count; each++) {
        if (!(each == first ? read_run(self, each, (double)place, 1, count, out)
                            : read_member(self, each, clock, place - piece->place, count, out)))
            return fail(PEAKTAG_ERROR_READ, "%s %s", each->file->name, each->file->fault);
        out += each->file->channels;
    }
    self->mixed_from = place;
    return PEAKTAG_OK;
}

/* They are always made in the same runs, so that they round alike however they are asked for. */
int several_read(several *self, uint64_t place, size_t count, void *samples) {
    const recording_piece *piece = recording_piece_at(self->members->file, place);
    for (size_t done = 0, part; done < count; done += part) {
        const size_t skipped = (place + done - piece->place) % AT_A_TIME;
        const uint64_t from = place + done - skipped;
        TRY(from == self->mixed_from ? PEAKTAG_OK : mix_from(self, piece, from));
        part = min_u64(count - done, AT_A_TIME - skipped);
        const float complex *made = self->mixed + skipped * self->channels;
        for (size_t i = 0, before = done * self->channels; i < part * self->channels; i++) {
            if (self->is_real)
                ((float *)samples)[before + i] = crealf(made[i]);
            else
                ((float complex *)samples)[before + i] = made[i];
        }
    }
    return PEAKTAG_OK;
}
