/* The table through which the core drives a back end.
 *
 * A call that can fail returns a PEAKTAG_ code, after giving its message to host->fail(). Calls
 * marked [engine] come from the instance's own thread, and [sink] and [source] are as in
 * peaktag.h. The others may come from any thread, and may overlap calls on other banks. */
#ifndef BACKEND_BACKEND_H
#define BACKEND_BACKEND_H

#include "backend/channels.h"
#include "backend/cross.h"
#include "backend/stages.h"
#include "peaktag/peaktag.h"

/* Raise this with any change under backend/, rules/ or peaks/: a library built for another version
 * is refused. */
#define BACKEND_VERSION 13
#define BACKEND_SYMBOL "peaktag_cuda_backend"
#define BACKEND_MAX_SLOTS 4
#define BACKEND_BUSY 1
#define BACKEND_AGAIN 2 /* a job had too little room, and has just been started again */

/* Whether a GPU keeps a copy of the ring, or reads the host's ring in place. */
typedef enum { STAGING_AUTO, STAGING_COPY, STAGING_NONE } ring_staging;

/* The services and options that the core gives a back end. They outlive the back end. */
typedef struct {
    int (*fail)(int code, const char *format, ...) __attribute__((format(printf, 2, 3)));
    struct thread_pool *pool;
    void (*lock_planner)(void *context); /* the application's, or NULL */
    void (*unlock_planner)(void *context);
    void *planner_context;
    int device;
    uint32_t banks; /* at opening; they share the memory for jobs */
    bool spin;      /* the lowest latency is worth a busy core, or a waiting kernel */
    ring_staging staging;
    bool force_cufft;
    bool may_confirm; /* the confirmer may be given tasks */
    bool debug;
    bool device_input;
    const stage_chain *sample_stages, *score_stages;
} backend_host;

/* The limits and the memory of a bank on one back end. */
typedef struct {
    job_limit limit, whitened_limit;
    uint32_t slots; /* jobs that may be in flight at once */
    uint64_t host_bytes, device_bytes;
    uint64_t shared_bytes; /* on the host too, but one block serves all of a back end's banks */
    char method[160];
} bank_shape;

/* Access to samples that only the device has: those pushed there, and its stages' output. */
typedef struct {
    /* [sink] Queues the copy of all of the input to a position. */
    int (*push)(void *backend, uint64_t position, const peaktag_cuda_input *input);
    /* [source] Copies samples that have arrived to memory of any kind, and waits for that. */
    int (*copy_out)(void *backend, uint64_t position, size_t count, void *to);
    /* [engine] Queues a copy into the host's searched ring, at once or behind all of the input. */
    int (*fetch)(void *backend, uint64_t begin, uint64_t end, bool behind_input);
    /* [engine] BACKEND_BUSY until every fetch has arrived. */
    int (*fetched)(void *backend);
    /* [engine] Writes the names of the stages that have begun a block and not ended it. */
    void (*name_busy_stages)(void *backend, char *text, size_t capacity);
} resident_table;

/* Makes surfaces on the device, from samples that finished jobs have read. Each painter's calls
 * come from one thread, and may overlap any others. */
typedef struct {
    /* The plan is for one channel. */
    int (*open)(void *backend, const bank_plan *plan, uint32_t channel, uint32_t columns,
                void **painter, bank_shape *shape);
    int (*add)(void *painter, const search_job *job, const surface_columns *columns);
    /* Waits, hands the surface over, and starts an empty one. */
    int (*show)(void *painter, const peaktag_picture *picture);
    void (*close)(void *painter);
} painter_table;

/* Confirms candidates on the device, by the code under peaks/. peaks/decide/task.h has the two
 * types. */
struct peak_task;
struct peak_result;
typedef struct {
    /* [engine] Starts the first tasks, as many as it has memory for, and returns how many. They are
     * of one stretch, have no overlap, and read only samples that finished jobs have read. It keeps
     * no pointer into them. */
    int (*start)(void *backend, const struct peak_task *tasks, size_t count);
    /* [engine] BACKEND_BUSY, or a result for each, which is valid until the next start. */
    int (*collect)(void *backend, const struct peak_result **results);
} confirmer_table;

typedef struct {
    uint32_t version;
    const char *name;
    bool on_gpu;

    int (*open)(const backend_host *host, void **backend, char *device, size_t device_capacity);
    /* Gives the rings, once, before the first job. They outlive the back end. Says how much
     * device memory they take. */
    int (*attach)(void *backend, const ring_pair *rings, uint64_t *device_bytes);
    void (*close)(void *backend);

    /* The plan outlives the bank, and the bank is closed before the back end. */
    int (*open_bank)(void *backend, const bank_plan *plan, void **bank, bank_shape *shape);
    void (*close_bank)(void *bank);

    /* [engine] Starts a job in a free slot. A back end on the CPU finishes it too. */
    int (*start)(void *bank, uint32_t slot, const search_job *job);
    /* [engine] BACKEND_BUSY, BACKEND_AGAIN, or the result. That is valid until the slot starts
     * again or, on the CPU, until any job does. */
    int (*collect)(void *bank, uint32_t slot, search_result *result);
    /* [engine] Optional. No samples are waiting, so the back end may prepare the next frame. */
    int (*rest)(void *bank);
    /* [engine] Records the running mean for remove_dc and runs the stages on samples, before any
     * job that starts later. */
    int (*feed)(void *backend, const stage_feed *feed);

    const channeliser_table *channels;
    const cross_table *cross;

    /* NULL on the CPU. */
    const resident_table *resident;
    const painter_table *painter;
    const confirmer_table *confirmer;
} backend_table;

#endif
