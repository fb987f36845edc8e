#include <criterion/criterion.h>
#include <stdatomic.h>

#include "host_dsp/pool.h"

enum { WORKERS = 5, MOST_TASKS = 37 };

typedef struct {
    atomic_uint runs[MOST_TASKS], running[WORKERS];
    atomic_bool shared_a_worker;
} tally;

static void count_run(void *context, size_t task, uint32_t worker) {
    tally *self = context;
    if (self->running[worker]++ > 0)
        self->shared_a_worker = true;
    for (int i = 0; i < 1000; i++)
        self->runs[task]++;
    self->running[worker]--;
}

/* With fewer tasks than threads, and with too little work for them all, parts have no thread. */
Test(pool, runs_each_task_once_however_many_threads_join) {
    thread_pool *pool = pool_create(WORKERS);
    cr_assert_not_null(pool);
    for (size_t count = 0; count <= MOST_TASKS; count++) {
        for (uint64_t work = 1 << 20; work >= 1024; work /= 2) {
            tally all = {0};
            pool_run(pool, count_run, &all, count, work);
            for (size_t task = 0; task < MOST_TASKS; task++)
                cr_assert_eq(all.runs[task], task < count ? 1000 : 0, "task %zu of %zu", task,
                             count);
            cr_assert_not(all.shared_a_worker);
        }
    }
    pool_destroy(pool);
}
