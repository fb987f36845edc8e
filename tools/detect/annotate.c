#include "tools/detect/annotate.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static json_t *new_metadata(const annotator *self) {
    const recording *file = self->from->file;
    const recording_piece *piece = file->pieces;
    char type[16];
    (void)snprintf(type, sizeof type, "%c%c%u%s", file->type.is_complex ? 'c' : 'r',
                   file->type.kind, 8 * file->type.bytes,
                   file->type.bytes == 1   ? ""
                   : file->type.big_endian ? "_be"
                                           : "_le");
    if (file->piece_count > 1 || file->planes || sample_type_named(type).bytes == 0)
        exit_usage("SigMF cannot describe %s as it is; convert it to a raw file to annotate it",
                   self->from->name);
    const uint64_t trailing =
        file->file_bytes - piece->byte - piece->count * recording_sample_bytes(file);
    json_t *root =
        json_pack("{s{sssssfsIss}s[{sI}]s[]}", "global", "core:version", "1.2.0", "core:datatype",
                  type, "core:sample_rate", self->sample_rate, "core:num_channels",
                  (json_int_t)file->channels, "core:dataset", basename(self->from->name),
                  "captures", "core:sample_start", (json_int_t)0, "annotations");
    if (!root)
        exit_usage("%s has a name that is not UTF-8; rename it to annotate it", self->from->name);
    json_t *capture = json_array_get(json_object_get(root, "captures"), 0);
    if (trailing > 0)
        json_object_set_new(json_object_get(root, "global"), "core:trailing_bytes",
                            json_integer((json_int_t)trailing));
    if (piece->byte > 0)
        json_object_set_new(capture, "core:header_bytes", json_integer((json_int_t)piece->byte));
    if (piece->frequency > 0)
        json_object_set_new(capture, "core:frequency", json_real(piece->frequency));
    return root;
}

static json_t *load_metadata(const annotator *self) {
    recording *file = self->from->file;
    if (access(self->path, F_OK) != 0)
        return new_metadata(self);
    json_t *root = sigmf_load(file, self->path);
    if (!root)
        exit_usage("%s %s", self->from->name, file->fault);
    const char *dataset =
        json_string_value(json_object_get(json_object_get(root, "global"), "core:dataset"));
    if (!file->metadata_path && (!dataset || strcmp(dataset, basename(self->from->name)) != 0))
        exit_usage("%s describes another recording; move it, or rename %s", self->path,
                   self->from->name);
    if (!json_object_get(root, "annotations"))
        json_object_set_new(root, "annotations", json_array());
    if (!json_is_array(json_object_get(root, "annotations")))
        exit_usage("%s has annotations that are not a list; correct it", self->path);
    return root;
}

annotator annotate_begin(const input *from, peaktag *instance, const peaktag_info *info) {
    if (!from->file || from->file->container == CONTAINER_ARCHIVE ||
        strcmp(info->report, "peaks") != 0)
        exit_usage("--annotate needs report = \"peaks\" and a file; save a stream, or unpack an "
                   "archive, first");
    annotator self = {from, info->sample_rate, allocate(PATH_MAX, 1), json_object(), json_array()};
    const char *dot = strrchr(basename(from->name), '.');
    if (!from->file->metadata_path || !realpath(from->file->metadata_path, self.path))
        (void)snprintf(self.path, PATH_MAX, "%.*s.sigmf-meta",
                       dot ? (int)(dot - from->name) : PATH_MAX, from->name);
    json_decref(load_metadata(&self));
    for (uint32_t i = 0; i < info->references; i++) {
        const char *name = NULL;
        size_t length = 0;
        require(peaktag_get_reference(instance, i, &name, NULL, &length));
        json_object_set_new(self.lengths, name, json_integer((json_int_t)length));
    }
    return self;
}

/* inspectrum draws an annotation only between two frequency edges. These are the whole band's. */
void annotate_add(annotator *self, const peaktag_event *peak) {
    const recording *file = self->from->file;
    const uint64_t place = recording_place_of(file, peak->offset);
    const double centre = recording_piece_at(file, place)->frequency;
    const uint64_t number = file->first_number + place;
    char comment[128];
    (void)snprintf(comment, sizeof comment, "channel %u, score %.3g, carrier %+.0f Hz, SNR %.1f dB",
                   peak->channel, peak->score, peak->frequency, peak->snr_db);
    json_array_append_new(
        self->added,
        json_pack("{sIsOsfsfssssss}", "core:sample_start", (json_int_t)number, "core:sample_count",
                  json_object_get(self->lengths, peak->reference), "core:freq_lower_edge",
                  centre - self->sample_rate / 2, "core:freq_upper_edge",
                  centre + self->sample_rate / 2, "core:label", peak->reference, "core:comment",
                  comment, "core:generator", "peaktag"));
}

typedef struct {
    double start;
    size_t order;
    json_t *annotation;
} ranked;

static int by_start(const void *left, const void *right) {
    const ranked *a = left, *b = right;
    return a->start != b->start ? (a->start > b->start) - (a->start < b->start)
                                : (a->order > b->order) - (a->order < b->order);
}

/* Sorts them, and leaves out a new one that the file has already. */
static void merge(json_t *root, json_t *added) {
    json_t *all = json_object_get(root, "annotations"), *merged = json_array();
    const size_t had = json_array_size(all);
    json_array_extend(all, added);
    const size_t count = json_array_size(all);
    ranked *list = allocate(count, sizeof *list);
    for (size_t i = 0; i < count; i++) {
        json_t *each = json_array_get(all, i);
        list[i] = (ranked){json_number_value(json_object_get(each, "core:sample_start")), i, each};
    }
    qsort(list, count, sizeof *list, by_start);
    for (size_t i = 0; i < count; i++) {
        bool known = false;
        for (size_t j = i; list[i].order >= had && j > 0 && list[j - 1].start == list[i].start; j--)
            known |= json_equal(list[j - 1].annotation, list[i].annotation);
        if (!known)
            json_array_append(merged, list[i].annotation);
    }
    free(list);
    json_object_set_new(root, "annotations", merged);
}

static bool replace(const char *path, const json_t *root) {
    char draft[PATH_MAX + 32];
    (void)snprintf(draft, sizeof draft, "%s.%d.part", path, (int)getpid());
    FILE *file = fopen(draft, "wxe");
    if (!file)
        return false;
    struct stat old;
    bool written =
        (stat(path, &old) != 0 || fchmod(fileno(file), old.st_mode & ACCESSPERMS) == 0) &&
        json_dumpf(root, file, JSON_INDENT(2)) == 0 && fputc('\n', file) != EOF &&
        fflush(file) == 0 && fsync(fileno(file)) == 0;
    if (written && ftello(file) > SIGMF_MOST_BYTES) { /* which could not be read again */
        written = false;
        errno = EFBIG;
    }
    written = fclose(file) == 0 && written && rename(draft, path) == 0;
    const int reason = errno;
    if (!written)
        unlink(draft);
    errno = reason;
    return written;
}

/* Slices of one file may finish together, so each reads the metadata again in its turn. */
int annotate_finish(annotator *self) {
    flock(self->from->file->descriptor, LOCK_EX);
    json_t *root = load_metadata(self);
    merge(root, self->added);
    const bool written = replace(self->path, root);
    if (!written)
        say("%s: cannot write the annotations (%s); make room, or use a folder that you may write",
            self->path, strerror(errno));
    flock(self->from->file->descriptor, LOCK_UN);
    json_decref(root);
    json_decref(self->added);
    json_decref(self->lengths);
    free(self->path);
    return written ? EXIT_SUCCESS : EXIT_RUNNING;
}
