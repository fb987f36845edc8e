#include "plugin/settings/entry.h"

#include <string.h>
#include <strings.h>

#include "plugin/error.h"
#include "plugin/limits.h"

static bool has_word(const char *words, const char *word) {
    const size_t length = strlen(word);
    for (; *words; words = strchr(words, ' ') + 1)
        if (strncmp(words, word, length) == 0 && words[length] == ' ')
            return true;
    return false;
}

/* A key that would be ignored is more likely a mistake than a comment. */
static int check_keys(const reference_entry *entry, const char *what, const char *common,
                      const char *own) {
    for (const setting *row = entry_table; row->key; row++)
        if (entry_gives(entry, row->key) && !has_word(common, row->key) && !has_word(own, row->key))
            return fail(PEAKTAG_ERROR_SETTINGS,
                        "%s: references: %s takes no `%s`; remove it, and use only: %s%.*s",
                        entry->origin, what, row->key, own, (int)strlen(common) - 1, common);
    return PEAKTAG_OK;
}

static int add_file(settings *self, const reference_entry *entry) {
    TRY(check_keys(entry, "a file", "name file ", "format start count "));
    /* An entry with no name takes its file's, without the ending. */
    char stem[MAX_NAME + 1];
    const char *base = basename(entry->file), *dot = strrchr(base, '.');
    (void)snprintf(stem, sizeof stem, "%.*s", (int)(dot > base ? dot - base : MAX_NAME), base);
    return entry_add_file(self, entry, entry->name ? entry->name : stem);
}

/* With several ids, each name ends in its own, padded so that the names sort. */
static int add_waveform(settings *self, const reference_entry *entry, const waveform_kind *kind,
                        int id, bool one_of_several) {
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
                         : reference_refuse(entry->origin, name, kind->name, made.fault);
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

static int add_family(settings *self, const reference_entry *entry, const waveform_kind *kind) {
    TRY(check_keys(entry, kind->name, "name waveform shift ", kind->keys));
    if (!entry->ids && !kind->needs_id)
        return add_waveform(self, entry, kind, 0, false);
    const char *text = entry->ids ? entry->ids : "";
    const bool several = *text && strpbrk(text + 1, ",-");
    do {
        long first = 0, last = 0;
        if (!read_range(&text, &first, &last) || first < kind->first_id || last > kind->last_id)
            return fail(
                PEAKTAG_ERROR_SETTINGS,
                "%s: references: %s needs an id from %d to %d; write id = 2, id = [1, 2] or "
                "id = \"1-2\"",
                entry->origin, kind->name, kind->first_id, kind->last_id);
        for (long id = first; id <= last; id++) {
            const reference_list *list = &self->references;
            TRY(add_waveform(self, entry, kind, (int)id, several));
            TRY(reference_check_room(list, (uint64_t)(last - id),
                                     list->items[list->count - 1].length, entry->origin));
        }
    } while (*text);
    return PEAKTAG_OK;
}

int entry_add(settings *self, const reference_entry *entry) {
    if (!entry->file == !entry->waveform)
        return fail(PEAKTAG_ERROR_SETTINGS,
                    "%s: references: an entry needs either a `file` or a `waveform`; give it one",
                    entry->origin);
    if (entry->file)
        return add_file(self, entry);
    for (const waveform_kind *kind = waveform_kinds; kind->name; kind++)
        if (strcasecmp(kind->name, entry->waveform) == 0)
            return add_family(self, entry, kind);
    return fail(PEAKTAG_ERROR_SETTINGS,
                "%s: references: there is no waveform \"%s\"; `peaktag waveform` lists them",
                entry->origin, entry->waveform);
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
