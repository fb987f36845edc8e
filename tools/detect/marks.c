#include "tools/detect/marks.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#define GENERATOR "peaktag"
#define COMMENT "channel %u, score %.3g, carrier %+.0f Hz, SNR %.1f dB"
#define UNEDITED_COMMENT "channel *, score *, carrier * Hz, SNR * dB"
enum { OWN_KEYS = 7 };

void marks_add(mark_store *self, const mark *added) {
    if (!self->error && fwrite(added, sizeof *added, 1, self->file) != 1)
        self->error = errno;
    self->is_unsorted |= added->start < self->last_start;
    self->last_start = added->start;
    self->longest_reach = max_u64(self->longest_reach, added->reach);
}

/* An annotation: one that the metadata has, or else a new mark. */
typedef struct {
    uint64_t start, order;
    json_t *old;
    char *text; /* of an old one */
    mark fresh;
    bool exists, matched, dropped;
} entry;

/* Entries wait in a window for as long as a later one could replace them. */
typedef struct {
    mark_store *marks;
    metadata *old;
    FILE *out;
    uint64_t olds_read, marks_read, written;
    bool failed;
    entry *window;
    size_t count;
} merger;

static entry next_old(merger *self) {
    entry next = {.order = self->olds_read++};
    self->failed |= !metadata_next(self->old, &next.old);
    next.exists = next.old != NULL;
    next.text = next.old ? require_memory(strdup(self->old->item)) : NULL;
    metadata_whole(json_object_get(next.old, "core:sample_start"), &next.start);
    return next;
}

/* New annotations sort after old ones with the same start. */
static entry next_mark(merger *self) {
    entry next = {.order = (1ULL << 63) + self->marks_read++};
    next.exists = fread(&next.fresh, sizeof next.fresh, 1, self->marks->file) == 1;
    self->failed |= ferror(self->marks->file) != 0;
    next.start = next.fresh.start;
    return next;
}

static void release(entry *spent) {
    json_decref(spent->old);
    free(spent->text);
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

/* Whether peaktag wrote it for this reference and channel, in a band that meets this one. The
 * channel is in the comment. */
static bool could_mark(const json_t *old, const mark *fresh) {
    const peaktag_event *peak = &fresh->peak;
    const json_t *lower = json_object_get(old, "core:freq_lower_edge"),
                 *upper = json_object_get(old, "core:freq_upper_edge");
    if (json_is_number(lower) && json_is_number(upper) &&
        (json_number_value(lower) > fresh->upper_edge ||
         json_number_value(upper) < fresh->lower_edge))
        return false;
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
        if (each->old && !each->matched && could_mark(each->old, &added->fresh) &&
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
    json_dumpf(require_memory(annotation), out, 0);
    json_decref(annotation);
}

static void empty_window(merger *self) {
    entry *first = self->window, *end = first + self->count;
    qsort(first, self->count, sizeof *first, by_start);
    /* Peaks may overlap, so exact matches are paired first. */
    for (int pass = 0; pass < 2; pass++)
        for (entry *each = first; each < end; each++)
            if (!each->old && !each->matched)
                replace_nearest(first, end, each, pass > 0 ? each->fresh.reach : 0);
    for (entry *each = first; each < end; release(each++)) {
        if (each->dropped)
            continue;
        (void)fputs(self->written++ > 0 ? ",\n    " : "\n    ", self->out);
        if (each->old)
            (void)fputs(each->text, self->out);
        else
            write_mark(&each->fresh, self->out);
    }
    self->count = 0;
}

/* The distance past which two entries cannot be the same peak. */
static uint64_t window_reach(merger *self) {
    bool is_unsorted = self->marks->is_unsorted;
    uint64_t last = 0;
    metadata_rewind(self->old, self->old->annotations);
    for (entry each; (each = next_old(self)).exists; release(&each)) {
        is_unsorted |= each.start < last;
        last = each.start;
    }
    return is_unsorted ? UINT64_MAX : self->olds_read > 1 ? self->marks->longest_reach : 0;
}

static void write_list(merger *self) {
    const uint64_t reach = window_reach(self);
    metadata_rewind(self->old, self->old->annotations);
    (void)fputc('[', self->out);
    for (entry old = next_old(self), fresh = next_mark(self); old.exists || fresh.exists;) {
        entry *next = !fresh.exists || (old.exists && old.start <= fresh.start) ? &old : &fresh;
        if (self->count > 0 && distance(next, &self->window[self->count - 1]) > reach)
            empty_window(self);
        if ((self->count & (self->count + 1)) == 0)
            self->window =
                require_memory(reallocarray(self->window, 2 * (self->count + 1), sizeof(entry)));
        self->window[self->count++] = *next;
        *next = next == &old ? next_old(self) : next_mark(self);
    }
    if (self->count > 0)
        empty_window(self);
    (void)fputs(self->written > 0 ? "\n  ]" : "]", self->out);
    free(self->window);
}

/* Copies the old text between two offsets, or as much of it as there is. */
static void copy_text(merger *self, off_t from, off_t to) {
    FILE *source = self->old->source;
    self->failed |= fseeko(source, from, SEEK_SET) != 0;
    for (int next = 0; from < to && (next = getc_unlocked(source)) != EOF; from++)
        (void)putc_unlocked(next, self->out);
    self->failed |= ferror(source) != 0;
}

bool marks_merge(mark_store *self, metadata *old, FILE *out) {
    errno = self->error;
    if (self->error || fseeko(self->file, 0, SEEK_SET) != 0)
        return false;
    merger merging = {self, old, out};
    const bool has_list = old->annotations.to > 0;
    copy_text(&merging, 0, has_list ? old->annotations.from : old->members_end);
    (void)fputs(has_list ? "" : ",\n  \"annotations\": ", out);
    write_list(&merging);
    copy_text(&merging, has_list ? old->annotations.to : old->members_end, INT64_MAX);
    return !merging.failed;
}
