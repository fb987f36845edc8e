#include "host_dsp/pool.h"

#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "backend/integers.h"

/* The work, in samples, that pays for waking a thread, and for using one that is already awake. */
enum { WORK_WORTH_WAKING = 32768, WORK_WORTH_SHARING = 4096 };

/* Calls come in bursts, so an idle thread spins for about as long as waking it would take. */
enum { AWAKE_NS = 50000 };

/* A thread's share of a call's tasks. It starts on the same share in every call, which keeps its
 * cache warm, and then helps with the other shares. */
typedef struct {
    _Alignas(64) atomic_size_t next; /* in a cache line of its own */
    size_t end;
    thread_pool *pool;
    pthread_t thread; /* unused in share 0, which is the caller's */
} task_share;

struct thread_pool {
    uint32_t helpers;  /* threads besides the caller */
    atomic_uint seats; /* helpers still wanted for this call; a seat's number is its `worker` */
    atomic_uint busy, asleep;
    atomic_bool stop, caller_sleeps;

    pool_task *run;
    void *context;
    uint32_t share_count; /* in this call */
    task_share shares[];
};

bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

static void work_through(const task_share *home, uint32_t worker) {
    thread_pool *pool = home->pool;
    for (uint32_t i = 0; i < pool->share_count; i++) {
        task_share *share = &pool->shares[(size_t)(home - pool->shares + i) % pool->share_count];
        if (share->next >= share->end) /* a load disturbs the owner's cache less than an add */
            continue;
        for (size_t task; (task = atomic_fetch_add(&share->next, 1)) < share->end;)
            pool->run(pool->context, task, worker);
    }
}

static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Returns at once unless the word has that value, and now and then for no reason. */
static void sleep_while(atomic_uint *word, unsigned value) {
    syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, value, NULL, NULL, 0);
}

/* Wakes up to so many of the threads that sleep on the word. They start at once, as they take no
 * lock. */
static void wake(atomic_uint *word, uint32_t threads) {
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, threads, NULL, NULL, 0);
}

/* A helper counts as busy before it takes a seat, so that pool_run() cannot return in between. */
static bool take_seat(const task_share *home) {
    thread_pool *pool = home->pool;
    pool->busy++;
    unsigned seat = pool->seats;
    while (seat > 0 && !atomic_compare_exchange_weak(&pool->seats, &seat, seat - 1))
        continue;
    if (seat > 0)
        work_through(home, seat);
    if (--pool->busy == 0 && pool->caller_sleeps)
        wake(&pool->busy, 1);
    return seat > 0;
}

static void *help(void *argument) {
    const task_share *home = argument;
    thread_pool *pool = home->pool;
    for (int64_t awake_until = 0; !pool->stop;) {
        if (pool->seats > 0) {
            awake_until = take_seat(home) ? nanoseconds() + AWAKE_NS : awake_until;
        } else if (nanoseconds() >= awake_until) {
            pool->asleep++;
            sleep_while(&pool->seats, 0);
            pool->asleep--;
        }
    }
    return NULL;
}

static uint32_t usable_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (uint32_t)CPU_COUNT(&cores) : 1;
}

thread_pool *pool_create(uint32_t workers) {
    if (workers == 0)
        workers = usable_cores();
    thread_pool *pool =
        aligned_alloc(_Alignof(thread_pool), sizeof *pool + workers * sizeof *pool->shares);
    if (!pool)
        return NULL;
    *pool = (thread_pool){0};
    for (uint32_t i = 0; i < workers; i++)
        pool->shares[i] = (task_share){.pool = pool};
    for (; pool->helpers + 1 < workers; pool->helpers++) {
        task_share *home = &pool->shares[pool->helpers + 1];
        if (!thread_start(&home->thread, help, home)) {
            pool_destroy(pool);
            return NULL;
        }
    }
    return pool;
}

void pool_destroy(thread_pool *pool) {
    if (!pool)
        return;
    pool->stop = true;
    pool->seats = pool->helpers; /* so that none goes to sleep; no tasks are left */
    wake(&pool->seats, pool->helpers);
    for (uint32_t i = 1; i <= pool->helpers; i++)
        pthread_join(pool->shares[i].thread, NULL);
    free(pool);
}

uint32_t pool_workers(const thread_pool *pool) {
    return pool->helpers + 1;
}

static void await_helpers(thread_pool *pool) {
    const int64_t awake_until = nanoseconds() + AWAKE_NS;
    while (pool->busy > 0 && nanoseconds() < awake_until)
        continue;
    pool->caller_sleeps = true;
    for (unsigned busy; (busy = pool->busy) > 0;)
        sleep_while(&pool->busy, busy);
    pool->caller_sleeps = false;
}

void pool_run(thread_pool *pool, pool_task *run, void *context, size_t count, uint64_t work) {
    const uint64_t awake = min_u64(pool->helpers + 1 - pool->asleep, work / WORK_WORTH_SHARING);
    const uint64_t most = min_u64(count, pool->helpers + 1);
    const uint64_t workers = min_u64(most, max_u64(awake, work / WORK_WORTH_WAKING));
    if (workers <= 1) {
        for (size_t task = 0; task < count; task++)
            run(context, task, 0);
        return;
    }
    pool->run = run;
    pool->context = context;
    pool->share_count = (uint32_t)most;
    for (size_t i = 0; i < most; i++) {
        atomic_store_explicit(&pool->shares[i].next, count * i / most, memory_order_relaxed);
        pool->shares[i].end = count * (i + 1) / most;
    }
    pool->seats = (uint32_t)workers - 1;
    const uint32_t spinning = pool->helpers - pool->asleep;
    if (workers - 1 > spinning)
        wake(&pool->seats, (uint32_t)workers - 1 - spinning);
    work_through(pool->shares, 0);
    pool->seats = 0;
    await_helpers(pool);
}
