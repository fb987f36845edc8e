/* --plot: the margin over time with its peaks, a spectrogram, and the surface around the strongest.
 */
#ifndef TOOLS_DETECT_PLOT_H
#define TOOLS_DETECT_PLOT_H

#include "tools/detect/tally.h"
#include "tools/input/input.h"

typedef struct plot plot;

/* Adds the settings that it needs for a search of `count` samples from position `start`, or of as
 * many as there are. Exits if the path or the settings do not allow a plot. */
plot *plot_begin(const char *path, input *from, uint64_t start, uint64_t count,
                 settings_options *settings);

/* Gives a pull the buffers for its margins and samples, which go to free(). */
void plot_make_room(plot *self, peaktag *instance, peaktag_output *out);

/* Takes a pull's events, and those of its samples and margins that are in the slice. */
void plot_add(plot *self, const peaktag_info *info, const peaktag_output *out);

/* Reads the strongest peak's samples again, if they are in a file. Returns false on failure. */
bool plot_finish(plot *self, peaktag *instance, const tally *found);

#endif
