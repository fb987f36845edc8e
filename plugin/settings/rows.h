/* Shorthand for the rows of a table whose fields are in the struct that RECORD names. */
#ifndef PLUGIN_SETTINGS_ROWS_H
#define PLUGIN_SETTINGS_ROWS_H

#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define REAL(field, initial, least, most)                                                          \
    SETTING_REAL, offsetof(RECORD, field), initial, least, most, NULL
#define WHOLE(field, initial, least, most)                                                         \
    SETTING_WHOLE, offsetof(RECORD, field), initial, least, most, NULL
#define LARGE(field, least, most) SETTING_LARGE, offsetof(RECORD, field), NULL, least, most, NULL
#define FLAG(field) SETTING_FLAG, offsetof(RECORD, field), "false", 0, 0, NULL
#define CHOICE(field, initial, choices)                                                            \
    SETTING_CHOICE, offsetof(RECORD, field), initial, 0, 0, choices
#define TEXT(field) SETTING_TEXT, offsetof(RECORD, field), NULL, 0, 0, NULL
#define LIST(field) SETTING_LIST, offsetof(RECORD, field), NULL, 0, 0, NULL

#endif
