/* The threshold, and its changes along the stream. */
#ifndef PLUGIN_DETECT_THRESHOLD_H
#define PLUGIN_DETECT_THRESHOLD_H

#include "plugin/settings/settings.h"

/* A list in order of `from`. Its first entry holds for all earlier lags too. */
typedef struct threshold_setting {
    struct threshold_setting *next;
    uint64_t from;
    bool is_cfar;
    double pfa;   /* with CFAR */
    double score; /* without */
} threshold_setting;

threshold_setting threshold_of(const settings *wanted);

/* Returns NULL if memory runs out. */
threshold_setting *threshold_copy(threshold_setting entry);
void threshold_free(threshold_setting *list);

/* Of entries with the same `from`, only the last is kept. */
void threshold_append(threshold_setting *list, threshold_setting *more);

/* Frees the entries that hold only for lags before `lag`. */
void threshold_forget(threshold_setting **list, uint64_t lag);

const threshold_setting *threshold_at(const threshold_setting *list, uint64_t lag);

/* The first lag that cannot share a job with this entry, or UINT64_MAX. Only successive fixed
 * thresholds can share one. */
uint64_t threshold_job_end(const threshold_setting *entry);

#endif
