/* Sends a batch of tasks to a GPU when that is the quicker way. A GPU takes about as long for a
 * thousand tasks as for one, and how long depends on the card, so both ways are timed as they run.
 */
#ifndef PLUGIN_CONFIRM_OFFLOAD_H
#define PLUGIN_CONFIRM_OFFLOAD_H

#include "peaks/decide/task.h"
#include "plugin/runtime/backends.h"

/* Starts zeroed. */
typedef struct {
    double host_ns;   /* of the pool, for each sample of work that a thread has */
    double device_ns; /* for a whole batch */
} offload_times;

/* `work` is in samples, for each thread that the batch would keep busy. */
bool offload_is_quicker(offload_times *self, const backend_set *backends, double work);
void offload_note_host(offload_times *self, double work, int64_t took_ns);

/* Runs the first tasks, as many as the device has room for. Returns how many, or an error. The
 * results last until the next call. */
int offload_run(offload_times *self, backend *on, const peak_task *tasks, size_t count,
                const peak_result **results);

#endif
