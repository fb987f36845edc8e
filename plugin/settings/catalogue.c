#include "plugin/settings/catalogue.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "plugin/beside_core.h"
#include "plugin/settings/table.h"

#define ENDING ".[cC][fF][gG]"

size_t catalogue_name_length(const char *path) {
    const char *name = basename(path), *dot = strrchr(name, '.');
    return dot && dot > name ? (size_t)(dot - name) : strlen(name);
}

static int compare_names(const char *a, size_t a_length, const char *b, size_t b_length) {
    for (const char *a_end = a + a_length, *b_end = b + b_length;; a++, b++) {
        while (a < a_end && ispunct((unsigned char)*a))
            a++;
        while (b < b_end && ispunct((unsigned char)*b))
            b++;
        if (a == a_end || b == b_end)
            return (a < a_end) - (b < b_end);
        if (tolower((unsigned char)*a) != tolower((unsigned char)*b))
            return tolower((unsigned char)*a) - tolower((unsigned char)*b);
    }
}

static int compare_files(const char *a, const char *b) {
    return compare_names(basename(a), catalogue_name_length(a), basename(b),
                         catalogue_name_length(b));
}

/* Every character of the folder is escaped, so that none is taken for a wildcard. */
static int add_folder(catalogue *self, const char *folder, size_t length) {
    char pattern[2 * PATH_MAX + 32];
    size_t used = 0;
    for (size_t i = 0; i < length && i < PATH_MAX; i++) {
        if (folder[i] != '/')
            pattern[used++] = '\\';
        pattern[used++] = folder[i];
    }
    memcpy(pattern + used, "/*" ENDING, sizeof "/*" ENDING);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): only the expansion of ~ is
    const int code = glob(pattern, self->files.gl_pathc > 0 ? GLOB_APPEND : 0, NULL, &self->files);
    return code == GLOB_NOSPACE ? fail_memory("the protocols") : PEAKTAG_OK;
}

static void note_if_missing(catalogue *self, const char *folder, size_t length) {
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%.*s/", (int)length, folder);
    if (access(path, R_OK | X_OK) != 0)
        (void)snprintf(self->missing, sizeof self->missing, "%.*s", (int)length, folder);
}

static void insert(catalogue *self, const char *path) {
    size_t place = 0;
    while (place < self->count && compare_files(self->paths[place], path) < 0)
        place++;
    if (place < self->count && compare_files(self->paths[place], path) == 0)
        return;
    for (size_t i = self->count++; i > place; i--)
        self->paths[i] = self->paths[i - 1];
    self->paths[place] = path;
}

int catalogue_list(catalogue *self) {
    const char *folders = secure_getenv("PEAKTAG_PROTOCOL_PATH");
    for (const char *at = folders ? folders : ""; *(at += strspn(at, ":"));
         at += strcspn(at, ":")) {
        TRY(add_folder(self, at, strcspn(at, ":")));
        note_if_missing(self, at, strcspn(at, ":"));
    }
    char installed[PATH_MAX];
    path_beside_core("peaktag-protocols", installed, sizeof installed);
    TRY(add_folder(self, installed, strlen(installed)));
    if (self->files.gl_pathc == 0)
        return fail(PEAKTAG_ERROR_SETTINGS, "there are no protocols in %s; install peaktag again",
                    installed);
    self->paths = (const char **)calloc(self->files.gl_pathc, sizeof *self->paths);
    for (size_t i = 0; self->paths && i < self->files.gl_pathc; i++)
        insert(self, self->files.gl_pathv[i]);
    return self->paths ? PEAKTAG_OK : fail_memory("the protocols");
}

void catalogue_free(catalogue *self) {
    globfree(&self->files);
    free((void *)self->paths);
}

int catalogue_find(const catalogue *self, const char *name, const char *origin, const char **path) {
    char names[MESSAGE_CAPACITY] = "";
    for (size_t i = 0; i < self->count; i++) {
        const char *own = basename(*path = self->paths[i]);
        const size_t length = catalogue_name_length(own), used = strlen(names);
        if (compare_names(own, length, name, strlen(name)) == 0)
            return PEAKTAG_OK;
        (void)snprintf(names + used, sizeof names - used, "%s%.*s", i ? ", " : "", (int)length,
                       own);
    }
    if (*self->missing)
        return fail_at(origin,
                       "there is no protocol \"%.60s\", and %s in PEAKTAG_PROTOCOL_PATH is not a "
                       "readable folder; correct that, or give one of %s",
                       name, self->missing, names);
    return fail_at(origin, "there is no protocol \"%.60s\"; give a file's path, or one of %s", name,
                   names);
}
