/* The work on one block of a live reference, from its first scan to its detections. */
#ifndef PLUGIN_LIVE_BLOCK_H
#define PLUGIN_LIVE_BLOCK_H

#include "plugin/live/report.h"
#include "plugin/search/search.h"

typedef struct block_work block_work;

/* Returns BACKEND_BUSY or PEAKTAG_OK, either of which leads on to `next`; or an error. */
typedef int block_stage(block_work *self, const search_goal *goal);

struct block_work {
    const cross_layout *layout;
    delay_doppler_map *shown;
    echo_search work;

    uint64_t block;    /* its first sample's index */
    bool is_due;       /* its detections have yet to be queued */
    block_stage *next; /* or NULL, before and after the work */
    search_job read;   /* the range to count non-finite samples in; all 0 once counted */
    threshold_setting threshold;
    block_report report;
    detection *found; /* with room for every echo of every channel */
    size_t found_count;
    int64_t started_ns, waiting_ns;
};

/* Starts from zeroed memory. block_free() follows whether or not this succeeds. */
int block_make(block_work *self, const cross_layout *layout, const bank *of,
               delay_doppler_map *shown, const backend_host *host);
void block_free(block_work *self);

/* The first stage. */
int block_start(block_work *self, const span *in, const search_goal *goal);

#endif
