#include "tools/scope/page.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "tools/picture/margin_trace.h"

enum { LEFT = 90, TOP = 75, LIST_WIDTH = 450, LINE = 20, NAME_LETTERS = 17 };

static bool is_best(const page_content *content) {
    return strcmp(content->info.report, "best") == 0;
}

static void write_header(cairo_t *pen, const page_content *content, double height) {
    const readings *now = &content->readings;
    const peaktag_info *info = &content->info;
    const short_text header = formatted(
        "%.100s at %.3f s%s     %.3g MS/s on %s     latency %.3f ms, worst %.3f     %s %" PRIu64
        ", gaps %" PRIu64,
        basename(now->input), (double)now->horizon / info->sample_rate, now->ended ? ", ended" : "",
        now->rate / 1e6, info->backend, info->latency_us / 1e3, info->worst_latency_us / 1e3,
        is_best(content) ? "events" : "peaks", now->peak_count, info->gaps);
    cairo_set_source_rgb(pen, TEXT_COLOUR);
    picture_write(pen, LEFT, 22, 0, header.text);
    cairo_set_source_rgb(pen, 0.45, 0.45, 0.45);
    picture_write(pen, LEFT, height - 14, 0, content->status.text);
}

static bool is_shown(const page_content *content, const peaktag_event *peak) {
    return peak->reference == content->name && peak->channel == content->rows.channel;
}

static void write_row(cairo_t *pen, double x, double y, const char *const cells[4]) {
    picture_write(pen, x, y, 0, cells[0]);
    picture_write(pen, x + 190, y, 1, cells[1]);
    picture_write(pen, x + 265, y, 1, cells[2]);
    picture_write(pen, x + 357, y, 1, cells[3]);
}

/* A long name loses its middle. */
static short_text listed_name(const page_content *content, const peaktag_event *peak) {
    const short_text channel = formatted("%u: ", peak->channel);
    const char *name = peak->reference, *lead = content->info.channels > 1 ? channel.text : "";
    const int length = (int)strlen(name), room = NAME_LETTERS - (int)strlen(lead);
    return length <= room ? formatted("%s%s", lead, name)
                          : formatted("%s%.*s…%s", lead, room / 2, name, name + length - room / 2);
}

static void list_peaks(cairo_t *pen, const page_content *content, double x, double bottom) {
    cairo_set_source_rgb(pen, TEXT_COLOUR);
    write_row(pen, x, TOP - 15,
              (const char *[]){"latest of each", "score", "Hz",
                               content->rows.is_live ? "delay" : "sample"});
    for (size_t i = 0; i < content->ranked_count && TOP + (double)(i + 1) * LINE < bottom; i++) {
        const peaktag_event *peak = &content->ranked[i];
        const bool fine = content->row_hertz < 10;
        const short_text name = listed_name(content, peak),
                         score = formatted(peak->score < 1e-3 ? "%.1e" : "%.4f", peak->score),
                         frequency =
                             formatted("%.*f", fine ? 2 : 0,
                                       fine ? peak->frequency : round(peak->frequency) + 0.0),
                         offset = peak->has_delay ? formatted("%.2f", peak->delay)
                                                  : formatted("%" PRIu64, peak->offset);
        if (is_shown(content, peak))
            cairo_set_source_rgb(pen, PEAK_COLOUR);
        else
            cairo_set_source_rgb(pen, TEXT_COLOUR);
        write_row(pen, x, TOP + 10 + (double)i * LINE,
                  (const char *[]){name.text, score.text, frequency.text, offset.text});
    }
}

/* Rings the shown reference's peaks on the heat map, and gives their scores by column. */
static void mark_peaks(cairo_t *pen, const page_content *content, const panel *heat,
                       float *scores) {
    const readings *now = &content->readings;
    const peaktag_picture *picture = &content->picture;
    const peaktag_event *peaks = is_best(content) ? content->ranked : now->peaks;
    const size_t count = is_best(content) ? content->ranked_count : now->peak_count;
    for (const peaktag_event *peak = peaks; peak < peaks + MIN(count, KEPT_PEAKS); peak++) {
        const uint64_t lag = peak->offset - picture->offset;
        if (!is_shown(content, peak) || lag >= picture->lags)
            continue;
        scores[lag / picture->column_lags] = (float)peak->score;
        picture_ring(pen, heat, heat->across.from + (double)lag + 0.5, peak->frequency, 14);
    }
}

static void draw_scores(cairo_t *pen, const page_content *content, panel area, const float *peaks) {
    area.up =
        (axis){"score", 0, 1.1 * fmax(content->highest, picture_highest(peaks, SURFACE_COLUMNS))};
    area.title = "the highest score at any frequency";
    const size_t count = content->columns;
    cairo_set_source_rgb(pen, TRACE_COLOUR);
    for (size_t i = 0; i < count; i++)
        picture_bar(pen, &area, i, count,
                    round(area.box.height * fmin(content->trace[i] / area.up.to, 1)));
    cairo_fill(pen);
    cairo_set_source_rgb(pen, PEAK_COLOUR);
    const double step = (area.across.to - area.across.from) / (double)count;
    for (size_t i = 0; i < count; i++)
        if (peaks[i] != 0)
            picture_ring(pen, &area, area.across.from + ((double)i + 0.5) * step, peaks[i], 4);
    cairo_stroke(pen);
    picture_axes(pen, &area);
}

static void draw_margins(cairo_t *pen, const page_content *content, panel area) {
    area.up = content->decibels;
    area.title = "the highest margin of every reference, at any frequency";
    margin_trace_draw(pen, &area, content->trail.margins, content->columns);
    cairo_set_source_rgb(pen, TEXT_COLOUR);
    margin_trace_ring(pen, &area, content->trail.other_peaks, content->columns);
    cairo_set_source_rgb(pen, PEAK_COLOUR);
    margin_trace_ring(pen, &area, content->trail.own_peaks, content->columns);
    picture_axes(pen, &area);
}

cairo_rectangle_t page_draw(cairo_surface_t *page, const page_content *content) {
    const double pixels_across = cairo_image_surface_get_width(page),
                 pixels_up = cairo_image_surface_get_height(page);
    const double scale = fmin(pixels_across / PAGE_WIDTH, pixels_up / PAGE_HEIGHT);
    const double width = pixels_across / scale, height = pixels_up / scale;
    const peaktag_view_setup *rows = &content->rows;
    const peaktag_picture *picture = &content->picture;
    cairo_t *pen = picture_begin(page);
    cairo_scale(pen, scale, scale);

    const short_text title =
        formatted("%.60s, channel %u%s", content->name, rows->channel, content->mode);
    const short_text lags =
        rows->is_live ? formatted("delay (samples, in the block from %" PRIu64 ")", picture->block)
                      : formatted("lag (samples after %" PRIu64 ")", picture->offset);
    const double first =
        rows->is_live ? (double)(int64_t)(picture->offset - picture->block) - 0.5 : 0;
    const double lowest = rows->lowest - content->row_hertz / 2, heat_height = round(0.5 * height);
    const panel heat = {{LEFT, TOP, round(width) - LEFT - LIST_WIDTH, heat_height},
                        {"", first, first + (double)(content->columns * picture->column_lags)},
                        {rows->is_live ? "Doppler (Hz)" : "carrier offset (Hz)", lowest,
                         lowest + rows->frequencies * content->row_hertz},
                        title.text};
    const panel trace = {
        {LEFT, TOP + heat_height + 55, heat.box.width, height - TOP - heat_height - 125},
        {lags.text, heat.across.from, heat.across.to}};
    cairo_set_operator(pen, CAIRO_OPERATOR_CLEAR);
    cairo_rectangle(pen, heat.box.x, heat.box.y, heat.box.width, heat.box.height);
    cairo_fill(pen);
    cairo_set_operator(pen, CAIRO_OPERATOR_OVER);

    float peaks[SURFACE_COLUMNS] = {0};
    mark_peaks(pen, content, &heat, peaks);
    picture_finish_heat(pen, &heat, content->highest, rows->is_live ? "score, dB" : NULL);
    if (content->readings.trail)
        draw_margins(pen, content, trace);
    else
        draw_scores(pen, content, trace, peaks);
    write_header(pen, content, height);
    list_peaks(pen, content, width - LIST_WIDTH + 85, height - 40);
    cairo_destroy(pen);
    cairo_surface_flush(page);
    return (cairo_rectangle_t){heat.box.x * scale, heat.box.y * scale, heat.box.width * scale,
                               heat.box.height * scale};
}
