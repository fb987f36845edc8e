#include "tools/input/input.h"

#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>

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

static void handle_signals(void (*handler)(int)) {
    const struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    struct sigaction hang_up;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGQUIT, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN) /* nohup */
        sigaction(SIGHUP, &action, NULL);
}

void input_release_signals(void) {
    handle_signals(SIG_DFL);
}

static void say_reader_warnings(const input *self) {
    for (const char *text; (text = peaktag_recording_warning(self->recording));)
        say("warning: %s", text);
}

static int64_t feed_recording(input *self, peaktag *instance, size_t most) {
    int64_t timeout_us = PEAKTAG_FOREVER;
    if (!self->ended && input_is_interrupted())
        self->ended = peaktag_drain(instance) == PEAKTAG_OK;
    if (self->ended)
        return timeout_us;
    const int code = peaktag_recording_feed(self->recording, instance, most, &timeout_us);
    self->ended = code != PEAKTAG_OK;
    self->failed |= code == PEAKTAG_ERROR_READ;
    if (code == PEAKTAG_ERROR_READ)
        report_failure(code);
    else
        require(code);
    return timeout_us;
}

bool names_radio(const char *name) {
    return strncmp(name, "soapy:", strlen("soapy:")) == 0;
}

static input recording_input(char *const *names, size_t count, settings_options *settings) {
    input self = {strcmp(*names, "-") == 0 ? "stdin" : *names, .info.size = sizeof self.info,
                  .feed = feed_recording};
    const peaktag_setup setup = setup_from(settings);
    require(peaktag_recording_open((const char *const *)names, count, &setup, &self.recording));
    require(peaktag_recording_get_info(self.recording, &self.info));
    for (size_t i = setup.setting_count; i < self.info.setting_count; i++)
        add_override(settings, self.info.settings[i]);
    self.file = self.info.recordings > 0 ? self.recording : NULL;
    say_reader_warnings(&self);
    return self;
}

input input_open(int argc, char **argv, settings_options *settings) {
    char *const *names = argv + optind;
    const size_t count = (size_t)(argc - optind);
    if (count == 0)
        exit_usage("%s takes one recording or several, - for stdin, or soapy: for a radio; see "
                   "peaktag %s --help",
                   *argv, *argv);
    for (size_t i = 0; count > 1 && i < count; i++)
        if (names_radio(names[i]))
            exit_usage("%s cannot be one of several recordings; give it alone", names[i]);
    /* A radio must be restored even if a signal comes while it opens. A FIFO or an archive may take
     * long to open and has nothing to restore, so until then a signal just ends the process. */
    if (names_radio(*names))
        handle_signals(interrupt);
    const input self = names_radio(*names) ? radio_input(*names, settings)
                                           : recording_input(names, count, settings);
    handle_signals(interrupt);
    outputs_protect(settings, self.recording);
    output_claim_stdout();
    return self;
}

void input_stop_radio(input *self) {
    if (self->radio)
        self->stop_radio(self->radio);
    self->radio = NULL;
}

void input_close(input *self) {
    input_stop_radio(self);
    peaktag_recording_close(self->recording);
}

void input_say_warnings(const input *self, peaktag *instance) {
    const peaktag_info info = info_of(instance);
    say_reader_warnings(self);
    if (info.samples < info.shortest)
        say("warning: no peaks, because %s has %" PRIu64
            " samples and the shortest reference or dwell needs %" PRIu64,
            self->name, info.samples, info.shortest);
    if (info.non_finite > 0)
        say("warning: %s has %" PRIu64 " NaN or infinite samples, searched as 0; check `format`",
            self->name, info.non_finite);
}

void input_check_slice(const input *self, uint64_t start) {
    if (!self->file)
        exit_usage("--start and --count need a file, and %s is not one", self->name);
    if (start > self->info.samples)
        exit_usage("--start is past the end of %s, which has %" PRIu64 " samples", self->name,
                   self->info.samples);
}

void input_seek(input *self, uint64_t position, uint64_t count) {
    require(peaktag_recording_seek(self->file, position, count));
    self->ended = false;
}

peaktag_segment input_segment(const input *self, uint64_t position) {
    peaktag_segment segment = {.size = sizeof segment};
    require(peaktag_recording_get_segment(self->file, position, &segment));
    return segment;
}

uint64_t input_position(const input *self, uint64_t index) {
    return self->file ? peaktag_recording_position(self->file, index) : index;
}

peaktag_event input_restate(const input *self, peaktag_event event) {
    if (self->file)
        require(peaktag_recording_restate(self->file, &event, 1));
    return event;
}

uint64_t input_index(const input *self, uint64_t index) {
    return input_restate(self, (peaktag_event){sizeof(peaktag_event), .offset = index}).offset;
}
