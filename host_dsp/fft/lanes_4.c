/* The passes on the vectors that every processor has. */
#define LANES 4
#define FOR_LANES
#define PASSES passes_of_4
#include "host_dsp/fft/lane_table.h"
