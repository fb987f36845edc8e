/* The plot's lower panel for a live reference: the delay-Doppler map of one block. */
#ifndef TOOLS_DETECT_DELAY_MAP_H
#define TOOLS_DETECT_DELAY_MAP_H

#include "tools/input/input.h"
#include "tools/picture/picture.h"

/* Reads the peak's block again from the file, and searches it in an instance of its own. */
void delay_map_draw(cairo_t *pen, cairo_rectangle_t box, const peaktag_event *peak, input *from,
                    const settings_options *settings);

#endif
