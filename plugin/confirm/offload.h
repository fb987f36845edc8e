/* Sends tasks to a GPU when that is the quicker way. A GPU takes about as long for a thousand tasks
 * as for one, and how long depends on the card, so both ways are timed as they run. */
#ifndef PLUGIN_CONFIRM_OFFLOAD_H
#define PLUGIN_CONFIRM_OFFLOAD_H

#include "peaks/decide/task.h"
#include "plugin/runtime/backends.h"

/* Starts zeroed. */
typedef struct {
    double host_ns;   /* of the pool, for each sample of work that a thread has; or 0, if unknown */
    double device_ns; /* for a whole batch */
    uint32_t batches; /* that have been sent */

    backend *on;                  /* that has tasks in flight; or NULL */
    int64_t sending_ns, began_ns; /* how long they took to send, and when that ended */
    double share;                 /* of the tasks that were offered */
} offloader;

static inline bool offload_is_possible(const backend_set *backends) {
    return backends->current->table->confirmer && backends->host.may_confirm;
}

/* How many of the tasks the host is to run now; or 0, to offer them all to the device. `work` is in
 * samples, for all of them. */
size_t offload_host_share(offloader *self, const backend_set *backends, size_t count,
                          uint64_t work);
void offload_note_host(offloader *self, const backend_set *backends, size_t count, uint64_t work,
                       int64_t took_ns);

/* Starts the first tasks, as many as the device has room for. Returns how many, or an error. */
int offload_start(offloader *self, backend *on, const peak_task *tasks, size_t count);

/* BACKEND_BUSY, or their results, which last until the next start. */
int offload_poll(offloader *self, const peak_result **results);

/* Waits for the tasks in flight, if any, and drops them. */
void offload_discard(offloader *self);

#endif
