/* How one thread tells another that something has changed, whether that one sleeps or spins.
 *
 * Read the bell, look at the state, then wait with what was read: no ring is missed. */
#ifndef PLUGIN_RUNTIME_EVENTCOUNT_H
#define PLUGIN_RUNTIME_EVENTCOUNT_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define NEVER INT64_MAX

typedef struct {
    _Alignas(64) atomic_uint rings;
    atomic_uint sleepers;
} bell;

/* Nanoseconds on a clock that only runs forward. */
int64_t now_ns(void);

static inline unsigned bell_read(bell *self) {
    return atomic_load(&self->rings);
}

void bell_ring(bell *self);

/* Stays awake for a moment, and gives way to any thread that wants the core. Returns whether the
 * bell rang. */
bool bell_linger(bell *self, unsigned seen, int64_t deadline_ns);

/* Returns when the bell has rung since it read `seen`, at the deadline, or now and then sooner. */
void bell_wait(bell *self, unsigned seen, int64_t deadline_ns, bool spin);

/* One pause of a thread that polls a GPU, which it has been doing since then. At first it does not
 * sleep at all. The bell, which may be NULL, cuts it short. */
void bell_nap(bell *self, unsigned seen, int64_t since_ns);

#endif
