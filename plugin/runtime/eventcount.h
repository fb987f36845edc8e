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

/* Stays awake for a moment, and gives way to any thread that wants the core. Returns whether the
 * count moved. */
bool eventcount_linger(eventcount *self, unsigned seen, int64_t deadline_ns);

/* Returns when the count has moved on from `seen`, at the deadline, or now and then sooner. */
void eventcount_wait(eventcount *self, unsigned seen, int64_t deadline_ns, bool spin);

/* One pause of a thread that polls a GPU, which it has been doing since then. At first it does not
 * sleep at all. The count, which may be NULL, cuts it short. */
void eventcount_nap(eventcount *self, unsigned seen, int64_t since_ns);

#endif
