/* A search of the history for a reference that was not known when the samples came. The caller
 * prepares it and waits, and the engine steps it between its own jobs. */
#ifndef PLUGIN_STREAM_LOOK_BACK_H
#define PLUGIN_STREAM_LOOK_BACK_H

#include "plugin/confirm/events.h"
#include "plugin/search/search.h"

typedef struct {
    peaktag_lookback *asked;
    search *_Atomic searches; /* one, or one for each carrier */
    span in;
    threshold_setting threshold;
    event_queue queue;
    surface surface;
    lasting_error failure;
} look_back;

/* Returns PEAKTAG_OK, PEAKTAG_END once all is handed over, or an error. */
int look_back_step(look_back *self, event_maker *maker);

#endif
