/* What users see of one block in one channel: its events, and the traces beside its samples. */
#ifndef PLUGIN_CROSS_REPORT_H
#define PLUGIN_CROSS_REPORT_H

#include "plugin/cross/portrait.h"
#include "plugin/cross/pursuit.h"
#include "plugin/detect/traces.h"
#include "plugin/explain/sighting.h"

typedef struct {
    const pursuit *work;
    const bank *bank;
    uint64_t origin; /* position - index */
    portrait_lags lags;
    double *energies; /* of the windows at those, with only the clutter out */
    lag_traces traces;
} block_report;

/* Sets the energies and the scores' trace, from the scan that has only the clutter out. */
void report_windows(const block_report *self);

/* These return how many they wrote. The first is of that same scan. */
int report_best(const block_report *self, sighting *seen);
int report_echoes(const block_report *self, sighting *seen);

#endif
