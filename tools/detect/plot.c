#include "tools/detect/plot.h"

#include <cairo-svg.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/picture/picture.h"

enum { WIDTH = 1000, PANEL = 330, COLUMNS = 1024, REACH = 32, LOBES = 4, MOST_ROWS = 64 };

/* A stream's length is not known, so columns join in pairs whenever they run out. */
struct plot {
    const char *path;
    uint64_t first, end, column_samples;
    float scores[COLUMNS], peaks[COLUMNS];
    peaktag_event strongest;
};

plot *plot_begin(const char *path, settings_options *settings) {
    if (!has_ending(path, ".png") && !has_ending(path, ".svg"))
        exit_usage("--plot cannot write \"%s\"; end the name in .png or .svg", path);
    require_writable("--plot", path);
    add_override(settings, "scores=true");
    plot *self = allocate(1, sizeof *self);
    self->path = path;
    return self;
}

static size_t column_of(plot *self, uint64_t index) {
    if (self->column_samples == 0) {
        self->first = index;
        self->column_samples = 1;
    }
    for (; (index - self->first) / self->column_samples >= COLUMNS; self->column_samples *= 2) {
        for (size_t i = 0; i < COLUMNS; i++) {
            self->scores[i] =
                i < COLUMNS / 2 ? fmaxf(self->scores[2 * i], self->scores[2 * i + 1]) : 0;
            self->peaks[i] =
                i < COLUMNS / 2 ? fmaxf(self->peaks[2 * i], self->peaks[2 * i + 1]) : 0;
        }
    }
    self->end = max_u64(self->end, index + 1);
    return (index - self->first) / self->column_samples;
}

void plot_add_scores(plot *self, uint64_t index, const float *scores, uint32_t channels) {
    float *kept = &self->scores[column_of(self, index)];
    *kept = fmaxf(*kept, (float)picture_highest(scores, channels));
}

void plot_add_peak(plot *self, const peaktag_event *peak) {
    float *kept = &self->peaks[column_of(self, peak->offset)];
    *kept = fmaxf(*kept, (float)peak->score);
    if (peak->score > self->strongest.score)
        self->strongest = *peak;
}

static void draw_scores(const plot *self, cairo_t *pen, const char *name, double rate) {
    const size_t used =
        self->column_samples ? divide_up(self->end - self->first, self->column_samples) : 1;
    const uint64_t samples = used * max_u64(self->column_samples, 1);
    /* Far from index 0, the ticks' labels would all be alike. */
    const bool is_far = self->first / samples > 1000000;
    const double start = is_far ? 0 : (double)self->first / rate;
    char label[64];
    (void)snprintf(label, sizeof label, "time (s after sample %" PRIu64 ")", self->first);
    const panel area = {
        {90, 40, WIDTH - 180, PANEL - 95},
        {is_far ? label : "time (s)", start, start + (double)samples / rate},
        {"score", 0,
         1.1 * fmax(picture_highest(self->scores, used), fmax(self->strongest.score, 1e-6))},
        basename(name)};
    picture_trace(pen, &area, self->scores, self->peaks, used);
    picture_axes(pen, &area);
}

/* Looking back stops at a gap, and a time stamp may turn out to be one. */
static uint64_t unbroken_end(const recording *file, uint64_t place, uint64_t wanted) {
    const recording_piece *next = recording_piece_at(file, place) + 1;
    for (; next < file->pieces + file->piece_count && next->place < wanted; next++)
        if (next->after_gap || (next->has_time && file->stamp_rate == 0))
            return next->place;
    return min_u64(wanted, file->count);
}

/* A second instance, with a fine grid about the peak, takes the samples and looks back. */
static void look_around(const peaktag_event *peak, input *from, settings_options settings,
                        const peaktag_info *info, peaktag_lookback *asked) {
    const setting_text period = setting_of(&settings, "integrate.period");
    const uint64_t place = recording_place_of(from->file, peak->offset),
                   length = asked->reference->length;
    const uint64_t before = min_u64(place, (uint64_t)strtod(period.text, NULL) + REACH);
    const uint64_t span = before + (*period.text ? info->delay : length) + REACH;
    const double lobe = info->sample_rate / (double)length, edge = info->sample_rate / 2;
    add_number(&settings, "frequency.min",
               fmax(fmin(peak->frequency - LOBES * lobe, edge - lobe), -edge));
    add_number(&settings, "frequency.max",
               fmin(fmax(peak->frequency + LOBES * lobe, lobe - edge), edge));
    add_number(&settings, "frequency.step", lobe / 4);
    add_number(&settings, "history", (double)divide_up(span, info->frame));
    add_override(&settings, "references=()");
    peaktag_setup setup = setup_from(&settings);
    setup.references = asked->reference;
    setup.reference_count = 1;
    peaktag *instance = NULL;
    require(peaktag_open(&setup, &instance));
    from->place = place - before;
    from->end = unbroken_end(from->file, place + length - 1, from->place + span);
    from->ended = from->placed = false;
    peaktag_event event;
    peaktag_output out = {
        .size = sizeof out, .events = &event, .max_events = 1, .event_size = sizeof event};
    while (peaktag_pull(instance, &out, input_feed(from, instance, SIZE_MAX)) == PEAKTAG_OK)
        continue;
    asked->columns = span - length + 1;
    asked->max_cells = asked->columns * MOST_ROWS * info->channels;
    asked->surface = allocate(asked->max_cells, sizeof(float));
    require(peaktag_look_back(instance, asked));
    asked->offset += timeline_shift(from->timeline, asked->offset);
    peaktag_close(instance);
}

static void draw_surface(const peaktag_event *peak, cairo_t *pen, const peaktag_lookback *found) {
    if (peak->offset - found->offset >= found->lags)
        return; /* Ctrl-C came first */
    const uint64_t centre = peak->offset - found->offset, first = centre - min_u64(centre, REACH);
    const size_t columns = min_u64(centre + REACH + 1, found->lags) - first;
    char title[300];
    (void)snprintf(title, sizeof title, "the strongest: %s at sample %lu", peak->reference,
                   peak->offset);
    const double left = (double)first - (double)centre - 0.5,
                 bottom = found->lowest - found->step / 2;
    const panel area = {{90, PANEL + 40, WIDTH - 180, PANEL - 95},
                        {"lag from the peak (samples)", left, left + (double)columns},
                        {"carrier offset (Hz)", bottom, bottom + found->frequencies * found->step},
                        title};
    const float *scores =
        found->surface + (size_t)peak->channel * found->frequencies * found->columns + first;
    picture_heat(pen, &area, (score_grid){scores, columns, found->frequencies, found->columns},
                 peak->score);
    picture_axes(pen, &area);
    picture_key(pen, &area, peak->score);
}

int plot_finish(plot *self, input *from, peaktag *instance, const settings_options *settings) {
    peaktag_info info = {.size = sizeof info};
    peaktag_get_info(instance, &info);
    const bool svg = has_ending(self->path, ".svg"),
               surface = from->file && self->strongest.reference;
    const int height = surface ? 2 * PANEL : PANEL;
    cairo_surface_t *page = svg ? cairo_svg_surface_create(self->path, WIDTH, height)
                                : cairo_image_surface_create(CAIRO_FORMAT_RGB24, WIDTH, height);
    cairo_t *pen = picture_begin(page);
    draw_scores(self, pen, from->name, info.sample_rate);
    if (surface) {
        const peaktag_reference wanted =
            copy_reference(instance, reference_number(instance, self->strongest.reference));
        peaktag_lookback found = {.size = sizeof found, .reference = &wanted};
        look_around(&self->strongest, from, *settings, &info, &found);
        draw_surface(&self->strongest, pen, &found);
        free(found.surface);
        free((void *)wanted.samples);
    }
    cairo_destroy(pen);
    const bool drawn = svg || cairo_surface_write_to_png(page, self->path) == CAIRO_STATUS_SUCCESS;
    cairo_surface_finish(page);
    const bool written = drawn && cairo_surface_status(page) == CAIRO_STATUS_SUCCESS;
    if (!written)
        say("%s: cannot write the plot (%s); check the path and the disk", self->path,
            strerror(errno));
    cairo_surface_destroy(page);
    free(self);
    return written ? EXIT_SUCCESS : EXIT_RUNNING;
}
