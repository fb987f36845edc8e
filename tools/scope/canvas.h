/* Draws the scope's pictures of one instance, on the thread whose OpenGL context is current. */
#ifndef TOOLS_SCOPE_CANVAS_H
#define TOOLS_SCOPE_CANVAS_H

#include "tools/scope/page.h"
#include "tools/scope/renderer.h"

/* What the viewer has chosen. */
typedef struct {
    bool follows; /* the strongest peak, ignoring `reference` and `channel` */
    uint32_t reference, channel;
    bool held;
    int width, height; /* in pixels */
    const char *hint;  /* for the bottom line */
} canvas_controls;

typedef struct {
    peaktag *instance;
    renderer renderer;

    peaktag_view *view; /* or NULL */
    int open_code;      /* from peaktag_view_open() */
    uint32_t reference;
    bool through_host;
    float *surface; /* for pictures that go through the host */

    page_content shown;

    uint64_t painted;
    double rate; /* pictures per second, since `counted` were painted at `counted_at` */
    double counted_at;
    uint64_t counted;
} canvas;

/* Exits with a message if the instance's settings cannot be shown. */
canvas *canvas_open(peaktag *instance);
void canvas_close(canvas *self);

void canvas_draw(canvas *self, const readings *now, const canvas_controls *controls);

/* Sleeps until the next picture is due, at 60 per second. Missed pictures are dropped. */
void canvas_pace(double *due);

#endif
