/* Finds the two files of a SigMF recording in an archive. libarchive brings libxml2 and ICU with
 * it, so it is loaded only now. */
#include <archive.h>
#include <archive_entry.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "readers/containers.h"

#define LIBARCHIVE "libarchive.so.13" /* packaging/make-deb names its package */

/* clang-format off */
#define CALLS(X) \
    X(read_new) X(read_free) X(read_open_fd) X(read_next_header) X(read_data) X(read_data_into_fd) \
    X(read_support_format_tar) X(read_support_format_zip) X(read_support_filter_gzip) \
    X(read_support_filter_xz) X(error_string) X(format) X(filter_code) X(filter_bytes) \
    X(entry_pathname) X(entry_size) X(entry_sparse_count)
/* clang-format on */
#define DECLARE(name) __typeof__(archive_##name) *name;
#define FIND(name) &&(self->name = dlsym(library, "archive_" #name)) != NULL

typedef struct {
    recording *file;
    struct archive *reader;
    int unpacked; /* a descriptor for the samples, if they had to be */
    uint64_t start, bytes, datasets;
    CALLS(DECLARE)
} unpacking;

/* It stays loaded, as the libraries behind it keep state for the whole process. */
static bool load(unpacking *self) {
    void *library = dlopen(LIBARCHIVE, RTLD_NOW | RTLD_LOCAL);
    const bool found = library CALLS(FIND);
    self->reader = found ? self->read_new() : NULL;
    return self->reader ||
           recording_refuse(self->file,
                            "needs libarchive (%.200s); install it, or unpack it with tar",
                            found ? "out of memory" : dlerror());
}

static bool refuse(const unpacking *self) {
    const char *reason = self->error_string(self->reader);
    return recording_refuse(self->file,
                            "cannot be unpacked (%s); check the file, and the room in TMPDIR",
                            reason ? reason : "it ends early");
}

static bool unpack_metadata(const unpacking *self, metadata *about, uint64_t size) {
    return metadata_reserve(about, size) &&
           (self->read_data(self->reader, about->text, size) == (ssize_t)size || refuse(self)) &&
           metadata_parse(about);
}

/* A plain tar is read where it lies. Anything else goes to a temporary file with no name. */
static bool unpack_samples(unpacking *self, struct archive_entry *entry) {
    if (self->datasets++ > 0)
        return recording_refuse(self->file,
                                "holds several recordings; unpack it with tar, and name one");
    if (self->filter_code(self->reader, 0) == ARCHIVE_FILTER_NONE &&
        self->entry_sparse_count(entry) == 0 &&
        (self->format(self->reader) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_TAR) {
        self->start = (uint64_t)self->filter_bytes(self->reader, 0);
        self->bytes = (uint64_t)self->entry_size(entry);
        return self->start + self->bytes <= self->file->file_bytes || refuse(self);
    }
    const char *folder = getenv("TMPDIR");
    char name[4096];
    (void)snprintf(name, sizeof name, "%s/peaktag-XXXXXX", folder ? folder : "/tmp");
    self->unpacked = mkostemp(name, O_CLOEXEC);
    if (self->unpacked < 0 || unlink(name) != 0 ||
        self->read_data_into_fd(self->reader, self->unpacked) != ARCHIVE_OK)
        return refuse(self);
    self->bytes = (uint64_t)lseek(self->unpacked, 0, SEEK_END);
    return true;
}

static bool unpack(unpacking *self, metadata *about) {
    self->read_support_format_tar(self->reader);
    self->read_support_format_zip(self->reader);
    self->read_support_filter_gzip(self->reader);
    self->read_support_filter_xz(self->reader);
    int status = self->read_open_fd(self->reader, self->file->descriptor, 1 << 16);
    for (struct archive_entry *entry = NULL; status >= ARCHIVE_WARN && status != ARCHIVE_EOF;) {
        status = self->read_next_header(self->reader, &entry);
        const char *name =
            status == ARCHIVE_OK || status == ARCHIVE_WARN ? self->entry_pathname(entry) : NULL;
        if (!name || strncmp(basename(name), "._", 2) == 0) /* macOS adds one for each file */
            continue;
        if ((has_ending(name, ".sigmf-meta") &&
             !unpack_metadata(self, about, (uint64_t)self->entry_size(entry))) ||
            (has_ending(name, ".sigmf-data") && !unpack_samples(self, entry)))
            return false;
    }
    if (status != ARCHIVE_EOF)
        return refuse(self);
    return (about->root && self->datasets > 0) ||
           recording_refuse(self->file, "lacks a .sigmf-meta or a .sigmf-data file; pack both");
}

bool unpack_sigmf(recording *file, metadata *about, uint64_t *start) {
    unpacking self = {.file = file, .unpacked = -1};
    if (!load(&self))
        return false;
    const bool unpacked = unpack(&self, about);
    self.read_free(self.reader);
    if (self.unpacked >= 0) {
        close(file->descriptor);
        file->descriptor = self.unpacked;
    }
    *start = self.start;
    file->file_bytes = self.start + self.bytes;
    return unpacked;
}
