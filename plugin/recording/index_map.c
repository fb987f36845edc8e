#include "plugin/recording/index_map.h"

#include <math.h>
#include <stdlib.h>

#define INSTANCE_INDICES (1ULL << 53)
#define LONG_JUMP (1ULL << 40) /* and the most that is left of one */

typedef unsigned __int128 wide;

static int mark(peaktag *instance, uint32_t flags, uint64_t lost, int64_t time_ns) {
    return peaktag_mark_next(instance, &(peaktag_mark){sizeof(peaktag_mark), flags, lost, time_ns});
}

static uint64_t lost_before(const recording *file, const recording_piece *piece) {
    return piece->index - (piece > file->pieces ? piece[-1].index + piece[-1].count : 0);
}

/* Whether the file's own index says how far a piece is from the one before it. */
static bool follows_in_time(const recording_piece *piece) {
    return !piece->after_gap ||
           piece->index - piece->ahead > piece[-1].index - piece[-1].ahead + piece[-1].count;
}

/* A recording that the instance can count to its end is left as it is. */
static bool is_long_jump(const recording *file, const recording_piece *piece) {
    const recording_piece *last = &file->pieces[file->piece_count - 1];
    return last->index + last->count > INSTANCE_INDICES && lost_before(file, piece) > LONG_JUMP;
}

/* The period is taken as the decimal that was written: over 2^63 samples, a double's last bit
 * would come to hundreds of samples. */
int index_map_open(index_map *self, const recording *file, const peaktag_setup *setup) {
    char period[32], count[32];
    TRY(peaktag_read_setting(setup, "integrate.period", period, sizeof period));
    TRY(peaktag_read_setting(setup, "integrate.count", count, sizeof count));
    self->file = file;
    self->parts = 1;
    bool past_point = false;
    for (const char *digit = *period ? period : "1"; *digit; digit++) {
        self->parts *= past_point ? 10 : 1;
        past_point |= *digit == '.';
        self->dwell = *digit == '.' ? self->dwell : 10 * self->dwell + (unsigned)(*digit - '0');
    }
    self->dwell *= max_u64(strtoul(count, NULL, 10), 1);
    for (unsigned factor = 2; factor <= 5; factor += 3)
        for (; self->dwell % factor == 0 && self->parts % factor == 0; self->parts /= factor)
            self->dwell /= factor;
    self->jumps = calloc(file->piece_count, sizeof *self->jumps);
    return self->jumps ? PEAKTAG_OK : fail_memory("the recording");
}

/* The largest shift up to `most`. If frames and dwells seldom meet, only the dwells are kept in
 * place, to the nearest sample: a search that integrates reports no frames. */
static uint64_t shift_within(const index_map *self, uint64_t most) {
    if (self->dwell * self->frame <= LONG_JUMP)
        return most - (uint64_t)(most % (self->dwell * self->frame));
    const wide dwells = most * self->parts / self->dwell;
    return (uint64_t)((dwells * self->dwell + self->parts / 2) / self->parts);
}

/* Returns the samples that the instance is to skip. Pieces come in order, perhaps more than once.
 */
static uint64_t shorten_jump(index_map *self, const recording_piece *piece) {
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

/* The last piece up to this one that has a time which still holds, or else one that has none. */
static const recording_piece *last_stamped(const recording *file, const recording_piece *piece) {
    while (!piece->has_time && piece > file->pieces && follows_in_time(piece))
        piece--;
    return piece;
}

int index_map_mark(index_map *self, const recording_piece *piece, uint64_t skipped,
                   peaktag *instance) {
    const recording *file = self->file;
    const bool is_long = is_long_jump(file, piece);
    const bool is_shortened = is_long || (piece > file->pieces && piece->ahead < piece[-1].ahead);
    peaktag_info info = {.size = sizeof info};
    TRY(peaktag_get_info(instance, &info));
    self->frame = info.frame;
    const uint64_t lost = is_long ? shorten_jump(self, piece) : lost_before(file, piece);
    if (piece->after_gap || lost > 0)
        TRY(mark(instance, PEAKTAG_MARK_GAP, lost, 0));
    /* The instance's clock misses part of a shortened jump, so it is set again. */
    const recording_piece *stamped = is_shortened ? last_stamped(file, piece) : piece;
    /* It would take stamps that run at a rate of their own for gaps. */
    if (stamped->has_time && file->stamp_rate == 0)
        TRY(mark(instance, PEAKTAG_MARK_TIME, 0,
                 time_at(stamped, piece->index - piece->ahead + stamped->ahead, info.sample_rate)));
    return skipped > 0 ? mark(instance, PEAKTAG_MARK_GAP, skipped, 0) : PEAKTAG_OK;
}

/* By the rule of PEAKTAG_MARK_TIME. */
bool index_map_is_gap(const index_map *self, const recording_piece *piece) {
    const recording *file = self->file;
    if (piece->after_gap || !piece->has_time || file->stamp_rate > 0 || file->sample_rate == 0)
        return piece->after_gap;
    const recording_piece *before = last_stamped(file, piece - 1);
    const uint64_t index = piece->index - piece->ahead + before->ahead;
    return before->has_time &&
           fabsl((long double)piece->time_ns - time_at(before, index, file->sample_rate)) >
               (0.5 + 100e-6 * (double)(index - before->index)) * 1e9 / file->sample_rate + 1;
}

uint64_t index_map_shift(const index_map *self, uint64_t instance_index) {
    for (size_t i = self->jump_count; i-- > 0;)
        if (self->jumps[i].index - self->jumps[i].shift <= instance_index)
            return self->jumps[i].shift;
    return 0;
}

static const recording_piece *piece_of(const recording *file, uint64_t index) {
    return recording_piece_at(file, recording_place_of(file, index));
}

/* The pieces' indices only rise, so that each names one place. The file's own may step back. */
void index_map_restate(const index_map *self, peaktag_event *event) {
    const recording *file = self->file;
    const uint64_t shift = index_map_shift(self, event->offset), index = event->offset + shift;
    const recording_piece *piece = piece_of(file, index);
    const uint64_t ahead = piece->ahead;
    if (event->kind == PEAKTAG_EVENT_GAP) {
        event->lost += shift - index_map_shift(self, event->offset - event->lost);
        if (index > event->lost)
            event->lost =
                max_u64(event->lost + piece_of(file, index - event->lost - 1)->ahead, ahead) -
                ahead;
    }
    event->offset = index - ahead;
    event->burst_offset += event->burst_length > 0 ? shift - ahead : 0;
    if (event->kind == PEAKTAG_EVENT_BEST && self->frame > 0)
        event->frame = ahead > 0 ? event->offset / self->frame : event->frame + shift / self->frame;
    if (file->stamp_rate > 0) {
        event->has_time = true;
        event->time_ns = time_at(piece, index, file->stamp_rate);
    }
}
