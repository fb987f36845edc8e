/* An event count: how one thread tells another that something has changed, whether that one sleeps
 * or spins.
 *
 * Read the count, look at the state, then wait with what was read: no change is missed. */
#ifndef PLUGIN_RUNTIME_EVENTCOUNT_H
#define PLUGIN_RUNTIME_EVENTCOUNT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define NEVER INT64_MAX

typedef struct {
    _Alignas(64) atomic_uint count;
    atomic_uint sleepers;
} eventcount;

/* Nanoseconds on a clock that only runs forward. */
int64_t now_ns(void);

static inline unsigned eventcount_read(eventcount *self) {
    return atomic_load(&self->count);
}

void eventcount_notify(eventcount *self);

/* Polls until the deadline, yielding the core. Returns whether the count has moved. */
bool eventcount_linger(eventcount *self, unsigned seen, int64_t deadline_ns);

/* Returns when the count has moved on from `seen`, at the deadline, or now and then sooner. */
void eventcount_wait(eventcount *self, unsigned seen, int64_t deadline_ns, bool spin);

/* Pauses between polls of a GPU that began at `since_ns`: at first not at all, then for 1/16 of the
 * time so far. A move of the count, which may be NULL, ends the pause. */
void eventcount_nap(eventcount *self, unsigned seen, int64_t since_ns);

#endif
