#include "plugin/settings/text.h"

#include <ctype.h>
#include <iconv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "plugin/limits.h"
#include "plugin/settings/table.h"

/* Word processors and web pages leave the Unicode ones behind. */
static const char *const spaces[] = {" ",      "\t",     "\f",     "\x1a",   "\u00a0", "\u2009",
                                     "\u200b", "\u202f", "\u3000", "\ufeff", NULL};
static const char *const minus_signs[] = {"\u2212", "\u2013", NULL};
static const char *const curly_quotes[] = {"\u201c", "\u201e", NULL};
static const char *const newlines[] = {"\r\n", "\n", "\r", NULL};

typedef struct {
    settings_text *text;
    FILE *plain, *places; /* which write the text's fields of those names */
    const char *at;
    text_place place;
    size_t bytes_read;
    char open[MAX_NESTING + 1];     /* the brackets that are open, from 1 */
    unsigned keys[MAX_NESTING + 1]; /* in each: libconfig's time goes as their square */
    int depth;
    char previous; /* the first character of the last token, or '"' for any text */
} scanner;

place_name text_origin(const settings_text *self, text_place place) {
    place_name where;
    if (place.file)
        (void)snprintf(where.text, sizeof where.text, "%s:%u", place.file, place.line);
    else
        (void)snprintf(where.text, sizeof where.text, "%.*s...",
                       (int)min_u64(strcspn(self->override, "({"), 100), self->override);
    return where;
}

char *text_path_from(const char *file, const char *path) {
    const int folder = file && *path != '/' ? (int)(basename(file) - file) : 0;
    char *whole = NULL;
    return asprintf(&whole, "%.*s%s", folder, file ? file : "", path) < 0 ? NULL : whole;
}

#define refuse(self, ...) fail_at(text_origin((self)->text, (self)->place).text, __VA_ARGS__)

static bool take(scanner *self, const char *word) {
    const bool there = strncmp(self->at, word, strlen(word)) == 0;
    self->at += there ? strlen(word) : 0;
    return there;
}

static bool take_any(scanner *self, const char *const *words) {
    while (*words && !take(self, *words))
        words++;
    return *words != NULL;
}

static void begin_line(scanner *self) {
    if (ftell(self->places) > 0)
        (void)fputc('\n', self->plain);
    (void)fwrite(&self->place, sizeof self->place, 1, self->places);
}

static bool take_newline(scanner *self) {
    if (!take_any(self, newlines))
        return false;
    self->place.line++;
    begin_line(self);
    return true;
}

static int skip_comment(scanner *self) {
    const char *end = strstr(self->at, "*/");
    if (!end)
        return refuse(self, "this comment never ends; close it with */");
    while (self->at < end + strlen("*/"))
        self->at += !take_newline(self);
    return PEAKTAG_OK;
}

/* Copies text up to its closing quote. A backslash is itself, unless a quote or another follows. */
static int copy_quoted(scanner *self, bool curly, bool escaped, FILE *out) {
    while (!take(self, "\"") && !(curly && take(self, "\u201d"))) {
        if (strchr("\r\n", *self->at)) /* or the end */
            return refuse(self, "text in quotes does not end on its line; close it with \"");
        self->at += self->at[0] == '\\' && (self->at[1] == '\\' || self->at[1] == '"');
        if (escaped && strchr("\\\"", *self->at))
            (void)fputc('\\', out);
        (void)fputc(*self->at++, out);
    }
    return PEAKTAG_OK;
}

/* libconfig leaks text that its grammar does not expect, so that is refused here. */
static int copy_text(scanner *self, bool curly, char before) {
    const bool in_list = self->depth > 0 && self->open[self->depth] != '{';
    if (!before || !strchr(in_list ? "=:([\"," : "=:([\"", before))
        return refuse(self, "text in quotes cannot stand here; write key = \"text\";");
    self->previous = '"';
    (void)fputc('"', self->plain);
    TRY(copy_quoted(self, curly, true, self->plain));
    (void)fputc('"', self->plain);
    return PEAKTAG_OK;
}

/* Whether what follows a number belongs to it: a decimal comma, more digits or a unit. */
static bool number_runs_on(const char *after, bool in_array) {
    const char *next = after + strspn(after, " ");
    const char *past_unit = next + strspn(next, "kKMGmHzSsp/");
    return isalnum((unsigned char)*after) || (*after && strchr("._'%", *after)) ||
           (!in_array && after[0] == ',' && isdigit((unsigned char)after[1])) ||
           isdigit((unsigned char)*next) || (past_unit > next && strchr(";,}\r\n#", *past_unit));
}

static int copy_number(scanner *self, double sign) {
    const char *start = self->at;
    char *end = NULL;
    const double value = sign * strtod(start, &end);
    self->at = end + strspn(end, "L");
    if (end == start || !isfinite(value) ||
        number_runs_on(self->at, self->open[self->depth] == '['))
        return refuse(self, "\"%.*s\" is not a number; " HOW_TO_WRITE_NUMBERS,
                      (int)min_u64(strcspn(start, ";}\r\n"), 40), start);
    (void)fprintf(self->plain, " %.17e ", value);
    return PEAKTAG_OK;
}

static int copy_name(scanner *self) {
    (void)fputc(' ', self->plain);
    for (; isalnum((unsigned char)*self->at) || (*self->at && strchr("_-.", *self->at)); self->at++)
        (void)fputc(*self->at == '.' ? TEXT_DOT : *self->at, self->plain);
    return PEAKTAG_OK;
}

static int copy_mark(scanner *self, char mark) {
    if (!strchr("([{}])=:;", mark))
        return refuse(self, "there is a stray character here; write key = value; with any text in "
                            "double quotes");
    if (strchr("([{", mark)) {
        if (self->depth == MAX_NESTING)
            return refuse(self, "the brackets are nested too deeply; close some");
        self->open[++self->depth] = mark;
        self->keys[self->depth] = 0;
    }
    self->depth -= strchr("}])", mark) && self->depth > 0;
    if (strchr("=:", mark) && ++self->keys[self->depth] > 4 * MAX_SETTINGS)
        return refuse(self, "this group has more keys than there are settings; remove the extra "
                            "ones");
    (void)fputc(mark, self->plain);
    return PEAKTAG_OK;
}

/* A comma is written only with the token after it, which drops a trailing one. */
static int copy_token(scanner *self) {
    const char before = self->previous, first = *self->at;
    self->previous = first;
    if (before == ',' && !strchr("}])", first))
        (void)fputc(',', self->plain);
    if (take(self, ","))
        return PEAKTAG_OK;
    if (take(self, "\"") || take_any(self, curly_quotes))
        return copy_text(self, first != '"', before);
    if (take_any(self, minus_signs))
        return copy_number(self, -1);
    if (strchr("+-.0123456789", first))
        return copy_number(self, 1);
    return isalpha((unsigned char)first) ? copy_name(self) : copy_mark(self, *self->at++);
}

size_t text_recode(const char *from, const char *bytes, size_t length, const char *to, void *text,
                   size_t room) {
    iconv_t converter = iconv_open(to, from);
    if (converter == (iconv_t)-1) // NOLINT(performance-no-int-to-ptr): iconv's way
        return SIZE_MAX;
    char *end = text;
    (void)iconv(converter, (char **)&bytes, &length, &end, &room);
    iconv_close(converter);
    return length == 0 ? (size_t)(end - (char *)text) : SIZE_MAX;
}

typedef struct {
    char read[MAX_SETTINGS_BYTES + 2]; /* with one byte too many, and a NUL */
    char decoded[2 * MAX_SETTINGS_BYTES];
} file_bytes;

/* Points the scanner at the start of a file's text, which is kept in `bytes`. */
static int open_file(scanner *self, const char *path, file_bytes *bytes) {
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(bytes->read, 1, MAX_SETTINGS_BYTES + 1, file) : 0;
    const int code = file && !ferror(file)
                         ? PEAKTAG_OK
                         : fail_at(path, "cannot read the settings (%m); check the path");
    if (file)
        (void)fclose(file);
    TRY(code);
    self->bytes_read += length;
    /* Notepad's "Unicode" starts with this mark. All else is taken as it is. */
    const bool wide = length >= 2 && (memcmp(bytes->read, "\xff\xfe", 2) == 0 ||
                                      memcmp(bytes->read, "\xfe\xff", 2) == 0);
    char *text = wide ? bytes->decoded : bytes->read;
    if (wide)
        length = text_recode("UTF-16", bytes->read, length, "UTF-8", text, sizeof bytes->decoded);
    if (self->bytes_read > MAX_SETTINGS_BYTES || length == SIZE_MAX || memchr(text, '\0', length))
        return fail_at(path,
                       "this is not a settings file; give UTF-8 text of at most %d MiB in all",
                       MAX_SETTINGS_BYTES >> 20);
    text[length] = '\0';
    self->at = text;
    self->place = (text_place){path, 1};
    return PEAKTAG_OK;
}

// NOLINTBEGIN(misc-no-recursion): an @include nests, as far as TEXT_MOST_FILES
static int scan(scanner *self);

static int scan_file(scanner *self, const char *name) {
    const scanner outer = *self;
    const char *path = self->text->files[self->text->file_count++] =
        text_path_from(self->place.file, name);
    file_bytes *bytes = path ? malloc(sizeof *bytes) : NULL;
    int code = bytes ? open_file(self, path, bytes) : fail_memory("the settings");
    if (code == PEAKTAG_OK)
        code = scan(self);
    else if (code == PEAKTAG_ERROR_SETTINGS && outer.at) /* say where it was asked for */
        code = refuse(self, "%s", peaktag_last_error());
    free(bytes);
    self->at = outer.at;
    self->place = outer.place;
    return code;
}

static int include(scanner *self) {
    while (take_any(self, spaces))
        continue;
    if (!take(self, "\""))
        return refuse(self, "@include needs a file; write @include \"common.cfg\"");
    if (self->text->file_count == TEXT_MOST_FILES)
        return refuse(self, "there are too many @includes; does a file include itself?");
    char name[1024] = "";
    FILE *out = fmemopen(name, sizeof name - 1, "w");
    if (!out)
        return fail_memory("the settings");
    const int code = copy_quoted(self, false, false, out);
    (void)fclose(out);
    TRY(code);
    (void)take(self, ";");
    TRY(scan_file(self, name));
    begin_line(self);
    return PEAKTAG_OK;
}

static int scan(scanner *self) {
    begin_line(self);
    while (*self->at) {
        if (take(self, "#") || take(self, "//"))
            self->at += strcspn(self->at, "\r\n");
        else if (take(self, "/*"))
            TRY(skip_comment(self));
        else if (take(self, "@include"))
            TRY(include(self));
        else if (!take_newline(self) && !take_any(self, spaces))
            TRY(copy_token(self));
    }
    return PEAKTAG_OK;
}
// NOLINTEND(misc-no-recursion)

/* Closes a stream into memory, and returns whether all that was written is there. */
static bool close_whole(FILE *out) {
    const bool whole = out && !ferror(out);
    return out && fclose(out) == 0 && whole;
}

int text_read(settings_text *self, const char *path) {
    char *places = NULL;
    scanner reader = {.text = self,
                      .plain = open_memstream(&self->plain, &self->plain_bytes),
                      .places = open_memstream(&places, &self->places_bytes),
                      .at = self->override};
    int code = PEAKTAG_OK;
    if (reader.plain && reader.places)
        code = path ? scan_file(&reader, path) : scan(&reader);
    const bool has_plain = close_whole(reader.plain), has_places = close_whole(reader.places);
    self->places = (text_place *)places;
    return has_plain && has_places && self->plain && places ? code : fail_memory("the settings");
}

void text_free(settings_text *self) {
    for (size_t i = 0; i < self->file_count; i++)
        free(self->files[i]);
    free(self->plain);
    free(self->places);
}
