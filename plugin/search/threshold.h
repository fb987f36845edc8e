/* The threshold, and its changes along the stream. */
#ifndef PLUGIN_SEARCH_THRESHOLD_H
#define PLUGIN_SEARCH_THRESHOLD_H

#include <stdint.h>

/* A list in order of `from`. Its first entry holds for all earlier lags too. */
typedef struct threshold {
    struct threshold *next;
    uint64_t from;
    double score;
} threshold;

/* Returns NULL if memory runs out. */
threshold *threshold_create(double score);
void threshold_free(threshold *list);
void threshold_append(threshold **list, threshold *more);

/* Frees the entries that hold only for lags before `lag`. */
void threshold_forget(threshold **list, uint64_t lag);

const threshold *threshold_at(const threshold *list, uint64_t lag);

/* What a back end's float32 score must reach for the exact one to be worth working out. */
float threshold_gate(const threshold *entry);

/* The lowest gate of any lag from `lag` on. */
float threshold_lowest_gate(const threshold *list, uint64_t lag);

#endif
