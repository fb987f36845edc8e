/* The screen's row FFTs in 16 bits: their scales, and which of them reach their limits. */
#ifndef HOST_DSP_CPU_FIXED_SCREEN_H
#define HOST_DSP_CPU_FIXED_SCREEN_H

#include "host_dsp/common/host_backend.h"
#include "host_dsp/fft/fixed_fft.h"
#include "rules/screen.h"

typedef struct {
    float gain;  /* from an exact amplitude to the FFT's output; 0 if there is no such scale */
    float error; /* of that output, at the most */
} input_scale;

typedef struct {
    fixed_fft fft;
    fixed_kernel *kernel;
    uint32_t size, first_bin;
    uint32_t blocks;                 /* of FIXED_LANES frequencies, in each class of the grid */
    fixed_value *references;         /* [reference][class][point] */
    float *gains;                    /* [reference][class] */
    float most_energy, typical_gain; /* of the references, after their gains; and before */

    /* For one job. */
    int16_t *inputs;     /* [transform] */
    input_scale *scales; /* [transform], less the reference's gain */
} fixed_screen;

/* The blocks that a grid needs for each class. */
static inline uint32_t fixed_screen_blocks(const bank_plan *plan, grid_walk walk) {
    return (uint32_t)divide_up(divide_up(plan->grid.count, walk.classes), FIXED_LANES);
}

/* Starts from zeroed memory. Call fixed_screen_destroy() even if memory runs out (false). */
bool fixed_screen_create(fixed_screen *self, const bank_plan *plan, screen_shape shape,
                         uint32_t size, bank_shape *counted);
void fixed_screen_destroy(fixed_screen *self);

void fixed_screen_add_reference(fixed_screen *self, size_t number, split_complex spectrum);
void fixed_screen_lay_out(fixed_screen *self, size_t transforms, arena *from);

/* The calls below are thread-safe. Call this one for each of a job's forward FFTs. */
void fixed_screen_prepare(const fixed_screen *self, size_t number, split_complex spectrum);

/* Returns a bit for each lane of the block that may reach a limit. The limits are of |c|^2, for the
 * first `count` runs of lags. `number` is the forward FFT's. */
uint16_t fixed_screen_keeps(const fixed_screen *self, size_t reference, size_t number,
                            uint32_t block, const float *limits, size_t count, void *work);

#endif
