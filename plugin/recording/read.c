/* Reads a recording's samples, or feeds them to an instance with their gaps and times. */
#include <inttypes.h>
#include <poll.h>

#include "plugin/recording/state.h"
#include "plugin/sized.h"

static int require_file(const peaktag_recording *file) {
    return file && file->info.recordings > 0
               ? PEAKTAG_OK
               : fail(PEAKTAG_ERROR_USAGE, "this needs a file that can seek, not a pipe");
}

int peaktag_recording_seek(peaktag_recording *file, uint64_t position, uint64_t count) {
    TRY(require_file(file));
    file->info.position = min_u64(position, file->info.samples);
    file->end = file->info.position + min_u64(count, file->info.samples - file->info.position);
    file->marked_segments = 0;
    file->is_drained = false;
    return PEAKTAG_OK;
}

int peaktag_recording_get_segment(peaktag_recording *file, uint64_t position,
                                  peaktag_segment *out) {
    peaktag_segment made;
    TRY(SIZED_READ(peaktag_segment, frequency, &made, out));
    TRY(require_file(file));
    const file_segment *run = recording_segment_at(file->files, position);
    made = (peaktag_segment){made.size, run->position, run->count,   run->index - run->ahead,
                             false,     run->has_time, run->time_ns, run->frequency};
    for (; run > file->files->segments && run->position == made.position; run--)
        made.after_gap |= run->after_gap; /* or an empty segment's */
    sized_write(out, made.size, &made, sizeof made);
    return PEAKTAG_OK;
}

static int read_file(peaktag_recording *file, void *samples, size_t *count) {
    recording *first = file->files;
    const uint64_t position = file->info.position;
    const file_segment *run = recording_segment_at(first, position);
    *count = min_u64(*count, min_u64(file->end, run->position + run->count) - position);
    if (file->file_count > 1)
        return align_read(file, position, *count, samples);
    return recording_read(first, position, *count, samples)
               ? PEAKTAG_OK
               : fail(PEAKTAG_ERROR_READ, "%s %s", first->name, first->fault);
}

int peaktag_recording_read(peaktag_recording *file, void *samples, size_t most, size_t *count) {
    if (!file || !samples || !count)
        return fail_argument();
    *count = 0;
    if (most > 0 && file->info.position < file->end) {
        TRY((file->info.recordings > 0 ? read_file : pipe_read)(file, samples, &most));
        file->info.position += *count = most;
    }
    if (*count > 0 || file->info.position < file->end)
        return PEAKTAG_OK;
    recording *first = file->files;
    if (first->spare_bytes > 0)
        add_warning(file,
                    "%s ends in part of a %s sample (%" PRIu64
                    " bytes), which is left out; check `format` and `channels`",
                    first->name, recording_format_name(first), first->spare_bytes);
    first->spare_bytes = 0;
    return PEAKTAG_END;
}

static int mark(peaktag *instance, uint32_t flags, uint64_t lost, int64_t time_ns) {
    return peaktag_mark_next(instance, &(peaktag_mark){sizeof(peaktag_mark), flags, lost, time_ns});
}

/* Marks the gaps and times up to the next sample. The samples before a slice are marked as lost,
 * which moves the index and the clock on. */
static int mark_segments(peaktag_recording *file, peaktag *instance) {
    const uint64_t position = file->info.position;
    const file_segment *all = file->files->segments,
                       *last = recording_segment_at(file->files, position);
    for (const file_segment *run = all + file->marked_segments; position < file->end && run <= last;
         run++, file->marked_segments++) {
        const uint64_t lost = run->index - (run > all ? run[-1].index + run[-1].count : 0);
        const uint64_t skipped = min_u64(run->count, position - run->position);
        if (run->after_gap || lost > 0)
            TRY(mark(instance, PEAKTAG_MARK_GAP, lost, 0));
        /* The instance would take stamps with a rate of their own for gaps. */
        if (run->has_time && file->files->stamp_rate == 0)
            TRY(mark(instance, PEAKTAG_MARK_TIME, 0, run->time_ns));
        if (skipped > 0)
            TRY(mark(instance, PEAKTAG_MARK_GAP, skipped, 0));
    }
    return PEAKTAG_OK;
}

/* Returns false if events or a signal come before any samples. */
static bool wait_for_pipe(const peaktag_recording *file, peaktag *instance) {
    enum { MOST_MS = 200 };
    struct pollfd both[] = {{file->files->descriptor, POLLIN, 0}, {-1, POLLIN, 0}};
    if (poll(both, 1, 0) > 0)
        return true;
    both[1].fd = peaktag_fd(instance);
    return poll(both, 2, MOST_MS) > 0 && both[0].revents;
}

static int check_instance(const peaktag_recording_info *own, peaktag *instance) {
    peaktag_info info = {.size = sizeof info};
    TRY(peaktag_get_info(instance, &info));
    return info.channels == own->channels && strcmp(info.format, own->format) == 0
               ? PEAKTAG_OK
               : fail(PEAKTAG_ERROR_USAGE,
                      "the recording is %u channels of %s, but the instance takes %u of %s; open "
                      "it with the recording's settings",
                      own->channels, own->format, info.channels, info.format);
}

/* If the ring is full or the search has failed, the pull waits. The room is reserved twice, as a
 * mark after many gaps can take it away. */
int peaktag_recording_feed(peaktag_recording *file, peaktag *instance, size_t most,
                           int64_t *timeout_us) {
    if (!file || !instance || !timeout_us)
        return fail_argument();
    *timeout_us = PEAKTAG_FOREVER;
    if (file->is_drained)
        return PEAKTAG_END;
    void *space = NULL;
    size_t room = 0, count = 0;
    TRY(check_instance(&file->info, instance));
    if (peaktag_reserve(instance, &space, &room) == PEAKTAG_ERROR_USAGE)
        return PEAKTAG_ERROR_USAGE;
    TRY(room > 0 ? mark_segments(file, instance) : PEAKTAG_OK);
    if (room == 0 || peaktag_reserve(instance, &space, &room) < 0 || room == 0)
        return PEAKTAG_OK;
    *timeout_us = 0;
    if (file->info.recordings == 0 && !wait_for_pipe(file, instance))
        return PEAKTAG_OK;
    const int code = peaktag_recording_read(file, space, min_u64(room, most), &count);
    TRY(peaktag_commit(instance, count));
    file->is_drained = code != PEAKTAG_OK;
    if (file->is_drained)
        peaktag_drain(instance);
    return code;
}

int peaktag_recording_restate(peaktag_recording *file, peaktag_event *events, size_t count) {
    if (!file || (!events && count > 0))
        return fail_argument();
    peaktag_event event;
    for (char *next = (char *)events; count > 0; count--, next += event.size) {
        TRY(SIZED_READ(peaktag_event, cause, &event, next));
        index_map_restate(file->files, file->frame, &event);
        memcpy(next, &event, min_u64(event.size, sizeof event));
    }
    return PEAKTAG_OK;
}

uint64_t peaktag_recording_position(peaktag_recording *file, uint64_t index) {
    return require_file(file) < 0 ? index : recording_position_of(file->files, index);
}
