/* A thread pool that runs numbered tasks. Its threads sleep when no calls are coming. */
#ifndef HOST_DSP_POOL_H
#define HOST_DSP_POOL_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts a thread with all signals blocked, as they belong to the application's own threads. */
bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument);

typedef struct thread_pool thread_pool;

/* Tasks with the same `worker` never run at once, so `worker` can index scratch memory. */
typedef void pool_task(void *context, size_t task, uint32_t worker);

/* `workers` counts the calling thread; 0 means one for each core that the process may use.
 * Returns NULL if memory or threads run out. */
thread_pool *pool_create(uint32_t workers);
void pool_destroy(thread_pool *pool);
uint32_t pool_workers(const thread_pool *pool);

/* Runs tasks 0 ... count - 1 and returns when all are done. `work` is roughly their total in
 * samples, and decides how many threads are worth waking. One caller at a time. */
void pool_run(thread_pool *pool, pool_task *run, void *context, size_t count, uint64_t work);

#endif
