#include "tools/scope/window.h"

#define GLFW_INCLUDE_NONE
#include <GLFW/glfw3.h>
#include <time.h>
#include <unistd.h>

#define ENDED_PAUSE 0.1 /* seconds between pictures, once only a key can change them */

typedef struct {
    GLFWwindow *glfw;
    player *stream;
    uint32_t references, channels;
    canvas *canvas;
    int status; /* of the stream */

    pthread_mutex_t lock; /* held only to read or change these */
    canvas_controls controls;
} window;

static uint32_t turned(uint32_t number, bool forward, uint32_t count) {
    return (number + (forward ? 1 : count - 1)) % count;
}

static void take_key(GLFWwindow *glfw, int key, int scancode, int action, int modifiers) {
    (void)scancode, (void)modifiers;
    window *self = glfwGetWindowUserPointer(glfw);
    if (action == GLFW_RELEASE)
        return;
    if (key == GLFW_KEY_Q || key == GLFW_KEY_ESCAPE)
        input_interrupt();
    pthread_mutex_lock(&self->lock);
    canvas_controls *controls = &self->controls;
    const bool across = key == GLFW_KEY_LEFT || key == GLFW_KEY_RIGHT;
    const bool up = key == GLFW_KEY_UP || key == GLFW_KEY_DOWN;
    if (across)
        controls->reference = turned(controls->reference, key == GLFW_KEY_RIGHT, self->references);
    if (up)
        controls->channel = turned(controls->channel, key == GLFW_KEY_UP, self->channels);
    if (across || up || key == GLFW_KEY_F) {
        controls->follows = key == GLFW_KEY_F;
        controls->held = false;
    }
    controls->held ^= key == GLFW_KEY_SPACE && action != GLFW_REPEAT;
    pthread_mutex_unlock(&self->lock);
}

static void take_size(GLFWwindow *glfw, int width, int height) {
    window *self = glfwGetWindowUserPointer(glfw);
    pthread_mutex_lock(&self->lock);
    self->controls.width = width;
    self->controls.height = height;
    pthread_mutex_unlock(&self->lock);
}

static canvas_controls current_controls(window *self) {
    pthread_mutex_lock(&self->lock);
    const canvas_controls copy = self->controls;
    pthread_mutex_unlock(&self->lock);
    return copy;
}

/* The keys go on from whatever is being followed, so they must know it before it can be seen. */
static void note_followed(window *self) {
    pthread_mutex_lock(&self->lock);
    if (self->controls.follows) {
        self->controls.reference = self->canvas->reference;
        self->controls.channel = self->canvas->rows.channel;
    }
    pthread_mutex_unlock(&self->lock);
}

static void *draw(void *argument) {
    window *self = argument;
    glfwMakeContextCurrent(self->glfw);
    glfwSwapInterval(1);
    for (double due = 0; !input_is_interrupted(); canvas_pace(&due)) {
        const canvas_controls controls = current_controls(self);
        if (controls.width < 1 || controls.height < 1)
            continue;
        const readings now = player_readings(self->stream);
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
    window *self = argument;
    self->status = player_run(self->stream);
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
static void await_drawing(pthread_t drawing, int status) {
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += 3;
    if (pthread_timedjoin_np(drawing, NULL, &deadline) != 0)
        _exit(status);
}

int window_run(player *stream, canvas_controls controls) {
    char title[300];
    (void)snprintf(title, sizeof title, "peaktag: %s", stream->input.name);
    controls.hint =
        "← → reference     ↑ ↓ channel     F follow the strongest     Space hold     Q quit";
    window self = {open_glfw(title, controls.width, controls.height),
                   stream,
                   stream->info.references,
                   stream->info.channels,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .controls = controls};
    glfwSetWindowUserPointer(self.glfw, &self);
    glfwSetKeyCallback(self.glfw, take_key);
    glfwSetFramebufferSizeCallback(self.glfw, take_size);
    glfwGetFramebufferSize(self.glfw, &self.controls.width, &self.controls.height);
    glfwMakeContextCurrent(self.glfw);
    self.canvas = canvas_open(stream->instance);
    glfwMakeContextCurrent(NULL);

    const pthread_t drawing = start_thread(draw, &self), playing = start_thread(play, &self);
    while (!input_is_interrupted() && !glfwWindowShouldClose(self.glfw))
        glfwWaitEventsTimeout(0.1);
    input_interrupt();
    pthread_join(playing, NULL);
    await_drawing(drawing, self.status);
    glfwTerminate();
    return self.status;
}
