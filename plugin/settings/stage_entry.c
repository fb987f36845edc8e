#include "plugin/settings/stage_entry.h"

#include <stdlib.h>

#include "plugin/error.h"

#define RECORD stage_entry
#include "plugin/settings/rows.h"

static const setting stage_table[] = {
    {"name", TEXT(name), "what messages call it"},
    {"library", TEXT(library), "its shared object"},
    {"arguments", TEXT(arguments), "for the stage itself to read"},
    {0},
};

int stage_entry_assign(stage_entry *entry, const char *key, setting_value value,
                       const char *origin) {
    const setting *row = NULL;
    TRY(table_require(stage_table, key, NULL, origin, &row));
    return table_store(row, entry, value, origin);
}

void stage_entries_free(stage_entry *list) {
    while (list) {
        stage_entry *next = list->next;
        table_free_texts(stage_table, list);
        free(list->origin);
        free(list);
        list = next;
    }
}
