/* A forward FFT on the processor's widest vectors, which takes the work before and after it into
 * its first and last passes. */
#ifndef HOST_DSP_FFT_LANE_FFT_H
#define HOST_DSP_FFT_LANE_FFT_H
#include "host_dsp/fft/lane_passes.h"

enum { LANE_FFT_SMALLEST = 16, LANE_FFT_LARGEST = 1 << 20 };

/* One size and width, which all of the process's transforms of that kind share. */
typedef struct {
    const lane_passes *passes;
    lane_tables tables;
    uint32_t users;
} lane_fft;

/* The passes for the widest vectors that this processor has, of no more lanes than that. */
const lane_passes *lane_fft_passes(uint32_t most_lanes);

/* The size is at least the square of the lanes. Returns NULL if memory runs out. */
const lane_fft *lane_fft_take(uint32_t size, const lane_passes *passes);
void lane_fft_give_back(const lane_fft *self);

#endif
