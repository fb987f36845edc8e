/* Asking the library for its margins, and finding them in what a pull gives.
 *
 * A margin is what the decision is made on, as a ratio of powers to the threshold. The lags that
 * pass have one, and so has each reference's highest in each frame. The rest are 0. */
#ifndef TOOLS_DETECT_MARGINS_H
#define TOOLS_DETECT_MARGINS_H

#include "tools/command.h"

enum { USUAL_FRAME = 512 }; /* the library's default */

/* A dwell is `count` periods long, and has the lags of its first. With no `integrate`, it is 1 of
 * no length. */
typedef struct {
    double period;
    uint32_t count;
} dwell_shape;

dwell_shape dwell_shape_of(const settings_options *settings);

/* False for report = "best", which has no threshold. */
bool margins_exist(const settings_options *settings);

/* Adds the setting. Unless the user has set `frame`, it is lowered, as far as it can be, to give a
 * margin in every `apart` lags. The history keeps its samples, and events change only by rounding.
 */
void margins_ask(settings_options *settings, uint64_t apart);

/* Gives the output a buffer for them, which is to be freed. */
void margins_make_room(peaktag_output *out, uint32_t channels);

/* The place of the first from `from` on that is not 0, or else `end`. */
size_t margins_next(const float *margins, size_t from, size_t end);

/* The margin at an event of this pull, or 0 if its sample is still to come. */
float margins_at(const peaktag_output *out, uint32_t channels, const peaktag_event *event);

#endif
