/* A recording, or a slice of one, with the indices, gaps and times that the whole would have. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/input/input.h"

static void mark_piece(const recording *file, const recording_piece *piece, peaktag *instance) {
    const recording_piece *last = piece > file->pieces ? piece - 1 : NULL;
    const uint64_t lost = piece->index - (last ? last->index + last->count : 0);
    if (piece->after_gap || lost > 0)
        input_mark(instance, PEAKTAG_MARK_GAP, lost, 0);
    if (piece->has_time)
        input_mark(instance, PEAKTAG_MARK_TIME, 0, piece->time_ns);
}

/* What comes before a slice is reported as lost, which moves the index and the clock on. */
static void pass_to_place(const input *self, peaktag *instance) {
    const recording *file = self->file;
    for (const recording_piece *piece = file->pieces;
         piece < file->pieces + file->piece_count && piece->place < self->place; piece++) {
        mark_piece(file, piece, instance);
        if (piece->count > 0)
            input_mark(instance, PEAKTAG_MARK_GAP,
                       min_u64(piece->count, self->place - piece->place), 0);
    }
}

static size_t read_file(input *self, peaktag *instance, void *space, size_t room) {
    recording *file = self->file;
    if (!self->placed)
        pass_to_place(self, instance);
    self->placed = true;
    self->ended = self->place >= self->end;
    if (self->ended)
        return 0;
    const recording_piece *piece = recording_piece_at(file, self->place), *first = piece;
    while (first > file->pieces && first[-1].place == self->place)
        first--;
    for (; first <= piece && first->place == self->place; first++)
        mark_piece(file, first, instance);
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
}

_Noreturn static void disagree(const char *path, const char *key, const char *file_says,
                               const char *settings_say) {
    exit_usage("%s has %s = %s, but the settings have %s; remove the setting, or override it with "
               "-s %s=%s",
               path, key, file_says, settings_say, key, file_says);
}

/* A WAV file's rate is a whole number, so the settings may have it more exactly. */
static void state_number(const char *path, settings_options *settings, const char *key,
                         double value, double slack) {
    const setting_text set = setting_of(settings, key);
    char text[32];
    (void)snprintf(text, sizeof text, "%.15g", value);
    if (value > 0 && !*set.text)
        add_setting(settings, key, text);
    else if (value > 0 && fabs(strtod(set.text, NULL) - value) > fmax(slack, value * 1e-9))
        disagree(path, key, text, set.text);
}

input input_open_file(const char *path, settings_options *settings) {
    recording *file = allocate(1, sizeof *file);
    if (!recording_open(file, path))
        exit_usage("%s %s", path, file->fault);
    const sample_format format =
        file->type.bytes ? recording_format(file) : input_require_format(path, settings);
    const setting_text set = setting_of(settings, "format"),
                       channels = setting_of(settings, "channels");
    if (!*set.text)
        add_setting(settings, "format", format_names[format]);
    else if (strcmp(set.text, format_names[format]) != 0)
        disagree(path, "format", format_names[format], set.text);
    state_number(path, settings, "sample_rate", file->sample_rate,
                 file->container == CONTAINER_WAV ? 0.999 : 0);
    state_number(path, settings, "channels", file->channels, 0);
    if (!recording_settle(file, format,
                          *channels.text ? (uint32_t)strtoul(channels.text, NULL, 10) : 1))
        exit_usage("%s %s", path, file->fault);
    if (file->has_odd_time)
        say("warning: %s has a core:datetime that is left out; write it as 2024-01-31T12:00:00Z",
            path);
    if (file->cut_short)
        say("warning: %s ends sooner than its header says; what is there is searched", path);
    return (input){.name = path,
                   .read = read_file,
                   .close = close_file,
                   .spare_bytes = file->spare_bytes,
                   .descriptor = -1,
                   .file = file,
                   .end = file->count};
}
