/* Draws the scope's pictures of one instance, on the thread whose OpenGL context is current. */
#ifndef TOOLS_SCOPE_CANVAS_H
#define TOOLS_SCOPE_CANVAS_H

#include "tools/scope/page.h"
#include "tools/scope/renderer.h"

/* What the person who is looking has asked for. */
typedef struct {
    bool follows; /* the strongest peak, in place of the next two */
    uint32_t reference, channel;
    bool held;
    int width, height; /* in pixels */
    const char *hint;  /* for the bottom line */
} canvas_controls;

typedef struct {
    peaktag *instance;
    renderer renderer;

    peaktag_view *view; /* or NULL */
    int open_code;      /* what opening it gave */
    peaktag_view_setup rows;
    uint32_t reference;
    const char *name;
    size_t length;
    bool through_host;
    float *surface; /* for that */

    /* The picture that is up. */
    peaktag_picture picture;
    float trace[SURFACE_COLUMNS];
    double highest;
    trail_columns trail;
    axis decibels;
    readings readings;

    uint64_t painted;
    double rate; /* pictures a second, and what it is being counted from */
    double counted_at;
    uint64_t counted;
} canvas;

/* Exits with a message if the instance's settings cannot be shown. */
canvas *canvas_open(peaktag *instance);
void canvas_close(canvas *self);

void canvas_draw(canvas *self, const readings *now, const canvas_controls *controls);

/* Sleeps until the next of 60 pictures a second is due. Those that were missed are dropped. */
void canvas_pace(double *due);

#endif
