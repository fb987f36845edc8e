/* The screen on the CPU, as rules/screen.h defines it. It has two stages, of which a bank may use
 * either or both. The first is in 16 bits, for many frequencies and no dwell. The second is in
 * float32 like the full search, and so saves work only for narrowband references. */
#ifndef HOST_DSP_CPU_CPU_SCREEN_H
#define HOST_DSP_CPU_CPU_SCREEN_H
#include "host_dsp/cpu/fixed_screen.h"

typedef struct {
    const host_bank *bank;
    screen_shape shape;
    uint32_t size;
    grid_walk walk;
    bool is_fixed_point, is_float;
    fixed_screen fixed;
    transform fft;
    float *references;  /* in float32: [reference][class][real, imaginary][point] */
    float *bin_weights; /* [size]: each input bin's weight in the squared margin */

    /* For one job. */
    float *margins; /* [transform]: squared */
    float *weights; /* [transform][point]: the first stage's, as pool_weights() leaves them */
    uint16_t *kept; /* in 16 bits: [strip][class][block], with a bit for each lane */
} cpu_screen;

/* The fastest screen for a bank at this FFT size; its stride is 0 if no screen is faster. */
cpu_screen cpu_screen_choose(const host_bank *bank, uint32_t size);

/* Call cpu_screen_destroy() even if memory runs out (false). */
bool cpu_screen_create(cpu_screen *self, bank_shape *shape);
void cpu_screen_destroy(cpu_screen *self);

/* Add each reference in each class, and then finish. `spare` has room for a spectrum. */
void cpu_screen_add_reference(cpu_screen *self, size_t number, split_complex spectrum);
void cpu_screen_finish_references(cpu_screen *self, cf32 *spare);

void cpu_screen_lay_out(cpu_screen *self, size_t transforms, arena *from);

/* The calls below are thread-safe. Call this one for each of a job's forward FFTs. */
void cpu_screen_prepare(const cpu_screen *self, size_t number, split_complex spectrum,
                        const float *weights, uint32_t lags);

typedef struct {
    cf32 *spare; /* for two transforms; or for energy_weights(), and its samples after that */
    float *powers, *means, *highest, *limits;
    void *fixed_work;
    uint32_t *bins; /* as wide as the scores, so that one mask serves both */
} worker_scratch;

/* One strip's row FFTs, in one group of frequencies. */
typedef struct {
    segment_strip strip;
    split_complex spectra; /* of its first period, wrapped round by at least shape.points */
    size_t pitch;          /* between periods */
    const float *weights;  /* of its lags, in its first period */
    const worker_scratch *scratch;
} screened_strip;

/* In float32, a strip is screened as it is searched. */
void cpu_screen_set_limits(const cpu_screen *self, const screened_strip *own, uint32_t bin);
bool cpu_screen_keeps(const cpu_screen *self, const screened_strip *own, uint32_t bin);

/* In 16 bits, each block of each strip is screened first. */
static inline size_t cpu_screen_blocks(const cpu_screen *self) {
    return (size_t)self->walk.classes * self->fixed.blocks;
}
void cpu_screen_block(const cpu_screen *self, const screened_strip *own, size_t number);

static inline bool cpu_screen_has_kept(const cpu_screen *self, size_t strip, uint32_t bin) {
    const uint32_t lane = bin / self->walk.classes;
    return self->kept[(strip * self->walk.classes + bin % self->walk.classes) * self->fixed.blocks +
                      lane / FIXED_LANES] >>
               lane % FIXED_LANES &
           1;
}

#endif
