/* Raw samples from stdin, a FIFO or a device. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "tools/input/input.h"
#include "tools/input/settle.h"

static void check_head(input *self, const void *fresh, size_t count) {
    if (self->head_length == sizeof self->head)
        return;
    count = min_u64(count, sizeof self->head - self->head_length);
    memcpy(self->head + self->head_length, fresh, count);
    self->head_length += count;
    if (self->head_length < SIGNATURE_ENOUGH && !self->ended)
        return;
    const signature found = signature_of(self->head, self->head_length);
    if (found.what)
        exit_usage("%s is %s, and a pipe takes raw samples; %s", self->name, found.what,
                   found.cure);
}

static size_t read_bytes(input *self, void *bytes, size_t most) {
    const ssize_t got = read(self->descriptor, bytes, most);
    if (got < 0 && (errno == EINTR || errno == EAGAIN))
        return 0;
    if (got < 0)
        say("%s: cannot be read any further (%m); check what writes it", self->name);
    self->failed = got < 0;
    self->ended = got <= 0;
    check_head(self, bytes, got > 0 ? (size_t)got : 0);
    return got > 0 ? (size_t)got : 0;
}

/* A byte may hold more values than there is room for. */
static size_t read_packed(input *self, int8_t *values, size_t most) {
    const size_t each = 8 / self->packed_bits;
    unsigned char bytes[1 << 15];
    size_t first = 0, count = self->last_values;
    if (count > 0) {
        bytes[0] = self->last_byte;
        first = each - count;
    } else {
        count = each * read_bytes(self, bytes, min_u64(divide_up(most, each), sizeof bytes));
    }
    const size_t given = min_u64(count, most);
    unpack_bits(bytes, self->packed_bits, first, given, values);
    self->last_values = (unsigned char)(count - given);
    self->last_byte = count > given ? bytes[(first + given) / each] : 0;
    return given;
}

static size_t read_pipe(input *self, peaktag *instance, void *space, size_t room) {
    (void)instance;
    int8_t *next = (int8_t *)space + self->spare_bytes;
    const size_t most = room * self->sample_bytes - self->spare_bytes;
    const size_t filled = self->spare_bytes + (self->packed_bits ? read_packed(self, next, most)
                                                                 : read_bytes(self, next, most));
    self->spare_bytes = filled % self->sample_bytes;
    if (self->ended && self->packed_bits) /* the last byte may be padded */
        self->spare_bytes /= 8 / self->packed_bits;
    return filled / self->sample_bytes;
}

input input_open_pipe(const char *name, int descriptor, settings_options *settings) {
    if (descriptor < 0)
        exit_usage("%s cannot be read (%m); check the path", name);
    const sample_type type = sample_type_named(settle_format(name, settings).text);
    unpack_format(settings);
    return (input){
        .name = name, .read = read_pipe, .descriptor = descriptor, .packed_bits = type.packed_bits};
}
