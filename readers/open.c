/* Chooses the reader for a file. */
#include "readers/containers.h"

static signature signature_at(const recording *self, uint64_t from) {
    unsigned char head[SIGNATURE_BYTES];
    return signature_of(head, recording_peek(self, from, head, sizeof head));
}

/* The samples are checked for a signature too, as numpy.save() or gzip may have written the data.
 */
static bool check_dataset(recording *self) {
    if (self->type.packed_bits)
        return recording_refuse(
            self,
            "has a core:datatype that SigMF lacks; end the samples' name in .%s, and give that",
            recording_format_name(self));
    const signature found = signature_at(self, self->segments->byte);
    return !found.what ||
           recording_refuse(self, "has %s where its raw samples should be; %s", found.what,
                            found.container == CONTAINER_RAW
                                ? found.remedy
                                : "write them with no header, or set core:header_bytes");
}

/* A file's signature takes precedence over its name. */
static bool open_by_content(recording *self, const char *path) {
    const signature found = signature_at(self, 0);
    if (found.what && found.container == CONTAINER_RAW)
        return recording_refuse(self, "is %s, not raw samples; %s", found.what, found.remedy);
    self->container = found.what                   ? found.container
                      : has_ending(path, ".wav")   ? CONTAINER_WAV
                      : has_ending(path, ".sdriq") ? CONTAINER_SDRIQ
                                                   : CONTAINER_RAW;
    switch (self->container) {
    case CONTAINER_NPY: return npy_open(self);
    case CONTAINER_SDRIQ: return sdriq_open(self);
    case CONTAINER_WV: return wv_open(self);
    case CONTAINER_WAV: return wav_open(self);
    default: names_read(self, path); return true;
    }
}

bool recording_open(recording *self, const char *path) {
    *self = (recording){.name = path, .descriptor = -1};
    const bool is_pair = has_ending(path, ".sigmf-meta .sigmf-data");
    if (is_pair || has_ending(path, ".sigmf .sigmf.gz .sigmf.xz .sigmf.zip")) {
        self->container = is_pair ? CONTAINER_SIGMF : CONTAINER_ARCHIVE;
        return sigmf_open(self, path) && check_dataset(self);
    }
    return recording_open_data(self, path) && open_by_content(self, path);
}
