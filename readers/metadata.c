#include "readers/metadata.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The code of a \uXXXX, or -1 if that is not what is there. */
static long escaped_code(const char *at) {
    char digits[5] = "";
    if (at[0] != '\\' || at[1] != 'u')
        return -1;
    strncat(digits, at + 2, 4);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

/* These two return how many bytes they have dealt with. */
static size_t tame_escape(char *at) {
    enum { LENGTH = 6, HIGH_HALF = 0xD800 >> 10, LOW_HALF = 0xDC00 >> 10 };
    const long code = escaped_code(at);
    if (code < 0)
        return at[1] ? 2 : 1;
    if (code / 1024 == HIGH_HALF && escaped_code(at + LENGTH) / 1024 == LOW_HALF)
        return 2 * LENGTH;
    if (code == 0 || code / 1024 == HIGH_HALF || code / 1024 == LOW_HALF)
        memset(at + 2, 'f', 4);
    return LENGTH;
}

/* The stand-in is as short as any number that overflows, and no index or rate can be it. */
static size_t tame_number(char *at) {
    static const char stand_in[] = "-1e99";
    const size_t length = strspn(at, "0123456789+-.eE");
    char *end = NULL;
    errno = 0;
    const bool is_whole = strspn(at, "0123456789-") == length;
    const bool overflows =
        is_whole ? strtoll(at, &end, 10) && errno == ERANGE : isinf(strtod(at, &end));
    if (overflows && end == at + length) {
        memset(at, ' ', length);
        memcpy(at, stand_in, sizeof stand_in - 1);
    }
    return length;
}

static void tame(char *text) {
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0) /* a byte order mark */
        memset(text, ' ', 3);
    bool in_string = false;
    for (char *at = text; *at;) {
        in_string ^= *at == '"';
        if (in_string && *at == '\\')
            at += tame_escape(at);
        else
            at += !in_string && strchr("-0123456789", *at) ? tame_number(at) : 1;
    }
}

bool metadata_reserve(metadata *self, recording *file, uint64_t length) {
    metadata_free(self);
    if (length > METADATA_MOST_BYTES)
        return recording_refuse(file,
                                "has over %d MiB of metadata; remove annotations, or split it",
                                METADATA_MOST_BYTES >> 20);
    *self = (metadata){calloc(length + 1, 1), malloc(length + 1), length, NULL};
    return (self->text && self->tamed) || recording_refuse(file, "does not fit in memory");
}

bool metadata_parse(metadata *self, recording *file) {
    tame(memcpy(self->tamed, self->text, self->length + 1));
    json_error_t error;
    self->root = json_loadb(self->tamed, self->length, 0, &error);
    return self->root ||
           recording_refuse(file,
                            "has metadata that is not JSON in UTF-8 (line %d: %s); correct it",
                            error.line, error.text);
}

bool metadata_load(metadata *self, recording *file, const char *path) {
    recording source = {.descriptor = -1};
    const bool loaded =
        (recording_open_data(&source, path) ||
         recording_refuse(file, "has metadata, %s, that %.200s", path, source.fault)) &&
        metadata_reserve(self, file, source.file_bytes) &&
        (recording_peek(&source, 0, self->text, self->length) == self->length ||
         recording_refuse(file, "has metadata that cannot be read (%m); check %s", path));
    recording_close(&source);
    return loaded && metadata_parse(self, file);
}

void metadata_free(metadata *self) {
    free(self->text);
    free(self->tamed);
    json_decref(self->root);
    *self = (metadata){0};
}

bool metadata_whole(const json_t *number, uint64_t *value) {
    const double real = json_number_value(number);
    const bool is_whole =
        json_is_integer(number) || (json_is_real(number) && real < 0x1p63 && real == floor(real));
    if (is_whole && real >= 0)
        *value = json_is_integer(number) ? (uint64_t)json_integer_value(number) : (uint64_t)real;
    return is_whole && real >= 0;
}
