#include "peaks/fit/pieces.h"

PORTABLE void model_add(const signal_model *self, residual_samples *left, float sign) {
    const number_range periods = periods_over(self, left->indices);
    for (int64_t period = periods.first; period < periods.end; period++) {
        const piece one = piece_of(self, period);
        const number_range both = range_overlap(one.indices, left->indices);
        if (range_count(both) > 0)
            vector_add_scaled(left->samples + (both.first - left->indices.first),
                              arrival_at(self, &one, both.first), range_count(both),
                              sign * one.amplitude);
    }
}
