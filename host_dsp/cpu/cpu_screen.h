/* The screen on the CPU, as rules/screen.h defines it. It runs in float32 like the full search, so
 * it saves work only for narrowband references. */
#ifndef HOST_DSP_CPU_CPU_SCREEN_H
#define HOST_DSP_CPU_CPU_SCREEN_H
#include "host_dsp/common/host_backend.h"
#include "rules/screen.h"

typedef struct {
    const host_bank *bank;
    screen_shape shape;
    uint32_t size;
    grid_walk walk;
    transform fft;
    float *references;  /* [reference][class][real, imaginary][point] */
    float *bin_weights; /* [size]: each input bin's weight in the squared margin */

    /* For one job. */
    float *margins; /* [transform]: squared */
    float *weights; /* [transform][point]: the highest within the point's reach */
} cpu_screen;

/* The fastest screen for a bank at this FFT size; its stride is 0 if no screen is faster. */
screen_shape cpu_screen_choose(const bank_plan *plan, uint32_t size);

/* Set the fields before `fft` first. Call cpu_screen_destroy() even if memory runs out (false). */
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
    uint32_t *bins; /* as wide as the scores, so that one mask serves both */
} worker_scratch;

/* One strip's row FFTs, in one group of frequencies. */
typedef struct {
    segment_strip strip;
    split_complex spectra; /* of its first period, wrapped round by at least shape.points */
    size_t pitch;          /* between periods */
    const worker_scratch *scratch;
} screened_strip;

void cpu_screen_set_limits(const cpu_screen *self, const screened_strip *own, uint32_t group);
bool cpu_screen_keeps(const cpu_screen *self, const screened_strip *own, uint32_t bin);

#endif
