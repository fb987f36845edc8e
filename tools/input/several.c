#include "tools/input/several.h"

#include <math.h>
#include <string.h>

#include "readers/resample.h"
#include "tools/input/settle.h"

enum { MOST_CHANNELS = 64, AT_A_TIME = 4096 };

#define WEEK 604800.0
#define MOST_DRIFT 1e-4 /* of a recording's stamps against its rate; more is a gap */

/* When one of a recording's pieces was taken, in seconds after the first recording began. */
typedef struct {
    double start, rate;
} piece_clock;

typedef struct {
    const char *path;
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
    self->clocks = allocate(file->piece_count, sizeof *self->clocks);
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

static void check_overlap(const member *first, const member *other) {
    const double early = first->clocks->start - end_of(other),
                 late = other->clocks->start - end_of(first);
    if (early >= 0 || late >= 0)
        exit_usage("%s does not overlap %s in time: by their stamps, it %s %.6g s %s; give "
                   "recordings of the same time",
                   other->path, first->path, late >= 0 ? "starts" : "ends", fmax(early, late),
                   late >= 0 ? "after that ends" : "before that starts");
}

static void align(several *self) {
    const member *first = self->members;
    const member *unstamped = NULL, *stamped = NULL;
    for (const member *each = self->members; each < self->members + self->count; each++)
        *(first_stamped(each->file) ? &stamped : &unstamped) = each;
    if (stamped && unstamped)
        say("warning: %s has no time stamps, so all the recordings are aligned by their first "
            "samples",
            unstamped->path);
    for (member *each = self->members; each < self->members + self->count; each++) {
        set_clocks(each, unstamped ? NULL : first_stamped(first->file),
                   !unstamped && first->file->stamp_rate > 0 && each->file->stamp_rate > 0);
        check_overlap(first, each);
    }
}

static void prepare_resampling(several *self) {
    const member *first = self->members;
    size_t most = 0;
    for (member *each = self->members; each < self->members + self->count; each++) {
        const double step = each->rate / first->rate;
        const double tuned = each->file->pieces->frequency, own = first->file->pieces->frequency;
        if (step > LARGEST_STEP || step < 1.0 / LARGEST_STEP)
            exit_usage("%s has %.10g samples a second, and %s has %.10g; resample one of them",
                       each->path, each->rate, first->path, first->rate);
        if (tuned != 0 && own != 0 && tuned != own)
            say("warning: %s is tuned %+.10g Hz from %s, so its signals show at %+.10g Hz",
                each->path, tuned - own, first->path, own - tuned);
        each->between = resampler_make(step < 1 + 4 * MOST_DRIFT ? 1 : step);
        if (!each->between.table)
            exit_running("out of memory");
        most = max_u64(most, (size_t)(AT_A_TIME * step * 1.1) + 2 * each->between.half + 4);
    }
    self->raw = allocate(2 * most * self->channels, sizeof(float));
    self->run = allocate(most, sizeof(float complex));
    self->mixed = allocate((size_t)AT_A_TIME * self->channels, sizeof(float complex));
}

/* Each is settled as if it were alone, but for what the settings say of them all. */
static void open_member(member *self, const char *path, const member *first,
                        settings_options *settings) {
    recording *file = allocate(1, sizeof *file);
    if (!recording_open(file, path))
        exit_usage("%s %s", path, file->fault);
    settings_options own = *settings;
    add_number(&own, "channels", (double)max_u64(file->channels, 1));
    if (file->type.bytes > 0 && !file->type_is_hint)
        add_setting(&own, "format", recording_format_name(file));
    if (self != first && file->sample_rate > 0 && !overrides_key(settings, "sample_rate"))
        add_number(&own, "sample_rate", file->sample_rate);
    settle_file(path, file, &own);
    file->as_floats = true;
    const double rate = strtod(setting_of(&own, "sample_rate").text, NULL);
    *self = (member){path, file, rate > 0 || self == first ? rate : first->rate};
    if (self->rate == 0)
        exit_usage("%s does not say its sample rate; give it with -s sample_rate=RATE", path);
    if (file->count == 0)
        exit_usage("%s has no samples; leave it out", path);
}

several *several_open(char *const *paths, size_t count, settings_options *settings,
                      recording **first) {
    if (count > MOST_CHANNELS)
        exit_usage("there are %zu recordings, over the limit of %d channels", count, MOST_CHANNELS);
    several *self = allocate(1, sizeof *self + count * sizeof(member));
    self->count = count;
    self->is_real = true;
    self->mixed_from = UINT64_MAX;
    for (size_t i = 0; i < count; i++) {
        open_member(&self->members[i], paths[i], self->members, settings);
        self->channels += self->members[i].file->channels;
        self->is_real &= !self->members[i].file->type.is_complex;
    }
    const setting_text channels = setting_of(settings, "channels");
    if (*channels.text && strtoul(channels.text, NULL, 10) != self->channels)
        exit_usage("the recordings have %u channels in all, but the settings have %s; remove the "
                   "setting",
                   self->channels, channels.text);
    add_number(settings, "channels", self->channels);
    add_setting(settings, "format", self->is_real ? "rf32" : "cf32");
    add_number(settings, "sample_rate", self->members->rate);
    align(self);
    prepare_resampling(self);
    *first = self->members->file;
    return self;
}

const recording *several_file(const several *self, size_t number) {
    return number < self->count ? self->members[number].file : NULL;
}

void several_close(several *self) {
    for (member *each = self->members; each < self->members + self->count; each++) {
        if (each > self->members) {
            recording_close(each->file);
            free(each->file);
        }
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
static bool mix_from(several *self, const recording_piece *piece, uint64_t place) {
    const member *first = self->members;
    const piece_clock clock = first->clocks[piece - first->file->pieces];
    const size_t count = min_u64(piece->place + piece->count - place, AT_A_TIME);
    float complex *out = memset(self->mixed, 0, count * self->channels * sizeof *out);
    for (const member *each = first; each < first + self->count; each++) {
        if (!(each == first ? read_run(self, each, (double)place, 1, count, out)
                            : read_member(self, each, clock, place - piece->place, count, out))) {
            say("%s %s", each->path, each->file->fault);
            return false;
        }
        out += each->file->channels;
    }
    self->mixed_from = place;
    return true;
}

/* They are always made in the same runs, so that they round alike however they are asked for. */
bool several_read(several *self, uint64_t place, size_t count, void *samples) {
    const recording_piece *piece = recording_piece_at(self->members->file, place);
    for (size_t done = 0, part; done < count; done += part) {
        const size_t skipped = (place + done - piece->place) % AT_A_TIME;
        const uint64_t from = place + done - skipped;
        if (from != self->mixed_from && !mix_from(self, piece, from))
            return false;
        part = min_u64(count - done, AT_A_TIME - skipped);
        const float complex *made = self->mixed + skipped * self->channels;
        for (size_t i = 0, before = done * self->channels; i < part * self->channels; i++) {
            if (self->is_real)
                ((float *)samples)[before + i] = crealf(made[i]);
            else
                ((float complex *)samples)[before + i] = made[i];
        }
    }
    return true;
}
