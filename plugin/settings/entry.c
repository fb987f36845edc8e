#include "plugin/settings/entry.h"

#include <math.h>
#include <string.h>

#include "host_dsp/math/samples.h"
#include "plugin/limits.h"
#include "readers/containers.h"

bool entry_gives(const list_entry *entry, const char *key) {
    return entry->given >> (table_find(entry_table, key) - entry_table) & 1;
}

int entry_check_keys(const list_entry *entry, const char *what, const char *common,
                     const char *own) {
    char allowed[256], word[64]; /* each key lies between spaces */
    const int length = snprintf(allowed, sizeof allowed, " %s%s", own, common);
    for (const setting *row = entry_table; row->key; row++) {
        (void)snprintf(word, sizeof word, " %s ", row->key);
        if (entry_gives(entry, row->key) && !strstr(allowed, word))
            return fail_at(entry->origin,
                           "references: %s takes no `%s`; remove it, and use only:%.*s", what,
                           row->key, length - 1, allowed);
    }
    return PEAKTAG_OK;
}

/* Returns false, with the file's fault set, unless it and the entry agree on what it holds. */
static bool settle(recording *file, const list_entry *entry, double sample_rate) {
    const bool format_given = entry_gives(entry, "format");
    if (file->type.bytes == 0 && !format_given)
        return recording_refuse(
            file, "does not say its format; add format = \"cf32\" or another to its entry");
    if (file->type.bytes > 0 && !file->type_is_hint && format_given &&
        recording_format(file) != entry->format)
        return recording_refuse(file, "is %s, but its entry says %s; remove `format`",
                                format_names[recording_format(file)], format_names[entry->format]);
    if (file->sample_rate > 0 && !file->rate_is_hint &&
        fabs(file->sample_rate - sample_rate) >= fmax(file->rate_is_rounded, sample_rate * 1e-9))
        return recording_refuse(file,
                                "has %.10g samples a second, but sample_rate is %.10g; resample it",
                                file->sample_rate, sample_rate);
    if (file->channels > 1)
        return recording_refuse(file, "has %u channels; give a file of one", file->channels);
    if (!recording_settle(file, format_given ? entry->format : recording_format(file), 1))
        return false;
    if (entry->start + entry->count > (double)file->count)
        return recording_refuse(file, "ends before that part does; lower `start` or `count`");
    if (entry->count == 0 && (file->spare_bytes > 0 || file->cut_short))
        return recording_refuse(file,
                                "ends in part of a %s sample; check its format, or copy it again",
                                format_names[recording_format(file)]);
    return true;
}

static int add_samples(settings *self, const list_entry *entry, const char *name, recording *file) {
    const uint64_t start = (uint64_t)entry->start;
    const size_t length = entry->count > 0 ? (size_t)entry->count : file->count - start;
    TRY(reference_check_length(length, entry->origin, name, entry->file));
    const sample_format format = recording_format(file);
    void *raw = malloc(length * format_bytes(format));
    cf32 *samples = malloc(length * sizeof *samples);
    int code = PEAKTAG_OK;
    if (!raw || !samples)
        code = fail_memory("the references");
    else if (!recording_read(file, start, length, raw))
        code = reference_refuse(entry->origin, name, entry->file, "%s", file->fault);
    else if (samples_convert(raw, format, 1, length, samples) > 0)
        code = reference_refuse(entry->origin, name, entry->file, NOT_FINITE);
    else
        code = reference_add(&self->references, name, samples, length, entry->origin, entry->file);
    free(raw);
    free(samples);
    return code;
}

static int add_file(settings *self, const list_entry *entry) {
    TRY(entry_check_keys(entry, "a file", "name file ", "format start count "));
    /* An entry with no name takes its file's, without the ending. */
    char stem[MAX_NAME + 1];
    const char *base = basename(entry->file), *dot = strrchr(base, '.');
    (void)snprintf(stem, sizeof stem, "%.*s", (int)(dot > base ? dot - base : MAX_NAME), base);
    const char *name = entry->name ? entry->name : stem;
    recording file;
    const int code = recording_open(&file, entry->file) && settle(&file, entry, self->sample_rate)
                         ? add_samples(self, entry, name, &file)
                         : reference_refuse(entry->origin, name, entry->file, "%s", file.fault);
    recording_close(&file);
    return code;
}

/* With several ids, each name ends in its own, padded so that the names sort. */
static int add_waveform(settings *self, const list_entry *entry, const waveform_kind *kind, int id,
                        bool one_of_several) {
    char name[MAX_NAME + 32];
    const int width = kind->last_id > 9 && kind->last_id < 100 ? 2 : 1;
    if (one_of_several || (entry->ids && !entry->name))
        (void)snprintf(name, sizeof name, "%s%s%0*d", entry->name ? entry->name : kind->name,
                       entry->name ? "" : "_", width, id);
    else
        (void)snprintf(name, sizeof name, "%s", entry->name ? entry->name : kind->name);
    waveform_request request = entry->request;
    request.sample_rate = self->sample_rate;
    request.longest = MAX_LENGTH;
    request.id = id;
    waveform made;
    const int code = waveform_make(kind, &request, &made)
                         ? reference_add(&self->references, name, made.samples, made.length,
                                         entry->origin, kind->name)
                         : reference_refuse(entry->origin, name, kind->name, "%s", made.fault);
    free(made.samples);
    return code;
}

/* Reads "7" or "1-32", and moves *text past it and any comma. */
static bool read_range(const char **text, long *first, long *last) {
    char *end = NULL;
    *first = *last = strtol(*text, &end, 10);
    if (end != *text && *end == '-')
        *last = strtol(*text = end + 1, &end, 10);
    const bool whole = end != *text && (*end == '\0' || *end == ',') && *first <= *last;
    *text = end + (*end == ',');
    return whole;
}

static int add_family(settings *self, const list_entry *entry, const waveform_kind *kind) {
    TRY(entry_check_keys(entry, kind->name, "name waveform shift ", kind->keys));
    if (!entry->ids && !kind->needs_id)
        return add_waveform(self, entry, kind, 0, false);
    const char *text = entry->ids ? entry->ids : "";
    const bool several = *text && strpbrk(text + 1, ",-");
    do {
        long first = 0, last = 0;
        if (!read_range(&text, &first, &last) || first < kind->first_id || last > kind->last_id)
            return fail_at(entry->origin,
                           "references: %s needs an id from %d to %d; write id = 2, id = [1, 2] or "
                           "id = \"1-2\"",
                           kind->name, kind->first_id, kind->last_id);
        for (long id = first; id <= last; id++) {
            const reference_list *list = &self->references;
            TRY(add_waveform(self, entry, kind, (int)id, several));
            TRY(reference_check_room(list, (uint64_t)(last - id),
                                     list->items[list->count - 1].length, entry->origin));
        }
    } while (*text);
    return PEAKTAG_OK;
}

int entry_add(settings *self, const list_entry *entry) {
    if (entry_gives(entry, "clutter.lags") || entry_gives(entry, "clutter.frequency"))
        return fail_at(entry->origin, "references: clutter needs a live reference; remove it, or "
                                      "give the entry a `channel` as its only source");
    if (!entry->file == !entry->waveform)
        return fail_at(entry->origin, "references: an entry needs either a `file` or a `waveform`, "
                                      "or else a `channel`; give it one");
    if (entry->file)
        return add_file(self, entry);
    for (const waveform_kind *kind = waveform_kinds; kind->name; kind++)
        if (strcasecmp(kind->name, entry->waveform) == 0)
            return add_family(self, entry, kind);
    return fail_at(entry->origin,
                   "references: there is no waveform \"%s\"; `peaktag waveform` lists them",
                   entry->waveform);
}

void entry_describe_waveforms(FILE *out) {
    for (const waveform_kind *kind = waveform_kinds; kind->name; kind++)
        (void)fprintf(out, "%-12s%s\n%12skeys: %sshift\n", kind->name, kind->summary, "",
                      kind->keys);
    (void)fputc('\n', out);
    for (const setting *row = table_find(entry_table, "id"); row->key; row++)
        (void)fprintf(out, "%-20s%s%s%s\n", row->key, row->meaning,
                      row->initial ? "; by default " : "", row->initial ? row->initial : "");
}
