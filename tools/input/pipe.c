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

static size_t read_pipe(input *self, peaktag *instance, void *space, size_t room) {
    (void)instance;
    const ssize_t got = read(self->descriptor, (char *)space + self->spare_bytes,
                             room * self->sample_bytes - self->spare_bytes);
    if (got < 0 && (errno == EINTR || errno == EAGAIN))
        return 0;
    if (got < 0)
        say("%s: cannot be read any further (%m); check what writes it", self->name);
    self->failed = got < 0;
    self->ended = got <= 0;
    const size_t filled = self->spare_bytes + (got > 0 ? (size_t)got : 0);
    check_head(self, (char *)space + self->spare_bytes, filled - self->spare_bytes);
    self->spare_bytes = filled % self->sample_bytes;
    return filled / self->sample_bytes;
}

input input_open_pipe(const char *name, int descriptor, settings_options *settings) {
    if (descriptor < 0)
        exit_usage("%s cannot be read (%m); check the path", name);
    settle_format(name, settings);
    return (input){.name = name, .read = read_pipe, .descriptor = descriptor};
}
