/* Panels with labelled axes, drawn with Cairo. */
#ifndef TOOLS_PICTURE_PICTURE_H
#define TOOLS_PICTURE_PICTURE_H

#include <cairo.h>
#include <stddef.h>

typedef struct {
    const char *label;
    double from, to;
} axis;

typedef struct {
    cairo_rectangle_t
        box; /* inside the axes, whose labels need 70 points to the left and 45 below */
    axis across, up;
    const char *title;
} panel;

/* The lowest row comes first. */
typedef struct {
    const float *scores;
    size_t columns, rows, pitch;
} score_grid;

/* Clears the page, and returns a pen for it. */
cairo_t *picture_begin(cairo_surface_t *page);

void picture_axes(cairo_t *pen, const panel *area);
/* The scores as a filled curve, and a ring at each of `peaks` that is not 0. */
void picture_trace(cairo_t *pen, const panel *area, const float *scores, const float *peaks,
                   size_t count);
void picture_heat(cairo_t *pen, const panel *area, score_grid grid, double highest);
/* The heat map's colours and their scores, in the 80 points to its right. */
void picture_key(cairo_t *pen, const panel *area, double highest);

double picture_highest(const float *scores, size_t count);

#endif
