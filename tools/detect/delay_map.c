/* The plot's panel with the delay-Doppler map of a live reference's block. */
#include <inttypes.h>
#include <math.h>

#include "peaktag/cuda.h"
#include "tools/detect/panels.h"

enum { COLUMNS = 800, MOST_ROWS = 512, MOST_RINGED = 128, RING_RADIUS = 12, DC_SETTLING = 5 };

typedef struct {
    peaktag_view_setup rows;
    peaktag_picture picture;
    peaktag_event peaks[MOST_RINGED];
    size_t count;
} block_map;

/* Ends the input with the peak's block, so that it is the newest. The longest delays then lack
 * their last samples, which is not visible. Returns false if the map is too large for a view. */
static bool search_again(block_map *self, const peaktag_event *peak, input *from,
                         const settings_options *settings) {
    peaktag_info info;
    peaktag *instance = open_instance(settings, &info);
    const peaktag_reference named =
        reference_at(instance, reference_number(instance, peak->reference));
    peaktag_view *view = NULL;
    self->rows = (peaktag_view_setup){sizeof self->rows, &named, peak->channel, COLUMNS};
    if (peaktag_view_open(instance, &self->rows, &view) < 0) {
        say("warning: the plot has no map: %s", peaktag_last_error());
        peaktag_close(instance);
        return false;
    }
    self->rows.reference = NULL;
    const uint64_t position = input_position(from, event_block(peak));
    const uint64_t before = info.delay - named.length + 1 + DC_SETTLING * info.dc_samples;
    input_seek(from, position - min_u64(position, before),
               min_u64(position, before) + named.length);
    peaktag_event event;
    peaktag_output out = output_for(&event, 1);
    while (peaktag_pull(instance, &out, from->feed(from, instance, SIZE_MAX)) == PEAKTAG_OK) {
        if (out.event_count > 0 && event.reference == named.name && self->count < MOST_RINGED &&
            event.channel == peak->channel && event_block(&event) == event_block(peak))
            self->peaks[self->count++] = event;
    }
    self->picture = (peaktag_picture){
        sizeof self->picture, .surface = allocate(self->rows.frequencies, COLUMNS * sizeof(float))};
    require(peaktag_view_paint(view, &self->picture));
    peaktag_view_close(view);
    peaktag_close(instance);
    return true;
}

/* Reduces every `each` rows to their maximum, so that no peak falls between pixels. */
static void join_rows(float *cells, size_t rows, size_t each) {
    for (size_t row = 1; each > 1 && row < rows; row++) {
        float *joined = cells + row / each * COLUMNS;
        for (size_t i = 0; i < COLUMNS; i++)
            joined[i] = fmaxf(row % each ? joined[i] : 0, cells[row * COLUMNS + i]);
    }
}

static void draw_map(cairo_t *pen, cairo_rectangle_t box, const peaktag_event *peak,
                     const block_map *self) {
    const peaktag_picture *picture = &self->picture;
    const size_t each = divide_up(self->rows.frequencies, MOST_ROWS);
    join_rows(picture->surface, self->rows.frequencies, each);
    const score_grid grid = {picture->surface, divide_up(picture->lags, picture->column_lags),
                             divide_up(self->rows.frequencies, each), COLUMNS};
    const double highest =
        fmax(picture_highest(picture->surface, (size_t)COLUMNS * grid.rows), 1e-15);
    const double left = (double)(int64_t)(picture->offset - picture->block) - 0.5,
                 bottom = self->rows.lowest - self->rows.step / 2;
    const short_text title =
        formatted("channel %u against %.40s, in the block from sample %" PRIu64, peak->channel,
                  peak->reference, event_block(peak));
    const panel area = {
        box,
        {"delay (samples)", left, left + (double)(grid.columns * picture->column_lags)},
        {"Doppler (Hz)", bottom, bottom + (double)(grid.rows * each) * self->rows.step},
        title.text};
    picture_to_decibels(picture->surface, (size_t)COLUMNS * grid.rows, highest);
    picture_heat(pen, &area, grid, highest);
    for (const peaktag_event *one = self->peaks; one < self->peaks + self->count; one++)
        picture_ring(pen, &area, one->delay, one->frequency, RING_RADIUS);
    picture_finish_heat(pen, &area, highest, "score, dB");
}

void delay_map_draw(cairo_t *pen, cairo_rectangle_t box, const peaktag_event *peak, input *from,
                    const settings_options *settings) {
    block_map map = {0};
    const peaktag_event restated = input_restate(from, *peak);
    if (search_again(&map, peak, from, settings) && map.picture.lags > 0)
        draw_map(pen, box, &restated, &map);
    free(map.picture.surface);
}
