#include "plugin/settings/source.h"

#include <ctype.h>
#include <iconv.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "plugin/error.h"
#include "plugin/limits.h"
#include "plugin/settings/settings.h"

typedef struct {
    settings_source *source;
    const char *at;
    source_place place;
    char open[MAX_NESTING + 1]; /* the brackets that are open, from 1 */
    unsigned keys[MAX_NESTING + 1];
    int depth;
    bool text_may_follow;
    bool comma_waits; /* for a value to follow it */
} scanner;

origin source_origin(const settings_source *self, source_place place) {
    origin where;
    if (place.file)
        (void)snprintf(where.text, sizeof where.text, "%s:%u", place.file, place.line);
    else
        (void)snprintf(where.text, sizeof where.text, "%.*s...",
                       (int)min_u64(strcspn(self->override, "({"), 100), self->override);
    return where;
}

source_place source_place_of(const settings_source *self, unsigned line) {
    return self->places[min_u64(max_u64(line, 1), self->lines) - 1];
}

char *source_path_from(const char *file, const char *path) {
    const char *slash = file && *path != '/' ? strrchr(file, '/') : NULL;
    char *whole = NULL;
    return asprintf(&whole, "%.*s%s", slash ? (int)(slash - file) + 1 : 0, slash ? file : "",
                    path) < 0
               ? NULL
               : whole;
}

static int refuse(const scanner *self, const char *fault) {
    const origin where = source_origin(self->source, self->place);
    return fail(PEAKTAG_ERROR_SETTINGS, "%s: %s", where.text, fault);
}

static int begin_line(scanner *self) {
    settings_source *source = self->source;
    if ((source->lines & (source->lines + 1)) == 0) {
        source_place *places = realloc(source->places, 2 * (source->lines + 1) * sizeof *places);
        if (!places)
            return fail_memory("the settings");
        source->places = places;
    }
    if (source->lines > 0)
        (void)fputc('\n', source->out);
    source->places[source->lines++] = self->place;
    return PEAKTAG_OK;
}

static bool take(scanner *self, const char *text) {
    const bool there = strncmp(self->at, text, strlen(text)) == 0;
    self->at += there ? strlen(text) : 0;
    return there;
}

static bool take_newline(scanner *self) {
    const bool there = take(self, "\r\n") || take(self, "\n") || take(self, "\r");
    self->place.line += there;
    return there;
}

/* Word processors and web pages leave these behind. */
static bool take_space(scanner *self) {
    static const char *const spaces[] = {" ",      "\t",     "\f",     "\x1a",   "\u00a0",
                                         "\u2009", "\u200b", "\u202f", "\u3000", "\ufeff"};
    for (size_t i = 0; i < sizeof spaces / sizeof *spaces; i++)
        if (take(self, spaces[i]))
            return true;
    return false;
}

static int skip_comment(scanner *self) {
    const scanner start = *self;
    while (!take(self, "*/")) {
        if (!*self->at)
            return refuse(&start, "this comment never ends; close it with */");
        self->at += !take_newline(self);
    }
    return begin_line(self);
}

/* Copies text up to its closing quote. A backslash is itself, unless a quote or another follows. */
static int copy_text(scanner *self, bool curly, bool escaped, FILE *out) {
    while (!take(self, "\"") && !(curly && take(self, "\u201d"))) {
        if (!*self->at || *self->at == '\n' || *self->at == '\r')
            return refuse(self, "text in quotes does not end on its line; close it with \"");
        self->at += self->at[0] == '\\' && (self->at[1] == '\\' || self->at[1] == '"');
        if (escaped && (*self->at == '\\' || *self->at == '"'))
            (void)fputc('\\', out);
        (void)fputc(*self->at++, out);
    }
    return PEAKTAG_OK;
}

static int copy_number(scanner *self) {
    const double sign = take(self, "\u2212") || take(self, "\u2013") ? -1 : 1;
    const char *start = self->at;
    char *end = NULL;
    const double value = sign * strtod(start, &end);
    const char *after = end + strspn(end, "L");
    const bool comma =
        self->open[self->depth] != '[' && after[0] == ',' && isdigit((unsigned char)after[1]);
    const char *next = after + strspn(after, " ");
    const char *past_word = next + strspn(next, "kKMGmHzSsp/");
    const bool unit = past_word > next && strchr(";,}\r\n#", *past_word);
    if (end == start || !isfinite(value) || comma || unit || isalnum((unsigned char)*after) ||
        isdigit((unsigned char)*next) || (*after && strchr("._'%", *after))) {
        char fault[200];
        (void)snprintf(fault, sizeof fault, "\"%.*s\" is not a number; " HOW_TO_WRITE_NUMBERS,
                       (int)min_u64(strcspn(start, ";}\r\n"), 40), start);
        return refuse(self, fault);
    }
    self->at = after;
    (void)fprintf(self->source->out, " %.17e ", value);
    return PEAKTAG_OK;
}

static int copy_mark(scanner *self) {
    const char mark = *self->at;
    if (!strchr("([{}])=:;", mark))
        return refuse(
            self,
            "there is a stray character here; write key = value; with any text in double quotes");
    if (strchr("([{", mark)) {
        if (self->depth == MAX_NESTING)
            return refuse(self, "the brackets are nested too deeply; close some");
        self->open[++self->depth] = mark;
        self->keys[self->depth] = 0;
    }
    self->depth -= strchr("}])", mark) && self->depth > 0;
    if (strchr("=:", mark) && ++self->keys[self->depth] > 4 * MAX_SETTINGS)
        return refuse(self,
                      "this group has more keys than there are settings; remove the extra ones");
    (void)fputc(*self->at++, self->source->out);
    return PEAKTAG_OK;
}

static int copy_token(scanner *self) {
    FILE *out = self->source->out;
    if (self->comma_waits && !strchr("}])", *self->at))
        (void)fputc(',', out);
    self->comma_waits = take(self, ",");
    const bool text_may_come = self->text_may_follow;
    self->text_may_follow = self->comma_waits ? self->depth > 0 && self->open[self->depth] != '{'
                                              : strchr("=:([", *self->at) != NULL;
    if (self->comma_waits)
        return PEAKTAG_OK;
    const bool curly = take(self, "\u201c") || take(self, "\u201e");
    if (curly || take(self, "\"")) {
        if (!text_may_come) /* libconfig would leak it */
            return refuse(self, "text in quotes cannot stand here; write key = \"text\";");
        self->text_may_follow = true;
        (void)fputc('"', out);
        TRY(copy_text(self, curly, true, out));
        (void)fputc('"', out);
    } else if (isalpha((unsigned char)*self->at)) {
        (void)fputc(' ', out);
        for (; isalnum((unsigned char)*self->at) || (*self->at && strchr("_-.", *self->at));
             self->at++)
            (void)fputc(*self->at == '.' ? SOURCE_DOT : *self->at, out);
    } else {
        const bool minus =
            strncmp(self->at, "\u2212", 3) == 0 || strncmp(self->at, "\u2013", 3) == 0;
        return minus || strchr("+-.0123456789", *self->at) ? copy_number(self) : copy_mark(self);
    }
    return PEAKTAG_OK;
}

/* Notepad's "Unicode". `text` has room for `room` bytes. */
static size_t from_utf16(char *text, size_t length, size_t room) {
    char *copy = malloc(length), *in = copy, *out = text;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    const bool ready = converter != (iconv_t)-1; // NOLINT(performance-no-int-to-ptr): iconv's way
    size_t left = length;
    if (copy && ready) {
        memcpy(copy, text, length);
        (void)iconv(converter, &in, &left, &out, &room);
    }
    if (ready)
        iconv_close(converter);
    free(copy);
    return left == 0 ? (size_t)(out - text) : SIZE_MAX;
}

/* `text` has room for twice MAX_SETTINGS_BYTES. */
static int read_file(settings_source *source, const char *path, const char *asked_at, char *text) {
    FILE *file = fopen(path, "re");
    size_t length = file ? fread(text, 1, MAX_SETTINGS_BYTES + 1, file) : 0;
    const int code =
        !file || ferror(file)
            ? fail(PEAKTAG_ERROR_SETTINGS, "%s%s: cannot read the settings (%m); check the path",
                   asked_at, path)
            : PEAKTAG_OK;
    if (file)
        (void)fclose(file);
    TRY(code);
    source->bytes_read += length;
    if (length >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0))
        length = from_utf16(text, length, 2 * MAX_SETTINGS_BYTES - 1);
    if (source->bytes_read > MAX_SETTINGS_BYTES || length == SIZE_MAX || memchr(text, '\0', length))
        return fail(PEAKTAG_ERROR_SETTINGS,
                    "%s%s: this is not a settings file; give UTF-8 text of at most %d MiB in all",
                    asked_at, path, MAX_SETTINGS_BYTES >> 20);
    text[length] = '\0';
    return PEAKTAG_OK;
}

// NOLINTBEGIN(misc-no-recursion): an @include nests, as far as SOURCE_MOST_FILES
static int scan(scanner *self);

/* Takes the path over. */
static int scan_file(scanner *self, char *path, const char *asked_at) {
    settings_source *source = self->source;
    source->files[source->file_count++] = path;
    char *text = path ? malloc(2 * (size_t)MAX_SETTINGS_BYTES) : NULL;
    int code = text ? read_file(source, path, asked_at, text) : fail_memory("the settings");
    const scanner outer = *self;
    self->at = text;
    self->place = (source_place){path, 1};
    if (code == PEAKTAG_OK)
        code = scan(self);
    free(text);
    self->at = outer.at;
    self->place = outer.place;
    return code;
}

static int include(scanner *self) {
    while (take_space(self))
        continue;
    if (!take(self, "\""))
        return refuse(self, "@include needs a file; write @include \"common.cfg\"");
    if (self->source->file_count == SOURCE_MOST_FILES)
        return refuse(self, "there are too many @includes; does a file include itself?");
    char name[1024] = "", asked_at[sizeof(origin) + 2];
    FILE *out = fmemopen(name, sizeof name - 1, "w");
    if (!out)
        return fail_memory("the settings");
    const int code = copy_text(self, false, false, out);
    (void)fclose(out);
    TRY(code);
    (void)take(self, ";");
    const origin where = source_origin(self->source, self->place);
    (void)snprintf(asked_at, sizeof asked_at, "%s: ", where.text);
    TRY(scan_file(self, source_path_from(self->place.file, name), asked_at));
    return begin_line(self);
}

static int scan(scanner *self) {
    TRY(begin_line(self));
    while (*self->at) {
        if (take_newline(self))
            TRY(begin_line(self));
        else if (take(self, "#") || take(self, "//"))
            self->at += strcspn(self->at, "\r\n");
        else if (take(self, "/*"))
            TRY(skip_comment(self));
        else if (take(self, "@include"))
            TRY(include(self));
        else if (!take_space(self))
            TRY(copy_token(self));
    }
    return PEAKTAG_OK;
}
// NOLINTEND(misc-no-recursion)

static int make_text(settings_source *self, const char *path) {
    self->out = open_memstream(&self->text, &self->length);
    if (!self->out)
        return fail_memory("the settings");
    scanner reader = {.source = self, .at = self->override};
    TRY(path ? scan_file(&reader, strdup(path), "") : scan(&reader));
    return fflush(self->out) == 0 && !ferror(self->out) ? PEAKTAG_OK : fail_memory("the settings");
}

int source_from_file(settings_source *self, const char *path) {
    *self = (settings_source){0};
    return make_text(self, path);
}

int source_from_override(settings_source *self, const char *assignment) {
    *self = (settings_source){.override = assignment};
    return make_text(self, NULL);
}

void source_free(settings_source *self) {
    if (self->out)
        (void)fclose(self->out);
    for (size_t i = 0; i < self->file_count; i++)
        free(self->files[i]);
    free(self->text);
    free(self->places);
}
