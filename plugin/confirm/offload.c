#include "plugin/confirm/offload.h"

#include "host_dsp/pool.h"

/* A batch takes about this long on a fast card. Peaks that the host can confirm within a deadline
 * of 1 ms thus never wait for a GPU. */
#define LEAST_DEVICE_NS 1e6

/* The slower way is timed again after about so many batches. */
enum { BATCHES_APART = 64 };

enum { TIMED_TASKS = 8 }; /* for each thread, which outweigh waking it */

static double work_each(const backend_set *backends, size_t count, uint64_t work) {
    return (double)work / (double)min_u64(pool_workers(backends->host.pool), count);
}

static size_t timed_tasks(const backend_set *backends) {
    return (size_t)TIMED_TASKS * pool_workers(backends->host.pool);
}

/* The device may take up to twice as long, as the host picks the next peaks meanwhile. */
size_t offload_host_share(offloader *self, const backend_set *backends, size_t count,
                          uint64_t work) {
    if (!offload_is_possible(backends) || self->on)
        return count;
    if (backends->wanted->cuda_confirm == CONFIRM_ON_DEVICE)
        return 0;
    if (self->host_ns == 0)
        return min_u64(count, timed_tasks(backends));
    const double on_host = self->host_ns * work_each(backends, count, work);
    if (on_host < LEAST_DEVICE_NS)
        return count;
    if (on_host < self->device_ns / 2) {
        self->device_ns *= 1 - 1.0 / BATCHES_APART;
        return count;
    }
    if (++self->batches % BATCHES_APART == 0)
        self->host_ns = 0;
    return 0;
}

/* Either time may at most double, as a batch that was preempted, or that took memory, is no guide.
 */
void offload_note_host(offloader *self, const backend_set *backends, size_t count, uint64_t work,
                       int64_t took_ns) {
    const double each = (double)took_ns / work_each(backends, count, work);
    if (count >= timed_tasks(backends) || (double)took_ns > LEAST_DEVICE_NS)
        self->host_ns = self->host_ns > 0 ? fmin(each, 2 * self->host_ns) : each;
}

static void note_device(offloader *self, double took_ns) {
    self->device_ns = fmin(took_ns, 2 * fmax(self->device_ns, LEAST_DEVICE_NS));
}

int offload_start(offloader *self, backend *on, const peak_task *tasks, size_t count) {
    const int64_t before = now_ns();
    const int taken = on->table->confirmer->start(on->handle, tasks, count);
    self->began_ns = now_ns();
    self->sending_ns = self->began_ns - before;
    self->on = taken > 0 ? on : NULL;
    self->share = (double)taken / (double)count;
    if (taken == 0)
        note_device(self, INFINITY);
    return taken;
}

int offload_poll(offloader *self, const peak_result **results) {
    backend *on = self->on;
    const bool late = backend_is_late(on, self->began_ns);
    const int code = backend_answer(on, on->table->confirmer->collect(on->handle, results), late);
    if (code == BACKEND_BUSY)
        return code;
    self->on = NULL;
    note_device(self, (double)(now_ns() - self->began_ns + self->sending_ns) / self->share);
    return code;
}

void offload_discard(offloader *self) {
    for (const peak_result *results = NULL;
         self->on && offload_poll(self, &results) == BACKEND_BUSY;)
        eventcount_nap(NULL, 0, self->began_ns);
}
