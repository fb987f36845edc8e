#include "readers/pipe.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static void check_head(pipe_reader *self, recording *file, const void *fresh, size_t count) {
    if (self->head_length == sizeof self->head)
        return;
    count = min_u64(count, sizeof self->head - self->head_length);
    memcpy(self->head + self->head_length, fresh, count);
    self->head_length += count;
    if (self->head_length < SIGNATURE_ENOUGH && !self->ended)
        return;
    const signature found = signature_of(self->head, self->head_length);
    if (found.what)
        self->ended = recording_refuse(file, "is %s, and a pipe takes raw samples; %s", found.what,
                                       found.cure);
}

static size_t read_bytes(pipe_reader *self, recording *file, void *bytes, size_t most) {
    const ssize_t got = read(file->descriptor, bytes, most);
    self->ended = got == 0 || (got < 0 && errno != EINTR && errno != EAGAIN);
    if (got >= 0)
        check_head(self, file, bytes, (size_t)got);
    else if (self->ended)
        (void)recording_refuse(file, "cannot be read any further (%m); check what writes it");
    return got > 0 ? (size_t)got : 0;
}

/* A byte may hold more values than there is room for. */
static size_t read_packed(pipe_reader *self, recording *file, int8_t *values, size_t most) {
    const size_t each = 8 / file->type.packed_bits;
    unsigned char bytes[1 << 15];
    size_t first = 0, count = self->last_values;
    if (count > 0) {
        bytes[0] = self->last_byte;
        first = each - count;
    } else {
        count = each * read_bytes(self, file, bytes, min_u64(divide_up(most, each), sizeof bytes));
    }
    const size_t given = min_u64(count, most);
    unpack_bits(bytes, file->type.packed_bits, first, given, values);
    self->last_values = (unsigned char)(count - given);
    self->last_byte = count > given ? bytes[(first + given) / each] : 0;
    return given;
}

bool pipe_read(pipe_reader *self, recording *file, void *samples, size_t *count) {
    const uint32_t bits = file->type.packed_bits;
    const size_t bytes = recording_sample_bytes(file), most = *count * bytes - self->spare_length;
    int8_t *next = mempcpy(samples, self->spare, self->spare_length);
    const size_t filled = self->spare_length + (bits ? read_packed(self, file, next, most)
                                                     : read_bytes(self, file, next, most));
    *count = filled / bytes;
    self->spare_length = filled % bytes;
    memcpy(self->spare, (char *)samples + *count * bytes, self->spare_length);
    file->spare_bytes = self->spare_length / (bits ? 8 / bits : 1); /* a last byte may be padded */
    return !*file->fault;
}
