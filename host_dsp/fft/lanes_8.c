/* The passes on AVX2. */
#ifdef __x86_64__
#define LANES 8
#define FOR_LANES __attribute__((target("avx2,fma")))
#define PASSES passes_of_8
#include "host_dsp/fft/lane_table.h"
#endif
