#include "plugin/settings/parse.h"

#include <errno.h>
#include <libconfig.h>
#include <limits.h>
#include <locale.h>
#include <string.h>

#include "plugin/error.h"
#include "plugin/settings/entry.h"

enum { MAX_FILE_BYTES = 4 << 20, KEY_CAPACITY = 128, ORIGIN_CAPACITY = 400, LIST_CAPACITY = 4096 };

typedef struct {
    settings *settings;
    const char *file;   /* or NULL, in an override */
    const char *source; /* what messages call the text */
} parser;

typedef struct {
    char text[ORIGIN_CAPACITY];
} origin;

static origin origin_at(const parser *self, unsigned line) {
    origin where;
    if (self->file)
        (void)snprintf(where.text, sizeof where.text, "%s:%u", self->source, line);
    else
        (void)snprintf(where.text, sizeof where.text, "%.100s", self->source);
    return where;
}

static origin origin_of(const parser *self, const config_setting_t *node) {
    return origin_at(self, config_setting_source_line(node));
}

static setting_value value_of(const config_setting_t *node) {
    switch (config_setting_type(node)) {
    case CONFIG_TYPE_INT:
    case CONFIG_TYPE_INT64:
        return (setting_value){VALUE_NUMBER, (double)config_setting_get_int64(node), NULL};
    case CONFIG_TYPE_FLOAT:
        return (setting_value){VALUE_NUMBER, config_setting_get_float(node), NULL};
    case CONFIG_TYPE_BOOL: return (setting_value){VALUE_FLAG, config_setting_get_bool(node), NULL};
    case CONFIG_TYPE_STRING: return (setting_value){VALUE_TEXT, 0, config_setting_get_string(node)};
    default: return (setting_value){VALUE_OTHER, 0, NULL};
    }
}

/* Makes a relative path start from the settings file's folder. */
static int anchor_path(const parser *self, char **path) {
    const char *slash = self->file ? strrchr(self->file, '/') : NULL;
    if (!*path || **path == '/' || !slash)
        return PEAKTAG_OK;
    char *anchored = NULL;
    if (asprintf(&anchored, "%.*s/%s", (int)(slash - self->file), self->file, *path) < 0)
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

static int read_entry(const parser *self, const config_setting_t *group, reference_entry **made) {
    const origin whole = origin_of(self, group);
    reference_entry *entry = *made = calloc(1, sizeof *entry);
    if (entry)
        entry->origin = strdup(whole.text);
    if (!entry || !entry->origin)
        return fail_memory("the settings");
    TRY(table_store_defaults(entry_table, entry));
    for (int i = 0; i < config_setting_length(group); i++) {
        const config_setting_t *node = config_setting_get_elem(group, (unsigned)i);
        const origin where = origin_of(self, node);
        char list[LIST_CAPACITY];
        TRY(entry_assign(entry, config_setting_name(node),
                         config_setting_is_array(node) ? numbers_of(node, list) : value_of(node),
                         where.text));
    }
    return anchor_path(self, &entry->file);
}

static int refuse_references(const parser *self, const config_setting_t *node) {
    const origin where = origin_of(self, node);
    return fail(PEAKTAG_ERROR_SETTINGS,
                "%s: references must be a list of groups; write "
                "references = ( { name = \"sync\"; file = \"sync.cf32\"; } );",
                where.text);
}

static int read_references(const parser *self, const config_setting_t *list) {
    if (!config_setting_is_list(list))
        return refuse_references(self, list);
    reference_entry **link = &self->settings->entries;
    entries_free(*link);
    *link = NULL;
    for (int i = 0; i < config_setting_length(list); i++, link = &(*link)->next) {
        const config_setting_t *group = config_setting_get_elem(list, (unsigned)i);
        if (!config_setting_is_group(group))
            return refuse_references(self, group);
        TRY(read_entry(self, group, link));
    }
    return PEAKTAG_OK;
}

static int read_value(const parser *self, const char *key, const config_setting_t *node) {
    const origin where = origin_of(self, node);
    return settings_assign(self->settings, key, value_of(node), where.text);
}

static int read_group(const parser *self, const config_setting_t *group) {
    for (int i = 0; i < config_setting_length(group); i++) {
        const config_setting_t *node = config_setting_get_elem(group, (unsigned)i);
        char key[KEY_CAPACITY];
        (void)snprintf(key, sizeof key, "%s.%s", config_setting_name(group),
                       config_setting_name(node));
        TRY(read_value(self, key, node));
    }
    return PEAKTAG_OK;
}

static int read_root(const parser *self, const config_setting_t *root) {
    for (int i = 0; i < config_setting_length(root); i++) {
        const config_setting_t *node = config_setting_get_elem(root, (unsigned)i);
        const char *key = config_setting_name(node);
        if (strcmp(key, "references") == 0)
            TRY(read_references(self, node));
        else if (config_setting_is_group(node) && !table_find(instance_table, key))
            TRY(read_group(self, node));
        else
            TRY(read_value(self, key, node));
    }
    return PEAKTAG_OK;
}

static int parse_text(const parser *self, const char *text) {
    config_t tree;
    config_init(&tree);
    const locale_t callers = uselocale((locale_t)0); /* libconfig does not put it back */
    const bool parsed = config_read_string(&tree, text);
    uselocale(callers);
    const origin where = origin_at(self, (unsigned)config_error_line(&tree));
    const int code = parsed ? read_root(self, config_root_setting(&tree))
                            : fail(PEAKTAG_ERROR_SETTINGS,
                                   "%s: %s; write each setting as key = value; with text in double "
                                   "quotes",
                                   where.text, config_error_text(&tree));
    config_destroy(&tree);
    return code;
}

static int refuse_file(const char *path) {
    return fail(PEAKTAG_ERROR_SETTINGS, "%s: cannot read the settings (%m); check the path", path);
}

/* `text` has room for MAX_FILE_BYTES and two more. */
static int read_file(const char *path, char *text) {
    FILE *file = fopen(path, "re");
    if (!file)
        return refuse_file(path);
    const size_t length = fread(text, 1, MAX_FILE_BYTES + 1, file);
    const int code = ferror(file) ? refuse_file(path) : PEAKTAG_OK;
    (void)fclose(file);
    TRY(code);
    if (length > MAX_FILE_BYTES || memchr(text, '\0', length))
        return fail(PEAKTAG_ERROR_SETTINGS,
                    "%s: this is not a settings file; give UTF-8 text of at most %d MiB", path,
                    MAX_FILE_BYTES >> 20);
    memcpy(text + length, "\n", 2); /* a last comment needs its newline */
    return PEAKTAG_OK;
}

int parse_file(settings *self, const char *path) {
    const parser reader = {self, path, path};
    char *text = malloc(MAX_FILE_BYTES + 2);
    if (!text)
        return fail_memory("the settings");
    int code = read_file(path, text);
    if (code == PEAKTAG_OK)
        code = parse_text(&reader, text);
    free(text);
    TRY(code);
    return anchor_path(&reader, &self->cuda_library);
}

int parse_override(settings *self, const char *assignment) {
    const parser reader = {self, NULL, assignment};
    return parse_text(&reader, assignment);
}
