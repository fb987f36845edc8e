/* Requests the library's margins, and finds them in a pull's output.
 *
 * A margin is the test statistic over its threshold, as a power ratio. It is given for lags that
 * pass, and for each reference's highest lag in each frame. All others are 0. */
#ifndef TOOLS_DETECT_MARGINS_H
#define TOOLS_DETECT_MARGINS_H

#include "tools/command.h"

enum { USUAL_FRAME = 512 }; /* the library's default */

/* A dwell is `count` periods, and has the lags of its first. Without `integrate` it is {0, 1}. */
typedef struct {
    double period;
    uint32_t count;
} dwell_shape;

dwell_shape dwell_shape_of(const settings_options *settings);

/* False for report = "best", which has no threshold. */
bool margins_exist(const settings_options *settings);

/* Turns margins on. Unless the user has set `frame`, lowers it towards one margin per `apart` lags.
 * The history keeps its length in samples, and events change only by rounding. */
void margins_ask(settings_options *settings, uint64_t apart);

/* Allocates out->margins, which the caller frees. */
void margins_make_room(peaktag_output *out, uint32_t channels);

/* The index of the first non-zero margin at or after `from`; or `end`. */
size_t margins_next(const float *margins, size_t from, size_t end);

/* The margin at an event of this pull, or 0 if its sample is still to come. */
float margins_at(const peaktag_output *out, uint32_t channels, const peaktag_event *event);

#endif
