#include "plugin/live/layout.h"

#include <math.h>

#include "plugin/limits.h"
#include "plugin/settings/entry.h"

#define MOST_TURN 0.125 /* cycles of a signal within one batch, which lose 0.23 dB */

/* An echo is fitted up to this many lags beyond those that are searched. */
enum { ECHO_REACH = ECHO_LOBES + 3, SMALLEST_SIZE = 64, SMALLEST_FILTER = 2048 };

static void choose_batches(cross_layout *self, double furthest) {
    cross_plan *plan = &self->plan;
    const double longest =
        fmax(floor(fmin((double)plan->length / FEWEST_BATCHES, MOST_TURN / furthest)), 1);
    const double longest_on_chip = 16384;
    double least = INFINITY;
    for (uint64_t size = max_u64(power_of_two_from(plan->lags), SMALLEST_SIZE); size < 1U << 24;
         size *= 2) {
        const uint32_t batch = (uint32_t)fmin(longest, (double)(size - plan->lags + 1));
        const double work =
            (double)size * log2((double)size) * ((double)size > longest_on_chip ? 2 : 1) +
            2.0 * plan->lags * log2(plan->length);
        if (work / batch < least) {
            least = work / batch;
            plan->size = (uint32_t)size;
            plan->batch = batch;
        }
    }
    plan->batches = (uint32_t)divide_up(plan->length, plan->batch);
}

/* Clutter lies at 0 Hz, so with it the map is centred there. */
static int plan_grid(cross_layout *self, const settings *wanted, const list_entry *entry) {
    cross_plan *plan = &self->plan;
    const double rate = wanted->sample_rate;
    self->centre =
        self->clutter_taps > 0 ? 0 : (wanted->frequency.min + wanted->frequency.max) / 2 / rate;
    const double low = wanted->frequency.min / rate - self->centre,
                 high = wanted->frequency.max / rate - self->centre;
    choose_batches(self,
                   fmax(fmax(-low, high), entry->clutter_frequency / rate) + 1.0 / plan->length);
    const double bins =
        fmax(2.0 * plan->batches,
             wanted->frequency.step > 0 ? rate / wanted->frequency.step / plan->batch : 0);
    const double bytes = sizeof(cf32) * (2 * bins * plan->lags + 2.0 * plan->batches * plan->size);
    if (bytes > MAX_MAP_BYTES)
        return live_refuse(
            entry,
            "its map would need up to %.0f GiB, over the limit of %.0f; narrow its lags or "
            "frequency.min ... max, or lower its length",
            bytes / (1 << 30), MAX_MAP_BYTES / (1 << 30));
    plan->bins = (uint32_t)power_of_two_from((uint64_t)ceil(bins));
    const double step = layout_frequency(self, 1), rounding = 1e-6;
    plan->first_bin = (int32_t)floor(low / step + rounding);
    plan->rows = (uint32_t)fmin(ceil(high / step - rounding) - plan->first_bin + 1, plan->bins);
    return PEAKTAG_OK;
}

/* Frequencies about sample_rate / 2L apart span the band between them, if they reach one step
 * beyond its edge. */
static int plan_clutter(cross_layout *self, const settings *wanted, const list_entry *entry) {
    self->clutter_bins = (uint32_t)round(layout_lobe(self) / 2);
    const double sides = ceil(entry->clutter_frequency / wanted->sample_rate /
                              layout_frequency(self, self->clutter_bins)) +
                         (entry->clutter_frequency > 0);
    const double weights = self->clutter_taps * (2 * sides + 1);
    const double most = fmin(MAX_CLUTTER_WEIGHTS, floor(self->plan.length / 4.0));
    if (weights > most)
        return live_refuse(
            entry,
            "its clutter would have %u lags at %.0f frequencies, and the limit is %.0f in "
            "all; lower clutter.lags or clutter.frequency",
            self->clutter_taps, 2 * sides + 1, most);
    self->clutter_sides = (uint32_t)sides;
    return PEAKTAG_OK;
}

static void plan_filters(cross_layout *self, int32_t first, int32_t last) {
    cross_plan *plan = &self->plan;
    plan->first_tap = first - ECHO_REACH;
    plan->taps = (uint32_t)(last - first + 1 + 2 * ECHO_REACH);
    plan->filter_size = (uint32_t)power_of_two_from(
        max_u64((plan->taps > 4096 ? 2ULL : 4ULL) * plan->taps, SMALLEST_FILTER));
    plan->most_filters = self->most_echoes + layout_clutter_rows(self);

    const int32_t last_lag = last + LAG_MARGIN, last_tap = last + ECHO_REACH;
    self->behind = (uint64_t)max_i64(-self->first_lag, last_tap - self->first_lag);
    self->ahead = (uint64_t)max_i64(last_lag, last_lag - plan->first_tap);
    plan->most_read = (uint32_t)(self->behind + plan->length + self->ahead);
}

int layout_make(cross_layout *self, const settings *wanted, const list_entry *entry) {
    const uint32_t length = entry->request.length;
    *self = (cross_layout){{length, entry->channel},
                           entry->step ? entry->step : length,
                           (int32_t)entry->least_lag,
                           (int32_t)entry->most_lag,
                           .clutter_taps =
                               entry->has_clutter ? CLUTTER_LEAD + entry->clutter_lags + 1 : 0,
                           .spacing = wanted->spacing ? wanted->spacing : UINT32_MAX};
    const bool has_clutter = entry->has_clutter;
    self->overlap = wanted->report == REPORT_BEST ? 1 : wanted->overlap;
    /* Two spare echoes are cancelled, as they may lie just outside the lags or raise the noise. */
    const bool is_spaced = self->spacing <= (uint32_t)(self->most - self->least);
    self->most_echoes = is_spaced ? MOST_ECHOES : self->overlap > 1 ? self->overlap + 2 : 1;
    const int32_t first = has_clutter ? (int32_t)min_i64(self->least, -CLUTTER_LEAD) : self->least;
    const int32_t last =
        has_clutter ? (int32_t)max_i64(self->most, entry->clutter_lags) : self->most;
    if (has_clutter && (uint32_t)max_i64(-first, last) > length / 4)
        return live_refuse(
            entry,
            "with clutter, every lag must be within a quarter of its length, which is "
            "%u; raise its length",
            length / 4);
    self->plan.ends = self->clutter_taps;
    self->first_lag = first - LAG_MARGIN;
    self->plan.lags = (uint32_t)(last - first + 1 + 2 * LAG_MARGIN);
    TRY(plan_grid(self, wanted, entry));
    TRY(plan_clutter(self, wanted, entry));
    plan_filters(self, first, last);
    return PEAKTAG_OK;
}

void layout_describe(const cross_layout *self, const char *name, double rate, FILE *out) {
    const cross_plan *plan = &self->plan;
    const double first = plan->first_bin, last = first + plan->rows - 1;
    (void)fprintf(out, "\nreference   %s: channel %u, in blocks of %u samples every %u\n", name,
                  plan->channel, plan->length, self->step);
    (void)fprintf(out, "  lags      %d to %d\n", self->least, self->most);
    (void)fprintf(out, "  grid      %u frequencies, %.6g to %.6g Hz by %.6g\n", plan->rows,
                  layout_carrier(self, first) * rate, layout_carrier(self, last) * rate,
                  layout_frequency(self, 1) * rate);
    if (self->clutter_taps > 0)
        (void)fprintf(out, "  clutter   lags 0 to %u, at %u frequencies within %.4g Hz of 0\n",
                      self->clutter_taps - 1 - CLUTTER_LEAD, layout_clutter_rows(self),
                      layout_frequency(self, self->clutter_sides * self->clutter_bins) * rate);
    (void)fprintf(out, "  method    %u batches of %u samples, which lose at most %.2f dB\n",
                  plan->batches, plan->batch,
                  fabs(20 * log10(layout_loss(self, fmax(-first, last)))));
}

double layout_past_clutter(const cross_layout *self, double lag) {
    const double last = self->clutter_taps - 1.0 - CLUTTER_LEAD;
    return self->clutter_taps > 0 ? fmax(-CLUTTER_LEAD - lag, lag - last) : INFINITY;
}

double layout_loss(const cross_layout *self, double bin) {
    const double half_turn = M_PI * layout_frequency(self, bin), batch = self->plan.batch;
    return fabs(half_turn) < 1e-12 ? 1 : sin(half_turn * batch) / (batch * sin(half_turn));
}

double complex layout_to_middle(const cross_layout *self, double bin) {
    return cexp(M_PI * I * bin * (self->plan.batches - 1) / self->plan.bins);
}

double complex layout_to_start(const cross_layout *self, double bin) {
    return cexp(-M_PI * I * layout_frequency(self, bin) * (self->plan.batch - 1));
}
