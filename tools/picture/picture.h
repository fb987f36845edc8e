/* Panels with labelled axes, drawn with Cairo. */
#ifndef TOOLS_PICTURE_PICTURE_H
#define TOOLS_PICTURE_PICTURE_H

#include <cairo.h>

#include "tools/command.h"

#define TEXT_COLOUR 0.1, 0.1, 0.1 /* red, green, blue */
#define TRACE_COLOUR 0.2, 0.4, 0.65
#define PEAK_COLOUR 0.85, 0.25, 0.1

typedef struct {
    const char *label;
    double from, to;
} axis;

typedef struct {
    cairo_rectangle_t box; /* inside the axes, whose labels need 70 points left and 45 below */
    axis across, up;       /* `across` has no ticks if it has no label */
    const char *title;
} panel;

/* The lowest row comes first. */
typedef struct {
    const float *scores;
    size_t columns, rows, pitch;
} score_grid;

/* Clears the page, and returns a pen for it. */
cairo_t *picture_begin(cairo_surface_t *page);

/* `align` is how much of the text lies left of the point. */
void picture_write(cairo_t *pen, double x, double y, double align, const char *text);
/* The same in the text colour, turned to read upwards. */
void picture_write_upwards(cairo_t *pen, double x, double y, double align, const char *text);
/* Adds to the path one of `count` bars that stand side by side. `height` is in points. */
void picture_bar(cairo_t *pen, const panel *area, size_t number, size_t count, double height);
/* Adds a ring to the path, at a point on the axes or the nearest that is inside them. */
void picture_ring(cairo_t *pen, const panel *area, double across, double up, double radius);

void picture_axes(cairo_t *pen, const panel *area);
void picture_heat(cairo_t *pen, const panel *area, score_grid grid, double highest);
/* Strokes the rings on a heat map, and draws its axes and, in the 80 points to its right, a key.
 * One in dB has that title, and one of plain scores has NULL. */
void picture_finish_heat(cairo_t *pen, const panel *area, double highest, const char *in_decibels);

/* Remaps scores so that their colours are linear in dB, over HEAT_DECIBELS below the highest. */
enum { HEAT_DECIBELS = 50 };
void picture_to_decibels(float *scores, size_t count, double highest);

/* 0xRRGGBB, for a fraction of the highest score. */
uint32_t picture_heat_colour(double share);
double picture_highest(const float *scores, size_t count);

#endif
