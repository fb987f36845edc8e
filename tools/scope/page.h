/* All of the scope's picture but the heat map, which shows through a hole in it. */
#ifndef TOOLS_SCOPE_PAGE_H
#define TOOLS_SCOPE_PAGE_H

#include "peaktag/cuda.h"
#include "tools/picture/picture.h"
#include "tools/scope/readings.h"

enum { PAGE_WIDTH = 1200, PAGE_HEIGHT = 680 };

typedef struct {
    const readings *readings;
    const peaktag_info *info;
    const peaktag_event *ranked;
    size_t ranked_count;

    const char *reference; /* of the surface */
    const peaktag_view_setup *rows;
    double row_hertz;               /* how tall a row is drawn */
    const peaktag_picture *picture; /* with its trace */
    size_t columns;                 /* in use */
    double highest;                 /* the score at the top of the scales */
    const trail_columns *trail;     /* or NULL, to show the picture's own trace */
    axis decibels;                  /* the trail's axis */
    const char *mode, *status;      /* for the title, and the bottom line */
} page_content;

/* Returns the hole, in pixels from the top left. */
cairo_rectangle_t page_draw(cairo_surface_t *page, const page_content *content);

#endif
