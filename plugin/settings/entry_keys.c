#include "plugin/settings/entry_keys.h"

#include <string.h>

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
