/* The plain GPU methods that the benchmark compares peaktag with. They are in
 * libpeaktag-baselines.so, so that the command does not link CUDA. */
#ifndef BACKEND_BASELINES_H
#define BACKEND_BASELINES_H

#include <stddef.h>
#include <stdint.h>

#define BASELINES_SYMBOL "peaktag_baselines"

/* A call that fails says why on stderr, and ends the process. */
typedef struct {
    /* Two streams in turn. For each frame: copy, cuFFT of the whole history, multiply, inverse,
     * argmax, copy back. answer() returns the best lag, modulo the history's length. */
    void *(*open_history)(uint32_t frame, uint32_t frames, const float *reference, size_t length);
    uint32_t (*answer)(void *history, const float *frame);
    void (*close_history)(void *history);

    /* Cells a second of multiply, batched cuFFT and maximum, in a graph, at its best batch. */
    double (*bank_rate)(uint32_t references, uint32_t length, uint32_t frequencies);

    /* Bytes a second, by one core into pinned memory and from there to the device. */
    double (*memcpy_rate)(const void *source, size_t bytes);
    double (*upload_rate)(size_t bytes);

    uint64_t (*device_bytes_in_use)(void);
} baseline_table;

#endif
