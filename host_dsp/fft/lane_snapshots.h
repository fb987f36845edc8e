/* LANES short FFTs at once, one in each lane, so only loading them takes shuffles. */
#ifndef HOST_DSP_FFT_LANE_SNAPSHOTS_H
#define HOST_DSP_FFT_LANE_SNAPSHOTS_H

#include "host_dsp/fft/lanes.h"

/* Row n gets sample n of each snapshot. One transposed square fills LANES / 2 rows. */
INLINED void read_snapshots(const snapshot_task *task, size_t size, row *rows) {
    for (size_t n = 0; n < size; n += LANES / 2) {
        lanes square[LANES];
        UNROLLED
        for (size_t lane = 0; lane < LANES; lane++)
            square[lane] = AT(task->samples + lane * (size / 2) + n);
        transpose(square);
        UNROLLED
        for (size_t i = 0; i < LANES / 2; i++)
            rows[n + i] =
                (row){square[2 * i] * task->window[n + i], square[2 * i + 1] * task->window[n + i]};
    }
}

FOR_LANES static void snapshots(const lane_tables *tables, const snapshot_task *task, cf32 *work) {
    enum { AT_ONCE = 8 }; /* independent sums, to hide the adder's latency */
    const size_t size = tables->rows;
    row *rows = (row *)work;
    read_snapshots(task, size, rows);
    begin_with(tables, (input){ROWS, work}, rows);
    for (size_t shape = 0; shape < task->shape_count; shape++) {
        const float *weights = task->shapes + shape * size;
        lanes sums[AT_ONCE] = {0};
        for (size_t first = 0; first < size; first += AT_ONCE) {
            UNROLLED
            for (size_t i = 0; i < AT_ONCE; i++)
                sums[i] += row_powers(rows[first + i]) * weights[tables->places[first + i]];
        }
        UNROLLED
        for (size_t i = 1; i < AT_ONCE; i++)
            sums[0] += sums[i];
        AT(task->through + shape * task->pitch) = sums[0];
    }
}

#endif
