/* The file and the overrides, read through libconfig into the settings. */
#include <argz.h>
#include <ctype.h>
#include <libconfig.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "plugin/settings/settings.h"
#include "plugin/settings/text.h"

enum { KEY_CAPACITY = 128 };

typedef struct {
    settings *settings;
    protocol *protocol; /* whose file this is; or NULL */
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

/* Stores an array of numbers as text, with commas between, and any other value as it is. */
static int store_node(const setting *row, void *record, const config_setting_t *node,
                      const char *where) {
    const int count = config_setting_is_array(node) || config_setting_is_list(node)
                          ? config_setting_length(node)
                          : -1;
    bool are_numbers = count >= 0 && row->type == SETTING_LIST;
    for (int i = 0; are_numbers && i < count; i++)
        are_numbers = value_of(config_setting_get_elem(node, (unsigned)i)).kind == VALUE_NUMBER;
    if (!are_numbers)
        return table_store(row, record, value_of(node), where);
    enum { EACH = 32 };
    char *text = calloc((size_t)count + 1, EACH);
    for (int i = 0, used = 0; text && i < count; i++)
        used += snprintf(text + used, EACH, "%s%.15g", i > 0 ? "," : "",
                         config_setting_get_float_elem(node, i));
    return table_keep_text((char **)((char *)record + row->offset), text);
}

/* Stores an array of names as text, with commas between. */
static int store_names(const config_setting_t *node, char **field) {
    TRY(table_keep_text(field, strdup("")));
    for (int i = 0; i < config_setting_length(node); i++) {
        const char *name = config_setting_get_string_elem(node, i);
        char *longer = NULL;
        const int length = asprintf(&longer, "%s%s%s", *field, i ? "," : "", name ? name : "?");
        TRY(table_keep_text(field, length < 0 ? NULL : longer));
    }
    return PEAKTAG_OK;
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

/* Calls `read` for each value under a node, with its dotted key. An empty group counts as a value.
 */
typedef int value_reader(const parser *self, const char *key, const config_setting_t *node,
                         void *into);

// NOLINTNEXTLINE(misc-no-recursion): brackets nest at most MAX_NESTING deep
static int read_values(const parser *self, const char *group, const config_setting_t *node,
                       value_reader *read, void *into) {
    const dotted_key key = key_of(group, node);
    const int parts = config_setting_is_group(node) ? config_setting_length(node) : 0;
    for (int i = 0; i < parts; i++)
        TRY(read_values(self, key.text, config_setting_get_elem(node, (unsigned)i), read, into));
    return parts > 0 ? PEAKTAG_OK : read(self, key.text, node, into);
}

typedef struct {
    const setting *table;
    list_entry *entry;
} entry_target;

static int read_field(const parser *self, const char *key, const config_setting_t *node,
                      void *into) {
    const entry_target *target = into;
    const place_name where = origin_of(self, node);
    const setting *row = NULL;
    TRY(table_require(target->table, key, NULL, where.text, &row));
    target->entry->given |= 1ULL << (row - target->table);
    return store_node(row, target->entry, node, where.text);
}

static int read_entry(const parser *self, const config_setting_t *group, const setting *table,
                      list_entry *entry) {
    TRY(table_keep_text(&entry->origin, strdup(origin_of(self, group).text)));
    TRY(table_store_defaults(table, entry));
    const config_setting_t *node = NULL;
    for (unsigned i = 0; (node = config_setting_get_elem(group, i)); i++)
        TRY(read_values(self, "", node, read_field, &(entry_target){table, entry}));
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

static int require_row(const char *key, const char *where, const setting **row) {
    if (strncmp(key, "clutter", strlen("clutter")) == 0 ||
        strncmp(key, "lags", strlen("lags")) == 0)
        return fail_at(where,
                       "%s belongs to a live reference; move it into the entry of "
                       "`references` that has a `channel`",
                       key);
    if (!table_find(instance_table, key) && table_find(protocol_table, key))
        return fail_at(where, "%s belongs to a protocol's file; name such a file in `find`", key);
    return table_require(instance_table, key, (const char *[]){"references", "stages", NULL}, where,
                         row);
}

static void forget(settings *self, const char *key) {
    char **origin = &self->origins[table_find(instance_table, key) - instance_table];
    free(*origin);
    *origin = NULL;
}

/* Notes where a key's value came from. An override replaces the keys that it is an alternative to.
 */
static int note_given(settings *self, const setting *row, const char *where, bool is_override) {
    const char *key = row->key;
    if (strcmp(key, "threshold") == 0 || strcmp(key, "pfa") == 0)
        self->is_fixed = strcmp(key, "threshold") == 0;
    if (strcmp(key, "find") == 0) {
        free(self->find_file);
        self->find_file = NULL;
        self->replaces_found = false;
    }
    if (strcmp(key, "integrate.time") == 0)
        self->periods = 0;
    if (strcmp(key, "integrate.count") == 0)
        self->dwell_seconds = 0;
    for (size_t i = 0; is_override && frequencies_replaced_by(key, i); i++)
        forget(self, frequencies_replaced_by(key, i));
    if (is_override && strcmp(key, "pfa") == 0)
        forget(self, "threshold");
    return table_keep_text(&self->origins[row - instance_table], strdup(where));
}

static int read_value(const parser *self, const char *key, const config_setting_t *node,
                      void *into) {
    const place_name where = origin_of(self, node);
    const setting *row = NULL;
    TRY(require_row(key, where.text, &row));
    const bool is_find = strcmp(key, "find") == 0;
    TRY(is_find && config_setting_is_array(node) ? store_names(node, &self->settings->find)
                                                 : store_node(row, into, node, where.text));
    TRY(note_given(into, row, where.text, self->text.override != NULL));
    const char *file = place_of(self, config_setting_source_line(node)).file;
    if (is_find && file)
        return table_keep_text(&self->settings->find_file, strdup(file));
    const bool is_path = strcmp(key, "cuda.library") == 0;
    return is_path ? anchor_path(self, node, &self->settings->cuda_library) : PEAKTAG_OK;
}

static int read_protocol_value(const parser *self, const char *key, const config_setting_t *node,
                               void *into) {
    const place_name where = origin_of(self, node);
    const setting *row = NULL;
    if (!table_find(protocol_table, key) && table_find(instance_table, key))
        return fail_at(where.text,
                       "%s is a setting, and no key of a protocol; set it beside `find`, or read "
                       "this file with -c",
                       key);
    TRY(table_require(protocol_table, key, (const char *[]){"references", "scan_references", NULL},
                      where.text, &row));
    return store_node(row, into, node, where.text);
}

static int read_protocol_key(const parser *self, const config_setting_t *node) {
    const char *key = config_setting_name(node);
    list_entry **list = strcmp(key, "references") == 0        ? &self->protocol->entries
                        : strcmp(key, "scan_references") == 0 ? &self->protocol->scan_entries
                                                              : NULL;
    return list ? read_list(self, node, entry_table, list, "waveform = \"wifi-ltf\";")
                : read_values(self, "", node, read_protocol_value, self->protocol);
}

static int read_key(const parser *self, const config_setting_t *node) {
    const char *key = config_setting_name(node);
    if (strcmp(key, "references") == 0) {
        self->settings->replaces_found = self->text.override && self->settings->find_file;
        return read_list(self, node, entry_table, &self->settings->entries,
                         "name = \"sync\"; file = \"sync.cf32\";");
    }
    if (strcmp(key, "stages") == 0)
        return read_list(self, node, stage_table, &self->settings->stages,
                         "library = \"lowpass.so\";");
    const setting *row = table_find(instance_table, key);
    const bool is_empty_group = config_setting_is_group(node) && config_setting_length(node) == 0;
    return is_empty_group && (!row || frequencies_replaced_by(key, 0))
               ? PEAKTAG_OK
               : read_values(self, "", node, read_value, self->settings);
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
        TRY((self->protocol ? read_protocol_key : read_key)(
            self, config_setting_get_elem(config_root_setting(tree), (unsigned)i)));
    return PEAKTAG_OK;
}

/* Reads a file or, with no path, an override whose value is a list or a group. */
static int parse(parser self, const char *path) {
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
    const bool is_text = row && row->type == SETTING_TEXT;
    if ((!is_text && (*text == '(' || *text == '{')) || strcmp(key, "references") == 0 ||
        strcmp(key, "stages") == 0)
        return parse((parser){self, .text.override = assignment}, NULL);
    TRY(require_row(key, assignment, &row));
    TRY(table_store(row, self, table_read_text(row, text), assignment));
    return note_given(self, row, assignment, true);
}

int settings_override(settings *self, const char *assignment) {
    if (!assignment)
        return fail(PEAKTAG_ERROR_USAGE, "a setting is NULL; pass \"key=value\"");
    char *copy = strdup(assignment);
    const int code = copy ? override_split(self, assignment, copy) : fail_memory("the settings");
    free(copy);
    return code;
}

int settings_parse_protocol(settings *self, protocol *into) {
    return parse((parser){self, into}, into->path);
}

int settings_read_keys(settings *self, const peaktag_setup *setup) {
    *self = (settings){0};
    TRY(table_store_defaults(instance_table, self));
    if (setup->file) {
        TRY(table_keep_text(&self->file, strdup(setup->file)));
        TRY(parse((parser){self}, self->file));
    }
    if (settings_given(self, "threshold") && settings_given(self, "pfa"))
        return settings_fail(self, "pfa", "threshold and pfa are both set; keep one");
    if (settings_given(self, "integrate.count") && settings_given(self, "integrate.time"))
        return settings_fail(self, "integrate.time", "integrate has both count and time; keep one");
    TRY(frequencies_check_forms(self));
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
