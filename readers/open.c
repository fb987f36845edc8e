#include "readers/open.h"

#include <string.h>

#include "readers/containers.h"
#include "readers/signature.h"

static signature signature_at(const recording *self, uint64_t from) {
    unsigned char head[SIGNATURE_BYTES];
    return signature_of(head, recording_peek(self, from, head, sizeof head));
}

/* The metadata's word is not taken for it, as numpy.save() or gzip may have written the data. */
static bool check_dataset(recording *self) {
    const signature found = signature_at(self, self->pieces->byte);
    return !found.what ||
           recording_refuse(self, "has %s where its raw samples should be; %s", found.what,
                            found.container == CONTAINER_RAW
                                ? found.cure
                                : "write them with no header, or set core:header_bytes");
}

/* What a file holds counts for more than what it is called. */
static bool open_by_content(recording *self, const char *path) {
    const signature found = signature_at(self, 0);
    if (found.container == CONTAINER_NPY)
        return npy_open(self);
    if (found.what && found.container == CONTAINER_RAW)
        return recording_refuse(self, "is %s, not raw samples; %s", found.what, found.cure);
    if (found.container == CONTAINER_SDRIQ || (!found.what && has_ending(path, ".sdriq")))
        return sdriq_open(self);
    if (found.container == CONTAINER_WAV || has_ending(path, ".wav"))
        return wav_open(self);
    names_read(self, path);
    return true;
}

bool recording_open(recording *self, const char *path) {
    *self = (recording){.descriptor = -1};
    if (has_ending(path, ".sigmf-meta") || has_ending(path, ".sigmf-data"))
        return sigmf_open(self, path) && check_dataset(self);
    if (!recording_open_data(self, path))
        return false;
    if (has_ending(path, ".sigmf") || has_ending(path, ".sigmf.gz") ||
        has_ending(path, ".sigmf.xz") || has_ending(path, ".sigmf.zip"))
        return sigmf_open_archive(self) && check_dataset(self);
    return open_by_content(self, path);
}

bool name_allows_cf32(const char *path) {
    recording named = {0};
    names_read(&named, path);
    const sample_type type = named.type;
    return !has_ending(path, ".wav") && !has_ending(path, ".npy") && !has_ending(path, ".sdriq") &&
           !strcasestr(basename(path), ".sigmf") &&
           (type.bytes == 0 ||
            (type.is_complex && type.kind == 'f' && type.bytes == 4 && !type.big_endian));
}
