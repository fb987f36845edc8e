#include "plugin/runtime/eventcount.h"

#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    NS_PER_SECOND = 1000000000,
    SPIN_NS = 100000, /* a frame's job is over sooner than a sleep would be */
    NAP_NS = 50000,   /* the least time between polls of a longer job */
};

int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

void eventcount_notify(eventcount *self) {
    atomic_fetch_add(&self->count, 1);
    if (atomic_load(&self->sleepers) > 0)
        syscall(SYS_futex, &self->count, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

bool eventcount_linger(eventcount *self, unsigned seen, int64_t deadline_ns) {
    while (eventcount_read(self) == seen && now_ns() < deadline_ns)
        sched_yield();
    return eventcount_read(self) != seen;
}

void eventcount_wait(eventcount *self, unsigned seen, int64_t deadline_ns, bool spin) {
    if (spin) {
        while (eventcount_read(self) == seen && now_ns() < deadline_ns)
            continue;
        return;
    }
    const struct timespec deadline = {deadline_ns / NS_PER_SECOND, deadline_ns % NS_PER_SECOND};
    atomic_fetch_add(&self->sleepers, 1);
    syscall(SYS_futex, &self->count, FUTEX_WAIT_BITSET_PRIVATE, seen,
            deadline_ns == NEVER ? NULL : &deadline, NULL, FUTEX_BITSET_MATCH_ANY);
    atomic_fetch_sub(&self->sleepers, 1);
}

void eventcount_nap(eventcount *self, unsigned seen, int64_t since_ns) {
    eventcount silent = {0};
    const int64_t now = now_ns(), waited = now - since_ns;
    if (waited > SPIN_NS)
        eventcount_wait(self ? self : &silent, self ? seen : 0, now + NAP_NS + waited / 16, false);
}
