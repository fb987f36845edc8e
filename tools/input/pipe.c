/* Raw samples from stdin, a FIFO or a device. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "readers/containers.h"
#include "tools/input/input.h"

/* The stream's first bytes are copied as they pass, so that nothing waits for the check. */
typedef struct pipe_head {
    unsigned char bytes[SIGNATURE_BYTES];
    size_t length;
} pipe_head;

static void check_head(const input *self, const void *fresh, size_t count) {
    pipe_head *head = self->head;
    if (head->length == sizeof head->bytes)
        return;
    count = min_u64(count, sizeof head->bytes - head->length);
    memcpy(head->bytes + head->length, fresh, count);
    head->length += count;
    if (head->length < SIGNATURE_ENOUGH && !self->ended)
        return;
    const signature found = signature_of(head->bytes, head->length);
    if (found.what)
        exit_usage("%s is %s, and a pipe takes raw samples; %s", self->name, found.what,
                   found.cure);
}

static size_t read_pipe(input *self, peaktag *instance, void *space, size_t room) {
    (void)instance;
    const ssize_t got = read(self->descriptor, (char *)space + self->spare_bytes,
                             room * self->sample_bytes - self->spare_bytes);
    if (got < 0 && (errno == EINTR || errno == EAGAIN))
        return 0;
    if (got < 0)
        say("%s: cannot be read any further (%s); check what writes it", self->name,
            strerror(errno));
    self->failed = got < 0;
    self->ended = got <= 0;
    const size_t filled = self->spare_bytes + (got > 0 ? (size_t)got : 0);
    check_head(self, (char *)space + self->spare_bytes, filled - self->spare_bytes);
    self->spare_bytes = filled % self->sample_bytes;
    return filled / self->sample_bytes;
}

static void close_pipe(input *self) {
    free(self->head);
}

input input_open_pipe(const char *name, int descriptor, settings_options *settings) {
    if (descriptor < 0)
        exit_usage("%s cannot be read (%s); check the path", name, strerror(errno));
    input_require_format(name, settings);
    return (input){.name = name,
                   .read = read_pipe,
                   .close = close_pipe,
                   .descriptor = descriptor,
                   .head = allocate(1, sizeof(pipe_head))};
}
