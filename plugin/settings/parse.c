#include "plugin/settings/parse.h"

#include <libconfig.h>
#include <locale.h>
#include <string.h>

#include "plugin/error.h"
#include "plugin/settings/entry.h"
#include "plugin/settings/source.h"

enum { KEY_CAPACITY = 128, LIST_CAPACITY = 4096 };

typedef struct {
    settings *settings;
    settings_source source;
} parser;

static source_place place_of(const parser *self, const config_setting_t *node) {
    return source_place_of(&self->source, config_setting_source_line(node));
}

static origin origin_of(const parser *self, const config_setting_t *node) {
    return source_origin(&self->source, place_of(self, node));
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
    char *anchored = source_path_from(place_of(self, node).file, *path);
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
    return entry->file ? anchor_path(self, config_setting_get_member(group, "file"), &entry->file)
                       : PEAKTAG_OK;
}

static int read_stage(const parser *self, const config_setting_t *group, stage_entry **made) {
    const origin whole = origin_of(self, group);
    stage_entry *entry = *made = calloc(1, sizeof *entry);
    if (entry)
        entry->origin = strdup(whole.text);
    if (!entry || !entry->origin)
        return fail_memory("the settings");
    for (int i = 0; i < config_setting_length(group); i++) {
        const config_setting_t *node = config_setting_get_elem(group, (unsigned)i);
        const origin where = origin_of(self, node);
        TRY(stage_entry_assign(entry, config_setting_name(node), value_of(node), where.text));
    }
    if (!entry->library)
        return fail(PEAKTAG_ERROR_SETTINGS, "%s: a stage needs a `library`; name its shared object",
                    whole.text);
    entry->is_bare = !strchr(entry->library, '/');
    return anchor_path(self, config_setting_get_member(group, "library"), &entry->library);
}

static int require_groups(const parser *self, const config_setting_t *list, const char *example) {
    const config_setting_t *wrong = config_setting_is_list(list) ? NULL : list;
    for (int i = 0; !wrong && i < config_setting_length(list); i++)
        if (!config_setting_is_group(config_setting_get_elem(list, (unsigned)i)))
            wrong = config_setting_get_elem(list, (unsigned)i);
    if (!wrong)
        return PEAKTAG_OK;
    const origin where = origin_of(self, wrong);
    return fail(PEAKTAG_ERROR_SETTINGS, "%s: %s must be a list of groups; write %s = ( { %s } );",
                where.text, config_setting_name(list), config_setting_name(list), example);
}

static int read_references(const parser *self, const config_setting_t *list) {
    TRY(require_groups(self, list, "name = \"sync\"; file = \"sync.cf32\";"));
    reference_entry **link = &self->settings->entries;
    entries_free(*link);
    *link = NULL;
    for (int i = 0; i < config_setting_length(list); i++, link = &(*link)->next)
        TRY(read_entry(self, config_setting_get_elem(list, (unsigned)i), link));
    return PEAKTAG_OK;
}

static int read_stages(const parser *self, const config_setting_t *list) {
    TRY(require_groups(self, list, "library = \"lowpass.so\";"));
    stage_entry **link = &self->settings->stages;
    stage_entries_free(*link);
    *link = NULL;
    for (int i = 0; i < config_setting_length(list); i++, link = &(*link)->next)
        TRY(read_stage(self, config_setting_get_elem(list, (unsigned)i), link));
    return PEAKTAG_OK;
}

static int read_value(const parser *self, const char *group, const config_setting_t *node) {
    char key[KEY_CAPACITY];
    (void)snprintf(key, sizeof key, "%s%s%s", group, *group ? "." : "", config_setting_name(node));
    for (char *dot; (dot = strchr(key, SOURCE_DOT));)
        *dot = '.';
    const origin where = origin_of(self, node);
    TRY(settings_assign(self->settings, key, value_of(node), where.text));
    return strcmp(key, "cuda.library") == 0 ? anchor_path(self, node, &self->settings->cuda_library)
                                            : PEAKTAG_OK;
}

static int read_group(const parser *self, const config_setting_t *group) {
    for (int i = 0; i < config_setting_length(group); i++)
        TRY(read_value(self, config_setting_name(group),
                       config_setting_get_elem(group, (unsigned)i)));
    return PEAKTAG_OK;
}

static int read_root(const parser *self, const config_setting_t *root) {
    for (int i = 0; i < config_setting_length(root); i++) {
        const config_setting_t *node = config_setting_get_elem(root, (unsigned)i);
        const char *key = config_setting_name(node);
        if (strcmp(key, "references") == 0)
            TRY(read_references(self, node));
        else if (strcmp(key, "stages") == 0)
            TRY(read_stages(self, node));
        else if (config_setting_is_group(node) && !table_find(instance_table, key))
            TRY(read_group(self, node));
        else
            TRY(read_value(self, "", node));
    }
    return PEAKTAG_OK;
}

static int parse(const parser *self) {
    config_t tree;
    config_init(&tree);
    const locale_t ours = uselocale((locale_t)0); /* libconfig does not put it back */
    const bool parsed = config_read_string(&tree, self->source.text);
    uselocale(ours);
    const origin where = source_origin(
        &self->source, source_place_of(&self->source, (unsigned)config_error_line(&tree)));
    const char *reason = parsed ? "" : config_error_text(&tree);
    const int code =
        parsed ? read_root(self, config_root_setting(&tree))
               : fail(PEAKTAG_ERROR_SETTINGS, "%s: %s; %s", where.text, reason,
                      strstr(reason, "duplicate") ? "keep one of the two"
                                                  : "write key = value; with any text in double "
                                                    "quotes, and close each bracket");
    config_destroy(&tree);
    return code;
}

static int parse_from(settings *into, int (*make_source)(settings_source *, const char *),
                      const char *given) {
    parser self = {.settings = into};
    int code = make_source(&self.source, given);
    if (code == PEAKTAG_OK)
        code = parse(&self);
    source_free(&self.source);
    return code;
}

int parse_file(settings *self, const char *path) {
    return parse_from(self, source_from_file, path);
}

int parse_override(settings *self, const char *assignment) {
    return parse_from(self, source_from_override, assignment);
}
