#include "plugin/live/report.h"

#include "host_dsp/math/energy.h"

static uint64_t index_of(const block_report *self, int64_t lag) {
    return self->lags.block + (uint64_t)lag;
}

static bool has_lag(const block_report *self, int64_t lag) {
    return lag >= self->lags.first && lag - self->lags.first < self->lags.count;
}

static float score_of(const block_report *self, int64_t lag, double power) {
    const double energy = self->energies[lag - self->lags.first];
    return energy > self->work->faintest ? score_in_range((float)(power / energy)) : 0;
}

static void raise_trace(const block_report *self, float *trace, int64_t lag, double value) {
    if (!trace)
        return;
    const uint64_t position = self->origin + index_of(self, lag);
    float *kept = trace + (position & self->traces.mask) * self->bank->plan.channels +
                  self->work->map.job.channel;
    *kept = fmaxf(*kept, (float)value);
}

/* The cell that scores highest, with its score in `power`. */
static map_cell best_cell(const block_report *self) {
    map_cell best = {0};
    for (int32_t lag = self->lags.first; has_lag(self, lag); lag++) {
        map_cell cell = echo_search_cell(self->work, lag);
        cell.power = score_of(self, lag, cell.power);
        best = cell.power > best.power ? cell : best;
    }
    return best;
}

void report_windows(const block_report *self) {
    const scanner *map = &self->work->map;
    double energy = self->work->floor.energy;
    for (int32_t lag = map->layout->first_lag; lag <= map->layout->most; lag++) {
        if (has_lag(self, lag)) {
            self->energies[lag - self->lags.first] = energy;
            raise_trace(self, self->traces.scores, lag,
                        score_of(self, lag, echo_search_cell(self->work, lag).power));
        }
        energy += map->result.lags[lag - map->layout->first_lag].change;
    }
}

static signal_estimate estimate_at(const block_report *self, double lag, double bin) {
    return (signal_estimate){.row = self->work->map.job.channel,
                             .offset = index_of(self, llround(lag)),
                             .frequency = layout_carrier(self->work->map.layout, bin),
                             .delay = lag};
}

size_t report_best(const block_report *self, detection *seen) {
    const map_cell cell = best_cell(self);
    if (cell.power == 0)
        return 0;
    signal_estimate best = estimate_at(self, cell.lag, cell.bin);
    best.score = cell.power;
    detection_of_best(seen, self->bank, &best, index_of(self, self->bank->plan.length - 1));
    return 1;
}

static void describe(const block_report *self, const echo *one, detection *seen) {
    const echo_list *all = &self->work->echoes;
    const double lag = round(one->now.lag);
    const double complex gain = echo_gain(all, one);
    signal_estimate peak = estimate_at(self, one->now.lag, one->now.bin);
    peak.score = score_of(self, (int64_t)lag, pow(cabs(echo_alone_at(all, one, lag)), 2));
    peak.fraction = one->now.lag - lag;
    peak.phase = carg(gain) - 2 * M_PI * peak.frequency * peak.fraction;
    peak.gain = cabs(gain);
    peak.power = echo_power(one);
    peak.noise = one->noise;
    detection_of_peak(seen, self->bank, &peak);
}

/* Traces the margin of the highest cell that is left: the nearest miss. */
static void mark_nearest(const block_report *self) {
    const map_cell best = best_cell(self);
    if (best.power > 0)
        raise_trace(self, self->traces.margins, best.lag,
                    fmin(echo_search_cell(self->work, best.lag).power /
                             floor_needed(&self->work->floor, (peak_place){best.lag, best.bin}),
                         1));
}

size_t report_echoes(const block_report *self, detection *seen) {
    const cross_layout *layout = self->work->map.layout;
    const echo_list *all = &self->work->echoes;
    size_t count = 0;
    for (const echo *one = all->items; one < all->items + all->count; one++) {
        const int64_t lag = llround(one->now.lag);
        uint32_t stronger = 0;
        for (const echo *each = all->items; each < one; each++)
            stronger += has_lag(self, llround(each->now.lag)) &&
                        llabs(llround(each->now.lag) - lag) < layout->spacing;
        if (!has_lag(self, lag) || stronger >= layout->overlap)
            continue;
        describe(self, one, &seen[count]);
        seen[count++].event.stronger = stronger;
        raise_trace(self, self->traces.margins, lag,
                    fmin(echo_power(one) / (one->needed + 1e-300), 1e15));
    }
    if (self->traces.margins)
        mark_nearest(self);
    return count;
}
