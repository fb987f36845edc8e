#include "host_dsp/fft/filter.h"

#include "host_dsp/fft/lane_turns.h"

bool filter_create(fir_filter *self, const lane_fft *of_taps) {
    const size_t rows = (size_t)FILTER_POINTS * of_taps->tables.rows,
                 lanes = of_taps->passes->lanes;
    *self = (fir_filter){
        of_taps->passes,
        {&of_taps->tables, lane_tables_make(rows, lanes, true), lane_joins_make(rows, lanes)}};
    return self->tables.whole.turns && self->tables.joins;
}

void filter_destroy(fir_filter *self) {
    free((void *)self->tables.whole.turns);
    free((void *)self->tables.joins);
    *self = (fir_filter){0};
}
