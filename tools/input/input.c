#include "tools/input/input.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static atomic_bool interrupted;

void input_interrupt(void) {
    atomic_store(&interrupted, true);
}

bool input_is_interrupted(void) {
    return atomic_load(&interrupted);
}

static void interrupt(int number) {
    (void)number;
    input_interrupt();
}

input input_open(const char *name, settings_options *settings) {
    /* A second signal ends the process at once. */
    const struct sigaction drain = {.sa_handler = interrupt, .sa_flags = SA_RESETHAND | SA_RESTART};
    struct stat status;
    input self;
    if (strcmp(name, "-") == 0)
        self = input_open_pipe("stdin", STDIN_FILENO, settings);
    else if (strncmp(name, "soapy:", strlen("soapy:")) == 0)
        self = input_open_radio(name, settings);
    else if (stat(name, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        self = input_open_pipe(name, open(name, O_RDONLY | O_CLOEXEC), settings);
    else
        self = input_open_file(name, settings);
    sigaction(SIGINT, &drain, NULL);
    sigaction(SIGTERM, &drain, NULL);
    return self;
}

void input_close(input *self) {
    if (self->close)
        self->close(self);
    if (self->file)
        recording_close(self->file);
    free(self->file);
    free(self->timeline);
}

sample_format input_require_format(const char *name, const settings_options *settings) {
    const setting_text format = setting_of(settings, "format");
    for (sample_format each = FORMAT_CF32; each <= FORMAT_RI8; each++)
        if (strcmp(format.text, format_names[each]) == 0)
            return each;
    exit_usage("%s does not say its format; give it with -s format=cf32, or ci16, ci8, cu8, rf32, "
               "ri16 or ri8",
               name);
}

/* Returns false if events come first. */
static bool wait_for_input(const input *self, peaktag *instance) {
    enum { SIGNAL_CHECK_MS = 200 };
    struct pollfd both[] = {{self->descriptor, POLLIN, 0}, {-1, POLLIN, 0}};
    if (self->descriptor < 0 || poll(both, 1, 0) > 0)
        return true;
    both[1].fd = peaktag_fd(instance);
    return poll(both, 2, SIGNAL_CHECK_MS) > 0 && both[0].revents;
}

int64_t input_feed(input *self, peaktag *instance, size_t most) {
    void *space = NULL;
    size_t room = 0;
    if (self->ended && !self->waiting)
        return PEAKTAG_FOREVER;
    const int code = peaktag_reserve(instance, &space, &room);
    if (code == PEAKTAG_ERROR_USAGE)
        require(code);
    if (room == 0) /* the pull reports a failure, after the events that came before it */
        return PEAKTAG_FOREVER;
    if (input_is_interrupted())
        self->ended = true;
    else if (!self->waiting && wait_for_input(self, instance))
        self->waiting = self->read(self, instance, space, min_u64(room, most));
    /* A mark ends the loan but leaves its bytes. After many gaps the next loan has to wait. */
    if (self->waiting && peaktag_reserve(instance, &space, &room) == PEAKTAG_OK && room > 0) {
        require(peaktag_commit(instance, self->waiting));
        self->waiting = 0;
    }
    if (self->ended && !self->waiting)
        peaktag_drain(instance);
    return 0;
}
