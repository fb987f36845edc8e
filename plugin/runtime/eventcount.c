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
    NAP_NS = 50000,   /* between looks at a longer job, at the least */
};

int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

void bell_ring(bell *self) {
    atomic_fetch_add(&self->rings, 1);
    if (atomic_load(&self->sleepers) > 0)
        syscall(SYS_futex, &self->rings, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

bool bell_linger(bell *self, unsigned seen, int64_t deadline_ns) {
    while (bell_read(self) == seen && now_ns() < deadline_ns)
        sched_yield();
    return bell_read(self) != seen;
}

void bell_wait(bell *self, unsigned seen, int64_t deadline_ns, bool spin) {
    if (spin) {
        while (bell_read(self) == seen && now_ns() < deadline_ns)
            continue;
        return;
    }
    const struct timespec deadline = {deadline_ns / NS_PER_SECOND, deadline_ns % NS_PER_SECOND};
    atomic_fetch_add(&self->sleepers, 1);
    syscall(SYS_futex, &self->rings, FUTEX_WAIT_BITSET_PRIVATE, seen,
            deadline_ns == NEVER ? NULL : &deadline, NULL, FUTEX_BITSET_MATCH_ANY);
    atomic_fetch_sub(&self->sleepers, 1);
}

void bell_nap(bell *self, unsigned seen, int64_t since_ns) {
    bell silent = {0};
    const int64_t now = now_ns(), waited = now - since_ns;
    if (waited > SPIN_NS)
        bell_wait(self ? self : &silent, self ? seen : 0, now + NAP_NS + waited / 16, false);
}
