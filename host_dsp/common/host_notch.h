/* Takes spectral lines out of a live reference's samples on the CPU, as rules/lines.h defines. */
#ifndef HOST_DSP_COMMON_HOST_NOTCH_H
#define HOST_DSP_COMMON_HOST_NOTCH_H

#include "host_dsp/fft/transform.h"
#include "rules/lines.h"

typedef struct {
    transform fft;
    line_levels levels;
    float *window;
    float *gains;  /* [2][bin]: the block's, and the residual's */
    cf32 *frames;  /* [frame][size] */
    cf32 *scratch; /* [worker][2 * size] */
    char *memory;
    bool has_lines; /* of the block */

    /* For the tasks of one call. */
    cf32 *samples;
    line_frames all;
    const float *used_gains;
} host_notch;

/* For blocks of `length`, and up to `most` samples. Returns the bytes taken, or 0 if memory runs
 * out. host_notch_free() follows either way. */
size_t host_notch_make(host_notch *self, const backend_host *host, uint32_t length, size_t most);
void host_notch_free(host_notch *self);

/* In place. A residual loses its own lines, and those of the last block. */
void host_notch_run(host_notch *self, cf32 *samples, uint32_t count, bool is_block);

#endif
