/* Opens a recording, and describes it. */
#include <argz.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin/plain_locale.h"
#include "plugin/recording/state.h"
#include "plugin/settings/dwell.h"
#include "plugin/settings/protocol.h"
#include "plugin/sized.h"

static int add_text(text_list *list, const char *text) {
    return text && argz_add(&list->texts, &list->bytes, text) ? fail_memory("the recording")
                                                              : PEAKTAG_OK;
}

static bool is_pipe(const char *name) {
    struct stat status;
    return strcmp(name, "-") == 0 ||
           (stat(name, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

/* Each stream of a SigMF collection is {"name": ..., "hash": ...}, or those two in an array. */
static int list_streams(peaktag_recording *self, const char *path, const json_t *root) {
    const json_t *streams = json_object_get(json_object_get(root, "collection"), "core:streams");
    if (json_array_size(streams) == 0)
        return refuse("%s lists no recordings; name them in its collection's core:streams", path);
    for (size_t i = 0; i < json_array_size(streams); i++) {
        const json_t *stream = json_array_get(streams, i);
        const char *name = json_string_value(
            json_is_array(stream) ? json_array_get(stream, 0) : json_object_get(stream, "name"));
        if (!name)
            return refuse("%s has no name for stream %zu; give each its recording's", path, i);
        char whole[PATH_MAX + 1]; /* a path that is cut short here is too long to open */
        (void)snprintf(whole, sizeof whole, "%.*s%s%s",
                       *name == '/' ? 0 : (int)(basename(path) - path), path, name,
                       has_ending(name, ".sigmf-meta .sigmf-data") ? "" : ".sigmf-meta");
        TRY(add_text(&self->names, whole));
    }
    return add_text(&self->paths, path);
}

static int list_names(peaktag_recording *self, const char *const *paths, size_t count) {
    if (count == 1 && has_ending(*paths, ".sigmf-collection")) {
        __attribute__((cleanup(metadata_free))) metadata about = {0};
        return metadata_load(&about, *paths) ? list_streams(self, *paths, about.root)
                                             : refuse("%s %s", *paths, about.fault);
    }
    for (size_t i = 0; i < count; i++)
        TRY(add_text(&self->names, paths[i]));
    return PEAKTAG_OK;
}

static int open_pipe(peaktag_recording *self, const char *path, given_format given) {
    const bool is_stdin = strcmp(path, "-") == 0;
    recording *file = &self->files[self->file_count++];
    *file = (recording){.descriptor = -1, .name = is_stdin ? "stdin" : path};
    TRY(reconcile(self, file, given));
    file->descriptor =
        is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    return file->descriptor < 0 ? refuse("%s cannot be read (%m); check the path", file->name)
                                : add_text(&self->paths, path);
}

static int open_files(peaktag_recording *self, given_format given) {
    const size_t count = argz_count(self->names.texts, self->names.bytes);
    if (count > MAX_CHANNELS)
        return refuse("there are %zu recordings, over the limit of %d channels", count,
                      MAX_CHANNELS);
    for (char *name = NULL; (name = argz_next(self->names.texts, self->names.bytes, name));) {
        if (count == 1 && is_pipe(name))
            return open_pipe(self, name, given);
        if (count > 1 && (is_pipe(name) || has_ending(name, ".sigmf-collection")))
            return refuse("%s cannot be one of several recordings; give it alone", name);
        recording *file = &self->files[self->file_count++];
        if (!recording_open(file, name))
            return refuse("%s %s", name, file->fault);
        TRY(add_text(&self->paths, name));
        TRY(add_text(&self->paths, file->data_path));
        TRY(add_text(&self->paths, file->metadata_path));
    }
    self->info.recordings = (uint32_t)count;
    return count > 1 ? align_open(self, given) : reconcile(self, self->files, given);
}

static void describe_storage(peaktag_recording *self) {
    const recording *file = self->files;
    const sample_type type = file->type;
    peaktag_recording_info *info = &self->info;
    (void)snprintf(self->datatype, sizeof self->datatype, "%c%c%u%s", type.is_complex ? 'c' : 'r',
                   type.kind, 8 * type.bytes,
                   type.bytes == 1   ? ""
                   : type.big_endian ? "_be"
                                     : "_le");
    if (!file->is_archive)
        info->data_path = file->data_path ? file->data_path : file->name;
    info->metadata_path = file->metadata_path;
    if (file->segment_count > 1 || file->planes || type.packed_bits ||
        !sample_type_named(self->datatype).bytes)
        return;
    info->datatype = self->datatype;
    info->header_bytes = file->segments->byte;
    info->trailing_bytes =
        file->file_bytes - info->header_bytes - file->count * recording_sample_bytes(file);
}

/* The frequency that every segment was tuned to; or 0. */
static double sole_tuning(const recording *file) {
    for (size_t i = 1; i < file->segment_count; i++)
        if (file->segments[i].frequency != file->segments->frequency)
            return 0;
    const double tuning = file->segment_count > 0 ? file->segments->frequency : 0;
    return tuning <= table_find(instance_table, "radio.frequency")->most ? tuning : 0;
}

static bool is_overridden(const settings *wanted, const peaktag_setup *setup, const char *key) {
    for (size_t i = 0; i < setup->setting_count; i++)
        if (strcmp(setup->settings[i], settings_origin(wanted, key)) == 0)
            return true;
    return false;
}

/* Adds nothing for a 0. */
static int add_number(peaktag_recording *self, const char *key, double value) {
    char text[64];
    (void)snprintf(text, sizeof text, "%s=%.15g", key, value);
    return add_text(&self->settings, value > 0 ? text : NULL);
}

static int list_settings(peaktag_recording *self, const peaktag_setup *setup,
                         const settings *wanted, bool shortens_dwell) {
    peaktag_recording_info *info = &self->info;
    char format[32];
    (void)snprintf(format, sizeof format, "format=%s", info->format);
    for (size_t i = 0; i < setup->setting_count; i++)
        TRY(add_text(&self->settings, setup->settings[i]));
    TRY(add_text(&self->settings, format));
    TRY(add_number(self, "channels", info->channels));
    if (!settings_given(wanted, "sample_rate"))
        TRY(add_number(self, "sample_rate", info->sample_rate));
    if (!is_overridden(wanted, setup, "radio.frequency"))
        TRY(add_number(self, "radio.frequency", sole_tuning(self->files)));
    if (shortens_dwell)
        TRY(add_number(self, "integrate.count", wanted->periods));
    info->setting_count = argz_count(self->settings.texts, self->settings.bytes);
    char **list = (char **)calloc(info->setting_count + 1, sizeof *list);
    if (!list)
        return fail_memory("the recording");
    argz_extract(self->settings.texts, self->settings.bytes, list);
    info->settings = (const char *const *)list;
    return PEAKTAG_OK;
}

static int prepare(peaktag_recording *self, const char *const *paths, size_t count,
                   const peaktag_setup *setup) {
    __attribute__((cleanup(settings_free))) settings wanted = {0};
    TRY(settings_read(&wanted, setup));
    given_format given = {settings_given(&wanted, "format") ? format_names[wanted.format] : "",
                          wanted.sample_rate,
                          settings_given(&wanted, "channels") ? wanted.channels : 0};
    given.rate_is_override = is_overridden(&wanted, setup, "sample_rate");
    TRY(list_names(self, paths, count));
    TRY(open_files(self, given));
    TRY(add_text(&self->paths, ""));

    sample_format format = self->file_count > 1 ? FORMAT_RF32 : format_of(self->files->type);
    for (size_t i = 0; self->file_count > 1 && i < self->file_count; i++)
        format = self->files[i].type.is_complex ? FORMAT_CF32 : format;
    peaktag_recording_info *info = &self->info;
    info->format = format_names[format];
    info->sample_bytes = format_bytes(format) * info->channels;
    info->sample_rate = wanted.sample_rate = self->files->sample_rate;
    info->samples = self->files->count;
    info->files = self->paths.texts;
    self->end = info->recordings > 0 ? info->samples : UINT64_MAX;
    self->frame = wanted.frame;
    if (info->recordings > 0)
        describe_storage(self);
    dwell_derive(&wanted);
    const bool shortens_dwell = protocols_shorten_dwell(&wanted, info->samples, 1);
    index_map_make(self->files, &wanted);
    return list_settings(self, setup, &wanted, shortens_dwell);
}

int peaktag_recording_open(const char *const *paths, size_t count, const peaktag_setup *setup,
                           peaktag_recording **opened) {
    if (opened)
        *opened = NULL;
    for (size_t i = 0; i < max_u64(count, 1); i++)
        if (!opened || !paths || count == 0 || !paths[i])
            return fail_argument();
    USE_PLAIN_LOCALE;
    peaktag_setup known = {0};
    TRY(setup ? SIZED_READ(peaktag_setup, planner_context, &known, setup) : PEAKTAG_OK);
    peaktag_recording *self = calloc(1, sizeof *self);
    const int code = self ? prepare(self, paths, count, &known) : fail_memory("the recording");
    if (code < 0)
        peaktag_recording_close(self);
    else
        *opened = self;
    return code;
}

void peaktag_recording_close(peaktag_recording *file) {
    if (!file)
        return;
    for (size_t i = 0; i < file->file_count; i++)
        recording_close(&file->files[i]);
    void *owned[] = {file->block,
                     (void *)file->info.settings,
                     file->names.texts,
                     file->paths.texts,
                     file->settings.texts,
                     file->warnings.texts,
                     file};
    for (size_t i = 0; i < sizeof owned / sizeof *owned; i++)
        free(owned[i]);
}

int peaktag_recording_get_info(peaktag_recording *file, peaktag_recording_info *info) {
    peaktag_recording_info theirs;
    TRY(SIZED_READ(peaktag_recording_info, trailing_bytes, &theirs, info));
    if (!file)
        return fail_argument();
    sized_write(info, theirs.size, &file->info, sizeof file->info);
    return PEAKTAG_OK;
}

const char *peaktag_recording_warning(peaktag_recording *file) {
    if (!file || file->warnings_given == file->warnings.bytes)
        return NULL;
    const char *text = file->warnings.texts + file->warnings_given;
    file->warnings_given += strlen(text) + 1;
    return text;
}
