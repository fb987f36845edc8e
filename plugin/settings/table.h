/* Tables that declare each setting once, and the checks that they drive. */
#ifndef PLUGIN_SETTINGS_TABLE_H
#define PLUGIN_SETTINGS_TABLE_H

#include <stdio.h>

#include "plugin/error.h"
#include "readers/recording.h"

/* Fails with where a setting was written, as "radio.cfg:3: ", and the message. */
#define fail_at(origin, format, ...)                                                               \
    fail(PEAKTAG_ERROR_SETTINGS, "%s: " format, origin, ##__VA_ARGS__)

typedef enum {
    SETTING_REAL,   /* stored as a double */
    SETTING_WHOLE,  /* uint32_t */
    SETTING_LARGE,  /* a whole number in a double */
    SETTING_FLAG,   /* bool */
    SETTING_CHOICE, /* uint32_t: its place among the choices */
    SETTING_TEXT,   /* char * */
    SETTING_LIST    /* char *: text, a number, or numbers with commas between */
} setting_type;

typedef struct {
    const char *key;
    setting_type type;
    size_t offset;       /* of its field */
    const char *initial; /* the default as a user would write it, or NULL */
    double least, most;
    const char *const *choices; /* ends with NULL */
    const char *meaning;
} setting;

enum { MAX_SETTINGS = 64 }; /* rows in a table, with the last, whose key is NULL */

#define HOW_TO_WRITE_NUMBERS "write it as 2e6, 2000000 or 0.5, with a point and no unit"

typedef struct {
    enum { VALUE_NUMBER, VALUE_FLAG, VALUE_TEXT, VALUE_OTHER } kind;
    double number;
    const char *text;
} setting_value;

const setting *table_find(const setting *table, const char *key);

/* Finds a key's row, or fails with the nearest key that the table or `also` has. `also` is NULL,
 * or ends with NULL. */
int table_require(const setting *table, const char *key, const char *const *also,
                  const char *origin, const setting **row);

/* What a bare word on a command line means for this row. It points into `text`. */
setting_value table_read_text(const setting *row, const char *text);

/* Checks a value and stores it in its field of `record`. */
int table_store(const setting *row, void *record, setting_value value, const char *origin);
int table_store_defaults(const setting *table, void *record);

/* Replaces a field's text with one that has just been allocated, and fails if that is NULL. */
int table_keep_text(char **field, char *text);
void table_free_texts(const setting *table, void *record);

/* Writes a field, with any text between two of `quote`. */
void table_print(const setting *row, const void *record, const char *quote, FILE *out);

#endif
