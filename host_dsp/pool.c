#include "host_dsp/pool.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "backend/ring.h"

/* About what a thread gets through in the time that it takes to wake one, and to bring in one that
 * is awake. */
enum { WORK_WORTH_WAKING = 32768, WORK_WORTH_SHARING = 4096 };

/* Calls come in runs, and waking a thread costs about this much, so it stays awake as long. */
enum { AWAKE_NS = 50000 };

/* Each thread starts on the same part of every call's tasks, as its cache has what the last call
 * left there. It then helps with the other parts. */
typedef struct {
    _Alignas(64) atomic_size_t next; /* in a cache line of its own */
    size_t end;
    thread_pool *pool;
    pthread_t thread; /* but for the first, which is the caller's */
} thread_part;

struct thread_pool {
    pthread_mutex_t lock; /* for sleeping alone */
    pthread_cond_t wake, done;
    uint32_t helpers;  /* threads besides the caller */
    atomic_uint seats; /* helpers still wanted for this call; a seat's number is its `worker` */
    atomic_uint busy, asleep;
    atomic_bool stop, caller_sleeps;

    pool_task *run;
    void *context;
    uint32_t part_count; /* in this call */
    thread_part parts[];
};

bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const bool started = pthread_create(thread, NULL, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

static void work_through(const thread_part *home, uint32_t worker) {
    thread_pool *pool = home->pool;
    for (uint32_t i = 0; i < pool->part_count; i++) {
        thread_part *part = &pool->parts[(size_t)(home - pool->parts + i) % pool->part_count];
        if (part->next >= part->end) /* looking costs its owner less than taking */
            continue;
        for (size_t task; (task = atomic_fetch_add(&part->next, 1)) < part->end;)
            pool->run(pool->context, task, worker);
    }
}

static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* It counts as busy before it takes a seat, so the caller cannot leave in between. */
static bool take_seat(const thread_part *home) {
    thread_pool *pool = home->pool;
    pool->busy++;
    unsigned seat = pool->seats;
    while (seat > 0 && !atomic_compare_exchange_weak(&pool->seats, &seat, seat - 1))
        continue;
    if (seat > 0)
        work_through(home, seat);
    if (--pool->busy == 0 && pool->caller_sleeps) {
        pthread_mutex_lock(&pool->lock);
        pthread_cond_signal(&pool->done);
        pthread_mutex_unlock(&pool->lock);
    }
    return seat > 0;
}

static void *help(void *argument) {
    const thread_part *home = argument;
    thread_pool *pool = home->pool;
    for (int64_t awake_until = 0; !pool->stop;) {
        if (pool->seats > 0) {
            awake_until = take_seat(home) ? nanoseconds() + AWAKE_NS : awake_until;
        } else if (nanoseconds() >= awake_until) {
            pthread_mutex_lock(&pool->lock);
            pool->asleep++;
            while (pool->seats == 0 && !pool->stop)
                pthread_cond_wait(&pool->wake, &pool->lock);
            pool->asleep--;
            pthread_mutex_unlock(&pool->lock);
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
        aligned_alloc(_Alignof(thread_pool), sizeof *pool + workers * sizeof *pool->parts);
    if (!pool)
        return NULL;
    *pool = (thread_pool){0};
    for (uint32_t i = 0; i < workers; i++)
        pool->parts[i] = (thread_part){.pool = pool};
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->wake, NULL);
    pthread_cond_init(&pool->done, NULL);
    for (; pool->helpers + 1 < workers; pool->helpers++) {
        thread_part *home = &pool->parts[pool->helpers + 1];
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
    pthread_mutex_lock(&pool->lock);
    pool->stop = true;
    pthread_cond_broadcast(&pool->wake);
    pthread_mutex_unlock(&pool->lock);
    for (uint32_t i = 1; i <= pool->helpers; i++)
        pthread_join(pool->parts[i].thread, NULL);
    pthread_cond_destroy(&pool->done);
    pthread_cond_destroy(&pool->wake);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

uint32_t pool_workers(const thread_pool *pool) {
    return pool->helpers + 1;
}

static void wake_helpers(thread_pool *pool, uint32_t wanted) {
    const uint32_t asleep = pool->asleep, awake = pool->helpers - asleep;
    if (wanted <= awake)
        return;
    pthread_mutex_lock(&pool->lock); /* one that is about to sleep has then done so */
    pthread_mutex_unlock(&pool->lock);
    if (2 * (wanted - awake) > asleep)
        pthread_cond_broadcast(&pool->wake);
    else
        for (uint32_t i = awake; i < wanted; i++)
            pthread_cond_signal(&pool->wake);
}

static void await_helpers(thread_pool *pool) {
    const int64_t awake_until = nanoseconds() + AWAKE_NS;
    while (pool->busy > 0 && nanoseconds() < awake_until)
        continue;
    pthread_mutex_lock(&pool->lock);
    pool->caller_sleeps = true;
    while (pool->busy > 0)
        pthread_cond_wait(&pool->done, &pool->lock);
    pool->caller_sleeps = false;
    pthread_mutex_unlock(&pool->lock);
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
    pool->part_count = (uint32_t)most;
    for (size_t i = 0; i < most; i++) {
        atomic_store_explicit(&pool->parts[i].next, count * i / most, memory_order_relaxed);
        pool->parts[i].end = count * (i + 1) / most;
    }
    pool->seats = (uint32_t)workers - 1;
    wake_helpers(pool, (uint32_t)workers - 1);
    work_through(pool->parts, 0);
    pool->seats = 0;
    await_helpers(pool);
}
