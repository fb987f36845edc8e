#include "plugin/settings/table.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { LONGEST_KEY = 64 };

const setting *table_find(const setting *table, const char *key) {
    for (const setting *row = table; row->key; row++)
        if (strcmp(row->key, key) == 0)
            return row;
    return NULL;
}

/* Levenshtein's distance, ignoring case. */
static size_t edits_between(const char *typed, const char *known) {
    const size_t length = strnlen(known, LONGEST_KEY);
    size_t row[LONGEST_KEY + 1];
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; i < LONGEST_KEY && typed[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            const size_t replace = diagonal + (tolower((unsigned char)typed[i]) != known[j - 1]);
            diagonal = row[j];
            row[j] = min_u64(replace, min_u64(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

/* A key that holds all that was typed, as "frequency.step" does "step", or that starts as it does,
 * beats any misspelling. */
static size_t distance_between(const char *typed, const char *known) {
    const bool related = strcasestr(known, typed) || strncasecmp(known, typed, 3) == 0;
    return edits_between(typed, known) + (related ? 0 : LONGEST_KEY);
}

int table_require(const setting *table, const char *key, const char *const *also,
                  const char *origin, const setting **row) {
    *row = table_find(table, key);
    if (*row)
        return PEAKTAG_OK;
    for (const setting *known = table; known->key; known++)
        if (strncmp(known->key, key, strlen(key)) == 0 && known->key[strlen(key)] == '.')
            return fail_at(origin, "%s is a group of keys; set those, such as %s", key, known->key);
    const char *nearest = table->key;
    for (; also && *also; also++)
        if (distance_between(key, *also) < distance_between(key, nearest))
            nearest = *also;
    for (const setting *known = table; known->key; known++)
        if (distance_between(key, known->key) < distance_between(key, nearest))
            nearest = known->key;
    return fail_at(origin, "unknown key \"%s\"; the nearest known key is \"%s\"", key, nearest);
}

static bool holds_number(const setting *row) {
    return row->type == SETTING_REAL || row->type == SETTING_WHOLE || row->type == SETTING_LARGE;
}

static bool holds_text(const setting *row) {
    return row->type == SETTING_TEXT || row->type == SETTING_LIST;
}

setting_value table_read_text(const setting *row, const char *text) {
    char *end = NULL;
    setting_value value = {VALUE_TEXT, strtod(text, &end), text};
    if (holds_number(row) && end != text && *end == '\0')
        value.kind = VALUE_NUMBER;
    if (row->type == SETTING_FLAG && (!strcasecmp(text, "true") || !strcasecmp(text, "false")))
        value = (setting_value){VALUE_FLAG, !strcasecmp(text, "true"), text};
    return value;
}

/* SigMF spells the formats of several bytes with their order: "cf32_le". */
static bool names_choice(const setting *row, const char *text, const char *choice) {
    const size_t length = strlen(choice);
    return strncasecmp(text, choice, length) == 0 &&
           (!text[length] || (row->choices == format_names && !strcasecmp(text + length, "_le")));
}

/* Returns false if the value does not suit the row. Text is left to the caller. */
static bool store(const setting *row, void *field, setting_value value) {
    for (uint32_t i = 0; row->choices && value.kind == VALUE_TEXT && row->choices[i]; i++) {
        if (names_choice(row, value.text, row->choices[i])) {
            *(uint32_t *)field = i;
            return true;
        }
    }
    const bool in_range = holds_number(row) && value.kind == VALUE_NUMBER &&
                          value.number >= row->least && value.number <= row->most &&
                          (row->type == SETTING_REAL || value.number == floor(value.number));
    if (row->type == SETTING_FLAG && value.kind == VALUE_FLAG)
        *(bool *)field = value.number != 0;
    else if (in_range && row->type == SETTING_WHOLE)
        *(uint32_t *)field = (uint32_t)value.number;
    else if (in_range)
        *(double *)field = value.number;
    else
        return false;
    return true;
}

static void describe_wanted(const setting *row, char *text, size_t capacity) {
    if (holds_number(row))
        (void)snprintf(text, capacity, "a %snumber from %.10g to %.10g",
                       row->type == SETTING_REAL ? "" : "whole ", row->least, row->most);
    else if (row->type == SETTING_FLAG)
        (void)snprintf(text, capacity, "true or false");
    else if (row->type == SETTING_TEXT)
        (void)snprintf(text, capacity, "text in double quotes");
    else if (row->type == SETTING_LIST)
        (void)snprintf(text, capacity, "a number, or several in square brackets");
    for (size_t i = 0, used = 0; row->choices && row->choices[i] && used < capacity; i++)
        used +=
            (size_t)snprintf(text + used, capacity - used, "%s\"%s\"",
                             i == 0 ? "" : (row->choices[i + 1] ? ", " : " or "), row->choices[i]);
}

static void describe_value(setting_value value, char *text, size_t capacity) {
    if (value.kind == VALUE_NUMBER)
        (void)snprintf(text, capacity, "%.12g", value.number);
    else if (value.kind == VALUE_TEXT)
        (void)snprintf(text, capacity, "\"%.60s\"", value.text);
    else if (value.kind == VALUE_FLAG)
        (void)snprintf(text, capacity, "%s", value.number != 0 ? "true" : "false");
    else
        (void)snprintf(text, capacity, "a list or a group");
}

int table_keep_text(char **field, char *text) {
    free(*field);
    *field = text;
    return text ? PEAKTAG_OK : fail_memory("the settings");
}

int table_store(const setting *row, void *record, setting_value value, const char *origin) {
    void *field = (char *)record + row->offset;
    char given[80];
    describe_value(value, given, sizeof given);
    if (row->type == SETTING_LIST && value.kind == VALUE_NUMBER)
        value = (setting_value){VALUE_TEXT, 0, given};
    if (holds_text(row) && value.kind == VALUE_TEXT)
        return table_keep_text(field, strdup(value.text));
    if (store(row, field, value))
        return PEAKTAG_OK;
    char wanted[256];
    describe_wanted(row, wanted, sizeof wanted);
    if (holds_number(row) && value.kind == VALUE_TEXT)
        return fail_at(origin, "%s cannot be %s; " HOW_TO_WRITE_NUMBERS " or quotes", row->key,
                       given);
    return fail_at(origin, "%s cannot be %s; make it %s (%s)", row->key, given, wanted,
                   row->meaning);
}

int table_store_defaults(const setting *table, void *record) {
    for (const setting *row = table; row->key; row++)
        if (row->initial)
            TRY(table_store(row, record, table_read_text(row, row->initial), "default"));
    return PEAKTAG_OK;
}

void table_free_texts(const setting *table, void *record) {
    for (const setting *row = table; row->key; row++)
        if (holds_text(row))
            free(*(char **)((char *)record + row->offset));
}

void table_print(const setting *row, const void *record, const char *quote, FILE *out) {
    const void *field = (const char *)record + row->offset;
    switch (row->type) {
    case SETTING_LARGE:
    case SETTING_REAL: (void)fprintf(out, "%.15g", *(const double *)field); break;
    case SETTING_WHOLE: (void)fprintf(out, "%u", *(const uint32_t *)field); break;
    case SETTING_FLAG: (void)fputs(*(const bool *)field ? "true" : "false", out); break;
    case SETTING_CHOICE:
        (void)fprintf(out, "%s%s%s", quote, row->choices[*(const uint32_t *)field], quote);
        break;
    case SETTING_LIST:
    case SETTING_TEXT: (void)fprintf(out, "%s%s%s", quote, *(char *const *)field, quote); break;
    }
}
