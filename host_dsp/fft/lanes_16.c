/* The passes on AVX-512. */
#ifdef __x86_64__
#define LANES 16
#define FOR_LANES __attribute__((target("avx512f,fma")))
#define PASSES passes_of_16
#include "host_dsp/fft/lane_table.h"
#endif
