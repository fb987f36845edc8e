/* The scope's OpenGL: a ring of pixel buffers, the heat map that is drawn from them, and the page
 * that is laid over it. Each renderer_ call needs the one OpenGL 3.3 context to be current. */
#ifndef TOOLS_SCOPE_RENDERER_H
#define TOOLS_SCOPE_RENDERER_H

#include "tools/command.h"
#include "tools/picture/picture.h"

/* Makes an offscreen context current on this thread, on the settings' GPU if possible; or exits. */
void offscreen_open(int width, int height, const settings_options *settings);
void offscreen_close(void);

/* While OpenGL reads one buffer, CUDA fills the next. */
enum { PIXEL_BUFFERS = 3 };

typedef struct {
    unsigned heat_program, page_program;
    unsigned pixel_buffers[PIXEL_BUFFERS];
    unsigned turn;
    int columns, rows;
    cairo_surface_t *page; /* to be destroyed by the renderer's owner */
    int page_width, page_height;
} renderer;

/* Its OpenGL objects are freed with the context. */
renderer renderer_open(void);

/* Allocates and clears a surface. No open view may be using the pixel buffers. */
void renderer_shape(renderer *self, size_t columns, size_t rows);

unsigned renderer_next_buffer(renderer *self);
/* The surface is in that buffer or, if it is 0, in `scores`. */
void renderer_load(const renderer *self, unsigned pixel_buffer, const float *scores);

/* The page for the next frame, to be drawn on. */
cairo_surface_t *renderer_page(renderer *self, int width, int height);
/* Fills the frame: the first `columns` of the surface in the page's hole, and the page. */
void renderer_draw(const renderer *self, cairo_rectangle_t hole, size_t columns, double highest);

/* What has been drawn, as an image to be destroyed. */
cairo_surface_t *renderer_read(const renderer *self);

#endif
