/* Opens a recording, and gives its facts. */
#include <argz.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "plugin/limits.h"
#include "plugin/plain_locale.h"
#include "plugin/recording/state.h"
#include "plugin/sized.h"

static int add_text(text_list *list, const char *text) {
    return text && argz_add(&list->texts, &list->bytes, text) ? fail_memory("the recording")
                                                              : PEAKTAG_OK;
}

static int read_stated(const peaktag_setup *setup, stated *said) {
    char rate[32], channels[32];
    TRY(peaktag_read_setting(setup, "format", said->format, sizeof said->format));
    TRY(peaktag_read_setting(setup, "sample_rate", rate, sizeof rate));
    TRY(peaktag_read_setting(setup, "channels", channels, sizeof channels));
    said->sample_rate = strtod(rate, NULL);
    said->channels = (uint32_t)strtoul(channels, NULL, 10);
    for (size_t i = 0; i < setup->setting_count; i++)
        said->rate_is_override |= strstr(setup->settings[i], "sample_rate") == setup->settings[i];
    return PEAKTAG_OK;
}

static bool is_pipe(const char *name) {
    struct stat status;
    return strcmp(name, "-") == 0 ||
           (stat(name, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode));
}

static int list_names(peaktag_recording *self, const char *const *paths, size_t count) {
    const bool is_collection = count == 1 && has_ending(*paths, ".sigmf-collection");
    recording list = {0};
    if (is_collection && !collection_read(&list, *paths, &self->names.texts, &self->names.bytes))
        return refuse("%s %s", *paths, list.fault);
    for (size_t i = 0; i < count; i++)
        TRY(paths[i] ? add_text(is_collection ? &self->paths : &self->names, paths[i])
                     : fail_argument("peaktag_recording_open"));
    count = argz_count(self->names.texts, self->names.bytes);
    if (count > MAX_CHANNELS)
        return refuse("there are %zu recordings, over the limit of %d channels", count,
                      MAX_CHANNELS);
    self->info.recordings = (uint32_t)count;
    self->files = calloc(max_u64(count, 1), sizeof *self->files);
    return self->files ? PEAKTAG_OK : fail_memory("the recording");
}

static int open_pipe(peaktag_recording *self, stated said) {
    const char *path = self->names.texts;
    const bool is_stdin = strcmp(path, "-") == 0;
    recording *file = &self->files[self->file_count++];
    *file = (recording){.descriptor = -1, .name = is_stdin ? "stdin" : path};
    self->info.recordings = 0;
    TRY(settle_file(file->name, file, said, &self->warnings));
    file->descriptor =
        is_stdin ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    return file->descriptor < 0 ? refuse("%s cannot be read (%m); check the path", file->name)
                                : add_text(&self->paths, path);
}

static int open_files(peaktag_recording *self, stated said) {
    const size_t count = self->info.recordings;
    for (char *name = NULL; (name = argz_next(self->names.texts, self->names.bytes, name));) {
        if (count > 1 && (is_pipe(name) || has_ending(name, ".sigmf-collection")))
            return refuse("%s cannot be one of several recordings; give it alone", name);
        recording *file = &self->files[self->file_count++];
        if (!recording_open(file, name))
            return refuse("%s %s", name, file->fault);
        TRY(add_text(&self->paths, name));
        TRY(add_text(&self->paths, file->data_path));
        TRY(add_text(&self->paths, file->metadata_path));
    }
    return count > 1 ? several_open(self->files, count, said, &self->warnings, &self->mixer)
                     : settle_file(self->files->name, self->files, said, &self->warnings);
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
    if (file->container != CONTAINER_ARCHIVE)
        info->data_path = file->data_path ? file->data_path : file->name;
    info->metadata_path = file->metadata_path;
    if (file->piece_count > 1 || file->planes || type.packed_bits ||
        !sample_type_named(self->datatype).bytes)
        return;
    info->datatype = self->datatype;
    info->header_bytes = file->pieces->byte;
    info->trailing_bytes =
        file->file_bytes - info->header_bytes - file->count * recording_sample_bytes(file);
}

static int list_settings(peaktag_recording *self, const peaktag_setup *setup, stated said) {
    peaktag_recording_info *info = &self->info;
    char own[3][48];
    (void)snprintf(own[0], sizeof *own, "format=%s", info->format);
    (void)snprintf(own[1], sizeof *own, "channels=%u", info->channels);
    (void)snprintf(own[2], sizeof *own, "sample_rate=%.15g", info->sample_rate);
    const size_t given = setup->setting_count;
    info->setting_count = given + (said.sample_rate == 0 && info->sample_rate > 0 ? 3 : 2);
    for (size_t i = 0; i < info->setting_count; i++)
        TRY(add_text(&self->settings, i < given ? setup->settings[i] : own[i - given]));
    char **list = (char **)calloc(info->setting_count + 1, sizeof *list);
    if (!list)
        return fail_memory("the recording");
    argz_extract(self->settings.texts, self->settings.bytes, list);
    info->settings = (const char *const *)list;
    return PEAKTAG_OK;
}

static int prepare(peaktag_recording *self, const char *const *paths, size_t count,
                   peaktag_setup setup) {
    peaktag_recording_info *info = &self->info;
    stated said = {0};
    TRY(read_stated(&setup, &said));
    TRY(list_names(self, paths, count));
    TRY(info->recordings == 1 && is_pipe(self->names.texts) ? open_pipe(self, said)
                                                            : open_files(self, said));
    TRY(add_text(&self->paths, ""));
    sample_format format = recording_format(self->files);
    for (const recording *file = self->files; file < self->files + self->file_count; file++) {
        info->channels += file->channels;
        format = self->mixer && file->type.is_complex ? FORMAT_CF32 : format;
    }
    info->format = format_names[format];
    info->sample_bytes = format_bytes(format) * info->channels;
    info->sample_rate = self->files->sample_rate;
    info->samples = self->files->count;
    info->files = self->paths.texts;
    self->end = info->recordings > 0 ? info->samples : UINT64_MAX;
    if (info->recordings > 0)
        describe_storage(self);
    TRY(list_settings(self, &setup, said));
    setup.settings = info->settings;
    setup.setting_count = info->setting_count;
    return index_map_open(&self->indices, self->files, &setup);
}

int peaktag_recording_open(const char *const *paths, size_t count, const peaktag_setup *setup,
                           peaktag_recording **opened) {
    if (opened)
        *opened = NULL;
    if (!opened || !paths || count == 0 || !*paths)
        return fail_argument("peaktag_recording_open");
    USE_PLAIN_LOCALE;
    peaktag_setup known = {0};
    TRY(setup ? SIZED_READ(peaktag_setup, planner_context, &known, setup) : PEAKTAG_OK);
    known.size = sizeof known;
    peaktag_recording *self = calloc(1, sizeof *self);
    const int code = self ? prepare(self, paths, count, known) : fail_memory("the recording");
    if (code < 0)
        peaktag_recording_close(self);
    else
        *opened = self;
    return code;
}

void peaktag_recording_close(peaktag_recording *file) {
    if (!file)
        return;
    several_close(file->mixer);
    for (size_t i = 0; i < file->file_count; i++)
        recording_close(&file->files[i]);
    void *owned[] = {
        file->files,       file->indices.jumps,  (void *)file->info.settings, file->names.texts,
        file->paths.texts, file->settings.texts, file->warnings.texts,        file};
    for (size_t i = 0; i < sizeof owned / sizeof *owned; i++)
        free(owned[i]);
}

int peaktag_recording_get_info(peaktag_recording *file, peaktag_recording_info *info) {
    peaktag_recording_info theirs;
    TRY(SIZED_READ(peaktag_recording_info, trailing_bytes, &theirs, info));
    if (!file)
        return fail_argument("peaktag_recording_get_info");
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
