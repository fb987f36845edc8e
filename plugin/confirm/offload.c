#include "plugin/confirm/offload.h"

/* No card confirms a batch sooner, so a frame's few peaks never wait for one. */
#define LEAST_DEVICE_NS 4e5

/* The device's time is taken to fall by this share whenever it is passed over, so that it is tried
 * again now and then. */
#define FORGOTTEN (1 / 64.0)

bool offload_is_quicker(offload_times *self, const backend_set *backends, double work) {
    const uint32_t wanted = backends->wanted->cuda_confirm;
    const double on_host = self->host_ns * work;
    if (!backends->current->table->confirmer || wanted == CONFIRM_ON_HOST)
        return false;
    if (wanted == CONFIRM_ON_DEVICE || on_host > fmax(self->device_ns, LEAST_DEVICE_NS))
        return true;
    if (on_host > LEAST_DEVICE_NS)
        self->device_ns *= 1 - FORGOTTEN;
    return false;
}

/* Each time may at most double, as a batch that was preempted, or that took memory, is no guide. */
void offload_note_host(offload_times *self, double work, int64_t took_ns) {
    const double each = (double)took_ns / work;
    self->host_ns = self->host_ns > 0 ? (self->host_ns + fmin(each, 3 * self->host_ns)) / 2 : each;
}

int offload_run(offload_times *self, backend *on, const peak_task *tasks, size_t count,
                const peak_result **results) {
    const confirmer_table *table = on->table->confirmer;
    const int64_t began = now_ns();
    const int taken = table->start(on->handle, tasks, count);
    for (int code = BACKEND_BUSY; taken > 0 && code == BACKEND_BUSY;) {
        eventcount_nap(NULL, 0, began);
        const bool late = backend_is_late(on, began);
        code = backend_answer(on, table->collect(on->handle, results), late);
        TRY(code);
    }
    const double most = 2 * fmax(self->device_ns, LEAST_DEVICE_NS);
    self->device_ns =
        taken > 0 ? fmin((double)(now_ns() - began) * (double)count / taken, most) : most;
    return taken;
}
