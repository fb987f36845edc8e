/* Successive cancellation, which finds signals that overlap. It searches the residual for new
 * signals, subtracts all that are known, and fits each of them again. It ends when a search adds
 * nothing to fits that have converged. */
#ifndef PLUGIN_CONFIRM_CANCELLATION_H
#define PLUGIN_CONFIRM_CANCELLATION_H

#include "backend/backend.h"

/* The caller supplies the two steps. Each returns PEAKTAG_OK, an error, or BACKEND_BUSY to be
 * called again once the back end has answered. */
typedef struct cancellation {
    int (*search)(struct cancellation *self); /* sets has_added if it finds any */
    int (*refit)(struct cancellation *self);  /* sets has_converged either way */
    void *signals;
    bool has_converged, has_added;
    bool is_refitting;
} cancellation;

/* Returns as the steps do. After BACKEND_BUSY, it goes on from where it was. */
static inline int cancellation_run(cancellation *self) {
    for (;; self->is_refitting = !self->is_refitting) {
        const int code = (self->is_refitting ? self->refit : self->search)(self);
        if (code != PEAKTAG_OK || (!self->is_refitting && !self->has_added && self->has_converged))
            return code;
        self->has_added = false;
    }
}

#endif
