/* A recording, or a slice of one, with the indices, gaps and times that the whole would have. */
#include <stdlib.h>

#include "readers/open.h"
#include "tools/input/input.h"

/* Marks the pieces that start at the place, as empty ones may do together. What comes before a
 * slice is reported as lost, which moves the index and the clock on. */
static void mark_place(input *self, const recording_piece *last, peaktag *instance) {
    const recording_piece *piece = self->placed ? last + 1 : self->file->pieces;
    while (piece > self->file->pieces && piece[-1].place == self->place)
        piece--;
    for (; piece <= last; piece++) {
        timeline_mark(self->timeline, piece, instance);
        const uint64_t skipped = min_u64(piece->count, self->place - piece->place);
        if (skipped > 0)
            input_mark(instance, PEAKTAG_MARK_GAP, skipped, 0);
    }
    self->placed = true;
}

static size_t read_file(input *self, peaktag *instance, void *space, size_t room) {
    recording *file = self->file;
    self->ended = self->place >= self->end;
    if (self->ended)
        return 0;
    const recording_piece *piece = recording_piece_at(file, self->place);
    mark_place(self, piece, instance);
    const size_t count =
        min_u64(room, min_u64(self->end, piece->place + piece->count) - self->place);
    self->failed = self->ended = !recording_read(file, self->place, count, space);
    if (self->failed)
        say("%s %s", self->name, file->fault);
    self->place += count;
    return self->failed ? 0 : count;
}

static void close_file(input *self) {
    recording_close(self->file);
    free(self->file);
    free(self->timeline);
}

input input_open_file(const char *path, settings_options *settings) {
    recording *file = allocate(1, sizeof *file);
    if (!recording_open(file, path))
        exit_usage("%s %s", path, file->fault);
    input_agree(path, file, settings);
    if (file->doubt)
        say("warning: %s %s", path, file->doubt);
    if (file->cut_short)
        say("warning: %s ends sooner than its header says; what is there is searched", path);
    return (input){.name = path,
                   .read = read_file,
                   .close = close_file,
                   .spare_bytes = file->spare_bytes,
                   .descriptor = -1,
                   .file = file,
                   .timeline = timeline_open(file, settings),
                   .end = file->count};
}
