#include "formats/metadata.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define refuse(self, ...) ((void)snprintf((self)->fault, sizeof(self)->fault, __VA_ARGS__), false)

/* The code of a \uXXXX, or -1 if that is not what is there. */
static long escaped_code(const char *at) {
    char digits[5] = "";
    if (at[0] != '\\' || at[1] != 'u')
        return -1;
    strncat(digits, at + 2, 4);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

/* These two replace in place what jansson would refuse, and return how many bytes to move on. */
static size_t replace_escape(char *at) {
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
static size_t replace_number(char *at) {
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

static void replace_unreadable(char *text) {
    bool in_string = false;
    for (char *at = text; *at;) {
        in_string ^= *at == '"';
        if (in_string && *at == '\\')
            at += replace_escape(at);
        else
            at += !in_string && strchr("-0123456789", *at) ? replace_number(at) : 1;
    }
}

/* The next character that is not a space, which is left to be read. */
static int peek(metadata *self) {
    int next = 0;
    while ((next = getc_unlocked(self->source)) == ' ' || next == '\n' || next == '\r' ||
           next == '\t')
        self->line += next == '\n';
    return ungetc(next, self->source);
}

static bool take(metadata *self, int mark) {
    return peek(self) == mark && getc_unlocked(self->source) == mark;
}

static bool refuse_text(metadata *self, int64_t line, const char *reason) {
    if (ferror(self->source))
        return refuse(self, "has metadata that cannot be read (%m); check its disk");
    return refuse(self, "has metadata that is not JSON in UTF-8 (line %lld: %s); correct it",
                  (long long)line, reason);
}

static bool refuse_size(metadata *self) {
    return refuse(self, "has over %d MiB of metadata outside its lists, or in one item; shorten it",
                  METADATA_MOST_BYTES >> 20);
}

/* Copies the next value to `item`. Only its end is found here, and jansson checks the rest. */
static bool copy_value(metadata *self) {
    bool quoted = false, escaped = false;
    self->item_length = 0;
    for (int depth = 0; self->item_length < self->item_capacity;) {
        const int next = getc_unlocked(self->source);
        if (next == EOF || next == '\0' || (!quoted && depth == 0 && strchr(",:]} \t\r\n", next))) {
            (void)ungetc(next, self->source);
            self->item[self->item_length] = '\0';
            return true;
        }
        self->item[self->item_length++] = (char)next;
        self->line += next == '\n';
        depth += quoted ? 0 : (next == '{' || next == '[') - (next == '}' || next == ']');
        quoted ^= next == '"' && !escaped;
        escaped = quoted && next == '\\' && !escaped;
    }
    return refuse_size(self);
}

static bool read_value(metadata *self, json_t **value) {
    (void)peek(self);
    const int64_t first_line = self->line;
    if (!copy_value(self))
        return false;
    char *readable = strdup(self->item);
    if (!readable)
        return refuse(self, "does not fit in memory");
    replace_unreadable(readable);
    json_error_t error;
    *value = json_loads(readable, JSON_DECODE_ANY, &error);
    free(readable);
    return *value || refuse_text(self, first_line + error.line - 1, error.text);
}

void metadata_rewind(metadata *self, metadata_list list) {
    self->in_list = self->at_start = list.to > 0;
    (void)fseeko(self->source, list.from, SEEK_SET);
}

bool metadata_next(metadata *self, json_t **item) {
    *item = NULL;
    if (!self->in_list)
        return true;
    const bool is_first = self->at_start && take(self, '[');
    self->at_start = false;
    self->in_list = !take(self, ']');
    return !self->in_list ||
           (is_first || take(self, ',') ? read_value(self, item)
                                        : refuse_text(self, self->line, "',' or ']' expected"));
}

/* Checks each item, and keeps only where the list lies. */
static bool pass_list(metadata *self, metadata_list *list) {
    list->from = ftello(self->source);
    self->in_list = self->at_start = true;
    for (json_t *item = NULL; self->in_list; json_decref(item))
        if (!metadata_next(self, &item))
            return false;
    list->to = ftello(self->source);
    return true;
}

/* `held` counts the bytes of what the root has taken. */
static bool read_member(metadata *self, const char *key, size_t *held) {
    if (!key || !take(self, ':'))
        return refuse_text(self, self->line, "\"key\": expected");
    metadata_list *list = strcmp(key, "captures") == 0      ? &self->captures
                          : strcmp(key, "annotations") == 0 ? &self->annotations
                                                            : NULL;
    const bool is_list = list && peek(self) == '[';
    json_t *value = NULL;
    if (list)
        *list = (metadata_list){0};
    if (!(is_list ? pass_list(self, list) : read_value(self, &value)))
        return false;
    self->members_end = ftello(self->source);
    *held += strlen(key) + (is_list ? 0 : self->item_length);
    if (json_object_set_new(self->root, key, is_list ? json_array() : value) != 0)
        return refuse(self, "does not fit in memory");
    return *held <= METADATA_MOST_BYTES || refuse_size(self);
}

/* No value is longer than the text, which is `length` bytes. */
static bool read_root(metadata *self, uint64_t length) {
    self->item_capacity = min_u64(length + 1, METADATA_MOST_BYTES);
    self->item = malloc(self->item_capacity);
    self->root = json_object();
    if (!self->source || !self->root || !self->item)
        return refuse(self, "does not fit in memory");
    if (!(take(self, 0xef) && take(self, 0xbb) && take(self, 0xbf))) /* a byte order mark */
        (void)fseeko(self->source, 0, SEEK_SET);
    self->line = 1;
    if (!take(self, '{'))
        return refuse_text(self, self->line, "'{' expected");
    size_t held = 0;
    for (bool more = peek(self) != '}'; more; more = take(self, ',')) {
        json_t *key = NULL;
        const bool read =
            read_value(self, &key) && read_member(self, json_string_value(key), &held);
        json_decref(key);
        if (!read)
            return false;
    }
    if (!take(self, '}'))
        return refuse_text(self, self->line, "',' or '}' expected");
    return peek(self) == EOF || refuse_text(self, self->line, "end of file expected");
}

bool metadata_reserve(metadata *self, uint64_t length) {
    metadata_free(self);
    if (length > METADATA_MOST_BYTES)
        return refuse(self, "has over %d MiB of metadata; unpack it, and name that",
                      METADATA_MOST_BYTES >> 20);
    *self = (metadata){.text = calloc(length + 1, 1), .length = length};
    return self->text || refuse(self, "does not fit in memory");
}

bool metadata_parse(metadata *self) {
    self->source = fmemopen(self->text, self->length, "r");
    return read_root(self, self->length);
}

bool metadata_load(metadata *self, const char *path) {
    metadata_free(self);
    struct stat status = {0};
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return refuse(self, "has metadata, %.200s, that is not a plain file; name one", path);
    self->source = fopen(path, "re");
    return self->source
               ? read_root(self, (uint64_t)status.st_size)
               : refuse(self, "has metadata, %.300s, that cannot be read (%m); check the path",
                        path);
}

void metadata_free(metadata *self) {
    if (self->source)
        (void)fclose(self->source);
    free(self->text);
    free(self->item);
    json_decref(self->root);
    *self = (metadata){0};
}

const json_t *metadata_global(const metadata *self, const char *key) {
    return json_object_get(json_object_get(self->root, "global"), key);
}

bool metadata_whole(const json_t *number, uint64_t *value) {
    const double real = json_number_value(number);
    const bool is_whole =
        json_is_integer(number) || (json_is_real(number) && real < 0x1p63 && real == floor(real));
    if (is_whole && real >= 0)
        *value = json_is_integer(number) ? (uint64_t)json_integer_value(number) : (uint64_t)real;
    return is_whole && real >= 0;
}
