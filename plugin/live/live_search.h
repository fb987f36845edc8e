/* The search for a live reference, a block at a time. A block's detections are queued only once
 * every channel is done, so a block that fails can be searched again on another back end. */
#ifndef PLUGIN_LIVE_LIVE_SEARCH_H
#define PLUGIN_LIVE_LIVE_SEARCH_H

#include "plugin/search/search.h"

/* *made goes to search_destroy() whether or not this succeeds. */
int live_search_create(search **made, const settings *wanted, const list_entry *entry,
                       name_list *names, const backend_host *host);

#endif
