#include "tools/input/timeline.h"

#include <math.h>

#define LIBRARY_INDICES (1ULL << 53)
#define LONG_JUMP (1ULL << 40) /* and the most that is left of one */

typedef unsigned __int128 wide;

typedef struct {
    uint64_t index; /* the recording's, from which the shift holds */
    uint64_t shift;
} jump;

struct timeline {
    const recording *file;
    wide dwell, parts; /* a dwell is dwell / parts samples, in lowest terms */
    uint32_t frame;
    size_t jump_count;
    jump jumps[];
};

void input_mark(peaktag *instance, uint32_t flags, uint64_t lost, int64_t time_ns) {
    require(
        peaktag_mark_next(instance, &(peaktag_mark){sizeof(peaktag_mark), flags, lost, time_ns}));
}

static uint64_t lost_before(const recording *file, const recording_piece *piece) {
    return piece->index - (piece > file->pieces ? piece[-1].index + piece[-1].count : 0);
}

/* Whether the file's own index says how far a piece is from the one before it. */
static bool follows_in_time(const recording_piece *piece) {
    return !piece->after_gap ||
           piece->index - piece->ahead > piece[-1].index - piece[-1].ahead + piece[-1].count;
}

/* A recording that the library can count to its end is left as it is. */
static bool is_long_jump(const recording *file, const recording_piece *piece) {
    const recording_piece *last = &file->pieces[file->piece_count - 1];
    return last->index + last->count > LIBRARY_INDICES && lost_before(file, piece) > LONG_JUMP;
}

/* The period is taken as the decimal that was written: over 2^63 samples, a double's last bit
 * would come to hundreds of samples. */
static void read_dwell(timeline *self, const settings_options *settings) {
    const setting_text period = setting_of(settings, "integrate.period"),
                       count = setting_of(settings, "integrate.count");
    self->parts = 1;
    bool past_point = false;
    for (const char *digit = *period.text ? period.text : "1"; *digit; digit++) {
        self->parts *= past_point ? 10 : 1;
        past_point |= *digit == '.';
        self->dwell = *digit == '.' ? self->dwell : 10 * self->dwell + (unsigned)(*digit - '0');
    }
    self->dwell *= max_u64(strtoul(count.text, NULL, 10), 1);
    for (unsigned factor = 2; factor <= 5; factor += 3)
        for (; self->dwell % factor == 0 && self->parts % factor == 0; self->parts /= factor)
            self->dwell /= factor;
}

timeline *timeline_open(const recording *file, const settings_options *settings) {
    timeline *self = allocate(1, sizeof *self + file->piece_count * sizeof(jump));
    self->file = file;
    read_dwell(self, settings);
    return self;
}

/* The largest shift up to `most`. If frames and dwells seldom meet, only the dwells are kept in
 * place, to the nearest sample: a search that integrates reports no frames. */
static uint64_t shift_within(const timeline *self, uint64_t most) {
    if (self->dwell * self->frame <= LONG_JUMP)
        return most - (uint64_t)(most % (self->dwell * self->frame));
    const wide dwells = most * self->parts / self->dwell;
    return (uint64_t)((dwells * self->dwell + self->parts / 2) / self->parts);
}

/* Returns the samples that the library is to skip. Pieces come in order, perhaps more than once. */
static uint64_t shorten_jump(timeline *self, const recording_piece *piece) {
    size_t number = 0;
    while (number < self->jump_count && self->jumps[number].index < piece->index)
        number++;
    const uint64_t before = number > 0 ? self->jumps[number - 1].shift : 0;
    const uint64_t lost = lost_before(self->file, piece);
    /* At least 1 is left, as a loss of 0 means one of unknown length. */
    self->jumps[number] = (jump){piece->index, shift_within(self, before + lost - 1)};
    self->jump_count = max_u64(self->jump_count, number + 1);
    return before + lost - self->jumps[number].shift;
}

static int64_t time_at(const recording_piece *stamped, uint64_t index, double rate) {
    const long double elapsed = roundl((long double)(index - stamped->index) * 1e9L / rate);
    return (int64_t)fminl(elapsed + stamped->time_ns, INT64_MAX);
}

void timeline_mark(timeline *self, const recording_piece *piece, peaktag *instance) {
    const recording *file = self->file;
    const bool is_long = is_long_jump(file, piece);
    const bool is_shortened = is_long || (piece > file->pieces && piece->ahead < piece[-1].ahead);
    peaktag_info info = {.size = sizeof info};
    require(peaktag_get_info(instance, &info));
    self->frame = info.frame;
    const uint64_t lost = is_long ? shorten_jump(self, piece) : lost_before(file, piece);
    if (piece->after_gap || lost > 0)
        input_mark(instance, PEAKTAG_MARK_GAP, lost, 0);
    /* The library's clock misses part of a shortened jump, so it is set from the last stamp that
     * still holds. */
    const recording_piece *stamped = piece;
    while (is_shortened && !stamped->has_time && stamped > file->pieces && follows_in_time(stamped))
        stamped--;
    /* The library would take stamps that run at a rate of their own for gaps. */
    if (stamped->has_time && file->stamp_rate == 0)
        input_mark(
            instance, PEAKTAG_MARK_TIME, 0,
            time_at(stamped, piece->index - piece->ahead + stamped->ahead, info.sample_rate));
}

uint64_t timeline_shift(const timeline *self, uint64_t library_index) {
    for (size_t i = self ? self->jump_count : 0; i-- > 0;)
        if (self->jumps[i].index - self->jumps[i].shift <= library_index)
            return self->jumps[i].shift;
    return 0;
}

static void restate_event(const timeline *self, peaktag_event *event) {
    const recording *file = self->file;
    const uint64_t shift = timeline_shift(self, event->offset);
    if (event->kind == PEAKTAG_EVENT_GAP)
        event->lost += shift - timeline_shift(self, event->offset - event->lost);
    if (event->kind == PEAKTAG_EVENT_BEST && shift > 0)
        event->frame += shift / self->frame;
    event->offset += shift;
    event->burst_offset += event->burst_length > 0 ? shift : 0;
    if (file->stamp_rate > 0) {
        const recording_piece *piece =
            recording_piece_at(file, recording_place_of(file, event->offset));
        event->has_time = true;
        event->time_ns = time_at(piece, event->offset, file->stamp_rate);
    }
}

uint64_t timeline_restate(const timeline *self, peaktag_output *out) {
    for (size_t i = 0; self && i < out->event_count; i++)
        restate_event(self, &out->events[i]);
    const uint64_t shift = timeline_shift(self, out->offset);
    out->offset += shift;
    out->horizon += shift;
    return shift;
}

static uint64_t ahead_at(const recording *file, uint64_t index) {
    return recording_piece_at(file, recording_place_of(file, index))->ahead;
}

peaktag_event timeline_as_recorded(const timeline *self, peaktag_event event) {
    if (!self)
        return event;
    const uint64_t ahead = ahead_at(self->file, event.offset);
    if (event.kind == PEAKTAG_EVENT_GAP && event.offset > event.lost) {
        const uint64_t before = ahead_at(self->file, event.offset - event.lost - 1);
        event.lost = max_u64(event.lost + before, ahead) - ahead;
    }
    event.offset -= ahead;
    event.burst_offset -= event.burst_length > 0 ? ahead : 0;
    if (event.kind == PEAKTAG_EVENT_BEST && ahead > 0)
        event.frame = event.offset / self->frame;
    return event;
}
