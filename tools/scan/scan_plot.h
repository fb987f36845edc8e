/* A scan's --plot: a spectrogram, with a box on each match and a label on each protocol. */
#ifndef TOOLS_SCAN_SCAN_PLOT_H
#define TOOLS_SCAN_SCAN_PLOT_H

#include "peaktag/protocols.h"
#include "tools/input/excerpt.h"

typedef struct scan_plot scan_plot;

scan_plot *scan_plot_begin(const excerpt *part, bool swaps_iq);
void scan_plot_add(scan_plot *self, const char *name, const peaktag_scan_request *found);
/* `start` is the position of the first sample. Frees the plot, and returns false on failure. */
bool scan_plot_finish(scan_plot *self, const char *path, uint64_t start);

#endif
