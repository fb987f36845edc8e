/* The plot's lower panel: the scores around one peak, at each lag and frequency. */
#ifndef TOOLS_DETECT_CLOSE_UP_H
#define TOOLS_DETECT_CLOSE_UP_H

#include "tools/input/input.h"
#include "tools/picture/picture.h"

/* Reads the peak's samples again from the file, which `instance` has finished with. */
void close_up_draw(cairo_t *pen, cairo_rectangle_t box, const peaktag_event *peak, input *from,
                   peaktag *instance, const settings_options *settings);

#endif
