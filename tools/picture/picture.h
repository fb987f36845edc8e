/* Panels with labelled axes, drawn with Cairo. */
#ifndef TOOLS_PICTURE_PICTURE_H
#define TOOLS_PICTURE_PICTURE_H

#include <cairo.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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
void picture_use_trace_colour(cairo_t *pen);
void picture_use_peak_colour(cairo_t *pen);
/* Adds to the path one of `count` bars that stand side by side. `height` is in points. */
void picture_bar(cairo_t *pen, const panel *area, size_t number, size_t count, double height);
/* Adds a ring to the path, at a point on the axes or the nearest that is inside them. */
void picture_ring(cairo_t *pen, const panel *area, double across, double up, double radius);
/* Strokes the path in white with a dark edge, which shows on any of the heat map's colours. */
void picture_stroke_on_heat(cairo_t *pen);

void picture_axes(cairo_t *pen, const panel *area);
/* The scores as a filled curve, and a ring at each of `peaks` that is not 0. */
void picture_trace(cairo_t *pen, const panel *area, const float *scores, const float *peaks,
                   size_t count);
void picture_heat(cairo_t *pen, const panel *area, score_grid grid, double highest);
/* The heat map's colours and their scores, in the 80 points to its right. */
void picture_key(cairo_t *pen, const panel *area, double highest, bool in_decibels);

/* Remaps scores so that their colours are linear in dB, over HEAT_DECIBELS below the highest. */
enum { HEAT_DECIBELS = 50 };
void picture_to_decibels(float *scores, size_t count, double highest);

/* 0xRRGGBB, for a fraction of the highest score. */
uint32_t picture_heat_colour(double share);
double picture_highest(const float *scores, size_t count);

#endif
