/* The plot's lower panels. The first two search part of the file again, in a new instance. */
#ifndef TOOLS_DETECT_PANELS_H
#define TOOLS_DETECT_PANELS_H

#include "tools/detect/tally.h"
#include "tools/input/input.h"
#include "tools/picture/picture.h"

void close_up_draw(cairo_t *pen, cairo_rectangle_t box, const peaktag_event *peak, input *from,
                   peaktag *instance, const settings_options *settings);
void delay_map_draw(cairo_t *pen, cairo_rectangle_t box, const peaktag_event *peak, input *from,
                    const settings_options *settings);
void bars_draw(cairo_t *pen, cairo_rectangle_t box, const tally *found, peaktag *instance,
               bool integrates);

#endif
