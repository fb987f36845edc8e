/* A recording, or a slice of one, with the indices, gaps and times that the whole would have. */
#include "tools/input/input.h"
#include "tools/input/settle.h"
#include "tools/input/several.h"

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
    self->failed = self->ended =
        !(self->others ? several_read(self->others, self->place, count, space)
                       : recording_read(file, self->place, count, space));
    if (self->failed && !self->others)
        say("%s %s", self->name, file->fault);
    self->place += count;
    return self->failed ? 0 : count;
}

static void close_several(input *self) {
    several_close(self->others);
}

input input_open_files(char *const *paths, size_t count, settings_options *settings) {
    input self = {.name = *paths, .read = read_file, .descriptor = -1};
    if (count > 1) {
        self.others = several_open(paths, count, settings, &self.file);
        self.close = close_several;
    } else {
        self.file = allocate(1, sizeof *self.file);
        if (!recording_open(self.file, self.name))
            exit_usage("%s %s", self.name, self.file->fault);
        settle_file(self.name, self.file, settings);
    }
    self.spare_bytes = self.file->spare_bytes;
    self.timeline = timeline_open(self.file, settings);
    self.end = self.file->count;
    return self;
}
