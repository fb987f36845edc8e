/* The screen on the CPU, as rules/screen.h defines it. It is for narrow references alone, as it
 * works in float32 too. */
#ifndef HOST_DSP_CPU_CPU_SCREEN_H
#define HOST_DSP_CPU_CPU_SCREEN_H
#include "host_dsp/common/host_backend.h"
#include "rules/screen.h"

typedef struct {
    const host_bank *bank;
    screen_shape shape;
    uint32_t size, hop;
    grid_walk walk;
    transform fft;
    float *references; /* [reference][class][real, imaginary][point] */
    float *doubts;     /* [size]: what each of the input's bins adds to a margin's square */

    /* For one job. */
    float *margins; /* [transform]: the square */
    float *weights; /* [transform][point]: the highest within its reach */
} cpu_screen;

/* The quickest way to screen a bank in transforms of that size; which may be not to. */
screen_shape cpu_screen_choose(const bank_plan *plan, uint32_t size);

/* Starts with the fields before `fft` set. Returns false if memory runs out. cpu_screen_destroy()
 * follows either way. */
bool cpu_screen_create(cpu_screen *self, bank_shape *shape);
void cpu_screen_destroy(cpu_screen *self);

/* For each reference and class, and then once for them all. `spare` has room for a spectrum. */
void cpu_screen_add_reference(cpu_screen *self, size_t number, split_complex spectrum);
void cpu_screen_finish_references(cpu_screen *self, cf32 *spare);

void cpu_screen_lay_out(cpu_screen *self, size_t transforms, arena *from);

/* Any threads may make the calls below at once. This one is for each of a job's transforms. */
void cpu_screen_gauge(const cpu_screen *self, size_t number, split_complex spectrum,
                      const float *weights, uint32_t lags);

/* One strip's lines, in one group of frequencies. */
typedef struct {
    segment_strip strip;
    split_complex spectra; /* its first look's, wrapped round by at least the screen's points */
    size_t pitch;          /* from each look's to the next */
    cf32 *spare;           /* for two transforms */
    float *powers, *sums, *limits;
} screened_strip;

void cpu_screen_set_limits(const cpu_screen *self, const screened_strip *own, uint32_t group);
bool cpu_screen_keeps(const cpu_screen *self, const screened_strip *own, uint32_t bin);

#endif
