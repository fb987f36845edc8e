#include "tools/scan/scan_plot.h"

#include <math.h>

#include "tools/picture/sheet.h"
#include "tools/picture/spectrogram.h"

enum { HEIGHT = 520, LINE = 18 }; /* in points */

typedef struct {
    short_text text;
    double column, frequency;
} label;

struct scan_plot {
    const excerpt *part;
    spectrogram *spectrogram;
    uint64_t column_samples;
    label *labels;
    size_t count;
};

static size_t column_for(void *context, uint64_t index) {
    return index / ((const scan_plot *)context)->column_samples;
}

scan_plot *scan_plot_begin(const excerpt *part, bool swaps_iq) {
    scan_plot *self = allocate(1, sizeof *self);
    *self = (scan_plot){part, spectrogram_create(&part->info, swaps_iq),
                        max_u64(divide_up(part->count, PLOT_COLUMNS), 1)};
    spectrogram_add(self->spectrogram, part->samples, 0, part->count, column_for, self);
    return self;
}

/* The label goes on the best match. */
void scan_plot_add(scan_plot *self, const char *name, const peaktag_scan_request *found) {
    const peaktag_event *best = found->events;
    for (const peaktag_event *each = best; each < found->events + found->event_count; each++) {
        spectrogram_add_peak(self->spectrogram, column_for(self, each->offset), each,
                             found->length);
        best = each->peak_snr_db > best->peak_snr_db ? each : best;
    }
    self->labels = require_memory(reallocarray(self->labels, self->count + 1, sizeof(label)));
    const bool is_real = *self->part->format == 'r';
    self->labels[self->count++] =
        (label){formatted("%.40s", name), (double)column_for(self, best->offset),
                (is_real ? fabs(best->band_centre) : best->band_centre) + best->bandwidth / 2};
}

/* Each lies over its match, and a line higher for each label that is there already. */
static void draw_labels(scan_plot *self, cairo_t *pen, const panel *area, size_t used) {
    const cairo_rectangle_t box = area->box;
    cairo_rectangle_t *drawn = allocate(self->count, sizeof *drawn);
    for (size_t i = 0; i < self->count; i++) {
        const label *own = &self->labels[i];
        cairo_text_extents_t size;
        cairo_text_extents(pen, own->text.text, &size);
        const double up = (own->frequency - area->up.from) / (area->up.to - area->up.from);
        cairo_rectangle_t at = {0, fmax(box.y + (1 - up) * box.height - 1.5 * LINE, box.y),
                                size.x_advance + 8, LINE};
        at.x = box.x + fmin(own->column / (double)used * box.width, box.width - at.width);
        for (size_t other = 0; other < i; other++)
            if (fabs(drawn[other].y - at.y) < LINE && at.x < drawn[other].x + drawn[other].width &&
                drawn[other].x < at.x + at.width)
                at.y = drawn[other].y - LINE;
        drawn[i] = at;
        cairo_set_source_rgb(pen, 1, 1, 1);
        cairo_rectangle(pen, at.x, at.y, at.width, at.height);
        cairo_fill(pen);
        cairo_set_source_rgb(pen, TEXT_COLOUR);
        picture_write(pen, at.x + 4, at.y + LINE / 2.0, 0, own->text.text);
    }
    free(drawn);
}

bool scan_plot_finish(scan_plot *self, const char *path, uint64_t start) {
    const size_t used = max_u64(divide_up(self->part->count, self->column_samples), 1);
    const double rate = self->part->info.sample_rate;
    const axis across = {"time (s)", (double)start / rate,
                         (double)(start + used * self->column_samples) / rate};
    cairo_t *pen = sheet_begin(path, HEIGHT);
    const panel area = spectrogram_draw(self->spectrogram, pen, sheet_box(0, HEIGHT), across, used,
                                        (double)self->column_samples);
    draw_labels(self, pen, &area, used);
    spectrogram_destroy(self->spectrogram);
    free(self->labels);
    free(self);
    return sheet_finish(pen, path);
}
