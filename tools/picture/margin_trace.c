#include "tools/picture/margin_trace.h"

#include <math.h>

enum { DEEPEST_DB = 60, LEAST_ROOM_DB = 3, OUTLIERS_IN = 20, RING_RADIUS = 4 };

static double decibels(double ratio) {
    return 10 * log10(ratio);
}

static bool is_miss(float margin) {
    return margin > 0 && margin < 1;
}

void margin_trace_bridge(float *margins, size_t count, double frame_columns) {
    float before = INFINITY;
    for (size_t from = 0, to, next = 0; from < count; from = to + 1) {
        for (to = from; to < count && margins[to] == 0;)
            to++;
        while (next < count && (next < to || !is_miss(margins[next])))
            next++;
        const float level = fminf(before, next < count ? margins[next] : INFINITY);
        if (level < 1 && (double)(to - from) <= 2 * frame_columns)
            for (size_t i = from; i < to; i++)
                margins[i] = level;
        if (to < count && is_miss(margins[to]))
            before = margins[to];
    }
}

/* How many dB the noise goes below the threshold, ignoring the lowest 5% of columns: the last frame
 * before a gap may have only one lag. */
static int noise_depth(const float *margins, size_t count) {
    size_t at_depth[DEEPEST_DB + 1] = {0}, misses = 0;
    for (size_t i = 0; i < count; i++) {
        if (is_miss(margins[i])) {
            at_depth[(int)fmin(ceil(-decibels(margins[i])), DEEPEST_DB)]++;
            misses++;
        }
    }
    int depth = DEEPEST_DB;
    for (size_t deeper = at_depth[depth]; depth > 0 && deeper <= misses / OUTLIERS_IN;)
        deeper += at_depth[--depth];
    return depth;
}

axis margin_trace_axis(const float *margins, size_t count) {
    const double lowest = -noise_depth(margins, count),
                 highest = decibels(fmax(picture_highest(margins, count), 1));
    const double room = 0.08 * (highest - lowest);
    return (axis){"margin (dB)", lowest - fmax(room, LEAST_ROOM_DB),
                  fmax(highest + room, LEAST_ROOM_DB)};
}

/* In whole points, so that the back end's rounding does not show. */
static double height_of(const panel *area, double margin) {
    const double share = (decibels(margin) - area->up.from) / (area->up.to - area->up.from);
    return fmax(round(area->box.height * fmin(share, 1)), 1);
}

void margin_trace_draw(cairo_t *pen, const panel *area, const float *margins, size_t count) {
    const cairo_rectangle_t box = area->box;
    const double bottom = box.y + box.height, threshold = bottom - height_of(area, 1);
    cairo_set_source_rgb(pen, TRACE_COLOUR);
    for (size_t i = 0; i < count; i++)
        if (margins[i] > 0)
            picture_bar(pen, area, i, count, height_of(area, margins[i]));
    cairo_fill(pen);
    cairo_set_source_rgb(pen, 0, 0.55, 0.25);
    cairo_rectangle(pen, box.x, threshold - 1, box.width + 5, 2);
    cairo_fill(pen);
    picture_write(pen, box.x + box.width + 9, threshold, 0, "threshold");
}

void margin_trace_ring(cairo_t *pen, const panel *area, const float *peaks, size_t count) {
    const cairo_rectangle_t box = area->box;
    for (size_t i = 0; i < count; i++) {
        if (peaks[i] == 0)
            continue;
        cairo_new_sub_path(pen);
        cairo_arc(pen, box.x + box.width * ((double)i + 0.5) / (double)count,
                  box.y + box.height - height_of(area, peaks[i]), RING_RADIUS, 0, 2 * M_PI);
    }
    cairo_stroke(pen);
}
