#include "plugin/live/lapack.h"

#include <dlfcn.h>
#include <pthread.h>

#include "plugin/error.h"

#define LAPACK "liblapack.so.3" /* packaging/make-deb names its packages */

/* Fortran passes each string's length after the other arguments. */
static void (*cpotrf)(const char *triangle, const int *order, float complex *matrix,
                      const int *pitch, int *fault, size_t);
static void (*ctrsv)(const char *triangle, const char *transpose, const char *diagonal,
                     const int *order, const float complex *matrix, const int *pitch,
                     float complex *vector, const int *step, size_t, size_t, size_t);

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock(void) {
    pthread_mutex_lock(&mutex);
}

static void unlock(void) {
    pthread_mutex_unlock(&mutex);
}

/* The serial OpenBLAS hands out its work buffers without a lock. Our mutex cannot hold back its
 * other users in the process, such as NumPy, so we take a private copy of that build. */
static void *open_library(void) {
    void *shared = dlopen(LAPACK, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    int (*is_parallel)(void) = shared ? dlsym(shared, "openblas_get_parallel") : NULL;
    return is_parallel && !is_parallel() ? dlmopen(LM_ID_NEWLM, LAPACK, RTLD_NOW) : shared;
}

int lapack_load(void) {
    lock();
    if (!ctrsv) {
        void *library = open_library();
        cpotrf = library ? dlsym(library, "cpotrf_") : NULL;
        ctrsv = cpotrf ? dlsym(library, "ctrsv_") : NULL;
        if (ctrsv)
            pthread_atfork(lock, unlock, unlock);
    }
    const bool is_loaded = ctrsv != NULL;
    unlock();
    if (is_loaded)
        return PEAKTAG_OK;
    return fail(PEAKTAG_ERROR_SETTINGS, "clutter needs LAPACK (%s); install libopenblas0",
                dlerror()); // NOLINT(concurrency-mt-unsafe): glibc keeps it for each thread
}

bool lapack_factorise(float complex *matrix, int order) {
    int fault = 0;
    lock();
    cpotrf("L", &order, matrix, &order, &fault, 1);
    unlock();
    return fault == 0;
}

void lapack_solve(const float complex *factor, int pitch, int order, float complex *vector) {
    const int step = 1;
    lock();
    ctrsv("L", "N", "N", &order, factor, &pitch, vector, &step, 1, 1, 1);
    ctrsv("L", "C", "N", &order, factor, &pitch, vector, &step, 1, 1, 1);
    unlock();
}
