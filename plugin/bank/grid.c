#include "plugin/bank/grid.h"

#include "plugin/error.h"
#include "plugin/limits.h"

/* A step may shrink to this much of the one asked for, which costs a ninth more frequencies. */
#define LEAST_OF_STEP 0.9
/* A step or a range that is a whole number but for rounding counts as one. */
#define ROUNDING 1e-12

int grid_plan(const settings *wanted, uint32_t length, frequency_grid *grid) {
    const double rate = wanted->sample_rate;
    const double centre = (wanted->frequency.min + wanted->frequency.max) / 2 / rate;
    const double half = (wanted->frequency.max - wanted->frequency.min) / 2 / rate;
    *grid = (frequency_grid){.lowest = centre, .numerator = 0, .denominator = 1, .count = 1};
    if (half == 0)
        return PEAKTAG_OK;

    /* A step beyond the range's ends would only search where the signal is not. */
    const double asked = wanted->frequency.step > 0 ? wanted->frequency.step / rate : 0.5 / length;
    const double step = fmax(fmin(asked, half), 0x1p-56);
    while (grid_step(grid) < LEAST_OF_STEP * step) {
        grid->denominator *= 2;
        grid->numerator = (uint64_t)(step * (double)grid->denominator * (1 + ROUNDING));
    }
    const double each_side = ceil(half / grid_step(grid) * (1 - ROUNDING));
    if (2 * each_side + 1 > MAX_FREQUENCIES)
        return settings_fail(wanted, "frequency.max",
                             "the grid for %u samples would have %.0f frequencies, over the limit "
                             "of %d; raise frequency.step or narrow frequency.min ... max",
                             length, 2 * each_side + 1, MAX_FREQUENCIES);
    grid->count = 2 * (uint32_t)each_side + 1;
    grid->lowest = centre - each_side * grid_step(grid);
    return PEAKTAG_OK;
}

/* Groups the bins by code Doppler, so that no bin's last period is off by over 1/4 sample. */
code_doppler_plan grid_code_dopplers(const settings *wanted, const bank_plan *plan) {
    if (wanted->carrier == 0 || plan->periods == 1)
        return (code_doppler_plan){0};
    const frequency_grid *grid = &plan->grid;
    const double each = grid_step(grid) * wanted->sample_rate / wanted->carrier;
    const double apart = each * plan->period_samples * (plan->periods - 1);
    const uint64_t most = apart * grid->count > 0.5 ? (uint64_t)(1 + 0.5 / apart) : grid->count;
    const uint32_t bins = (uint32_t)divide_up(grid->count, divide_up(grid->count, most));
    const double lowest =
        (grid->lowest * wanted->sample_rate - wanted->intermediate) / wanted->carrier;
    return (code_doppler_plan){bins, lowest + each * (bins - 1) / 2, each * bins};
}
