/* peaktag scope: shows the search as it runs, in a window or in one picture at its end. */
#include <errno.h>
#include <string.h>

#include "tools/command.h"

enum {
    OPTION_SNAPSHOT = 1,
    OPTION_REFERENCE,
    OPTION_CHANNEL,
    OPTION_SPEED,
    OPTION_COUNT,
    OPTION_PRINT
};

#ifndef HAVE_OPENGL
static int run(int argc, char **argv) {
    settings_options settings = {0};
    while (next_option(&scope_command, argc, argv, &settings) != -1)
        continue;
    exit_usage("scope needs OpenGL, which this build left out; install libglfw3-dev and "
               "libegl-dev, and build again");
}
#else
#include "tools/scope/offscreen.h"
#include "tools/scope/window.h"

typedef struct {
    settings_options settings;
    const char *snapshot, *reference;
    double speed; /* 0 if it is not given */
    canvas_controls controls;
    player stream;
} scope;

static int take_snapshot(scope *self) {
    offscreen_open(PAGE_WIDTH, PAGE_HEIGHT, &self->settings);
    canvas *drawn = canvas_open(self->stream.instance);
    self->stream.outlasts_reader = true;
    int status = player_run(&self->stream);
    if (status == EXIT_SUCCESS) {
        canvas_draw(drawn, &self->stream.readings, &self->controls);
        if (drawn->painted == 0 && drawn->view)
            say("warning: the surface is empty, as the input ends with too few samples for \"%s\"",
                drawn->name);
        cairo_surface_t *image = renderer_read(&drawn->renderer);
        if (cairo_surface_write_to_png(image, self->snapshot) != CAIRO_STATUS_SUCCESS) {
            say("%s: cannot write the snapshot (%s); check the path and the disk", self->snapshot,
                strerror(errno));
            status = EXIT_RUNNING;
        }
        cairo_surface_destroy(image);
    }
    canvas_close(drawn);
    offscreen_close();
    return status;
}

static void choose_reference(scope *self) {
    const peaktag_info *info = &self->stream.info;
    if (self->reference)
        self->controls.reference = reference_number(self->stream.instance, self->reference);
    if (self->controls.reference == info->references)
        exit_usage("--reference: there is no \"%s\"; peaktag info lists the names",
                   self->reference);
    if (self->controls.channel >= info->channels)
        exit_usage("--channel cannot be %u; count from 0, below channels = %u",
                   self->controls.channel, info->channels);
}

static int show(scope *self, const char *name) {
    player *stream = &self->stream;
    stream->input = input_open(name, &self->settings);
    stream->readings.input = stream->input.name;
    stream->instance = open_instance(&self->settings, &stream->info);
    stream->input.sample_bytes = stream->info.sample_bytes;
    choose_reference(self);
    if (self->speed > 0 && !stream->input.file)
        exit_usage("--speed needs a file, and %s is not one", stream->input.name);
    stream->speed = self->speed == 0 && stream->input.file && !self->snapshot ? 1 : self->speed;
    say_fallback(&stream->info);
    const int status = self->snapshot ? take_snapshot(self) : window_run(stream, self->controls);
    input_close(&stream->input);
    peaktag_close(stream->instance);
    return status;
}

static double speed_from(const char *text) {
    char *end = NULL;
    const double speed = strtod(text, &end);
    if (*end || !(speed >= 1e-9 && speed <= 1e9))
        exit_usage("--speed cannot be \"%s\"; give a factor, such as 0.01 or 2", text);
    return speed;
}

static int run(int argc, char **argv) {
    static scope self = {.controls = {true, .width = PAGE_WIDTH, .height = PAGE_HEIGHT},
                         .stream = {.count = UINT64_MAX, .lock = PTHREAD_MUTEX_INITIALIZER}};
    for (int option; (option = next_option(&scope_command, argc, argv, &self.settings)) != -1;) {
        self.controls.follows &= option != OPTION_REFERENCE && option != OPTION_CHANNEL;
        switch (option) {
        case OPTION_SNAPSHOT: self.snapshot = optarg; break;
        case OPTION_REFERENCE: self.reference = optarg; break;
        case OPTION_CHANNEL:
            self.controls.channel = (uint32_t)option_count("--channel", optarg, 0, 63);
            break;
        case OPTION_SPEED: self.speed = speed_from(optarg); break;
        case OPTION_COUNT: self.stream.count = option_count("--count", optarg, 1, 9e15); break;
        default: self.stream.printer.style = print_style_named(optarg);
        }
    }
    if (argc - optind != 1)
        exit_usage("scope takes one recording, - for stdin, or soapy: for a radio; see peaktag "
                   "scope --help");
    if (self.snapshot && !has_ending(self.snapshot, ".png"))
        exit_usage("--snapshot cannot write \"%s\"; end the name in .png", self.snapshot);
    if (self.snapshot)
        require_writable("--snapshot", self.snapshot);
    return show(&self, argv[optind]);
}
#endif

const command scope_command = {
    "scope",
    "search as detect does, and show the scores in a live window",
    "[-c FILE] [-s KEY=VALUE]... [OPTION]... RECORDING|-|soapy:[ARGUMENTS]\n\n" SHARED_USAGE
    "  --snapshot FILE.png  open no window, and write the picture at the input's end\n"
    "  --reference NAME     show this one; by default, the one with the strongest peak\n"
    "  --channel NUMBER     and this channel, from 0\n"
    "  --speed FACTOR       play a file at this times its sample rate; in a window, by default 1\n"
    "  --count SAMPLES      end the input after this many\n"
    "  --print STYLE        table (on a terminal), jsonl (elsewhere) or csv\n",
    (const struct option[]){{"snapshot", required_argument, NULL, OPTION_SNAPSHOT},
                            {"reference", required_argument, NULL, OPTION_REFERENCE},
                            {"channel", required_argument, NULL, OPTION_CHANNEL},
                            {"speed", required_argument, NULL, OPTION_SPEED},
                            {"count", required_argument, NULL, OPTION_COUNT},
                            {"print", required_argument, NULL, OPTION_PRINT},
                            SHARED_OPTIONS},
    run,
};
