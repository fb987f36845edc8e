/* peaktag detect: reads samples straight into the ring, and prints the events as they come. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/command.h"
#include "tools/print.h"

enum { EVENTS_AT_A_TIME = 256, DEFAULT_CHUNK = 65536 };

typedef struct {
    peaktag *instance;
    peaktag_info info;
    printer printer;
    const char *name;
    int input;
    size_t chunk;
    size_t part_bytes; /* of a sample that is in the ring and not yet whole */
    bool ended;
    int read_error;
} detection;

static bool input_is_ready(const detection *self) {
    struct pollfd input = {self->input, POLLIN, 0};
    return poll(&input, 1, 0) != 0;
}

/* Returns how many bytes it read, or a negative PEAKTAG_ code. */
static ssize_t feed(detection *self, bool *full) {
    void *space = NULL;
    size_t room = 0;
    const int code = peaktag_reserve(self->instance, &space, &room);
    *full = room == 0;
    if (code < 0 || *full || !input_is_ready(self))
        return 0; /* the pull reports a failure, after the events that came before it */
    const size_t bytes = self->info.sample_bytes;
    const size_t wanted = (room < self->chunk ? room : self->chunk) * bytes - self->part_bytes;
    const ssize_t got = read(self->input, (char *)space + self->part_bytes, wanted);
    if (got < 0 && (errno == EINTR || errno == EAGAIN))
        return 0;
    if (got <= 0) {
        self->read_error = got < 0 ? errno : 0;
        self->ended = true;
        return peaktag_drain(self->instance);
    }
    const size_t filled = self->part_bytes + (size_t)got;
    self->part_bytes = filled % bytes;
    const int committed = peaktag_commit(self->instance, filled / bytes);
    return committed < 0 ? committed : got;
}

static void wait_for_input_or_events(const detection *self) {
    struct pollfd both[] = {{self->input, POLLIN, 0}, {peaktag_fd(self->instance), POLLIN, 0}};
    poll(both, 2, -1);
}

static int search(detection *self) {
    peaktag_event events[EVENTS_AT_A_TIME];
    peaktag_output out = {.size = sizeof out,
                          .events = events,
                          .max_events = EVENTS_AT_A_TIME,
                          .event_size = sizeof *events};
    for (;;) {
        bool full = false;
        const ssize_t got = self->ended ? 0 : feed(self, &full);
        if (got < 0)
            return (int)got;
        if (got == 0 && !full && !self->ended)
            wait_for_input_or_events(self);
        const int code =
            peaktag_pull(self->instance, &out, full || self->ended ? PEAKTAG_FOREVER : 0);
        if (code != PEAKTAG_OK || !print_events(&self->printer, events, out.event_count))
            return code;
    }
}

static int conclude(detection *self) {
    peaktag_info *info = &self->info;
    peaktag_get_info(self->instance, info);
    if (self->read_error) {
        say("%s: cannot read past sample %" PRIu64 " (%s); name a file of samples", self->name,
            info->samples, strerror(self->read_error));
        return info->samples == 0 ? EXIT_USAGE : EXIT_RUNNING;
    }
    if (self->part_bytes > 0)
        say("warning: %s ends in part of a %s sample (%zu of %zu bytes), which is left out; check "
            "`format` and `channels`",
            self->name, info->format, self->part_bytes, info->sample_bytes);
    if (info->samples < info->shortest)
        say("warning: no peaks, because %s has %" PRIu64 " samples and the shortest reference or "
            "dwell needs %" PRIu64,
            self->name, info->samples, info->shortest);
    if (info->non_finite > 0)
        say("warning: %s has %" PRIu64 " NaN or infinite samples, searched as 0; check `format`",
            self->name, info->non_finite);
    return EXIT_SUCCESS;
}

static int detect(detection *self, const settings_options *settings) {
    const peaktag_setup setup = setup_from(settings);
    int code = peaktag_open(&setup, &self->instance);
    if (code < 0)
        return report_failure(code);
    self->info.size = sizeof self->info;
    peaktag_get_info(self->instance, &self->info);
    if (*self->info.fallback)
        say("using the %s back end: %s", self->info.backend, self->info.fallback);
    self->printer.sample_rate = self->info.sample_rate;
    self->printer.best = strcmp(self->info.report, "best") == 0;
    print_begin(&self->printer);
    code = search(self);
    int status = finish_output(code < 0 ? report_failure(code) : EXIT_SUCCESS);
    if (status == EXIT_SUCCESS && code == PEAKTAG_END)
        status = conclude(self);
    peaktag_close(self->instance);
    return status;
}

enum { OPTION_PRINT = 1, OPTION_CHUNK };

static int run(int argc, char **argv) {
    settings_options settings = {0};
    detection self = {.chunk = DEFAULT_CHUNK, .name = "stdin"};
    self.printer.style = isatty(STDOUT_FILENO) ? PRINT_TABLE : PRINT_JSONL;
    for (int option; (option = next_option(&detect_command, argc, argv, &settings)) != -1;) {
        if (option == OPTION_PRINT)
            self.printer.style = print_style_named(optarg);
        else
            self.chunk = option_count("--chunk", optarg, 1, 1e12);
    }
    if (argc - optind != 1)
        exit_usage("detect takes one recording, or - for stdin; see peaktag detect --help");
    if (strcmp(argv[optind], "-") != 0) {
        self.name = argv[optind];
        self.input = open(self.name, O_RDONLY | O_CLOEXEC);
        if (self.input < 0)
            exit_usage("%s: cannot read the recording (%s); check the path", self.name,
                       strerror(errno));
    }
    return detect(&self, &settings);
}

const command detect_command = {
    "detect",
    "search a recording or stdin, and print the peaks",
    "[-c FILE] [-s KEY=VALUE]... [OPTION]... RECORDING|-\n\n" SHARED_USAGE
    "  --print STYLE        table (on a terminal), jsonl (elsewhere) or csv\n"
    "  --chunk SAMPLES      the most samples in each push\n",
    (const struct option[]){{"print", required_argument, NULL, OPTION_PRINT},
                            {"chunk", required_argument, NULL, OPTION_CHUNK},
                            SHARED_OPTIONS},
    run,
};
