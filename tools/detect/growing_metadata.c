#include "tools/detect/growing_metadata.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* jansson writes no tab, so a copy can tell the blanks from the items. */
enum { BLANK = '\t', PAGE = 4096, AT_A_TIME = 16 * PAGE };

static bool copy_items(const growing_metadata *self, growing_list list, FILE *out) {
    char bytes[AT_A_TIME];
    for (ssize_t got = 0; list.start < list.blanks; list.start += got) {
        got = pread(fileno(self->file), bytes, (size_t)MIN(list.blanks - list.start, AT_A_TIME),
                    list.start);
        if (got <= 0)
            return false;
        for (const char *at = bytes, *end = bytes + got; at < end;) {
            const char *blank = memchr(at, BLANK, (size_t)(end - at));
            (void)fwrite(at, 1, (size_t)((blank ? blank : end) - at), out);
            for (at = blank ? blank : end; at < end && *at == BLANK;)
                at++;
        }
    }
    return true;
}

static void write_blanks(off_t count, FILE *out) {
    char blanks[AT_A_TIME];
    memset(blanks, BLANK, sizeof blanks);
    for (; count > 0; count -= AT_A_TIME)
        (void)fwrite(blanks, 1, (size_t)MIN(count, AT_A_TIME), out);
}

static bool write_all(const growing_metadata *self, bool with_room, growing_list *lists,
                      FILE *out) {
    static const char *const names[] = {"captures", "annotations"};
    (void)fputs("{\n  \"global\": ", out);
    bool whole = json_dumpf(self->global, out, 0) == 0;
    for (growing_list *list = lists; list < lists + LIST_COUNT; list++) {
        (void)fprintf(out, ",\n  \"%s\": [", names[list - lists]);
        list->start = ftello(out);
        whole &= copy_items(self, self->lists[list - lists], out);
        list->last = list->blanks = ftello(out);
        write_blanks(with_room ? list->blanks - list->start + 2 * PAGE : 0, out);
        list->end = ftello(out);
        (void)fputs("\n  ]", out);
    }
    (void)fputs("\n}\n", out);
    return whole;
}

bool growing_rewrite(growing_metadata *self, bool with_room) {
    growing_list lists[LIST_COUNT] = {0};
    FILE *out = draft_open(&self->name);
    const bool written =
        draft_commit(&self->name, out && write_all(self, with_room, lists, out) ? out : NULL);
    const int reason = errno;
    FILE *unused = written ? self->file : out;
    if (unused)
        (void)fclose(unused);
    if (written) {
        self->file = out;
        memcpy(self->lists, lists, sizeof lists);
    }
    errno = reason;
    return written;
}

/* The first offset in the blanks at which `length` bytes lie within one page. */
static off_t place_for(const growing_list *list, size_t length) {
    const off_t left = PAGE - list->blanks % PAGE;
    return list->blanks + ((off_t)length > left ? left : 0);
}

bool growing_append(growing_metadata *self, list_number number, json_t *item) {
    growing_list *list = &self->lists[number];
    char text[PAGE];
    const size_t lead = (size_t)sprintf(text, "%s\n    ", list->blanks > list->start ? "," : "");
    const size_t length = lead + json_dumpb(item, text + lead, sizeof text - lead, 0);
    json_decref(item);
    errno = ENOMEM;
    if (length == lead || length > sizeof text)
        return false;
    if (place_for(list, length) + (off_t)length > list->end && !growing_rewrite(self, true))
        return false;
    const off_t place = place_for(list, length);
    if (pwrite(fileno(self->file), text, length, place) != (ssize_t)length)
        return false;
    list->last = place;
    list->blanks = place + (off_t)length;
    return true;
}

bool growing_retract(growing_metadata *self, list_number number) {
    growing_list *list = &self->lists[number];
    char blanks[PAGE];
    const ssize_t length = list->blanks - list->last;
    list->blanks = list->last;
    return pwrite(fileno(self->file), memset(blanks, BLANK, sizeof blanks), (size_t)length,
                  list->last) == length;
}
