/* --plot: the score over time with its peaks, and the surface around the strongest. */
#ifndef TOOLS_DETECT_PLOT_H
#define TOOLS_DETECT_PLOT_H

#include "tools/input/input.h"

typedef struct plot plot;

/* Adds the setting that it needs. Exits unless the path ends in .png or .svg. */
plot *plot_begin(const char *path, settings_options *settings);

/* `scores` has `channels` values. */
void plot_add_scores(plot *self, uint64_t index, const float *scores, uint32_t channels);
void plot_add_peak(plot *self, const peaktag_event *peak);

/* Reads the strongest peak's samples again, if they are in a file. Returns the exit status. */
int plot_finish(plot *self, input *from, peaktag *instance, const settings_options *settings);

#endif
