#include "tools/detect/plot.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tools/detect/lengths.h"
#include "tools/detect/margins.h"
#include "tools/detect/panels.h"
#include "tools/picture/margin_trace.h"
#include "tools/picture/sheet.h"
#include "tools/picture/spectrogram.h"

/* In points, with the panels' labels. */
enum { TRACE_HEIGHT = 330, SPECTROGRAM_HEIGHT = 400, SURFACE_HEIGHT = 620, BARS_HEIGHT = 280 };
enum { COLUMNS = PLOT_COLUMNS, LEAST_FRAMES = 512, MOST_DIVIDED_DWELLS = 32 };

/* Each column keeps the maximum of each layer. The last two layers are 0 or 1. */
enum { MARGIN, PEAK, GAP, DWELL_START, LAYERS };

/* Positions count lags across the plot. A dwell has the lags of only one of its periods, spread
 * over its whole length, so one position stands for dwell.count samples. */
struct plot {
    const char *path;
    input *from;
    const settings_options *settings;
    uint64_t start, count; /* of the slice, in samples of the file */
    dwell_shape dwell;
    bool closes_gaps; /* positions count only recorded samples */

    /* A stream's length is not known, so columns join in pairs whenever they run out. */
    uint64_t first, end, column_lags; /* in positions */
    uint64_t first_index;
    float layers[LAYERS][COLUMNS];
    spectrogram *spectrogram;
    json_t *lengths; /* of the references, by name */

    uint64_t peaks, gaps;
    peaktag_event strongest;
};

static uint64_t index_at(const input *from, uint64_t place) {
    const peaktag_segment segment = input_segment(from, place);
    return segment.index + (place - segment.position);
}

plot *plot_begin(const char *path, input *from, uint64_t start, uint64_t count,
                 settings_options *settings) {
    sheet_claim(path);
    if (!margins_exist(settings))
        exit_usage("--plot needs report = \"peaks\", as \"best\" has no threshold to draw; change "
                   "it, or use peaktag scope --snapshot");
    if (from->file)
        count = min_u64(count, from->info.samples - min_u64(start, from->info.samples));
    plot *self = allocate(1, sizeof *self);
    *self = (plot){path, from, settings, start, count, dwell_shape_of(settings)};
    self->closes_gaps = from->file && count > 0 &&
                        index_at(from, start + count - 1) / 2 > index_at(from, start) / 2 + count;
    margins_ask(settings, count / self->dwell.count / LEAST_FRAMES);
    return self;
}

void plot_make_room(plot *self, peaktag *instance, peaktag_output *out) {
    const peaktag_info info = info_of(instance);
    margins_make_room(out, info.channels);
    out->samples = allocate(out->max_samples, info.sample_bytes);
    self->spectrogram =
        spectrogram_create(&info, strcmp(setting_of(self->settings, "swap_iq").text, "true") == 0);
    self->lengths = reference_lengths(instance);
}

static uint64_t position_of(const plot *self, uint64_t index) {
    return (self->closes_gaps ? input_position(self->from, index) : index) / self->dwell.count;
}

/* Dwells are counted from the library's index 0, and each starts on the nearest sample. */
static uint64_t lag_in_dwell(const plot *self, uint64_t library_index) {
    const long double length = (long double)self->dwell.period * self->dwell.count;
    if (length == 0)
        return 0;
    /* The half sample keeps a start that was rounded down out of the previous dwell. */
    const long double start = floorl((library_index + 0.5L) / length) * length;
    return library_index - min_u64(library_index, (uint64_t)(start + 0.5L));
}

static size_t column_of(const plot *self, uint64_t position) {
    return (position - min_u64(position, self->first)) / self->column_lags;
}

/* Widens the plot to hold that many lags from an index on. */
static void cover(plot *self, uint64_t index, uint64_t lags) {
    if (self->column_lags == 0) {
        self->first = position_of(self, index);
        self->first_index = input_index(self->from, index);
        self->column_lags = 1;
    }
    self->end = max_u64(self->end, position_of(self, index) + lags);
    for (; column_of(self, self->end - 1) >= COLUMNS; self->column_lags *= 2) {
        spectrogram_join(self->spectrogram);
        for (int layer = 0; layer < LAYERS; layer++) {
            float *kept = self->layers[layer];
            for (size_t i = 0; i < COLUMNS; i++)
                kept[i] = i < COLUMNS / 2 ? fmaxf(kept[2 * i], kept[2 * i + 1]) : 0;
        }
    }
}

static void keep(plot *self, int layer, uint64_t index, float margin) {
    const uint64_t lag = lag_in_dwell(self, index);
    cover(self, index - lag, max_u64(lag + 1, (uint64_t)self->dwell.period));
    const uint64_t start = position_of(self, index - lag);
    float *kept = &self->layers[layer][column_of(self, start + lag)];
    *kept = fmaxf(*kept, margin);
    self->layers[DWELL_START][column_of(self, start)] = self->dwell.period > 0;
}

/* A dwell's lags are drawn only once it is whole, and its samples as they come. */
static size_t column_for(void *context, uint64_t index) {
    plot *self = context;
    const uint64_t end = self->end;
    cover(self, index, 1);
    self->end = max_u64(end, self->first);
    return column_of(self, position_of(self, index));
}

static void add_peak(plot *self, const peaktag_event *peak, float margin) {
    keep(self, PEAK, peak->offset, margin);
    if (!peak->has_delay)
        spectrogram_add_peak(self->spectrogram, column_for(self, peak->offset), peak,
                             reference_length(self->lengths, peak->reference));
    if (self->peaks++ == 0 || peak->peak_snr_db > self->strongest.peak_snr_db)
        self->strongest = *peak;
}

static void add_gap(plot *self, const peaktag_event *gap) {
    if (self->column_lags == 0)
        return; /* it lies before the plot */
    cover(self, gap->offset, 1);
    const uint64_t end = position_of(self, gap->offset),
                   lost = self->closes_gaps ? 0 : gap->lost / self->dwell.count;
    for (size_t i = column_of(self, end - lost); i <= column_of(self, end); i++)
        self->layers[GAP][i] = 1;
    self->gaps++;
}

static void add_samples(plot *self, const peaktag_info *info, const peaktag_output *out) {
    const uint32_t channels = info->channels;
    const uint64_t place = self->from->file ? input_position(self->from, out->offset) : 0;
    const uint64_t end = self->start + self->count;
    const size_t from = self->start - min_u64(place, self->start),
                 to = min_u64(out->sample_count, end - min_u64(place, end));
    if (from >= to)
        return;
    if (self->dwell.period == 0)
        cover(self, out->offset + from, to - from);
    for (size_t i = margins_next(out->margins, from * channels, to * channels); i < to * channels;
         i = margins_next(out->margins, i + 1, to * channels))
        keep(self, MARGIN, out->offset + i / channels, out->margins[i]);
    if (self->column_lags > 0)
        spectrogram_add(self->spectrogram, (const char *)out->samples + from * info->sample_bytes,
                        out->offset + from, to - from, column_for, self);
}

void plot_add(plot *self, const peaktag_info *info, const peaktag_output *out) {
    const peaktag_event *end = out->events + out->event_count;
    for (const peaktag_event *event = out->events; event < end; event++)
        if (event->kind == PEAKTAG_EVENT_GAP)
            add_gap(self, event);
    if (out->sample_count > 0)
        add_samples(self, info, out);
    for (const peaktag_event *event = out->events; event < end; event++)
        if (event->kind == PEAKTAG_EVENT_PEAK)
            add_peak(self, event, margins_at(out, info->channels, event));
}

static double dwells_in(const plot *self) {
    return self->dwell.period > 0 ? round((double)(self->end - self->first) / self->dwell.period)
                                  : 0;
}

/* The horizontal axis for that many lags. `label` holds its text. */
static axis axis_across(const plot *self, uint64_t lags, double rate, short_text *label) {
    if (dwells_in(self) == 1) {
        *label = formatted("lag in the dwell (samples after %" PRIu64 ")", self->first_index);
        return (axis){label->text, 0, (double)lags};
    }
    /* Far from index 0, all the ticks would have the same label. */
    const uint64_t first = self->closes_gaps ? self->first : self->first_index / self->dwell.count;
    const bool is_far = first / lags > 10000;
    const short_text origin = formatted(" after sample %" PRIu64, self->first_index);
    *label =
        formatted("time (s%s)%s%s", is_far ? origin.text : "",
                  self->closes_gaps ? ", with the gaps closed up" : "",
                  self->dwell.count > 1 ? "; each dwell's lags are spread over its length" : "");
    const double seconds = self->dwell.count / rate, start = is_far ? 0 : (double)first * seconds;
    return (axis){label->text, start, start + (double)lags * seconds};
}

static void shade(cairo_t *pen, const panel *area, const float *marks, size_t count, double grey) {
    cairo_set_source_rgb(pen, grey, grey, grey);
    for (size_t i = 0; i < count; i++)
        if (marks[i] > 0)
            picture_bar(pen, area, i, count, area->box.height);
    cairo_fill(pen);
}

/* The margins and, under them on the same axis, the spectrogram. */
static void draw_along_time(plot *self, cairo_t *pen, const peaktag_info *info) {
    const uint64_t column_lags = max_u64(self->column_lags, 1);
    const size_t used = max_u64(divide_up(self->end - self->first, column_lags), 1);
    float *margins = self->layers[MARGIN];
    /* The frames of a sub-band may be as long as a sixteenth of the reference. */
    const uint64_t apart = max_u64(info->frame, self->dwell.period > 0 ? 0 : info->shortest / 15);
    for (size_t from = 0, to; from < used; from = to + 1) {
        for (to = from; to < used && self->layers[GAP][to] == 0;)
            to++;
        margin_trace_bridge(margins + from, to - from, (double)apart / (double)column_lags);
    }
    short_text label;
    const short_text gaps =
        formatted(", and %" PRIu64 " gap%s in grey", self->gaps, self->gaps == 1 ? "" : "s");
    const short_text title =
        formatted("%.80s: %" PRIu64 " peak%s%s%s", basename(self->from->name), self->peaks,
                  self->peaks == 1 ? "" : "s", self->gaps > 0 ? gaps.text : "",
                  info->samples < info->shortest ? ", as it is too short to search" : "");
    const panel area = {sheet_box(0, TRACE_HEIGHT),
                        axis_across(self, used * column_lags, info->sample_rate, &label),
                        margin_trace_axis(margins, used), title.text};
    if (dwells_in(self) <= MOST_DIVIDED_DWELLS)
        shade(pen, &area, self->layers[DWELL_START], used, 0.9);
    shade(pen, &area, self->layers[GAP], used, 0.75);
    margin_trace_draw(pen, &area, margins, used);
    cairo_set_source_rgb(pen, PEAK_COLOUR);
    margin_trace_ring(pen, &area, self->layers[PEAK], used);
    picture_axes(pen, &area);
    spectrogram_draw(self->spectrogram, pen, sheet_box(TRACE_HEIGHT, SPECTROGRAM_HEIGHT),
                     area.across, used, (double)column_lags * self->dwell.count);
}

bool plot_finish(plot *self, peaktag *instance, const tally *found) {
    const peaktag_info info = info_of(instance);
    const bool surface = self->from->file && self->peaks > 0;
    const int above_surface = TRACE_HEIGHT + SPECTROGRAM_HEIGHT,
              above_bars = above_surface + (surface ? SURFACE_HEIGHT : 0);
    const int height = above_bars + (info.references > 1 ? BARS_HEIGHT : 0);
    cairo_t *pen = sheet_begin(self->path, height);
    draw_along_time(self, pen, &info);
    const cairo_rectangle_t middle = sheet_box(above_surface, SURFACE_HEIGHT);
    if (surface && self->strongest.has_delay)
        delay_map_draw(pen, middle, &self->strongest, self->from, self->settings);
    else if (surface)
        close_up_draw(pen, middle, &self->strongest, self->from, instance, self->settings);
    if (info.references > 1)
        bars_draw(pen, sheet_box(above_bars, BARS_HEIGHT - 15), found, instance,
                  self->dwell.period > 0);
    const bool written = sheet_finish(pen, self->path);
    spectrogram_destroy(self->spectrogram);
    json_decref(self->lengths);
    free(self);
    return written;
}
