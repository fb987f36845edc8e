/* Works a peak out again from the ring's samples, exactly, and between the grid's frequencies.
 * Every back end's peaks pass through here, so they all report the same figures. */
#ifndef PLUGIN_DETECT_REFINE_H
#define PLUGIN_DETECT_REFINE_H

#include "plugin/bank/bank.h"

enum { SCRATCH_TRANSFORMS = 4 };

typedef struct {
    const bank *bank;
    const sample_ring *ring;
    uint64_t origin;     /* position - index */
    uint64_t earliest;   /* the first position that may be read */
    bool *wants_earlier; /* if not NULL, only its own windows are there, and this asks for more */
    bool real_samples;
    uint64_t lag;
    uint64_t dwell; /* when integrating */
    uint32_t row, bin;
    float score;   /* as the back end has it */
    cf32 *scratch; /* for SCRATCH_TRANSFORMS of the bank's */
} peak_site;

typedef struct {
    double grid_score; /* s(n) */
    double score;
    double frequency; /* in cycles a sample */
    double fraction, phase, gain;
} peak_estimate;

/* The position of the peak's window in one look. */
uint64_t site_position(const peak_site *site, uint32_t look);

peak_estimate refine_peak(const peak_site *site);

#endif
