#include "tools/detect/marks.h"

#include <fnmatch.h>
#include <string.h>

#define GENERATOR "peaktag"
#define COMMENT "channel %u, score %.3g, carrier %+.0f Hz, SNR %.1f dB"
#define UNEDITED_COMMENT "channel *, score *, carrier * Hz, SNR * dB"
#define SPACE " \t\r\n"
enum { OWN_KEYS = 7 };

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

/* Where the list lies, with its brackets. If there is none, it is the empty span where one can go.
 */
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

/* A new mark takes the place of the nearest old one of its peak, unless a person has added to it.
 */
static void replace_nearest(entry *first, const entry *end, entry *added) {
    entry *each = added, *nearest = NULL;
    while (each > first && distance(each - 1, added) <= added->fresh->reach)
        each--;
    for (; each < end && distance(each, added) <= added->fresh->reach; each++)
        if (each->old && !each->matched && could_mark(each->old, &added->fresh->peak) &&
            (!nearest || distance(each, added) < distance(nearest, added)))
            nearest = each;
    if (nearest) {
        nearest->matched = true;
        (is_edited(nearest->old) ? added : nearest)->dropped = true;
    }
}

static void write_mark(const mark *self, FILE *out) {
    const peaktag_event *peak = &self->peak;
    char comment[128];
    (void)snprintf(comment, sizeof comment, COMMENT, peak->channel, peak->score, peak->frequency,
                   peak->snr_db);
    json_t *annotation =
        json_pack("{sIsIsfsfssssss}", "core:sample_start", (json_int_t)self->start,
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

void marks_write(const metadata *old, const mark *marks, size_t count, FILE *out) {
    const json_t *annotations = json_object_get(old->root, "annotations");
    const size_t had = json_array_size(annotations), all = had + count;
    const span list = find_list(old);
    entry *entries = allocate(all, sizeof *entries);
    list_old(old, annotations, list, entries);
    for (size_t i = 0; i < count; i++)
        entries[had + i] = (entry){.start = marks[i].start, .order = had + i, .fresh = &marks[i]};
    qsort(entries, all, sizeof *entries, by_start);
    for (size_t i = 0; had > 0 && i < all; i++)
        if (entries[i].fresh)
            replace_nearest(entries, entries + all, &entries[i]);

    copy_text(old, (span){0, list.from}, out);
    (void)fputs(annotations ? "" : ",\n  \"annotations\": ", out);
    write_list(old, entries, all, out);
    copy_text(old, (span){list.to, old->length}, out);
    free(entries);
}
