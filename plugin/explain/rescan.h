/* Searches what is left about a peak again, over the whole grid. */
#ifndef PLUGIN_EXPLAIN_RESCAN_H
#define PLUGIN_EXPLAIN_RESCAN_H

#include "plugin/explain/site.h"

/* The values that it needs beyond the site's scratch, 64-byte aligned. */
size_t rescan_room(const bank *of);

/* Moves a site to the cell, among its lags, at which what is left scores highest. */
void rescan(peak_site *site, cf32 *room);

#endif
