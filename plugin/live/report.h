/* What users see of one block in one channel: its events, and the traces beside its samples. */
#ifndef PLUGIN_LIVE_REPORT_H
#define PLUGIN_LIVE_REPORT_H

#include "plugin/confirm/detection.h"
#include "plugin/detect/traces.h"
#include "plugin/live/delay_doppler_map.h"
#include "plugin/live/echo_search.h"

typedef struct {
    const echo_search *work;
    const bank *bank;
    uint64_t origin; /* position - index */
    block_lags lags;
    double *energies; /* of the windows at those lags, after cancelling the clutter */
    lag_traces traces;
} block_report;

/* Sets the energies and the scores' trace, from the scan that has only the clutter cancelled. */
void report_windows(const block_report *self);

/* These return how many detections they wrote. The best lag comes from that same scan. */
size_t report_best(const block_report *self, detection *seen);
size_t report_echoes(const block_report *self, detection *seen);

#endif
