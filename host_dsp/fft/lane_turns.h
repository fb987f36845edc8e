/* Makes the tables that lane_passes.h's passes read. Each set is freed by its turns, or its joins,
 * which are NULL if memory ran out. */
#ifndef HOST_DSP_FFT_LANE_TURNS_H
#define HOST_DSP_FFT_LANE_TURNS_H

#include <stdbool.h>

#include "host_dsp/fft/lane_passes.h"

/* The turns take the columns' bins in order, or `by_place`. */
lane_tables lane_tables_make(size_t rows, size_t lanes, bool by_place);

/* For a filter over that many rows. */
float *lane_joins_make(size_t rows, size_t lanes);

#endif
