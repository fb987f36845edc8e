#include "tools/detect/annotate.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "tools/detect/draft.h"
#include "tools/detect/lengths.h"
#include "tools/detect/marks.h"
#include "tools/outputs.h"

struct annotator {
    const input *from;
    double sample_rate;
    uint64_t spacing;      /* as the settings give it, or 0 */
    uint64_t first_number; /* of the file's first sample, in annotations */
    draft name;
    json_t *lengths; /* of the references, by name */
    mark_store marks;
};

/* Makes the metadata for a recording that has none. */
static bool describe_file(const annotator *self, metadata *made) {
    const peaktag_recording_info *file = &self->from->info;
    if (!file->datatype)
        exit_usage("SigMF cannot describe %s as it is; convert it to a raw file to annotate it",
                   self->from->name);
    const uint64_t header = file->header_bytes, trailing = file->trailing_bytes;
    const double frequency = input_segment(self->from, 0).frequency;
    json_t *capture =
        json_pack("{sIso*so*}", "core:sample_start", (json_int_t)0, "core:header_bytes",
                  header > 0 ? json_integer((json_int_t)header) : NULL, "core:frequency",
                  frequency > 0 ? json_real(frequency) : NULL);
    json_t *root =
        json_pack("{s{sssssfsIssso*}s[o]s[]}", "global", "core:version", "1.2.0", "core:datatype",
                  file->datatype, "core:sample_rate", self->sample_rate, "core:num_channels",
                  (json_int_t)file->channels, "core:dataset", basename(self->from->name),
                  "core:trailing_bytes", trailing > 0 ? json_integer((json_int_t)trailing) : NULL,
                  "captures", capture, "annotations");
    if (!root)
        exit_usage("%s has a name that is not UTF-8; rename it to annotate it", self->from->name);
    const size_t length = json_dumpb(root, NULL, 0, JSON_INDENT(2));
    const bool reserved = metadata_reserve(made, length + 1);
    if (reserved)
        made->text[json_dumpb(root, made->text, length, JSON_INDENT(2))] = '\n';
    json_decref(root);
    return reserved && metadata_parse(made);
}

static metadata load_metadata(const annotator *self) {
    metadata old = {0};
    if (!(access(self->name.path, F_OK) == 0 ? metadata_load(&old, self->name.path)
                                             : describe_file(self, &old)))
        exit_usage("%s %s", self->from->name, old.fault);
    const json_t *list = json_object_get(old.root, "annotations");
    const char *dataset = json_string_value(metadata_global(&old, "core:dataset"));
    if (!json_object_get(old.root, "global") ||
        (!self->from->info.metadata_path &&
         (!dataset || strcmp(dataset, basename(self->from->name)) != 0)))
        exit_usage("%s describes another recording; move it, or rename %s", self->name.path,
                   self->from->name);
    if (list && !json_is_array(list))
        exit_usage("%s has annotations that are not a list; correct it", self->name.path);
    return old;
}

static void choose_path(annotator *self) {
    const char *own = self->from->info.metadata_path, *name = own ? own : self->from->name;
    const char *dot = own ? NULL : strrchr(basename(name), '.');
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%.*s%s", dot ? (int)(dot - name) : PATH_MAX, name,
                   own ? "" : ".sigmf-meta");
    (void)output_claim("--annotate", path, true);
    draft_name(&self->name, path);
}

/* The new annotations wait in an unlinked file beside the metadata. A trial write finds a full or
 * read-only disk, or a name that is too long, before the search. */
static FILE *open_store(const annotator *self) {
    FILE *file = draft_open(&self->name);
    const bool written = file && fputc('\n', file) != EOF && fseeko(file, 0, SEEK_SET) == 0;
    const int reason = errno;
    unlink(self->name.part);
    if (!written)
        exit_usage("--annotate cannot write %s (%s); make room, or use a folder that you may write",
                   self->name.path, strerror(reason));
    return file;
}

annotator *annotate_begin(const input *from, peaktag *instance, const settings_options *settings) {
    const peaktag_info info = info_of(instance);
    if (!from->info.data_path || strcmp(info.report, "peaks") != 0)
        exit_usage("--annotate needs report = \"peaks\" and a file; save a stream, or unpack an "
                   "archive, first");
    annotator *self = allocate(1, sizeof *self);
    *self = (annotator){from, info.sample_rate, (uint64_t)setting_number(settings, "spacing"),
                        .lengths = reference_lengths(instance)};
    choose_path(self);
    metadata old = load_metadata(self);
    if (from->info.metadata_path)
        metadata_whole(metadata_global(&old, "core:offset"), &self->first_number);
    metadata_free(&old);
    if (self->first_number + from->info.samples > 1ULL << 63)
        exit_usage("%s has samples past SigMF's last index, 2^63 - 1; lower its core:offset to "
                   "annotate it",
                   from->name);
    self->marks.file = open_store(self);
    return self;
}

void annotate_add(annotator *self, const peaktag_event *peak) {
    const uint64_t position = input_position(self->from, peak->offset);
    const uint64_t length = reference_length(self->lengths, peak->reference);
    const double centre = input_segment(self->from, position).frequency;
    marks_add(&self->marks,
              &(mark){.start = self->first_number + position,
                      .length = length,
                      .reach = (min_u64(self->spacing ? self->spacing : length, length) - 1) / 2,
                      .lower_edge = centre + fmax(peak->band_centre - peak->bandwidth / 2,
                                                  -self->sample_rate / 2),
                      .upper_edge = centre + fmin(peak->band_centre + peak->bandwidth / 2,
                                                  self->sample_rate / 2),
                      .peak = *peak});
}

/* Runs on slices of one file may finish together, so each rereads the metadata under a lock. */
bool annotate_finish(annotator *self) {
    const int lock = open(self->from->info.data_path, O_RDONLY | O_CLOEXEC);
    flock(lock, LOCK_EX);
    metadata old = load_metadata(self);
    FILE *file = draft_open(&self->name);
    const bool merged = file && marks_merge(&self->marks, &old, file) && fflush(file) == 0 &&
                        fsync(fileno(file)) == 0;
    const bool written = draft_commit(&self->name, merged ? file : NULL);
    if (!written)
        say("%s: cannot write the annotations (%m); make room, or use a folder that you may write",
            self->name.path);
    if (file)
        (void)fclose(file);
    close(lock);
    metadata_free(&old);
    json_decref(self->lengths);
    (void)fclose(self->marks.file);
    free(self);
    return written;
}
