#include "tools/picture/picture.h"

#include <math.h>
#include <string.h>

cairo_t *picture_begin(cairo_surface_t *page) {
    cairo_t *pen = cairo_create(page);
    cairo_set_source_rgb(pen, 1, 1, 1);
    cairo_paint(pen);
    cairo_set_font_size(pen, 13);
    cairo_set_line_width(pen, 1);
    return pen;
}

double picture_highest(const float *scores, size_t count) {
    float highest = 0;
    for (size_t i = 0; i < count; i++)
        highest = scores[i] > highest ? scores[i] : highest;
    return highest;
}

/* Text that is not UTF-8 would stop Cairo drawing anything more, so a spare pen tries it first. */
static bool is_writable(cairo_t *pen, const char *text) {
    cairo_t *spare = cairo_create(cairo_get_target(pen));
    cairo_text_extents_t size;
    cairo_text_extents(spare, text, &size);
    const bool writable = cairo_status(spare) == CAIRO_STATUS_SUCCESS;
    cairo_destroy(spare);
    return writable;
}

void picture_write(cairo_t *pen, double x, double y, double align, const char *text) {
    short_text plain = formatted("%s", text);
    for (char *at = plain.text; *at; at++)
        *at = *at & 0x80 ? '?' : *at;
    if (strcmp(plain.text, text) != 0 && !is_writable(pen, text))
        text = plain.text;
    cairo_text_extents_t size;
    cairo_text_extents(pen, text, &size);
    cairo_move_to(pen, x - align * size.x_advance, y + 4.5);
    cairo_show_text(pen, text);
}

void picture_write_upwards(cairo_t *pen, double x, double y, double align, const char *text) {
    cairo_save(pen);
    cairo_translate(pen, x, y);
    cairo_rotate(pen, -M_PI / 2);
    cairo_set_source_rgb(pen, TEXT_COLOUR);
    picture_write(pen, 0, 0, align, text);
    cairo_restore(pen);
}

static double share_of(axis along, double value) {
    return (value - along.from) / (along.to - along.from);
}

/* Ticks are 1, 2 or 5 times a power of ten apart. Each is `length` long, from the line that starts
 * at (x, y) and runs `across` or `up`. */
static void draw_ticks(cairo_t *pen, axis along, double x, double y, double across, double up,
                       double length) {
    const double rough = (along.to - along.from) / (across > 0 ? 10 : 8),
                 power = pow(10, floor(log10(rough)));
    const double step = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : 2);
    for (int i = 0; i < 12 && (ceil(along.from / step) + i) * step <= along.to; i++) {
        const double value = (ceil(along.from / step) + i) * step, share = share_of(along, value);
        const double at_x = round(x + share * across) + 0.5, at_y = round(y - share * up) + 0.5;
        const short_text label = formatted("%.9g", value + 0.0);
        cairo_move_to(pen, at_x, at_y);
        cairo_rel_line_to(pen, across > 0 ? 0 : length, across > 0 ? length : 0);
        cairo_stroke(pen);
        if (across > 0)
            picture_write(pen, at_x, at_y + 15, 0.5, label.text);
        else
            picture_write(pen, at_x + 1.6 * length, at_y, length < 0, label.text);
    }
}

void picture_axes(cairo_t *pen, const panel *area) {
    const cairo_rectangle_t box = area->box;
    const double bottom = box.y + box.height;
    cairo_set_source_rgb(pen, TEXT_COLOUR);
    cairo_rectangle(pen, box.x - 0.5, box.y - 0.5, box.width + 1, box.height + 1);
    cairo_stroke(pen);
    if (area->across.label) {
        draw_ticks(pen, area->across, box.x, bottom, box.width, 0, 5);
        picture_write(pen, box.x + box.width / 2, bottom + 35, 0.5, area->across.label);
    }
    draw_ticks(pen, area->up, box.x - 1, bottom, 0, box.height, -5);
    picture_write(pen, box.x, box.y - 15, 0, area->title);
    picture_write_upwards(pen, box.x - 80, box.y + box.height / 2, 0.5, area->up.label);
}

void picture_bar(cairo_t *pen, const panel *area, size_t number, size_t count, double height) {
    const cairo_rectangle_t box = area->box;
    const double width = box.width / (double)count;
    cairo_rectangle(pen, floor(box.x + (double)number * width), box.y + box.height, ceil(width),
                    -height);
}

void picture_ring(cairo_t *pen, const panel *area, double across, double up, double radius) {
    const cairo_rectangle_t box = area->box;
    cairo_new_sub_path(pen);
    cairo_arc(pen, box.x + box.width * share_of(area->across, across),
              box.y + box.height * (1 - fmin(fmax(share_of(area->up, up), 0), 1)), radius, 0,
              2 * M_PI);
}

/* From dark blue through red to pale yellow, by amplitude, which shows the side lobes. */
uint32_t picture_heat_colour(double share) {
    const double level = sqrt(fmin(fmax(share, 0), 1));
    const double red = fmin(1.6 * level, 1), green = level * level * (0.4 + 0.6 * level);
    const double blue = 0.15 + 2.2 * level * (1 - level) * (1 - level) + 0.5 * pow(level, 6);
    return (uint32_t)(255 * red) << 16 | (uint32_t)(255 * green) << 8 | (uint32_t)(255 * blue);
}

void picture_heat(cairo_t *pen, const panel *area, score_grid grid, double highest) {
    cairo_surface_t *cells =
        cairo_image_surface_create(CAIRO_FORMAT_RGB24, (int)grid.columns, (int)grid.rows);
    uint32_t *pixels = (uint32_t *)cairo_image_surface_get_data(cells);
    const size_t pitch = (size_t)cairo_image_surface_get_stride(cells) / sizeof *pixels;
    for (size_t row = 0; pixels && row < grid.rows; row++)
        for (size_t column = 0; column < grid.columns; column++)
            pixels[(grid.rows - 1 - row) * pitch + column] =
                picture_heat_colour(grid.scores[row * grid.pitch + column] / highest);
    cairo_surface_mark_dirty(cells);
    cairo_save(pen);
    cairo_translate(pen, area->box.x, area->box.y);
    cairo_scale(pen, area->box.width / (double)grid.columns, area->box.height / (double)grid.rows);
    cairo_set_source_surface(pen, cells, 0, 0);
    cairo_pattern_set_filter(cairo_get_source(pen), CAIRO_FILTER_NEAREST);
    cairo_paint(pen);
    cairo_restore(pen);
    cairo_surface_destroy(cells);
}

void picture_to_decibels(float *scores, size_t count, double highest) {
    for (size_t i = 0; i < count; i++) {
        const float level = fmaxf(1 + 10 * log10f(scores[i] / (float)highest) / HEAT_DECIBELS, 0);
        scores[i] = (float)highest * level * level;
    }
}

void picture_finish_heat(cairo_t *pen, const panel *area, double highest, const char *in_decibels) {
    cairo_save(pen); /* white with a dark edge shows on any colour */
    cairo_set_source_rgba(pen, 0, 0, 0, 0.6);
    cairo_set_line_width(pen, 3);
    cairo_stroke_preserve(pen);
    cairo_restore(pen);
    cairo_set_source_rgb(pen, 1, 1, 1);
    cairo_stroke(pen);
    picture_axes(pen, area);

    enum { STEPS = 128 };
    float ramp[STEPS];
    for (int i = 0; i < STEPS; i++)
        ramp[i] = powf(((float)i + 0.5F) / STEPS, in_decibels ? 2 : 1);
    const panel key = {
        .box = {area->box.x + area->box.width + 12, area->box.y, 14, area->box.height}};
    const double top = 10 * log10(highest);
    picture_heat(pen, &key, (score_grid){ramp, 1, STEPS, 1}, 1);
    cairo_set_source_rgb(pen, TEXT_COLOUR);
    draw_ticks(pen, in_decibels ? (axis){"", top - HEAT_DECIBELS, top} : (axis){"", 0, highest},
               key.box.x + key.box.width, key.box.y + key.box.height, 0, key.box.height, 4);
    picture_write(pen, key.box.x, key.box.y - 15, 0, in_decibels ? in_decibels : "score");
}
