/* The file and the overrides, read through libconfig into the settings. */
#include <argz.h>
#include <ctype.h>
#include <libconfig.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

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
    const text_place written = place_of(self, config_setting_source_line(node));
    return table_keep_text(path, text_path_from(written.file, *path));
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

typedef struct {
    char text[KEY_CAPACITY];
} dotted_key;

static dotted_key key_of(const char *group, const config_setting_t *node) {
    dotted_key key;
    (void)snprintf(key.text, sizeof key.text, "%s%s%s", group, *group ? "." : "",
                   config_setting_name(node));
    for (char *dot; (dot = strchr(key.text, TEXT_DOT));)
        *dot = '.';
    return key;
}

static int read_field(const parser *self, const char *group, const config_setting_t *node,
                      const setting *table, list_entry *entry) {
    const place_name where = origin_of(self, node);
    const setting *row = NULL;
    char list[LIST_CAPACITY];
    TRY(table_require(table, key_of(group, node).text, NULL, where.text, &row));
    entry->given |= 1ULL << (row - table);
    return table_store(row, entry,
                       config_setting_is_array(node) ? numbers_of(node, list) : value_of(node),
                       where.text);
}

static int read_entry(const parser *self, const config_setting_t *group, const setting *table,
                      list_entry *entry) {
    TRY(table_keep_text(&entry->origin, strdup(origin_of(self, group).text)));
    TRY(table_store_defaults(table, entry));
    const config_setting_t *node = NULL;
    for (unsigned i = 0; (node = config_setting_get_elem(group, i)); i++) {
        const char *key = config_setting_name(node);
        const int parts = config_setting_is_group(node) ? config_setting_length(node) : 0;
        if (parts == 0)
            TRY(read_field(self, "", node, table, entry));
        for (int part = 0; part < parts; part++)
            TRY(read_field(self, key, config_setting_get_elem(node, (unsigned)part), table, entry));
    }
    if (entry->file)
        return anchor_path(self, config_setting_get_member(group, "file"), &entry->file);
    if (table != stage_table)
        return PEAKTAG_OK;
    if (!entry->library)
        return fail_at(entry->origin, "a stage needs a `library`; name its shared object");
    entry->is_bare = !strchr(entry->library, '/');
    return anchor_path(self, config_setting_get_member(group, "library"), &entry->library);
}

/* Replaces the entries at *link. `example` shows the inside of one, in a message. */
static int read_list(const parser *self, const config_setting_t *list, const setting *table,
                     list_entry **link, const char *example) {
    const config_setting_t *group = NULL, *wrong = config_setting_is_list(list) ? NULL : list;
    for (int i = 0; !wrong && i < config_setting_length(list); i++) {
        group = config_setting_get_elem(list, (unsigned)i);
        wrong = config_setting_is_group(group) ? NULL : group;
    }
    if (wrong)
        return fail_at(origin_of(self, wrong).text,
                       "%s must be a list of groups; write %s = ( { %s } );",
                       config_setting_name(list), config_setting_name(list), example);
    settings_clear_list(link, table);
    for (unsigned i = 0; (group = config_setting_get_elem(list, i)); i++, link = &(*link)->next) {
        *link = calloc(1, sizeof **link);
        TRY(*link ? read_entry(self, group, table, *link) : fail_memory("the settings"));
    }
    return PEAKTAG_OK;
}

static int assign(settings *self, const char *key, setting_value value, const char *where) {
    const setting *row = NULL;
    if (strncmp(key, "clutter", strlen("clutter")) == 0 ||
        strncmp(key, "lags", strlen("lags")) == 0)
        return fail_at(where,
                       "%s belongs to a live reference; move it into the entry of "
                       "`references` that has a `channel`",
                       key);
    TRY(table_require(instance_table, key, (const char *[]){"references", "stages", NULL}, where,
                      &row));
    TRY(table_store(row, self, value, where));
    if (strcmp(key, "threshold") == 0 || strcmp(key, "pfa") == 0)
        self->is_fixed = strcmp(key, "threshold") == 0;
    if (strcmp(key, "integrate.time") == 0)
        self->periods = 0;
    if (strcmp(key, "integrate.count") == 0)
        self->dwell_seconds = 0;
    return table_keep_text(&self->origins[row - instance_table], strdup(where));
}

static int read_value(const parser *self, const char *group, const config_setting_t *node) {
    const dotted_key key = key_of(group, node);
    TRY(assign(self->settings, key.text, value_of(node), origin_of(self, node).text));
    const bool is_path = strcmp(key.text, "cuda.library") == 0;
    return is_path ? anchor_path(self, node, &self->settings->cuda_library) : PEAKTAG_OK;
}

static int read_key(const parser *self, const config_setting_t *node) {
    const char *key = config_setting_name(node);
    if (strcmp(key, "references") == 0)
        return read_list(self, node, entry_table, &self->settings->entries,
                         "name = \"sync\"; file = \"sync.cf32\";");
    if (strcmp(key, "stages") == 0)
        return read_list(self, node, stage_table, &self->settings->stages,
                         "library = \"lowpass.so\";");
    if (!config_setting_is_group(node) || table_find(instance_table, key))
        return read_value(self, "", node);
    for (int i = 0; i < config_setting_length(node); i++)
        TRY(read_value(self, key, config_setting_get_elem(node, (unsigned)i)));
    return PEAKTAG_OK;
}

static int read_tree(parser *self, const char *path, config_t *tree) {
    TRY(text_read(&self->text, path));
    for (size_t i = 0; i < self->text.file_count; i++)
        if (argz_add(&self->settings->files_read, &self->settings->files_read_bytes,
                     self->text.files[i]) != 0)
            return fail_memory("the settings");
    const locale_t ours = uselocale((locale_t)0); /* libconfig does not put it back */
    const bool parsed = config_read_string(tree, self->text.plain);
    uselocale(ours);
    const char *fault = config_error_text(tree);
    if (!parsed)
        return fail_at(
            text_origin(&self->text, place_of(self, config_error_line(tree))).text, "%s; %s", fault,
            strstr(fault, "duplicate")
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
    const int code = read_tree(&self, path, &tree);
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
        TRY(table_keep_text(&self->file, strdup(setup->file)));
        TRY(parse(self, self->file, NULL));
    }
    if (settings_given(self, "threshold") && settings_given(self, "pfa"))
        return settings_fail(self, "pfa", "threshold and pfa are both set; keep one");
    if (settings_given(self, "integrate.count") && settings_given(self, "integrate.time"))
        return settings_fail(self, "integrate.time", "integrate has both count and time; keep one");
    for (size_t i = 0; i < setup->setting_count; i++)
        TRY(settings_override(self, setup->settings ? setup->settings[i] : NULL));
    return PEAKTAG_OK;
}

static void print_path(const char *path, FILE *out) {
    if (path && *path)
        (void)fwrite(path, 1, strlen(path) + 1, out);
}

void settings_print_files(const settings *self, FILE *out) {
    for (char *path = NULL; (path = argz_next(self->files_read, self->files_read_bytes, path));)
        print_path(path, out);
    for (const list_entry *entry = self->entries; entry; entry = entry->next)
        print_path(entry->file, out);
    for (const list_entry *entry = self->stages; entry; entry = entry->next)
        print_path(entry->library, out);
    print_path(self->cuda_library, out);
}
