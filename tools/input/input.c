#include "tools/input/input.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/input/collection.h"
#include "tools/input/several.h"
#include "tools/outputs.h"

static atomic_bool interrupted;

void input_interrupt(void) {
    atomic_store(&interrupted, true);
}

bool input_is_interrupted(void) {
    return atomic_load(&interrupted);
}

/* A second signal ends the process at once, unless it is an echo of the first: `timeout` sends each
 * twice, and a hang-up comes from both the shell and the terminal. */
static void interrupt(int number) {
    static _Atomic double first;
    const double echo_seconds = 0.5;
    if (first == 0)
        first = seconds_now();
    input_interrupt();
    if (number != SIGHUP && seconds_now() - first > echo_seconds) {
        (void)signal(number, SIG_DFL);
        (void)raise(number);
    }
}

static void catch_signals(void) {
    const struct sigaction drain = {.sa_handler = interrupt, .sa_flags = SA_RESTART};
    struct sigaction hang_up;
    sigaction(SIGINT, &drain, NULL);
    sigaction(SIGTERM, &drain, NULL);
    sigaction(SIGQUIT, &drain, NULL);
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN) /* nohup */
        sigaction(SIGHUP, &drain, NULL);
}

static bool is_pipe(const char *name) {
    struct stat status;
    return stat(name, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

static bool is_radio(const char *name) {
    return strncmp(name, "soapy:", strlen("soapy:")) == 0;
}

input input_open(char *const *names, size_t count, settings_options *settings) {
    outputs_protect(*names);
    if (count == 1 && has_ending(*names, ".sigmf-collection"))
        names = collection_paths(*names, &count);
    for (size_t i = 0; count > 1 && i < count; i++)
        if (strcmp(names[i], "-") == 0 || is_radio(names[i]) || is_pipe(names[i]) ||
            has_ending(names[i], ".sigmf-collection"))
            exit_usage("%s cannot be one of several recordings; give it alone", names[i]);
    const char *name = *names;
    /* A radio has to be closed even if it is still opening. A FIFO or an archive may take long to
     * open, and has nothing to put back. */
    if (is_radio(name))
        catch_signals();
    input self;
    if (strcmp(name, "-") == 0)
        self = input_open_pipe("stdin", STDIN_FILENO, settings);
    else if (is_radio(name))
        self = input_open_radio(name, settings);
    else if (is_pipe(name))
        self = input_open_pipe(name, open(name, O_RDONLY | O_CLOEXEC), settings);
    else
        self = input_open_files(names, count, settings);
    catch_signals();
    for (size_t i = 0; self.file && i < count; i++) {
        outputs_protect(names[i]);
        outputs_protect_recording(self.others ? several_file(self.others, i) : self.file);
    }
    outputs_protect_settings(settings);
    output_claim_stdout();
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
