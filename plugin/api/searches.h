/* Chooses and makes the searches for stored references. */
#ifndef PLUGIN_API_SEARCHES_H
#define PLUGIN_API_SEARCHES_H

#include "plugin/search/search.h"

typedef struct {
    const settings *wanted;
    name_list *names;
    const backend_host *host;
    bool at_full_rate; /* it is not to cut out sub-bands */
} search_request;

/* Appends to a list, which goes to search_destroy() whether or not this succeeds. References of one
 * length and one set of frequencies share their searches. The caller then allows stages, whitening
 * and screening in each one's `searched` bank. */
int searches_make(search *_Atomic *list, const search_request *asked,
                  const reference_list *references);

/* The same for one reference that a caller has given, at its own frequencies if those are not NULL.
 */
int searches_make_one(search *_Atomic *list, const search_request *asked,
                      const peaktag_reference *given, const frequency_settings *own);

static inline bool search_has_subbands(const search *self) {
    return self->searched && self->searched != &self->bank;
}

#endif
