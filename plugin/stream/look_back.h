/* A search of the history for a reference that was not known when the samples came. The caller
 * prepares it and waits, and the engine runs it between its own jobs. */
#ifndef PLUGIN_STREAM_LOOK_BACK_H
#define PLUGIN_STREAM_LOOK_BACK_H

#include "plugin/detect/events.h"
#include "plugin/search/jobs.h"
#include "plugin/input/feeder.h"

typedef struct history_search {
    peaktag_lookback *asked;
    bank *bank;
    stretch stretch;
    arrivals in;
    threshold threshold;
    find_heap finds;

    bool done; /* under the stream's lock, as are the next two */
    int failure;
    char failure_message[MESSAGE_CAPACITY];
} history_search;

/* [engine] Starts or collects a job. Returns PEAKTAG_OK, PEAKTAG_END once there are no more, or
 * an error. The maker gives what is the same for all of an instance's events. */
int lookback_step(history_search *self, feeder *stages, event_maker maker);

#endif
