/* What a file's first bytes show it to be, and the reader of each container, which fills in a
 * recording from its header or its name. */
#ifndef READERS_CONTAINERS_H
#define READERS_CONTAINERS_H

#include "formats/metadata.h"
#include "readers/recording.h"

/* No sign lies further in than the first of these, and the second is enough for nearly all. */
enum { SIGNATURE_BYTES = 4096, SIGNATURE_ENOUGH = 512 };

typedef struct {
    const char *what;    /* "a FLAC file"; NULL if the bytes may be samples */
    const char *cure;    /* how to get samples out of it */
    container container; /* CONTAINER_RAW if there is no reader for it */
} signature;

signature signature_of(const unsigned char *head, size_t length);

/* Chooses the reader for a file. Returns false, with the fault set, if it cannot. It goes to
 * recording_close() either way. */
bool recording_open(recording *self, const char *path);

/* The readers build on recording.h, and none calls back to the one above. */
void names_read(recording *self, const char *path);
bool wav_open(recording *self);
recording_piece kiwi_read_stamp(recording *self, const unsigned char *bytes);
/* Turns the pieces' stamps into their times, indices and gaps. */
void kiwi_set_times(recording *self);
bool npy_open(recording *self);
bool wv_open(recording *self);
enum { SDRIQ_HEADER = 32 };
bool sdriq_is_intact(const unsigned char *header);
bool sdriq_open(recording *self);
bool sigmf_open(recording *self, const char *path); /* a pair or an archive, as `container` says */
/* Adds the paths of a collection's recordings to a list, as argz.h keeps one. */
bool collection_read(recording *file, const char *path, char **paths, size_t *bytes);
/* Afterwards the samples are the recording's bytes from *start up to its file_bytes. */
bool unpack_sigmf(recording *file, metadata *about, uint64_t *start);

#endif
