/* Margins in dB, with the threshold at 0 dB. A margin is a ratio of powers, or 0 for none. */
#ifndef TOOLS_PICTURE_MARGIN_TRACE_H
#define TOOLS_PICTURE_MARGIN_TRACE_H

#include "tools/picture/picture.h"

/* Fills the empty columns between frames' highest margins. A hole takes the lower of the nearest
 * margins under 1 on either side, so that a peak or a near miss keeps its width. A hole of over two
 * frames was not searched, and stays empty. */
void margin_trace_bridge(float *margins, size_t count, double frame_columns);

/* An axis that spans the noise, the threshold and the highest margin. */
axis margin_trace_axis(const float *margins, size_t count);

/* The margins as a filled curve, and the threshold with its name in the 80 points to the right. */
void margin_trace_draw(cairo_t *pen, const panel *area, const float *margins, size_t count);
/* A ring, in the pen's colour, at each of `peaks` that is not 0. */
void margin_trace_ring(cairo_t *pen, const panel *area, const float *peaks, size_t count);

#endif
