#include "tools/detect/annotate.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define GENERATOR "peaktag"
#define COMMENT "channel %u, score %.3g, carrier %+.0f Hz, SNR %.1f dB"
#define UNEDITED_COMMENT "channel *, score *, carrier * Hz, SNR * dB"
#define SPACE " \t\r\n"
enum { OWN_KEYS = 7 };

/* A peak, as an annotation describes it. */
typedef struct {
    uint64_t start, length;
    uint64_t reach; /* an earlier mark that starts no further away is of the same peak */
    double lower_edge, upper_edge;
    peaktag_event peak;
} mark;

struct annotator {
    const input *from;
    double sample_rate;
    uint64_t spacing; /* as the settings give it, or 0 */
    char path[PATH_MAX], draft[PATH_MAX + 32];
    json_t *lengths; /* of the references, by name */
    mark *marks;
    size_t count;
};

static json_t *new_metadata(const annotator *self) {
    const recording *file = self->from->file;
    const recording_piece *piece = file->pieces;
    char type[16];
    (void)snprintf(type, sizeof type, "%c%c%u%s", file->type.is_complex ? 'c' : 'r',
                   file->type.kind, 8 * file->type.bytes,
                   file->type.bytes == 1   ? ""
                   : file->type.big_endian ? "_be"
                                           : "_le");
    if (file->piece_count > 1 || file->planes || file->type.packed_bits ||
        sample_type_named(type).bytes == 0)
        exit_usage("SigMF cannot describe %s as it is; convert it to a raw file to annotate it",
                   self->from->name);
    const uint64_t trailing =
        file->file_bytes - piece->byte - piece->count * recording_sample_bytes(file);
    json_t *capture =
        json_pack("{sIso*so*}", "core:sample_start", (json_int_t)0, "core:header_bytes",
                  piece->byte > 0 ? json_integer((json_int_t)piece->byte) : NULL, "core:frequency",
                  piece->frequency > 0 ? json_real(piece->frequency) : NULL);
    json_t *root =
        json_pack("{s{sssssfsIssso*}s[o]s[]}", "global", "core:version", "1.2.0", "core:datatype",
                  type, "core:sample_rate", self->sample_rate, "core:num_channels",
                  (json_int_t)file->channels, "core:dataset", basename(self->from->name),
                  "core:trailing_bytes", trailing > 0 ? json_integer((json_int_t)trailing) : NULL,
                  "captures", capture, "annotations");
    if (!root)
        exit_usage("%s has a name that is not UTF-8; rename it to annotate it", self->from->name);
    return root;
}

static bool describe_file(const annotator *self, metadata *made) {
    json_t *root = new_metadata(self);
    const size_t length = json_dumpb(root, NULL, 0, JSON_INDENT(2));
    const bool reserved = metadata_reserve(made, self->from->file, length + 1);
    if (reserved)
        made->text[json_dumpb(root, made->text, length, JSON_INDENT(2))] = '\n';
    json_decref(root);
    return reserved && metadata_parse(made, self->from->file);
}

static metadata load_metadata(const annotator *self) {
    recording *file = self->from->file;
    metadata old = {0};
    if (!(access(self->path, F_OK) == 0 ? metadata_load(&old, file, self->path)
                                        : describe_file(self, &old)))
        exit_usage("%s %s", self->from->name, file->fault);
    const json_t *global = json_object_get(old.root, "global"),
                 *list = json_object_get(old.root, "annotations");
    const char *dataset = json_string_value(json_object_get(global, "core:dataset"));
    if (!global ||
        (!file->metadata_path && (!dataset || strcmp(dataset, basename(self->from->name)) != 0)))
        exit_usage("%s describes another recording; move it, or rename %s", self->path,
                   self->from->name);
    if (list && !json_is_array(list))
        exit_usage("%s has annotations that are not a list; correct it", self->path);
    return old;
}

/* A link is followed, so that it is the file behind it that is replaced. */
static void choose_paths(annotator *self) {
    const char *own = self->from->file->metadata_path, *name = own ? own : self->from->name;
    const char *dot = own ? NULL : strrchr(basename(name), '.');
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%.*s%s", dot ? (int)(dot - name) : PATH_MAX, name,
                   own ? "" : ".sigmf-meta");
    if (!realpath(path, self->path))
        memcpy(self->path, path, sizeof path);
    (void)snprintf(self->draft, sizeof self->draft, "%s.%d.part", self->path, (int)getpid());
}

/* Opens the file that is to take the old one's place, with its owner and mode. Only root may give
 * a file away, and others may still keep its group. Returns NULL, with errno set, if it cannot. */
static FILE *open_draft(const annotator *self) {
    FILE *file = fopen(self->draft, "wxe");
    struct stat old;
    if (!file || stat(self->path, &old) != 0)
        return file;
    if (fchown(fileno(file), geteuid() == 0 ? old.st_uid : (uid_t)-1, old.st_gid) != 0)
        old.st_mode &= ~(mode_t)(S_ISUID | S_ISGID);
    if (fchmod(fileno(file), old.st_mode & ALLPERMS) == 0)
        return file;
    (void)fclose(file);
    return NULL;
}

/* Only trying finds all the causes: a read-only disk, a full one, a name that is too long. */
static void try_writing(const annotator *self) {
    FILE *file = open_draft(self);
    bool written = file && fputc('\n', file) != EOF;
    written = file && fclose(file) == 0 && written;
    const int reason = errno;
    unlink(self->draft);
    if (!written)
        exit_usage("--annotate cannot write %s (%s); make room, or use a folder that you may write",
                   self->path, strerror(reason));
}

static json_t *list_lengths(peaktag *instance, uint32_t references) {
    json_t *lengths = json_object();
    for (uint32_t i = 0; i < references; i++) {
        const char *name = NULL;
        size_t length = 0;
        require(peaktag_get_reference(instance, i, &name, NULL, &length));
        json_object_set_new(lengths, name, json_integer((json_int_t)length));
    }
    return lengths;
}

annotator *annotate_begin(const input *from, peaktag *instance, const peaktag_info *info,
                          const settings_options *settings) {
    if (!from->file || from->file->container == CONTAINER_ARCHIVE ||
        strcmp(info->report, "peaks") != 0)
        exit_usage("--annotate needs report = \"peaks\" and a file; save a stream, or unpack an "
                   "archive, first");
    if (from->file->first_number + from->file->count > 1ULL << 63)
        exit_usage("%s has samples past SigMF's last index, 2^63 - 1; lower its core:offset to "
                   "annotate it",
                   from->name);
    annotator *self = allocate(1, sizeof *self);
    self->from = from;
    self->sample_rate = info->sample_rate;
    self->spacing = strtoull(setting_of(settings, "spacing").text, NULL, 10);
    self->lengths = list_lengths(instance, info->references);
    choose_paths(self);
    metadata old = load_metadata(self);
    metadata_free(&old);
    try_writing(self);
    return self;
}

/* inspectrum draws an annotation only between two frequency edges. These are the whole band's.
 * Other settings may move a peak a little. */
void annotate_add(annotator *self, const peaktag_event *peak) {
    if ((self->count & (self->count + 1)) == 0)
        self->marks = reallocarray(self->marks, 2 * (self->count + 1), sizeof(mark));
    if (!self->marks)
        exit_running("out of memory for the annotations");
    const recording *file = self->from->file;
    const uint64_t place = recording_place_of(file, peak->offset);
    const uint64_t length =
        (uint64_t)json_integer_value(json_object_get(self->lengths, peak->reference));
    const double centre = recording_piece_at(file, place)->frequency;
    self->marks[self->count++] =
        (mark){.start = file->first_number + place,
               .length = length,
               .reach = (min_u64(self->spacing ? self->spacing : length, length) - 1) / 2,
               .lower_edge = centre - self->sample_rate / 2,
               .upper_edge = centre + self->sample_rate / 2,
               .peak = *peak};
}

typedef struct {
    size_t from, to;
} span;

/* An annotation: one that the metadata has, or a new mark. */
typedef struct {
    uint64_t start;
    size_t order;
    const json_t *old;
    span text; /* of an old one */
    const mark *fresh;
    bool matched, dropped;
} entry;

/* Reads the value that is next after `after` and any punctuation. The text is known to parse. */
static json_t *next_value(const metadata *old, size_t after, span *found) {
    const size_t from = after + strspn(old->tamed + after, SPACE ",:");
    json_error_t end;
    json_t *value = json_loadb(old->tamed + from, old->length - from,
                               JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &end);
    if (!value)
        exit_running("out of memory for the annotations");
    /* A stand-in for a number is padded with spaces, where the text has more of the number. */
    *found = (span){from, from + (size_t)end.position};
    found->to += json_is_number(value) ? strspn(old->text + found->to, "0123456789+-.eE") : 0;
    return value;
}

/* Where the list lies, with its brackets. If there is none, the empty span where one can go. */
static span find_list(const metadata *old) {
    span list = {0}, at = {0, strcspn(old->tamed, "{") + 1};
    while (old->tamed[at.to + strspn(old->tamed + at.to, SPACE)] != '}') {
        json_t *key = next_value(old, at.to, &at);
        json_decref(next_value(old, at.to, &at));
        if (strcmp(json_string_value(key), "annotations") == 0)
            list = at;
        json_decref(key);
    }
    return list.to > 0 ? list : (span){at.to, at.to};
}

static int by_start(const void *left, const void *right) {
    const entry *a = left, *b = right;
    return a->start != b->start ? (a->start > b->start) - (a->start < b->start)
                                : (a->order > b->order) - (a->order < b->order);
}

static const char *text_of(const json_t *annotation, const char *key) {
    const char *text = json_string_value(json_object_get(annotation, key));
    return text ? text : "";
}

/* Only the comment says the channel. */
static bool could_mark(const json_t *old, const peaktag_event *peak) {
    const char *comment = text_of(old, "core:comment"), *lead = "channel ";
    return strcmp(text_of(old, "core:label"), peak->reference) == 0 &&
           strcmp(text_of(old, "core:generator"), GENERATOR) == 0 &&
           (strncmp(comment, lead, strlen(lead)) != 0 ||
            strtoul(comment + strlen(lead), NULL, 10) == peak->channel);
}

static bool is_edited(const json_t *old) {
    const char *comment = text_of(old, "core:comment");
    return json_object_size(old) > OWN_KEYS ||
           (*comment && fnmatch(UNEDITED_COMMENT, comment, 0) != 0);
}

static uint64_t distance(const entry *a, const entry *b) {
    return max_u64(a->start, b->start) - min_u64(a->start, b->start);
}

/* A new mark replaces the nearest old one of its peak, unless a person has added to that. */
static void replace_nearest(entry *first, const entry *end, entry *added, uint64_t reach) {
    entry *each = added, *nearest = NULL;
    while (each > first && distance(each - 1, added) <= reach)
        each--;
    for (; each < end && distance(each, added) <= reach; each++)
        if (each->old && !each->matched && could_mark(each->old, &added->fresh->peak) &&
            (!nearest || distance(each, added) < distance(nearest, added)))
            nearest = each;
    if (nearest) {
        nearest->matched = added->matched = true;
        (is_edited(nearest->old) ? added : nearest)->dropped = true;
    }
}

static void write_mark(const mark *self, FILE *out) {
    const peaktag_event *peak = &self->peak;
    json_t *comment =
        json_sprintf(COMMENT, peak->channel, peak->score, peak->frequency, peak->snr_db);
    json_t *annotation =
        json_pack("{sIsIsfsfsssoss}", "core:sample_start", (json_int_t)self->start,
                  "core:sample_count", (json_int_t)self->length, "core:freq_lower_edge",
                  self->lower_edge, "core:freq_upper_edge", self->upper_edge, "core:label",
                  peak->reference, "core:comment", comment, "core:generator", GENERATOR);
    if (!annotation)
        exit_running("out of memory for the annotations");
    json_dumpf(annotation, out, 0);
    json_decref(annotation);
}

static void copy_text(const metadata *old, span text, FILE *out) {
    (void)fwrite(old->text + text.from, 1, text.to - text.from, out);
}

static void write_list(const metadata *old, const entry *entries, size_t count, FILE *out) {
    size_t written = 0;
    (void)fputc('[', out);
    for (const entry *each = entries; each < entries + count; each++) {
        if (each->dropped)
            continue;
        (void)fputs(written++ > 0 ? ",\n    " : "\n    ", out);
        if (each->fresh)
            write_mark(each->fresh, out);
        else
            copy_text(old, each->text, out);
    }
    (void)fputs(written > 0 ? "\n  ]" : "]", out);
}

static void list_old(const metadata *old, const json_t *annotations, span list, entry *entries) {
    span at = {0, list.from + 1};
    for (size_t i = 0; i < json_array_size(annotations); i++) {
        json_decref(next_value(old, at.to, &at));
        entries[i] = (entry){.order = i, .old = json_array_get(annotations, i), .text = at};
        metadata_whole(json_object_get(entries[i].old, "core:sample_start"), &entries[i].start);
    }
}

/* Writes the whole of the new metadata. The old is an object, whose annotations, if it has any, are
 * a list. */
static void write_metadata(const metadata *old, const mark *marks, size_t count, FILE *out) {
    const json_t *annotations = json_object_get(old->root, "annotations");
    const size_t had = json_array_size(annotations), all = had + count;
    const span list = find_list(old);
    entry *entries = allocate(all, sizeof *entries);
    list_old(old, annotations, list, entries);
    for (size_t i = 0; i < count; i++)
        entries[had + i] = (entry){.start = marks[i].start, .order = had + i, .fresh = &marks[i]};
    qsort(entries, all, sizeof *entries, by_start);
    /* Peaks may overlap, so those that have not moved go first. */
    for (int pass = 0; had > 0 && pass < 2; pass++)
        for (entry *each = entries; each < entries + all; each++)
            if (each->fresh && !each->matched)
                replace_nearest(entries, entries + all, each, pass > 0 ? each->fresh->reach : 0);

    copy_text(old, (span){0, list.from}, out);
    (void)fputs(annotations ? "" : ",\n  \"annotations\": ", out);
    write_list(old, entries, all, out);
    copy_text(old, (span){list.to, old->length}, out);
    free(entries);
}

/* Says why, if it leaves the old file as it was. */
static bool replace(const annotator *self, const metadata *old) {
    FILE *file = open_draft(self);
    if (file)
        write_metadata(old, self->marks, self->count, file);
    const off_t bytes = file ? ftello(file) : 0;
    const bool fits = bytes <= METADATA_MOST_BYTES;
    bool written = file && fits && fflush(file) == 0 && !ferror(file) && fsync(fileno(file)) == 0;
    written = file && fclose(file) == 0 && written && rename(self->draft, self->path) == 0;
    if (!fits)
        say("%s: no annotations are written, as %zu peaks would take the metadata to %.1f MiB, "
            "past peaktag's limit of %d MiB; raise the threshold, or keep the printed results "
            "instead",
            self->path, self->count, (double)bytes / (1 << 20), METADATA_MOST_BYTES >> 20);
    else if (!written)
        say("%s: cannot write the annotations (%m); make room, or use a folder that you may write",
            self->path);
    if (!written)
        unlink(self->draft);
    return written;
}

/* Slices of one file may finish together, so each reads the metadata again in its turn. */
int annotate_finish(annotator *self) {
    flock(self->from->file->descriptor, LOCK_EX);
    metadata old = load_metadata(self);
    const bool written = replace(self, &old);
    flock(self->from->file->descriptor, LOCK_UN);
    metadata_free(&old);
    json_decref(self->lengths);
    free(self->marks);
    free(self);
    return written ? EXIT_SUCCESS : EXIT_RUNNING;
}
