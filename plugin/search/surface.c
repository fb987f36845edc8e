#include "plugin/search/surface.h"

#include "host_dsp/math/mixer.h"
#include "plugin/bank/grid.h"
#include "plugin/error.h"
#include "plugin/limits.h"

static int spread_over_grid(const reference *whole, const frequency_grid *grid,
                            reference_list *rows) {
    if (grid->count > MAX_REFERENCES)
        return fail(PEAKTAG_ERROR_USAGE,
                    "a surface has at most %d frequencies, not %u; raise frequency.step",
                    MAX_REFERENCES, grid->count);
    cf32 *mixed = malloc(whole->length * sizeof *mixed);
    int code = mixed ? PEAKTAG_OK : fail_memory("the surface");
    for (uint32_t bin = 0; code == PEAKTAG_OK && bin < grid->count; bin++) {
        char name[16];
        (void)snprintf(name, sizeof name, "%u", bin);
        mix(whole->samples, whole->length, grid_frequency(grid, bin), mixed);
        code = reference_add(rows, name, mixed, whole->length, "the surface", "the grid");
    }
    free(mixed);
    return code;
}

int surface_bank(bank *made, settings wanted, const peaktag_reference *given, name_list *names,
                 const backend_host *host, frequency_grid *grid) {
    reference_list whole = {0}, rows = {0};
    frequency_settings *range = &wanted.frequency;
    const double drift = (range->drift_min + range->drift_max) / 2 / pow(wanted.sample_rate, 2);
    range->min += frequency_carrier(range, 0);
    range->max += frequency_carrier(range, frequency_carriers(range) - 1);
    int code = reference_add_given(&whole, given);
    if (code == PEAKTAG_OK)
        drift_apply(whole.items->samples, whole.items->length, drift_middle(whole.items->length),
                    drift);
    if (code == PEAKTAG_OK)
        code = grid_plan(&wanted, whole.items->length, grid);
    if (code == PEAKTAG_OK)
        code = spread_over_grid(whole.items, grid, &rows);
    wanted.report = REPORT_PEAKS;
    *range = (frequency_settings){0};
    if (code == PEAKTAG_OK)
        code = bank_make(made, &wanted, &rows, names, host);
    reference_list_free(&whole);
    reference_list_free(&rows);
    return code;
}

void surface_paint(const surface *self, const bank_plan *plan, const search_job *job,
                   const search_result *result) {
    const surface_columns *columns = &self->columns;
    for (uint32_t number = 0; number < job_lag_frames(plan, job); number++) {
        const job_lag_frame at = job_lag_frame_of(plan, job, number);
        const lag_frame_summary summary = result->lag_frames[number];
        const candidate_cell *found = result->candidates + lag_frame_first_candidate(plan, summary);
        const uint64_t first = (uint64_t)(job_period_index(plan, job, at.run, 0) + at.start);
        float *row = self->cells + at.row * columns->count;
        for (uint32_t i = 0; i < summary.candidates; i++) {
            float *cell = &row[(first - columns->offset + found[i].lag) / columns->lags_each];
            *cell = found[i].score > *cell ? found[i].score : *cell;
        }
    }
}

void surface_trace(const peaktag_picture *picture, size_t rows, size_t columns) {
    for (size_t column = 0; picture->trace && column < columns; column++) {
        float highest = 0;
        for (size_t row = 0; row < rows; row++)
            highest = fmaxf(highest, picture->surface[row * columns + column]);
        picture->trace[column] = highest;
    }
}
