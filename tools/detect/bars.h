/* A plot's panel with a bar for each reference. */
#ifndef TOOLS_DETECT_BARS_H
#define TOOLS_DETECT_BARS_H

#include "tools/detect/tally.h"
#include "tools/picture/picture.h"

void bars_draw(cairo_t *pen, cairo_rectangle_t box, const tally *found, peaktag *instance,
               uint32_t references, bool integrates);

#endif
