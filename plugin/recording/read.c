/* A recording's samples, with the indices, gaps and times that they have in the whole of it. */
#include <inttypes.h>
#include <poll.h>

#include "plugin/recording/state.h"
#include "plugin/sized.h"

static int require_file(const peaktag_recording *file) {
    return file && file->info.recordings > 0
               ? PEAKTAG_OK
               : fail(PEAKTAG_ERROR_USAGE,
                      "only an open file has segments and can seek, not a pipe");
}

int peaktag_recording_seek(peaktag_recording *file, uint64_t position, uint64_t count) {
    TRY(require_file(file));
    file->info.position = min_u64(position, file->info.samples);
    file->end = file->info.position + min_u64(count, file->info.samples - file->info.position);
    file->marked_pieces = 0;
    file->ended = false;
    return PEAKTAG_OK;
}

int peaktag_recording_get_segment(peaktag_recording *file, uint64_t position,
                                  peaktag_segment *segment) {
    peaktag_segment made;
    TRY(SIZED_READ(peaktag_segment, frequency, &made, segment));
    TRY(require_file(file));
    const recording_piece *piece = recording_piece_at(file->files, position);
    made =
        (peaktag_segment){made.size, piece->place,    piece->count,   piece->index - piece->ahead,
                          false,     piece->has_time, piece->time_ns, piece->frequency};
    for (; piece > file->files->pieces && piece->place == made.position;
         piece--) /* some are empty */
        made.after_gap |= index_map_is_gap(&file->indices, piece);
    sized_write(segment, made.size, &made, sizeof made);
    return PEAKTAG_OK;
}

static int end_reading(peaktag_recording *file) {
    recording *first = file->files;
    if (first->spare_bytes > 0)
        add_warning(&file->warnings,
                    "%s ends in part of a %s sample (%" PRIu64
                    " bytes), which is left out; check `format` and `channels`",
                    first->name, recording_format_name(first), first->spare_bytes);
    first->spare_bytes = 0;
    return PEAKTAG_END;
}

static int read_samples(peaktag_recording *file, void *samples, size_t *count) {
    recording *first = file->files;
    const uint64_t place = file->info.position;
    if (file->info.recordings == 0) {
        if (!pipe_read(&file->pipe, first, samples, count))
            return fail(file->pipe.ended ? PEAKTAG_ERROR_READ : PEAKTAG_ERROR_SETTINGS, "%s %s",
                        first->name, first->fault);
        file->end = file->pipe.ended ? place + *count : file->end;
        return PEAKTAG_OK;
    }
    const recording_piece *piece = recording_piece_at(first, place);
    *count = min_u64(*count, min_u64(file->end, piece->place + piece->count) - place);
    if (file->mixer)
        return several_read(file->mixer, place, *count, samples);
    return recording_read(first, place, *count, samples)
               ? PEAKTAG_OK
               : fail(PEAKTAG_ERROR_READ, "%s %s", first->name, first->fault);
}

int peaktag_recording_read(peaktag_recording *file, void *samples, size_t most, size_t *count) {
    if (!file || !samples || !count)
        return fail_argument("peaktag_recording_read");
    *count = 0;
    if (most > 0 && file->info.position < file->end) {
        TRY(read_samples(file, samples, &most));
        file->info.position += *count = most;
    }
    return *count == 0 && file->info.position == file->end ? end_reading(file) : PEAKTAG_OK;
}

/* Marks the pieces up to the next sample's. What comes before a slice is reported as lost, which
 * moves the index and the clock on. */
static int mark_pieces(peaktag_recording *file, peaktag *instance) {
    const uint64_t place = file->info.position;
    const recording_piece *pieces = file->files->pieces,
                          *last = recording_piece_at(file->files, place);
    for (; place < file->end && file->marked_pieces <= (size_t)(last - pieces);
         file->marked_pieces++) {
        const recording_piece *piece = &pieces[file->marked_pieces];
        TRY(index_map_mark(&file->indices, piece, min_u64(piece->count, place - piece->place),
                           instance));
    }
    return PEAKTAG_OK;
}

/* Returns false if events come first, or a signal. */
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

/* If the ring is full or the search has failed, the pull is to wait. After many gaps, a mark can
 * take the room away. */
int peaktag_recording_feed(peaktag_recording *file, peaktag *instance, size_t most,
                           int64_t *timeout_us) {
    if (!file || !instance || !timeout_us)
        return fail_argument("peaktag_recording_feed");
    *timeout_us = PEAKTAG_FOREVER;
    if (file->ended)
        return PEAKTAG_END;
    void *space = NULL;
    size_t room = 0, count = 0;
    TRY(check_instance(&file->info, instance));
    if (peaktag_reserve(instance, &space, &room) == PEAKTAG_ERROR_USAGE)
        return PEAKTAG_ERROR_USAGE;
    TRY(room > 0 ? mark_pieces(file, instance) : PEAKTAG_OK);
    if (room == 0 || peaktag_reserve(instance, &space, &room) < 0 || room == 0)
        return PEAKTAG_OK;
    *timeout_us = 0;
    if (file->info.recordings == 0 && !wait_for_pipe(file, instance))
        return PEAKTAG_OK;
    const int code = peaktag_recording_read(file, space, min_u64(room, most), &count);
    TRY(peaktag_commit(instance, count));
    file->ended = code != PEAKTAG_OK;
    if (file->ended)
        peaktag_drain(instance);
    return code;
}

int peaktag_recording_restate(peaktag_recording *file, peaktag_event *events, size_t count) {
    if (!file || (!events && count > 0))
        return fail_argument("peaktag_recording_restate");
    peaktag_event event;
    for (char *next = (char *)events; count > 0; count--, next += event.size) {
        TRY(SIZED_READ(peaktag_event, cause, &event, next));
        index_map_restate(&file->indices, &event);
        memcpy(next, &event, min_u64(event.size, sizeof event));
    }
    return PEAKTAG_OK;
}

uint64_t peaktag_recording_position(peaktag_recording *file, uint64_t index) {
    return require_file(file) < 0
               ? index
               : recording_place_of(file->files, index + index_map_shift(&file->indices, index));
}
