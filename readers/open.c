/* Chooses the reader for a file. */
#include "readers/containers.h"

static signature signature_at(const recording *self, uint64_t from) {
    unsigned char head[SIGNATURE_BYTES];
    return signature_of(head, recording_peek(self, from, head, sizeof head));
}

/* Checks the samples for a signature too, as numpy.save() or gzip may have written them. */
static bool check_dataset(recording *self) {
    if (self->type.packed_bits)
        return recording_refuse(
            self,
            "has a core:datatype that SigMF lacks; end the samples' name in .%s, and give that",
            recording_format_name(self));
    const signature found = signature_at(self, self->segments->byte);
    return !found.what ||
           recording_refuse(self, "has %s where its raw samples should be; %s", found.what,
                            found.open ? "write them with no header, or set core:header_bytes"
                                       : found.remedy);
}

/* A file's signature takes precedence over its name. */
static bool open_by_content(recording *self, const char *path) {
    const signature found = signature_at(self, 0);
    if (found.what)
        return found.open
                   ? found.open(self)
                   : recording_refuse(self, "is %s, not raw samples; %s", found.what, found.remedy);
    if (has_ending(path, ".wav .sdriq"))
        return has_ending(path, ".wav") ? wav_open(self) : sdriq_open(self);
    names_read(self, path);
    return true;
}

bool recording_open(recording *self, const char *path) {
    *self = (recording){.name = path, .descriptor = -1};
    self->is_archive = has_ending(path, ".sigmf .sigmf.gz .sigmf.xz .sigmf.zip");
    if (self->is_archive || has_ending(path, ".sigmf-meta .sigmf-data"))
        return sigmf_open(self, path) && check_dataset(self);
    return recording_open_data(self, path) && open_by_content(self, path);
}
