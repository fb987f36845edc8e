/* The hits near a row's highest that may prove higher than it, once each is measured between the
 * grid's lags and frequencies. A run of hits that rises and falls gives one. */
#ifndef PLUGIN_DETECT_RIVALS_H
#define PLUGIN_DETECT_RIVALS_H

#include "plugin/detect/sliding_max.h"

enum { MOST_RIVALS = 8 };

typedef struct {
    uint64_t lag;
    int64_t place;
    float score;
    uint16_t bin;
} rival;

/* Starts zeroed. */
typedef struct {
    rival items[MOST_RIVALS]; /* highest first */
    uint32_t count;
    rival last; /* of all the hits */
} rival_list;

/* Takes the row's next hit, and keeps those within `reach` of the place of its highest. */
void rivals_add(rival_list *self, const candidate *hit, int64_t highest, int64_t reach);

#endif
