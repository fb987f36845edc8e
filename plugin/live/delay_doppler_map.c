#include "plugin/live/delay_doppler_map.h"

#include <string.h>

#include "host_dsp/math/energy.h"
#include "plugin/limits.h"

void delay_doppler_map_make(delay_doppler_map *self, const cross_layout *layout,
                            uint32_t channels) {
    *self = (delay_doppler_map){layout, channels};
    pthread_mutex_init(&self->lock, NULL);
}

void delay_doppler_map_free(delay_doppler_map *self) {
    pthread_mutex_destroy(&self->lock);
    free(self->cells);
    free(self->lags);
}

static size_t cells_each(const cross_layout *layout) {
    return (size_t)(layout->most - layout->least + 1) * layout->plan.rows;
}

int delay_doppler_map_open_view(delay_doppler_map *self, double sample_rate,
                                peaktag_view_setup *setup) {
    const cross_layout *layout = self->layout;
    setup->frequencies = layout->plan.rows;
    setup->lowest = layout_carrier(layout, layout->plan.first_bin) * sample_rate;
    setup->step = layout_frequency(layout, 1) * sample_rate;
    setup->live_channel = layout->plan.channel;
    if (layout->plan.rows > MAX_REFERENCES || cells_each(layout) > MAX_SHOWN_CELLS)
        return fail(PEAKTAG_ERROR_USAGE,
                    "a map has at most %d frequencies and %d cells to be shown; narrow its lags or "
                    "frequency.min ... max",
                    MAX_REFERENCES, MAX_SHOWN_CELLS);
    pthread_mutex_lock(&self->lock);
    if (!self->lags)
        self->lags = calloc(self->channels, sizeof *self->lags);
    if (self->lags && !self->cells)
        self->cells = calloc(self->channels * cells_each(self->layout), sizeof(float));
    pthread_mutex_unlock(&self->lock);
    return self->cells ? PEAKTAG_OK : fail_memory("the view");
}

int delay_doppler_map_ask(const delay_doppler_map *self, scanner *map, block_lags lags) {
    const cross_layout *layout = self->layout;
    const map_area area = {(uint32_t)(lags.first - layout->first_lag), lags.count,
                           layout->plan.first_bin, layout->plan.rows};
    return scanner_peek(map, &area, 1);
}

void delay_doppler_map_keep(delay_doppler_map *self, const scanner *map, block_lags lags,
                            const double *energies) {
    const cross_layout *layout = self->layout;
    const uint32_t rows = layout->plan.rows, channel = map->job.channel;
    pthread_mutex_lock(&self->lock);
    float *cells = self->cells + channel * cells_each(layout);
    for (size_t lag = 0; lag < lags.count; lag++) {
        const float weight = energies[lag] > 0 ? (float)(1 / energies[lag]) : 0;
        for (size_t i = lag * rows; i < (lag + 1) * rows; i++)
            cells[i] = score_in_range(power_of(scanner_cells(map)[i]) * weight);
    }
    self->lags[channel] = lags;
    pthread_mutex_unlock(&self->lock);
}

int delay_doppler_map_paint(delay_doppler_map *self, uint32_t channel, uint32_t columns,
                            peaktag_picture *picture) {
    if (!picture->surface)
        return fail(PEAKTAG_ERROR_USAGE, "a live reference has no pixel buffers; give a `surface`");
    const size_t rows = self->layout->plan.rows;
    memset(picture->surface, 0, rows * columns * sizeof(float));
    pthread_mutex_lock(&self->lock);
    const block_lags lags = self->lags[channel];
    const float *cells = self->cells + channel * cells_each(self->layout);
    picture->block = lags.block;
    picture->offset = lags.block + (uint64_t)(int64_t)lags.first;
    picture->lags = lags.count;
    picture->column_lags = max_u64(divide_up(lags.count, columns), 1);
    for (size_t lag = 0; lag < lags.count; lag++) {
        float *column = picture->surface + lag / picture->column_lags;
        for (size_t row = 0; row < rows; row++)
            column[row * columns] = fmaxf(column[row * columns], cells[lag * rows + row]);
    }
    pthread_mutex_unlock(&self->lock);
    surface_trace(picture, rows, columns);
    return PEAKTAG_OK;
}
