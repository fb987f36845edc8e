/* Cuts the stream into feeds for the stages on samples, as far as the search needs them.
 *
 * A stage's history is handed to it, and not kept by it. So when the GPU is lost, the
 * twins can make the searched samples again from the host's ring. */
#ifndef PLUGIN_INPUT_FEEDER_H
#define PLUGIN_INPUT_FEEDER_H

#include "plugin/runtime/backends.h"
#include "plugin/stream/stream.h"

/* The engine's alone. */
typedef struct {
    stream *stream;
    const stage_chain *chain;
    uint64_t stretch; /* the number, from 1, of the one being fed */
    uint64_t fed;     /* the next input's position, which passes the stretch's end by the delay */
    uint64_t made;    /* searched samples before this position are made, or queued to be */
    bool restart;
} feeder;

/* Leaves whatever is unfed of earlier stretches, as a reset does. */
void feeder_begin(feeder *self, uint64_t number, uint64_t position);

/* Has the searched samples made up to a position, for which the input must be in. */
int feeder_make(feeder *self, const backend *on, uint64_t position);

/* Makes again, on another back end, all that may still be read. */
int feeder_remake(feeder *self, const backend *on);

#endif
