#include "plugin/settings/entry.h"

#include <string.h>

#include "plugin/error.h"
#include "plugin/limits.h"

#define FIELD(name) offsetof(reference_entry, name)

const setting entry_table[] = {
    {"name", SETTING_TEXT, FIELD(name), .meaning = "what events call it"},
    {"file", SETTING_TEXT, FIELD(file), .meaning = "its samples"},
    {"format", SETTING_CHOICE, FIELD(format), "cf32", .choices = format_names,
     .meaning = "of the file"},
    {0},
};

int entry_add(settings *self, const reference_entry *entry, const char *origin) {
    if (!entry->file)
        return fail(PEAKTAG_ERROR_SETTINGS, "%s: references: an entry has no `file`; add one",
                    origin);
    /* An entry with no name takes its file's, without the ending. */
    char stem[MAX_NAME + 1];
    const char *base = basename(entry->file), *dot = strrchr(base, '.');
    (void)snprintf(stem, sizeof stem, "%.*s", (int)(dot > base ? dot - base : MAX_NAME), base);
    return reference_add_file(&self->references, entry->name ? entry->name : stem, entry->file,
                              entry->format, origin);
}
