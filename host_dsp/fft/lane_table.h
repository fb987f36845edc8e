/* All the passes for one width of vector, in a table whose name is PASSES. */
#ifndef HOST_DSP_FFT_LANE_TABLE_H
#define HOST_DSP_FFT_LANE_TABLE_H

#include "host_dsp/fft/lane_energy.h"
#include "host_dsp/fft/lane_filter.h"
#include "host_dsp/fft/lane_pruned.h"
#include "host_dsp/fft/lane_snapshots.h"

const lane_passes PASSES = {LANES,         begin,   begin_product, end,    end_split_complex,
                            end_in_powers, inverse, pruned,        filter, snapshots,
                            running_energy};

#endif
