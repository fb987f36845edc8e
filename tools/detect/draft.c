#include "tools/detect/draft.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

void draft_name(draft *self, const char *path) {
    if (!realpath(path, self->path))
        (void)snprintf(self->path, sizeof self->path, "%s", path);
    (void)snprintf(self->part, sizeof self->part, "%s.%d.part", self->path, (int)getpid());
}

/* Only root may give a file away, and others may still keep its group. */
FILE *draft_open(const draft *self) {
    struct stat old;
    const bool has_old = stat(self->path, &old) == 0;
    errno = ESPIPE; /* a device or a FIFO must stay what it is */
    FILE *file = !has_old || S_ISREG(old.st_mode) ? fopen(self->part, "w+xe") : NULL;
    if (!file || !has_old)
        return file;
    if (fchown(fileno(file), geteuid() == 0 ? old.st_uid : (uid_t)-1, old.st_gid) != 0)
        old.st_mode &= ~(mode_t)(S_ISUID | S_ISGID);
    if (fchmod(fileno(file), old.st_mode & ALLPERMS) == 0)
        return file;
    (void)fclose(file);
    return NULL;
}

bool draft_commit(const draft *self, FILE *file) {
    if (file && fflush(file) == 0 && !ferror(file) && rename(self->part, self->path) == 0)
        return true;
    const int reason = errno;
    unlink(self->part);
    errno = reason;
    return false;
}
