/* Raw samples from stdin, a FIFO or a device. */
#ifndef READERS_PIPE_H
#define READERS_PIPE_H

#include "readers/containers.h"

/* It starts as zeros. */
typedef struct {
    /* The first bytes are copied as they pass, so that nothing waits for their check. */
    unsigned char head[SIGNATURE_BYTES];
    size_t head_length, spare_length;
    unsigned char spare[64 * 8];          /* the part of a sample that has come so far */
    unsigned char last_byte, last_values; /* of packed ones, and how many it has yet to give */
    bool ended;
} pipe_reader;

/* Reads the recording's descriptor once, for up to *count samples, and sets how many it got.
 * Returns false with the fault set: `ended` if reading failed, and otherwise as they are not
 * samples. */
bool pipe_read(pipe_reader *self, recording *file, void *samples, size_t *count);

#endif
