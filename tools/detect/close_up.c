/* The plot's panel with the scores around one peak, at each lag and frequency. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "tools/detect/margins.h"
#include "tools/detect/panels.h"

enum { LEAST_REACH = 32, MOST_REACH = 4096 }; /* lags on each side of the peak */
enum { LOBES = 4, MOST_ROWS = 64, RING_RADIUS = 40, NAME_BYTES = 40 };
#define CLEARLY_HIGHER 1.25 /* times the peak's score, which the grid may slightly miss */

/* The squared magnitude of a reference's autocorrelation. */
static double autocorrelation(const peaktag_reference *of, size_t lag) {
    double real = 0, imaginary = 0;
    for (const float *a = of->samples; a < of->samples + 2 * (of->length - lag); a += 2) {
        const float *b = a + 2 * lag;
        real += (double)a[0] * b[0] + (double)a[1] * b[1];
        imaginary += (double)a[0] * b[1] - (double)a[1] * b[0];
    }
    return real * real + imaginary * imaginary;
}

/* The lags to show on each side. A narrowband reference has a wide peak, and needs more. */
static uint64_t reach_of(const peaktag_reference *shown) {
    enum { HALF_WIDTHS = 8 };
    const double half_power = autocorrelation(shown, 0) / 2;
    size_t reach = LEAST_REACH;
    while (reach < min_u64(shown->length, MOST_REACH) &&
           autocorrelation(shown, reach / HALF_WIDTHS) > half_power)
        reach *= 2;
    return reach;
}

/* Looking back stops at a gap. */
static uint64_t unbroken_end(const input *from, uint64_t position, uint64_t wanted) {
    wanted = min_u64(wanted, from->info.samples);
    for (peaktag_segment each = input_segment(from, position);
         each.position + each.count < wanted;) {
        each = input_segment(from, each.position + each.count);
        if (each.after_gap)
            return each.position;
    }
    return wanted;
}

/* Removes the references from the settings, and sets explicitly the `integrate` values that were
 * derived from them or from the grid. Returns the period of a reference of `length` samples. */
static double keep_dwell(settings_options *settings, size_t length, double rate) {
    const dwell_shape whole = dwell_shape_of(settings);
    const short_text intermediate = setting_of(settings, "integrate.intermediate");
    if (*intermediate.text)
        add_number(settings, "integrate.intermediate", strtod(intermediate.text, NULL));
    add_override(settings, "references=()");
    if (dwell_shape_of(settings).period == whole.period)
        return whole.period;
    const double period = round((double)length * 1e3 / rate) * rate / 1e3;
    add_number(settings, "integrate.period", period);
    add_number(settings, "integrate.count", round(whole.period * whole.count / period));
    return period;
}

/* A second instance, with a fine grid about the peak, takes the samples and looks back. */
static void search_around(const peaktag_event *peak, uint64_t reach, input *from,
                          settings_options settings, const peaktag_info *info,
                          peaktag_lookback *asked) {
    const double period = keep_dwell(&settings, asked->reference->length, info->sample_rate);
    const uint64_t position = input_position(from, peak->offset), length = asked->reference->length;
    const uint64_t before = min_u64(position, (uint64_t)period + reach);
    const uint64_t span = before + (period > 0 ? info->steady_delay : length) + reach;
    const double lobe = info->sample_rate / (double)length, edge = info->sample_rate / 2;
    add_number(&settings, "frequency.min",
               fmax(fmin(peak->frequency - LOBES * lobe, edge - lobe), -edge));
    add_number(&settings, "frequency.max",
               fmin(fmax(peak->frequency + LOBES * lobe, lobe - edge), edge));
    add_override(&settings, "carriers=0");
    add_number(&settings, "frequency.drift.min", peak->drift);
    add_number(&settings, "frequency.drift.max", peak->drift);
    add_number(&settings, "frequency.step", lobe / 4);
    add_number(&settings, "history", (double)divide_up(span, info->frame));
    add_override(&settings, "threshold=1"); /* its own peaks are not wanted */
    peaktag_setup setup = setup_from(&settings);
    setup.references = asked->reference;
    setup.reference_count = 1;
    peaktag *instance = NULL;
    require(peaktag_open(&setup, &instance));
    const uint64_t first = position - before;
    input_seek(from, first, unbroken_end(from, position + length - 1, first + span) - first);
    peaktag_event event;
    peaktag_output out = output_for(&event, 1);
    while (peaktag_pull(instance, &out, from->feed(from, instance, SIZE_MAX)) == PEAKTAG_OK)
        continue;
    asked->columns = span - length + 1;
    asked->max_cells = asked->columns * MOST_ROWS * info->channels;
    asked->surface = allocate(asked->max_cells, sizeof(float));
    require(peaktag_look_back(instance, asked));
    peaktag_close(instance);
}

static double highest_in(score_grid grid) {
    double highest = 0;
    for (size_t row = 0; row < grid.rows; row++)
        highest = fmax(highest, picture_highest(grid.scores + row * grid.pitch, grid.columns));
    return highest;
}

static void draw_surface(cairo_t *pen, cairo_rectangle_t box, const peaktag_event *peak,
                         const peaktag_lookback *found, uint64_t reach) {
    const uint64_t centre = peak->offset - found->offset;
    if (centre >= found->lags)
        return; /* Ctrl-C came first */
    score_grid grid = {found->surface + (size_t)peak->channel * found->frequencies * found->columns,
                       found->lags, found->frequencies, found->columns};
    /* A dwell has no lags outside its first period. */
    uint64_t first = centre - min_u64(centre, reach),
             last = min_u64(centre + reach, found->lags - 1);
    while (first < centre &&
           highest_in((score_grid){grid.scores + first, 1, grid.rows, grid.pitch}) == 0)
        first++;
    while (last > centre &&
           highest_in((score_grid){grid.scores + last, 1, grid.rows, grid.pitch}) == 0)
        last--;
    grid.scores += first;
    grid.columns = last - first + 1;

    const short_text title =
        formatted("raw scores around the strongest: %.*s%s at sample %" PRIu64 ", peak SNR %.1f dB",
                  NAME_BYTES, peak->reference, strlen(peak->reference) > NAME_BYTES ? "..." : "",
                  peak->offset, peak->peak_snr_db);
    const double left = (double)first - (double)centre - 0.5,
                 bottom = found->lowest - found->step / 2, highest = fmax(highest_in(grid), 1e-15);
    const panel area = {box,
                        {"lag from the peak (samples)", left, left + (double)grid.columns},
                        {"carrier offset (Hz)", bottom, bottom + found->frequencies * found->step},
                        title.text};
    picture_heat(pen, &area, grid, highest);
    picture_ring(pen, &area, peak->fraction, peak->frequency, RING_RADIUS);
    picture_finish_heat(pen, &area, highest, NULL);
    if (highest > CLEARLY_HIGHER * peak->score)
        picture_write(pen, box.x + box.width, box.y + box.height + 35, 1,
                      "Another signal outscores the ringed peak.");
}

void close_up_draw(cairo_t *pen, cairo_rectangle_t box, const peaktag_event *peak, input *from,
                   peaktag *instance, const settings_options *settings) {
    const peaktag_info info = info_of(instance);
    const peaktag_reference shown =
        copy_reference(instance, reference_number(instance, peak->reference));
    const uint64_t reach = reach_of(&shown);
    peaktag_lookback found = {.size = sizeof found, .reference = &shown};
    search_around(peak, reach, from, *settings, &info, &found);
    const peaktag_event restated = input_restate(from, *peak);
    found.offset -= peak->offset - restated.offset;
    draw_surface(pen, box, &restated, &found, reach);
    free(found.surface);
    free((void *)shown.samples);
}
