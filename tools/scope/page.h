/* All of the scope's picture but the heat map, which shows through a hole in it. */
#ifndef TOOLS_SCOPE_PAGE_H
#define TOOLS_SCOPE_PAGE_H

#include "peaktag/cuda.h"
#include "tools/picture/picture.h"
#include "tools/scope/readings.h"

enum { PAGE_WIDTH = 1200, PAGE_HEIGHT = 680 };

typedef struct {
    readings readings;
    peaktag_info info;
    peaktag_event ranked[KEPT_PEAKS];
    size_t ranked_count;

    const char *name; /* of the surface's reference */
    peaktag_view_setup rows;
    double row_hertz; /* how tall a row is drawn */
    peaktag_picture picture;
    float trace[SURFACE_COLUMNS]; /* the picture's; drawn if the readings have no trail */
    size_t columns;               /* in use */
    double highest;               /* the score at the top of the scales */
    trail_columns trail;
    axis decibels;     /* the trail's axis */
    const char *mode;  /* for the title */
    short_text status; /* the bottom line */
} page_content;

/* Returns the hole, in pixels from the top left. */
cairo_rectangle_t page_draw(cairo_surface_t *page, const page_content *content);

#endif
