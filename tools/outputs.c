#include "tools/outputs.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/sample_type.h"

/* A file that does not exist yet is identified by its folder's inode and its own name. */
typedef struct use {
    struct use *next;
    dev_t device;
    ino_t inode;
    short_text name;
    const char *role; /* for messages: why it is read, or the option that writes it */
} use;

static use *reads, *writes;

static void note(use **list, use found) {
    found.next = *list;
    *list = memcpy(allocate(1, sizeof found), &found, sizeof found);
}

static const char *role_in(const use *list, const use *wanted) {
    for (; list; list = list->next)
        if (list->device == wanted->device && list->inode == wanted->inode &&
            strcmp(list->name.text, wanted->name.text) == 0)
            return list->role;
    return NULL;
}

/* Only files and disks need protection; a terminal or a pipe stores nothing. */
static void protect_path(const char *path, const char *role) {
    struct stat status;
    if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status)) == 0 &&
        (S_ISREG(status.st_mode) || S_ISBLK(status.st_mode)))
        note(&reads, (use){.device = status.st_dev, .inode = status.st_ino, .role = role});
}

static void protect_recording(peaktag_recording *file, const char *role) {
    peaktag_recording_info info = {.size = sizeof info};
    require(peaktag_recording_get_info(file, &info));
    for (const char *path = info.files; *path; path += strlen(path) + 1)
        protect_path(path, role);
}

void outputs_protect(const settings_options *settings, peaktag_recording *file) {
    if (file)
        protect_recording(file, "the recording itself");
    enum { CAPACITY = 64 << 20 }; /* of which only the pages that are written take memory */
    const char *role = "read by this run itself, for its settings, a reference or a stage";
    const peaktag_setup setup = setup_from(settings);
    char *paths = allocate(CAPACITY, 1);
    require(peaktag_read_setting(&setup, "files", paths, CAPACITY));
    for (const char *path = paths; *path; path += strlen(path) + 1) {
        protect_path(path, role);
        peaktag_recording *pair = NULL;
        if (has_ending(path, ".sigmf-meta .sigmf-data") &&
            peaktag_recording_open(&path, 1, NULL, &pair) == PEAKTAG_OK)
            protect_recording(pair, role);
        peaktag_recording_close(pair);
    }
    free(paths);
}

static void claim(const char *name, use wanted, const use *others) {
    const char *read = role_in(others, &wanted), *written = role_in(writes, &wanted);
    if (read)
        exit_usage("%s is %s; give %s another name", name, read, wanted.role);
    if (written)
        exit_usage("%s and %s would both write %s; give one another name", written, wanted.role,
                   name);
    note(&writes, wanted);
}

/* Resolves a dangling link, as writing through it would create its target. */
static void follow_links(const char *path, char *last) {
    enum { MOST_LINKS = 40 };
    (void)snprintf(last, PATH_MAX, "%s", path);
    for (int i = 0; i < MOST_LINKS; i++) {
        char target[PATH_MAX] = "";
        if (readlink(last, target, sizeof target - 1) < 0)
            return;
        char *from = *target == '/' ? last : basename(last);
        (void)snprintf(from, (size_t)(last + PATH_MAX - from), "%s", target);
    }
}

bool output_claim(const char *option, const char *path, bool edits) {
    use wanted = {.role = option};
    struct stat status;
    char folder[PATH_MAX];
    const bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        exit_usage("%s cannot write %s, which is a folder; name a file", option, path);
    if (!exists) {
        follow_links(path, folder);
        char *name = basename(folder);
        wanted.name = formatted("%s", name);
        (void)snprintf(name, (size_t)(folder + sizeof folder - name), ".");
        if (stat(folder, &status) != 0)
            exit_usage("%s cannot write %s (%m); check the path", option, path);
    }
    wanted.device = status.st_dev;
    wanted.inode = status.st_ino;
    if (!S_ISCHR(status.st_mode))
        claim(path, wanted, edits ? NULL : reads);
    if (!edits && access(exists ? path : folder, W_OK) != 0)
        exit_usage("%s cannot write %s (%m); check the path", option, path);
    return S_ISREG(status.st_mode) && status.st_size > 0;
}

void output_claim_stdout(void) {
    struct stat status;
    if (fstat(STDOUT_FILENO, &status) == 0)
        claim("stdout", (use){.device = status.st_dev, .inode = status.st_ino, .role = "stdout"},
              reads);
}

void output_claim_picture(const char *option, const char *path) {
    if (!output_claim(option, path, false))
        return;
    char head[1024] = "";
    FILE *file = fopen(path, "rbe");
    const bool is_picture = file && fread(head, 1, sizeof head - 1, file) > 0 &&
                            (strncmp(head, "\x89PNG", 4) == 0 || strstr(head, "<svg"));
    if (file)
        (void)fclose(file);
    if (!is_picture)
        exit_usage("%s exists and is not a picture; give %s another name, or remove it", path,
                   option);
}
