/* Maps a recording's indices to an instance's, and back.
 *
 * An instance's index ends at 2^53, and a recording's may reach 2^63. So each long jump in such a
 * recording is shortened for the instance, and the shift is added back to its events. Frames and
 * dwells are counted from index 0, so a shift is a whole number of both. */
#include <math.h>

#include "plugin/input/timeline.h"
#include "plugin/recording/state.h"

#define INSTANCE_INDICES (1ULL << 53)
#define LONG_JUMP (1ULL << 40) /* also the most that is left of a shortened one */

/* The largest shift up to `most`. If frames and dwells seldom start together, only the dwells are
 * kept in place, to the nearest sample: a search that integrates reports no frames. */
static uint64_t shift_within(const settings *wanted, uint64_t most) {
    /* dwell / scale samples, from the period's decimal digits: over 2^63 samples, the rounding of a
     * double would come to hundreds of samples. */
    const double period = fmax(wanted->period_samples, 1);
    uint64_t scale = 1;
    while (period * (double)scale < 1e14 && round(period * (double)scale) / (double)scale != period)
        scale *= 10;
    unsigned __int128 dwell = llround(period * (double)scale);
    dwell *= max_u64(wanted->periods, 1);
    for (unsigned factor = 2; factor <= 5; factor += 3)
        for (; dwell % factor == 0 && scale % factor == 0; scale /= factor)
            dwell /= factor;
    if (dwell * wanted->frame <= LONG_JUMP)
        return most - (uint64_t)(most % (dwell * wanted->frame));
    return (uint64_t)(((unsigned __int128)most * scale / dwell * dwell + scale / 2) / scale);
}

void index_map_make(recording *file, const settings *wanted) {
    const file_segment *last = &file->segments[file->segment_count - 1];
    const bool is_too_long = last->index + last->count > INSTANCE_INDICES;
    const double rate =
        file->stamp_rate > 0 ? 0 : file->sample_rate; /* 0: stamps are not checked */
    uint64_t shift = 0, end = 0, own_end = 0; /* the last two of the previous file_segment */
    sample_clock stamp = {0};                 /* the last that still holds, by the file's index */
    for (file_segment *run = file->segments; run <= last; run++) {
        const uint64_t own = run->index - run->ahead;
        if (is_too_long && run->index - shift - end > LONG_JUMP)
            shift = shift_within(wanted, run->index - end - 1); /* a loss of 0 is an unknown one */
        run->index -= shift;
        run->ahead -= shift;
        stamp.set &= rate > 0 && (!run->after_gap || own > own_end);
        if (stamp.set && run->has_time) {
            run->after_gap |= clock_jumps(&stamp, own, run->time_ns, rate);
        } else if (stamp.set && own - own_end > run->index - end) {
            run->has_time = true; /* as the instance's clock misses part of this jump */
            run->time_ns = clock_time(&stamp, own, rate);
        }
        stamp = run->has_time ? (sample_clock){true, own, run->time_ns} : stamp;
        end = run->index + run->count;
        own_end = own + run->count;
    }
}

static uint64_t own_index(const recording *file, uint64_t index) {
    return index - recording_segment_at(file, recording_position_of(file, index))->ahead;
}

void index_map_restate(const recording *file, uint32_t frame, peaktag_event *event) {
    const uint64_t index = event->offset;
    const file_segment *run = recording_segment_at(file, recording_position_of(file, index));
    event->offset -= run->ahead;
    event->burst_offset -= event->burst_length > 0 ? run->ahead : 0;
    if (event->kind == PEAKTAG_EVENT_GAP) {
        const uint64_t end = index > event->lost ? own_index(file, index - event->lost - 1) + 1 : 0;
        event->lost = max_u64(event->offset, end) - end;
    }
    if (event->kind == PEAKTAG_EVENT_BEST) /* by the frame's last sample */
        event->frame = ((event->frame + 1) * frame - 1 - run->ahead) / frame;
    if (file->stamp_rate > 0) {
        const sample_clock stamp = {true, run->index, run->time_ns};
        event->has_time = true;
        event->time_ns = clock_time(&stamp, index, file->stamp_rate);
    }
}
