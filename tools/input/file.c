/* A recording, or a slice of one, with the indices, gaps and times that the whole would have. It
 * and the settings each gain what only the other says of the format, the rate and the channels. */
#include <math.h>
#include <string.h>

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

static void overrule(const char *path, const char *key, const char *file_says,
                     const char *settings_say) {
    say("warning: %s has %s = %s, but is read as %s, which the settings give", path, key, file_says,
        settings_say);
}

/* The settings gain a value that they lack. If they have another, it prevails only over a hint. */
static void settle_key(const char *path, const char *key, const char *own, bool is_hint,
                       settings_options *settings) {
    const setting_text set = setting_of(settings, key);
    if (!*set.text)
        add_setting(settings, key, own);
    else if (strcmp(set.text, own) != 0 && is_hint)
        overrule(path, key, own, set.text);
    else if (strcmp(set.text, own) != 0)
        exit_usage(
            "%s has %s = %s, but the settings have %s; remove the setting, or override it with "
            "-s %s=%s",
            path, key, own, set.text, key, own);
}

/* Two real columns are I and Q, as in a WAV file, unless the settings ask for real channels. */
static void settle_pair(const char *path, recording *file, const settings_options *settings) {
    const setting_text format = setting_of(settings, "format"),
                       channels = setting_of(settings, "channels");
    if (*format.text == 'r' || strcmp(channels.text, "2") == 0) {
        file->type.is_complex = false;
        file->channels = 2;
    } else if (!*format.text && !*channels.text) {
        say("warning: the two columns of %s are read as I and Q; give -s channels=1 if they are, "
            "or -s channels=2 if they are real channels",
            path);
    }
}

/* A rate on the command line is meant for this file, whose header may well be wrong. One in a
 * settings file was written for a radio, and is more likely to be the mistake. */
static void settle_rate(const char *path, const recording *file, settings_options *settings) {
    const setting_text set = setting_of(settings, "sample_rate");
    const double slack = fmax(file->rate_is_rounded ? 0.999 : 0, file->sample_rate * 1e-9);
    char own[32];
    (void)snprintf(own, sizeof own, "%.15g", file->sample_rate);
    if (!*set.text)
        add_setting(settings, "sample_rate", own);
    else if (fabs(strtod(set.text, NULL) - file->sample_rate) <= slack)
        return;
    else if (file->rate_is_hint || overrides_key(settings, "sample_rate"))
        overrule(path, "sample_rate", own, set.text);
    else
        exit_usage("%s has sample_rate = %s, but the settings have %s; remove the setting, or give "
                   "the true rate with -s sample_rate=RATE",
                   path, own, set.text);
}

static void settle(const char *path, recording *file, settings_options *settings) {
    if (file->may_be_real)
        settle_pair(path, file, settings);
    if (file->type.bytes > 0)
        settle_key(path, "format", format_names[recording_format(file)], file->type_is_hint,
                   settings);
    const sample_format format = input_require_format(path, settings);
    if (file->sample_rate > 0)
        settle_rate(path, file, settings);
    char own[16];
    (void)snprintf(own, sizeof own, "%u", file->channels);
    if (file->channels > 0)
        settle_key(path, "channels", own, false, settings);
    const uint64_t channels = strtoul(setting_of(settings, "channels").text, NULL, 10);
    if (!recording_settle(file, format, (uint32_t)max_u64(channels, 1)))
        exit_usage("%s %s", path, file->fault);
}

input input_open_file(const char *path, settings_options *settings) {
    recording *file = allocate(1, sizeof *file);
    if (!recording_open(file, path))
        exit_usage("%s %s", path, file->fault);
    settle(path, file, settings);
    if (file->doubt)
        say("warning: %s %s", path, file->doubt);
    if (file->cut_short)
        say("warning: %s ends sooner than its header says; what is there is searched", path);
    return (input){.name = path,
                   .read = read_file,
                   .spare_bytes = file->spare_bytes,
                   .descriptor = -1,
                   .file = file,
                   .timeline = timeline_open(file, settings),
                   .end = file->count};
}
