/* peaktag scope: shows the search as it runs, in a window or in one picture at its end. */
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
#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>
#include <time.h>
#include <unistd.h>

#include "tools/outputs.h"
#include "tools/scope/canvas.h"
#include "tools/scope/player.h"

#define ENDED_PAUSE 0.1 /* seconds between pictures, once only a key can change them */

typedef struct {
    settings_options settings;
    const char *snapshot, *reference;
    player stream;
    int status; /* of the stream */
    GLFWwindow *glfw;
    canvas *canvas;

    pthread_mutex_t lock; /* guards `controls` */
    canvas_controls controls;
} scope;

static uint32_t stepped(uint32_t number, bool forward, uint32_t count) {
    return (number + (forward ? 1 : count - 1)) % count;
}

static void take_key(GLFWwindow *glfw, int key, int scancode, int action, int modifiers) {
    (void)scancode, (void)modifiers;
    scope *self = glfwGetWindowUserPointer(glfw);
    if (action == GLFW_RELEASE)
        return;
    if (key == GLFW_KEY_Q || key == GLFW_KEY_ESCAPE)
        input_interrupt();
    pthread_mutex_lock(&self->lock);
    canvas_controls *controls = &self->controls;
    const bool across = key == GLFW_KEY_LEFT || key == GLFW_KEY_RIGHT;
    const bool up = key == GLFW_KEY_UP || key == GLFW_KEY_DOWN;
    if (across)
        controls->reference =
            stepped(controls->reference, key == GLFW_KEY_RIGHT, self->stream.info.references);
    if (up)
        controls->channel =
            stepped(controls->channel, key == GLFW_KEY_UP, self->stream.info.channels);
    if (across || up || key == GLFW_KEY_F) {
        controls->follows = key == GLFW_KEY_F;
        controls->held = false;
    }
    controls->held ^= key == GLFW_KEY_SPACE && action != GLFW_REPEAT;
    pthread_mutex_unlock(&self->lock);
}

static void take_size(scope *self) {
    pthread_mutex_lock(&self->lock);
    glfwGetFramebufferSize(self->glfw, &self->controls.width, &self->controls.height);
    pthread_mutex_unlock(&self->lock);
}

static canvas_controls current_controls(scope *self) {
    pthread_mutex_lock(&self->lock);
    const canvas_controls copy = self->controls;
    pthread_mutex_unlock(&self->lock);
    return copy;
}

/* The arrow keys step from the followed reference, so record it before the picture is shown. */
static void note_followed(scope *self) {
    pthread_mutex_lock(&self->lock);
    if (self->controls.follows) {
        self->controls.reference = self->canvas->reference;
        self->controls.channel = self->canvas->shown.rows.channel;
    }
    pthread_mutex_unlock(&self->lock);
}

static void *draw(void *argument) {
    scope *self = argument;
    glfwMakeContextCurrent(self->glfw);
    glfwSwapInterval(1);
    for (double due = 0; !input_is_interrupted(); canvas_pace(&due)) {
        const canvas_controls controls = current_controls(self);
        if (controls.width < 1 || controls.height < 1)
            continue;
        const readings now = player_readings(&self->stream);
        canvas_draw(self->canvas, &now, &controls);
        note_followed(self);
        glfwSwapBuffers(self->glfw);
        due += now.ended ? ENDED_PAUSE : 0;
    }
    canvas_close(self->canvas);
    glfwMakeContextCurrent(NULL);
    return NULL;
}

static void *play(void *argument) {
    scope *self = argument;
    self->status = player_run(&self->stream);
    return NULL;
}

static GLFWwindow *open_glfw(const char *title, int width, int height) {
    GLFWwindow *glfw = NULL;
    if (glfwInit()) {
        glfwWindowHint(GLFW_CONTEXT_VERSION_MAJOR, 3);
        glfwWindowHint(GLFW_CONTEXT_VERSION_MINOR, 3);
        glfwWindowHint(GLFW_OPENGL_PROFILE, GLFW_OPENGL_CORE_PROFILE);
        glfwWindowHint(GLFW_SCALE_TO_MONITOR, GLFW_TRUE);
        glfw = glfwCreateWindow(width, height, title, NULL, NULL);
    }
    const char *cause = NULL;
    glfwGetError(&cause);
    if (!glfw)
        exit_running("cannot open a window (%s); check DISPLAY, or use --snapshot FILE.png",
                     cause ? cause : "no reason is given");
    return glfw;
}

/* A hidden window's swap may never return, and must not keep the process from ending. */
static void await_drawing(scope *self, pthread_t drawing) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 3;
    if (pthread_timedjoin_np(drawing, NULL, &deadline) == 0)
        return;
    input_close(&self->stream.input);
    _exit(self->status);
}

/* Runs until the window is closed or the input is interrupted. No thread waits for another: this
 * one takes the keys, one draws, and one plays the stream. */
static int run_window(scope *self) {
    const short_text title = formatted("peaktag: %s", self->stream.input.name);
    self->controls.hint =
        "← → reference     ↑ ↓ channel     F follow the strongest     Space hold     Q quit";
    self->glfw = open_glfw(title.text, self->controls.width, self->controls.height);
    glfwSetWindowUserPointer(self->glfw, self);
    glfwSetKeyCallback(self->glfw, take_key);
    take_size(self);
    glfwMakeContextCurrent(self->glfw);
    self->canvas = canvas_open(self->stream.instance);
    glfwMakeContextCurrent(NULL);

    const pthread_t drawing = start_thread(draw, self), playing = start_thread(play, self);
    for (; !input_is_interrupted() && !glfwWindowShouldClose(self->glfw); take_size(self))
        glfwWaitEventsTimeout(0.1);
    input_interrupt();
    pthread_join(playing, NULL);
    await_drawing(self, drawing);
    glfwTerminate();
    return self->status;
}

static int take_snapshot(scope *self) {
    offscreen_open(PAGE_WIDTH, PAGE_HEIGHT, &self->settings);
    canvas *drawn = canvas_open(self->stream.instance);
    self->stream.outlasts_reader = true;
    int status = player_run(&self->stream);
    if (status == EXIT_SUCCESS) {
        canvas_draw(drawn, &self->stream.readings, &self->controls);
        if (drawn->painted == 0 && drawn->view)
            say("warning: the surface is empty, as the input ends with too few samples for \"%s\"",
                drawn->shown.name);
        cairo_surface_t *image = renderer_read(&drawn->renderer);
        if (cairo_surface_write_to_png(image, self->snapshot) != CAIRO_STATUS_SUCCESS) {
            say("%s: cannot write the snapshot (%m); check the path and the disk", self->snapshot);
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

static double speed_from(const char *text) {
    char *end = NULL;
    const double speed = strtod(text, &end);
    if (*end || !(speed >= 1e-9 && speed <= 1e9))
        exit_usage("--speed cannot be \"%s\"; give a factor, such as 0.01 or 2", text);
    return speed;
}

static int run(int argc, char **argv) {
    static scope self = {.lock = PTHREAD_MUTEX_INITIALIZER,
                         .controls = {true, .width = PAGE_WIDTH, .height = PAGE_HEIGHT},
                         .stream = {.count = UINT64_MAX, .lock = PTHREAD_MUTEX_INITIALIZER}};
    for (int option; (option = next_option(&scope_command, argc, argv, &self.settings)) != -1;) {
        self.controls.follows &= option != OPTION_REFERENCE && option != OPTION_CHANNEL;
        switch (option) {
        case OPTION_SNAPSHOT: self.snapshot = optarg; break;
        case OPTION_REFERENCE: self.reference = optarg; break;
        case OPTION_CHANNEL:
            self.controls.channel = (uint32_t)option_count("--channel", optarg, 0, 63);
            break;
        case OPTION_SPEED: self.stream.speed = speed_from(optarg); break;
        case OPTION_COUNT: self.stream.count = option_count("--count", optarg, 1, 9e15); break;
        default: self.stream.printer.style = print_style_named(optarg);
        }
    }
    if (self.snapshot && !has_ending(self.snapshot, ".png"))
        exit_usage("--snapshot cannot write \"%s\"; end the name in .png", self.snapshot);
    player *stream = &self.stream;
    player_open(stream, argc, argv, &self.settings);
    choose_reference(&self);
    if (self.snapshot)
        output_claim_picture("--snapshot", self.snapshot);
    if (stream->speed > 0 && !stream->input.file)
        exit_usage("--speed needs a file, and %s is not one", stream->input.name);
    if (stream->speed == 0 && stream->input.file && !self.snapshot)
        stream->speed = 1;
    say_fallback(&stream->info);
    const int status = self.snapshot ? take_snapshot(&self) : run_window(&self);
    player_close(stream);
    return status;
}
#endif

const command scope_command = {
    "scope",
    "search as detect does, and show the scores in a live window",
    "[-c FILE] [-s KEY=VALUE]... [OPTION]... RECORDING...|-|soapy:[ARGUMENTS]\n\n" SHARED_USAGE
    "  --snapshot FILE.png  open no window, and write the picture at the input's end\n"
    "  --reference NAME     show this one; by default, the one with the strongest peak\n"
    "  --channel NUMBER     and this channel, from 0\n"
    "  --speed FACTOR       play a file at this times its sample rate; in a window, by default 1\n"
    "  --count SAMPLES      end the input after this many\n"
    "  --print STYLE        table (on a terminal), jsonl (elsewhere), csv or summary\n",
    (const struct option[]){{"snapshot", required_argument, NULL, OPTION_SNAPSHOT},
                            {"reference", required_argument, NULL, OPTION_REFERENCE},
                            {"channel", required_argument, NULL, OPTION_CHANNEL},
                            {"speed", required_argument, NULL, OPTION_SPEED},
                            {"count", required_argument, NULL, OPTION_COUNT},
                            {"print", required_argument, NULL, OPTION_PRINT},
                            SHARED_OPTIONS},
    run,
};
