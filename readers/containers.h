/* The signatures that identify a file, and the reader of each container, which fills in a
 * recording from the file's header or name. */
#ifndef READERS_CONTAINERS_H
#define READERS_CONTAINERS_H

#include "formats/metadata.h"
#include "readers/recording.h"

/* All signatures lie within SIGNATURE_BYTES, and nearly all within SIGNATURE_ENOUGH. */
enum { SIGNATURE_BYTES = 4096, SIGNATURE_ENOUGH = 512 };

typedef struct {
    const char *what;              /* "a FLAC file"; NULL if the bytes may be samples */
    const char *remedy;            /* how to get samples out of it */
    bool (*open)(recording *self); /* its reader, or NULL */
} signature;

signature signature_of(const unsigned char *head, size_t length);

/* Chooses the reader for a file. Returns false, with the fault set, if it cannot. It goes to
 * recording_close() either way. */
bool recording_open(recording *self, const char *path);

void names_read(recording *self, const char *path);
bool wav_open(recording *self);
file_segment kiwi_read_stamp(recording *self, const unsigned char *bytes);
/* Turns the segments' stamps into their times, indices and gaps. */
void kiwi_set_times(recording *self);
bool npy_open(recording *self);
bool wv_open(recording *self);
enum { SDRIQ_HEADER = 32 };
bool sdriq_is_intact(const unsigned char *header);
bool sdriq_open(recording *self);
bool sigmf_open(recording *self, const char *path); /* a pair or an archive, as `is_archive` says */
/* Afterwards the samples are the recording's bytes from *start up to its file_bytes. */
bool unpack_sigmf(recording *file, metadata *about, uint64_t *start);

#endif
