/* peaktag as one step of a GPU pipeline: input from the device, the user's own stages, and views.
 *
 * The calls are in libpeaktag, and peaktag.h's rules for threads and structs hold here. No CUDA
 * header is needed: a `struct CUstream_st *` is a cudaStream_t or a CUstream, and so for events.
 * Streams, events and all device memory, belong to the primary context of
 * the `device` that the settings name, which is the one that CUDA's runtime uses. */
#ifndef PEAKTAG_CUDA_H
#define PEAKTAG_CUDA_H

#include "peaktag.h"

#ifdef __cplusplus
extern "C" {
#endif

struct CUstream_st;
struct CUevent_st;

/* ---- Device input, for an instance opened with cuda.input = "device" ---- */

typedef struct {
    size_t size;
    const void *samples; /* on the device, in the `format` of the settings */
    size_t count;

    /* The samples are copied on this stream, behind the work that makes them, so later work on it
     * may write over them. NULL is the default stream. */
    struct CUstream_st *stream;
    /* Or, if this is set, on a stream of peaktag's once it has happened. Record it first. */
    struct CUevent_st *ready;
    /* If this is set and any samples are taken, peaktag records it behind their copy. */
    struct CUevent_st *released;
} peaktag_cuda_input;

/* [sink] Like peaktag_push(). It queues the copy, and waits for nothing. The host has no copy of
 * the samples, so the CPU cannot take over from a GPU that fails. Searches queue behind
 * the work that makes the samples, and that counts towards cuda.timeout.
 *
 * The `samples` of peaktag_pull() may then be device memory too. They are there when it returns,
 * and no work of the caller's may still be using that memory when it is called. */
PEAKTAG_API int peaktag_cuda_push(peaktag *instance, const peaktag_cuda_input *input,
                                  size_t *taken);

/* ---- Stages ----
 *
 *     input -> stages on samples -> history -> correlation -> stages on scores -> peaks
 *
 * Each has a stream and an output buffer of its own, and peaktag orders them with events. Blocks
 * come in any size, so an output must not depend on where they are cut. */

enum { PEAKTAG_STAGE_SAMPLES = 1, PEAKTAG_STAGE_SCORES = 2 };

/* One call's work. The arrays do not overlap, and are on the device unless the twin is called.
 *
 * Samples are I, Q pairs scaled to +-1, as [sample][channel]. `in` has the stage's `history` before
 * it, which is 0 on a restart. Blocks follow each other until the next restart. Behind a delay they
 * start before a stretch's first sample, and zeros after its last one push the tail out.
 *
 * Scores are s(n), as [channel][reference][lag] with `pitch` from one row to the next. A block has
 * one dwell or some lags, of references of one length. `out` is clamped to 0 ... 1. */
typedef struct {
    size_t size;
    struct CUstream_st *stream; /* to queue the work on, without waiting for it */
    const float *in;
    float *out;
    size_t count;  /* of samples or lags */
    int64_t index; /* of the sample or lag that in[0] stands for */
    uint32_t channels;

    uint32_t restart; /* samples: 1 if these do not follow the last block's */

    uint32_t references; /* scores, as are the next two */
    const char *const *names;
    size_t pitch;
} peaktag_block;

/* A stage's functions return NULL, or the cause of a failure, which peaktag copies and reports with
 * the stage's name. No two are called at once, but each may be on a different thread. None may call
 * peaktag on the same instance, or leave another device current. */
typedef struct {
    size_t size;
    uint32_t kind;
    uint32_t history; /* samples: how many before in[0] it reads */
    uint32_t delay;   /* samples: how far its output lags. peaktag undoes that, so tags stay put */
    void *state;

    /* Optional: takes what the stage needs on the GPU, which is the thread's current device. If its
     * runtime must own the stream, it puts that one in *stream. */
    const char *(*start)(void *state, struct CUstream_st **stream);
    const char *(*run)(void *state, const peaktag_block *block);
    /* Optional: undoes a start that succeeded, once the stream is idle; unless the GPU has hung. */
    void (*stop)(void *state);

    /* Optional: does on the CPU what `run` does. Without it there is no fallback. */
    const char *(*twin)(void *state, const peaktag_block *block);
    /* Optional: the last call, for any stage that was made. */
    void (*close)(void *state);
} peaktag_stage;

typedef struct {
    size_t size;
    const char *arguments; /* as they were given, or "" */
    void *context;         /* as it was given, or NULL */
    double sample_rate;
    uint32_t channels;
    uint32_t device;     /* the GPU's number, for a runtime that keeps its own choice */
    size_t most_samples; /* in a block of samples */
} peaktag_stage_setup;

/* Sets a stage's fields, which start as 0, one by one: an older library's struct ends at its
 * `size`. It needs no GPU. */
typedef const char *peaktag_stage_maker(const peaktag_stage_setup *setup, peaktag_stage *stage);

/* What a shared object in the settings' `stages` defines. */
PEAKTAG_API peaktag_stage_maker peaktag_make_stage;

/* For the `stages` of a peaktag_setup. */
typedef struct peaktag_stage_entry {
    size_t size;
    const char *name;
    peaktag_stage_maker *make;
    const char *arguments;
    void *context;
} peaktag_stage_entry;

/* ---- Views ----
 *
 * A view paints one reference's lag x frequency surface over the newest history, or the newest
 * dwell. It works on its caller's thread and a stream of its own, and the search never waits for
 * it. Each view's calls come from one thread, and it is closed before its instance.
 *
 * Given a live reference's name, it shows the newest block's map, clutter cancelled, in host
 * memory. Maps are kept from when the view opens. The reference's own channel has none. */

typedef struct peaktag_view peaktag_view;

typedef struct {
    size_t size;
    const peaktag_reference *reference;
    uint32_t channel;
    uint32_t columns; /* of each picture */

    /* What peaktag_view_open() says of the rows. */
    uint32_t frequencies;
    double lowest, step;            /* in Hz */
    uint32_t is_live, live_channel; /* whether it is a live reference, and of which channel */
} peaktag_view_setup;

typedef struct {
    size_t size;

    /* Where the scores go, as floats, [frequency][column]. A column is the highest of its lags. */
    unsigned int pixel_buffer; /* of the thread's OpenGL context, by CUDA interop; or 0 */
    float *surface;            /* or else in host memory */
    float *trace;              /* host memory for the highest score of each column, or NULL */

    /* What peaktag_view_paint() did. With no lags, the buffer holds no valid picture. */
    uint64_t offset, lags;
    uint64_t column_lags; /* columns past the last lag are 0 */
    uint32_t dropped;     /* 1 if there are none because the stream has overtaken the samples */
    uint64_t block;       /* of a live reference: the index from which its delays count */
} peaktag_picture;

/* [any] Blocks while the back end prepares the reference. The caller owns *view. */
PEAKTAG_API int peaktag_view_open(peaktag *instance, peaktag_view_setup *setup,
                                  peaktag_view **view);

/* [any] Blocks until the picture is done, with no timeout. A pixel buffer needs the cuda back end
 * on the context's own GPU, and may not be resized or deleted until the view is closed. */
PEAKTAG_API int peaktag_view_paint(peaktag_view *view, peaktag_picture *picture);

/* [any] Frees the view, which may be NULL. The OpenGL context that it used must be current. */
PEAKTAG_API void peaktag_view_close(peaktag_view *view);

#ifdef __cplusplus
}
#endif

#endif
