/* Cuts the stream into feeds for remove_dc and the stages on samples, as far as the search needs
 * them.
 *
 * A stage's history is handed to it, and not kept by it. So when the GPU is lost, the CPU can make
 * the searched samples again from the host's ring. */
#ifndef PLUGIN_INPUT_FEEDER_H
#define PLUGIN_INPUT_FEEDER_H

#include "plugin/input/timeline.h"
#include "plugin/runtime/backends.h"

typedef struct {
    const timeline *map;
    const stage_chain *chain;
    bool needed; /* remove_dc or a stage on samples is in use */
    bool begun;
    uint64_t number; /* of the stretch being fed */
    uint64_t fed;    /* the next input's position, which passes the stretch's end by the delay */
    uint64_t made;   /* searched samples before this position are made, or queued to be */
    bool restart;
} feeder;

/* The next output is the sample at that position, in the stretch of that number. */
void feeder_start_at(feeder *self, uint64_t number, uint64_t position);

/* Feeds the back end until the searched samples reach a position. Their input must have arrived. */
int feeder_make(feeder *self, const backend *on, uint64_t position);

#endif
