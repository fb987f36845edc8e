/* The file and the overrides, read through libconfig into the settings. */
#include <ctype.h>
#include <libconfig.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "plugin/error.h"
#include "plugin/settings/entry_fields.h"
#include "plugin/settings/settings.h"
#include "plugin/settings/text.h"

enum { KEY_CAPACITY = 128, LIST_CAPACITY = 4096 };

typedef struct {
    settings *settings;
    settings_text text;
} parser;

static text_place place_of(const parser *self, unsigned line) {
    const size_t lines = self->text.places_bytes / sizeof(text_place);
    return self->text.places[min_u64(max_u64(line, 1), lines) - 1];
}

static place_name origin_of(const parser *self, const config_setting_t *node) {
    return text_origin(&self->text, place_of(self, config_setting_source_line(node)));
}

static setting_value value_of(const config_setting_t *node) {
    switch (config_setting_type(node)) {
    case CONFIG_TYPE_FLOAT:
        return (setting_value){VALUE_NUMBER, config_setting_get_float(node), NULL};
    case CONFIG_TYPE_BOOL: return (setting_value){VALUE_FLAG, config_setting_get_bool(node), NULL};
    case CONFIG_TYPE_STRING: return (setting_value){VALUE_TEXT, 0, config_setting_get_string(node)};
    default: return (setting_value){VALUE_OTHER, 0, NULL};
    }
}

/* Makes a relative path start from the folder of the file that it was written in. */
static int anchor_path(const parser *self, const config_setting_t *node, char **path) {
    char *anchored = text_path_from(place_of(self, config_setting_source_line(node)).file, *path);
    if (!anchored)
        return fail_memory("the settings");
    free(*path);
    *path = anchored;
    return PEAKTAG_OK;
}

/* Writes an array of numbers as text, with commas between. */
static setting_value numbers_of(const config_setting_t *array, char *text) {
    *text = '\0';
    for (int i = 0, used = 0; i < config_setting_length(array); i++) {
        const setting_value item = value_of(config_setting_get_elem(array, (unsigned)i));
        if (item.kind != VALUE_NUMBER || used > LIST_CAPACITY - 32)
            return value_of(array);
        used += snprintf(text + used, 32, "%s%.12g", i > 0 ? "," : "", item.number);
    }
    return (setting_value){VALUE_NUMBERS, 0, text};
}

/* Reads a group into a list's entry, with where it was written and a bit for each row given. */
static int read_fields(const parser *self, const config_setting_t *group, const setting *table,
                       void *entry, char **written_at, uint64_t *given) {
    *written_at = strdup(origin_of(self, group).text);
    TRY(*written_at ? table_store_defaults(table, entry) : fail_memory("the settings"));
    const config_setting_t *node = NULL;
    for (unsigned i = 0; (node = config_setting_get_elem(group, i)); i++) {
        char list[LIST_CAPACITY];
        const setting_value value =
            config_setting_is_array(node) ? numbers_of(node, list) : value_of(node);
        const int row = table_assign(table, NULL, entry, config_setting_name(node), value,
                                     origin_of(self, node).text);
        if (row < 0)
            return row;
        *given |= 1ULL << row;
    }
    return PEAKTAG_OK;
}

static int require_groups(const parser *self, const config_setting_t *list, const char *example) {
    const config_setting_t *wrong = config_setting_is_list(list) ? NULL : list;
    for (int i = 0; !wrong && i < config_setting_length(list); i++)
        if (!config_setting_is_group(config_setting_get_elem(list, (unsigned)i)))
            wrong = config_setting_get_elem(list, (unsigned)i);
    if (!wrong)
        return PEAKTAG_OK;
    return fail(PEAKTAG_ERROR_SETTINGS, "%s: %s must be a list of groups; write %s = ( { %s } );",
                origin_of(self, wrong).text, config_setting_name(list), config_setting_name(list),
                example);
}

static int read_references(const parser *self, const config_setting_t *list) {
    TRY(require_groups(self, list, "name = \"sync\"; file = \"sync.cf32\";"));
    settings_clear_entries(self->settings);
    reference_entry **link = &self->settings->entries;
    const config_setting_t *group = NULL;
    for (unsigned i = 0; (group = config_setting_get_elem(list, i)); i++, link = &(*link)->next) {
        reference_entry *entry = *link = calloc(1, sizeof *entry);
        if (!entry)
            return fail_memory("the settings");
        TRY(read_fields(self, group, entry_table, entry, &entry->origin, &entry->given));
        if (entry->file)
            TRY(anchor_path(self, config_setting_get_member(group, "file"), &entry->file));
    }
    return PEAKTAG_OK;
}

static int read_stages(const parser *self, const config_setting_t *list) {
    TRY(require_groups(self, list, "library = \"lowpass.so\";"));
    settings_clear_stages(self->settings);
    stage_entry **link = &self->settings->stages;
    const config_setting_t *group = NULL;
    for (unsigned i = 0; (group = config_setting_get_elem(list, i)); i++, link = &(*link)->next) {
        stage_entry *entry = *link = calloc(1, sizeof *entry);
        if (!entry)
            return fail_memory("the settings");
        TRY(read_fields(self, group, stage_table, entry, &entry->origin, &(uint64_t){0}));
        if (!entry->library)
            return fail(PEAKTAG_ERROR_SETTINGS,
                        "%s: a stage needs a `library`; name its shared object", entry->origin);
        entry->is_bare = !strchr(entry->library, '/');
        TRY(anchor_path(self, config_setting_get_member(group, "library"), &entry->library));
    }
    return PEAKTAG_OK;
}

static int assign(settings *self, const char *key, setting_value value, const char *where) {
    static const char *const list_keys[] = {"references", "stages", NULL};
    const int row = table_assign(instance_table, list_keys, self, key, value, where);
    if (row < 0)
        return row;
    if (strcmp(key, "threshold") == 0)
        self->pfa = 0;
    free(self->origins[row]);
    self->origins[row] = strdup(where);
    return self->origins[row] ? PEAKTAG_OK : fail_memory("the settings");
}

static int read_value(const parser *self, const char *group, const config_setting_t *node) {
    char key[KEY_CAPACITY];
    (void)snprintf(key, sizeof key, "%s%s%s", group, *group ? "." : "", config_setting_name(node));
    for (char *dot; (dot = strchr(key, TEXT_DOT));)
        *dot = '.';
    TRY(assign(self->settings, key, value_of(node), origin_of(self, node).text));
    return strcmp(key, "cuda.library") == 0 ? anchor_path(self, node, &self->settings->cuda_library)
                                            : PEAKTAG_OK;
}

static int read_key(const parser *self, const config_setting_t *node) {
    const char *key = config_setting_name(node);
    if (strcmp(key, "references") == 0)
        return read_references(self, node);
    if (strcmp(key, "stages") == 0)
        return read_stages(self, node);
    if (!config_setting_is_group(node) || table_find(instance_table, key))
        return read_value(self, "", node);
    for (int i = 0; i < config_setting_length(node); i++)
        TRY(read_value(self, key, config_setting_get_elem(node, (unsigned)i)));
    return PEAKTAG_OK;
}

static int read_tree(const parser *self, config_t *tree) {
    const locale_t ours = uselocale((locale_t)0); /* libconfig does not put it back */
    const bool parsed = config_read_string(tree, self->text.plain);
    uselocale(ours);
    if (!parsed)
        return fail(
            PEAKTAG_ERROR_SETTINGS, "%s: %s; %s",
            text_origin(&self->text, place_of(self, (unsigned)config_error_line(tree))).text,
            config_error_text(tree),
            strstr(config_error_text(tree), "duplicate")
                ? "keep one of the two"
                : "write key = value; with any text in double quotes, and close each bracket");
    for (int i = 0; i < config_setting_length(config_root_setting(tree)); i++)
        TRY(read_key(self, config_setting_get_elem(config_root_setting(tree), (unsigned)i)));
    return PEAKTAG_OK;
}

/* Reads a file or, with no path, an override whose value is a list or a group. */
static int parse(settings *into, const char *path, const char *override) {
    parser self = {into, {.override = override}};
    config_t tree;
    config_init(&tree);
    int code = text_read(&self.text, path);
    if (code == PEAKTAG_OK)
        code = read_tree(&self, &tree);
    config_destroy(&tree);
    text_free(&self.text);
    return code;
}

/* Cuts the spaces from both ends, and then a pair of double quotes. */
static char *trim(char *text) {
    while (isspace((unsigned char)*text))
        text++;
    size_t length = strlen(text);
    while (length > 0 && isspace((unsigned char)text[length - 1]))
        length--;
    const bool quoted = length >= 2 && text[0] == '"' && text[length - 1] == '"';
    text[length - quoted] = '\0';
    return text + quoted;
}

static int override_split(settings *self, const char *assignment, char *copy) {
    char *equals = strchr(copy, '=');
    if (!equals)
        return fail(PEAKTAG_ERROR_SETTINGS, "\"%s\" has no value; write it as key=value",
                    assignment);
    *equals = '\0';
    const char *key = trim(copy), *text = trim(equals + 1);
    const setting *row = table_find(instance_table, key);
    if (!row && (*text == '(' || *text == '{' || strcmp(key, "references") == 0 ||
                 strcmp(key, "stages") == 0))
        return parse(self, NULL, assignment);
    const setting_value value = row ? table_read_text(row, text) : (setting_value){0};
    return assign(self, key, value, assignment);
}

int settings_override(settings *self, const char *assignment) {
    if (!assignment)
        return fail(PEAKTAG_ERROR_USAGE, "a setting is NULL; pass \"key=value\"");
    char *copy = strdup(assignment);
    const int code = copy ? override_split(self, assignment, copy) : fail_memory("the settings");
    free(copy);
    return code;
}

int settings_read(settings *self, const peaktag_setup *setup) {
    *self = (settings){0};
    TRY(table_store_defaults(instance_table, self));
    if (setup->file) {
        self->file = strdup(setup->file);
        TRY(self->file ? parse(self, self->file, NULL) : fail_memory("the settings"));
    }
    if (settings_given(self, "threshold") && settings_given(self, "pfa"))
        return settings_fail(self, "pfa", "threshold and pfa are both set; keep one");
    for (size_t i = 0; i < setup->setting_count; i++)
        TRY(settings_override(self, setup->settings ? setup->settings[i] : NULL));
    return PEAKTAG_OK;
}
