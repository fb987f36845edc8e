#include "plugin/confirm/offload.h"

/* A batch takes about this long on a fast card. Peaks that the host can confirm within a deadline
 * of 1 ms thus never wait for a GPU. */
#define LEAST_DEVICE_NS 1e6

/* The device's time is taken to fall by this share whenever it is passed over, so that it is tried
 * again now and then. */
#define FORGOTTEN (1 / 64.0)

bool offload_is_quicker(offloader *self, const backend_set *backends, double work) {
    const uint32_t wanted = backends->wanted->cuda_confirm;
    const double on_host = self->host_ns * work;
    if (!backends->current->table->confirmer || wanted == CONFIRM_ON_HOST || self->on)
        return false;
    if (wanted == CONFIRM_ON_DEVICE || on_host > fmax(self->device_ns, LEAST_DEVICE_NS))
        return true;
    if (on_host > LEAST_DEVICE_NS)
        self->device_ns *= 1 - FORGOTTEN;
    return false;
}

/* Either time may at most double, as a batch that was preempted, or that took memory, is no guide.
 */
void offload_note_host(offloader *self, double work, int64_t took_ns) {
    const double each = (double)took_ns / work;
    self->host_ns = self->host_ns > 0 ? (self->host_ns + fmin(each, 3 * self->host_ns)) / 2 : each;
}

static void note_device(offloader *self, double took_ns) {
    self->device_ns = fmin(took_ns, 2 * fmax(self->device_ns, LEAST_DEVICE_NS));
}

int offload_start(offloader *self, backend *on, const peak_task *tasks, size_t count) {
    self->began_ns = now_ns();
    const int taken = on->table->confirmer->start(on->handle, tasks, count);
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
    note_device(self, (double)(now_ns() - self->began_ns) / self->share);
    return code;
}

void offload_discard(offloader *self) {
    for (const peak_result *results = NULL;
         self->on && offload_poll(self, &results) == BACKEND_BUSY;)
        eventcount_nap(NULL, 0, self->began_ns);
}
