/* The search for words by their symbols, as a receiver without a phase finds them. It runs on the
 * host's threads, whatever the back end, and only where the threshold is `pfa`.
 *
 *     input -> channels -> envelope or discriminator -> soft symbols -> match -> detections */
#ifndef PLUGIN_SEARCH_SYMBOL_SEARCH_H
#define PLUGIN_SEARCH_SYMBOL_SEARCH_H

#include "plugin/search/search.h"

/* For references of one length whose words are demodulated alike. *made goes to search_destroy()
 * whether or not this succeeds. */
int symbol_search_create(search **made, const settings *wanted, const reference_list *list,
                         name_list *names, const backend_host *host);

#endif
