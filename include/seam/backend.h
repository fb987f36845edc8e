/* The table through which the core drives a back end. Back ends measure; the core decides.
 *
 * A call that can fail returns a PEAKTAG_ code, after giving its message to host->fail(). Calls
 * marked [engine] come from the instance's own thread. The others may come from any one thread at
 * a time, and may overlap [engine] calls on other banks. */
#ifndef SEAM_BACKEND_H
#define SEAM_BACKEND_H

#include "peaktag/peaktag.h"
#include "seam/segments.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Raise this with any change under seam/: a library built for another version is refused. */
#define BACKEND_VERSION 1
#define BACKEND_SYMBOL "peaktag_cuda_backend"
#define BACKEND_MAX_SLOTS 4
#define BACKEND_BUSY 1

/* Whether a GPU keeps a copy of the ring, or reads the host's where it lies. */
typedef enum { STAGING_AUTO, STAGING_COPY, STAGING_NONE } ring_staging;

/* What the core lends a back end. It outlives the back end. */
typedef struct {
    int (*fail)(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));
    struct thread_pool *pool;
    void (*lock_planner)(void *context); /* the application's, or NULL */
    void (*unlock_planner)(void *context);
    void *planner_context;
    int device;
    bool spin; /* the lowest latency is worth a busy core, or a waiting kernel */
    ring_staging staging;
    bool force_cufft;
    bool debug;
} backend_host;

/* What a back end made of a plan. */
typedef struct {
    job_limit limit;
    uint32_t slots; /* jobs that may be in flight at once */
    uint64_t host_bytes, device_bytes;
    char method[160];
} bank_shape;

typedef struct {
    uint32_t version;
    const char *name;
    bool on_gpu;

    int (*open)(const backend_host *host, void **backend, char *device, size_t device_capacity);
    /* Gives the ring, once, before the first job. It outlives the back end. Says how much
     * device memory its copy takes. */
    int (*attach)(void *backend, const sample_ring *ring, uint64_t *device_bytes);
    void (*close)(void *backend);

    /* The plan outlives the bank, and the bank is closed before the back end. */
    int (*open_bank)(void *backend, const bank_plan *plan, void **bank, bank_shape *shape);
    void (*close_bank)(void *bank);

    /* [engine] Starts a job in a free slot. A back end on the CPU finishes it too. */
    int (*start)(void *bank, uint32_t slot, const search_job *job);
    /* [engine] BACKEND_BUSY, or the result, which is valid until the slot starts again. */
    int (*collect)(void *bank, uint32_t slot, search_result *result);
    /* [engine] Optional. Nothing is waiting, so work may be done ahead for the next frame. */
    int (*rest)(void *bank);
} backend_table;

#ifdef __cplusplus
}
#endif

#endif
