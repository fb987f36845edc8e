/* Raw samples from stdin, a FIFO or a device. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "plugin/recording/state.h"

/* The first bytes are checked as they pass, so that no sample waits for the check. */
static int check_head(peaktag_recording *self, const void *fresh, size_t count) {
    count = min_u64(count, sizeof self->head - self->head_length);
    memcpy(self->head + self->head_length, fresh, count);
    self->head_length += count;
    if (!self->pipe_ended && (count == 0 || self->head_length < SIGNATURE_ENOUGH))
        return PEAKTAG_OK;
    const signature found = signature_of(self->head, self->head_length);
    if (!found.what)
        return PEAKTAG_OK;
    self->end = self->info.position;
    return refuse("%s is %s, and a pipe takes raw samples; %s", self->files->name, found.what,
                  found.remedy);
}

static int read_bytes(peaktag_recording *self, void *bytes, size_t *count) {
    const ssize_t got = read(self->files->descriptor, bytes, *count);
    if (got < 0 && errno != EINTR && errno != EAGAIN)
        return fail(PEAKTAG_ERROR_READ, "%s cannot be read any further (%m); check what writes it",
                    self->files->name);
    self->pipe_ended = got == 0;
    *count = (size_t)max_i64(got, 0);
    return check_head(self, bytes, *count);
}

/* A byte may hold more values than there is room for. */
static int read_packed(peaktag_recording *self, uint32_t bits, int8_t *values, size_t *count) {
    unsigned char bytes[1 << 15] = {self->last_byte};
    const size_t each = 8 / bits, first = (each - self->last_values) % each;
    size_t held = first > 0 ? 1 : min_u64(divide_up(*count, each), sizeof bytes);
    TRY(first > 0 ? PEAKTAG_OK : read_bytes(self, bytes, &held));
    *count = min_u64(held * each - first, *count);
    unpack_bits(bytes, bits, first, *count, values);
    self->last_values = (unsigned char)(held * each - first - *count);
    self->last_byte = held > 0 ? bytes[held - 1] : 0;
    return PEAKTAG_OK;
}

int pipe_read(peaktag_recording *self, void *samples, size_t *count) {
    const uint32_t bits = self->files->type.packed_bits;
    const size_t bytes = self->info.sample_bytes;
    size_t got = *count * bytes - self->spare_length;
    int8_t *next = mempcpy(samples, self->spare, self->spare_length);
    TRY(bits ? read_packed(self, bits, next, &got) : read_bytes(self, next, &got));
    *count = (self->spare_length + got) / bytes;
    self->spare_length = (self->spare_length + got) % bytes;
    memcpy(self->spare, (char *)samples + *count * bytes, self->spare_length);
    self->files->spare_bytes = self->spare_length / (bits ? 8 / bits : 1); /* less any padding */
    self->end = self->pipe_ended ? self->info.position + *count : self->end;
    return PEAKTAG_OK;
}
