#include "host_dsp/fft/planner.h"

#include <pthread.h>

/* FFTW has one planner for the process, so instances take turns even if no lock is lent. */
static pthread_mutex_t planner = PTHREAD_MUTEX_INITIALIZER;

void planner_lock(const backend_host *host) {
    if (host->lock_planner)
        host->lock_planner(host->planner_context);
    pthread_mutex_lock(&planner);
}

void planner_unlock(const backend_host *host) {
    pthread_mutex_unlock(&planner);
    if (host->unlock_planner)
        host->unlock_planner(host->planner_context);
}
