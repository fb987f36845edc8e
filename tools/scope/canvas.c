#include "tools/scope/canvas.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "tools/picture/margin_trace.h"

#define PICTURES_A_SECOND 60.0
#define CLEARLY_STRONGER 1.5 /* the ratio by which a peak must lead to take over the view */
#define SCALE_DECAY 0.97     /* in each picture, so that the colours do not flicker */
#define AXIS_DECAY_DB 0.05   /* in each picture, at each end of the margins' axis */

static int open_view(canvas *self, uint32_t number, uint32_t channel) {
    page_content *shown = &self->shown;
    peaktag_view_close(self->view);
    const peaktag_reference copy = copy_reference(self->instance, number);
    shown->rows = (peaktag_view_setup){.size = sizeof shown->rows, &copy, channel, SURFACE_COLUMNS};
    const int code = peaktag_view_open(self->instance, &shown->rows, &self->view);
    free((void *)copy.samples);
    shown->rows.reference = NULL;
    shown->rows.frequencies = (uint32_t)MAX(shown->rows.frequencies, 1);
    self->reference = number;
    shown->name = copy.name;
    shown->row_hertz = shown->rows.frequencies > 1
                           ? shown->rows.step
                           : 2 * shown->info.sample_rate / (double)copy.length;

    renderer_shape(&self->renderer, SURFACE_COLUMNS, shown->rows.frequencies);
    free(self->surface);
    self->surface = allocate(shown->rows.frequencies, SURFACE_COLUMNS * sizeof(float));
    memset(shown->trace, 0, sizeof shown->trace);
    shown->picture = (peaktag_picture){.column_lags = 1};
    shown->highest = 1;
    shown->trail = (trail_columns){0};
    shown->decibels = margin_trace_axis(shown->trail.margins, 0);
    return code;
}

canvas *canvas_open(peaktag *instance) {
    canvas *self = allocate(1, sizeof *self);
    self->instance = instance;
    self->renderer = renderer_open();
    self->counted_at = seconds_now();
    /* A live reference's maps are kept only once a view has asked for them. */
    const peaktag_info info = self->shown.info = info_of(instance);
    for (uint32_t i = info.references - info.live_references; i < info.references; i++)
        open_view(self, i, 0);
    require(open_view(self, 0, 0));
    return self;
}

void canvas_close(canvas *self) {
    peaktag_view_close(self->view);
    cairo_surface_destroy(self->renderer.page);
    free(self->surface);
    free(self);
}

static void choose_view(canvas *self, const canvas_controls *controls) {
    const page_content *shown = &self->shown;
    const peaktag_event *ranked = shown->ranked;
    const size_t count = shown->ranked_count;
    uint32_t number = controls->reference, channel = controls->channel;
    if (controls->follows) {
        bool stays = count == 0;
        for (const peaktag_event *peak = ranked; self->painted > 0 && peak < ranked + count; peak++)
            stays |= peak->reference == shown->name && peak->channel == shown->rows.channel &&
                     peak->score * CLEARLY_STRONGER > ranked->score;
        number = stays ? self->reference : reference_number(self->instance, ranked->reference);
        channel = stays ? shown->rows.channel : ranked->channel;
    }
    if (number == self->reference && shown->rows.is_live && channel == shown->rows.live_channel)
        channel = channel == 0 ? 1 : channel - 1;
    const bool is_new = number != self->reference || channel != shown->rows.channel;
    if (is_new || self->open_code == PEAKTAG_ERROR_BACKEND) /* the CPU may have taken over since */
        self->open_code = open_view(self, number, channel);
    if (is_new && self->open_code < 0)
        say("warning: \"%s\" cannot be shown: %s", shown->name, peaktag_last_error());
}

/* Called after painting, which gives the stream the most time to deliver these lags' margins. */
static void take_margins(page_content *shown, const peaktag_picture *next) {
    trail_columns *kept = &shown->trail;
    trail_read(shown->readings.trail, next, shown->rows.channel, shown->name, kept);
    margin_trace_bridge(kept->margins, kept->decided,
                        shown->info.frame / (double)next->column_lags);
    const axis last = shown->decibels;
    shown->decibels = margin_trace_axis(kept->margins, kept->decided);
    if (shown->picture.lags > 0 && !shown->readings.ended) {
        shown->decibels.from = fmin(shown->decibels.from, last.from + AXIS_DECAY_DB);
        shown->decibels.to = fmax(shown->decibels.to, last.to - AXIS_DECAY_DB);
    }
}

/* A picture that fails is dropped. If the GPU has failed, the stream will say so. */
static void paint(canvas *self) {
    page_content *shown = &self->shown;
    float trace[SURFACE_COLUMNS];
    peaktag_picture next = {.size = sizeof next, .trace = trace};
    self->through_host |= strcmp(shown->info.backend, "cuda") != 0;
    const bool is_live = shown->rows.is_live;
    if (self->through_host || is_live)
        next.surface = self->surface;
    else
        next.pixel_buffer = renderer_next_buffer(&self->renderer);
    const int code = self->view ? peaktag_view_paint(self->view, &next) : PEAKTAG_ERROR_BACKEND;
    if (code == PEAKTAG_ERROR_USAGE && !self->through_host) {
        say("warning: the surface goes through the host: %s", peaktag_last_error());
        self->through_host = true;
        next = (peaktag_picture){.size = sizeof next, .surface = self->surface, .trace = trace};
        peaktag_view_paint(self->view, &next);
    }
    if (next.lags == 0)
        return;
    if (shown->readings.trail)
        take_margins(shown, &next);
    memcpy(shown->trace, trace, sizeof trace);
    const double decayed = shown->picture.lags > 0 ? shown->highest * SCALE_DECAY : 0;
    shown->highest =
        fmax(fmax(picture_highest(trace, SURFACE_COLUMNS), decayed), is_live ? 1e-12 : 1e-6);
    if (is_live)
        picture_to_decibels(self->surface, (size_t)shown->rows.frequencies * SURFACE_COLUMNS,
                            shown->highest);
    renderer_load(&self->renderer, next.pixel_buffer, next.surface);
    shown->picture = next;
    shown->picture.block += shown->readings.shift;
    shown->picture.offset += shown->readings.shift;
    self->painted++;
}

static short_text status_of(canvas *self, const canvas_controls *controls) {
    const double now = seconds_now();
    if (now > self->counted_at + 1) {
        self->rate = (double)(self->painted - self->counted) / (now - self->counted_at);
        self->counted = self->painted;
        self->counted_at = now;
    }
    const char *way = self->through_host || self->shown.rows.is_live ? "through host memory"
                                                                     : "straight from the GPU";
    return controls->hint
               ? formatted("%.0f pictures a second, %s.     %s", self->rate, way, controls->hint)
               : formatted("Drawn %s.", way);
}

void canvas_draw(canvas *self, const readings *now, const canvas_controls *controls) {
    page_content *shown = &self->shown;
    shown->info = info_of(self->instance);
    if (!controls->held) {
        shown->readings = *now;
        shown->ranked_count = readings_rank(now, &shown->info, shown->ranked);
        choose_view(self, controls);
        paint(self);
    }
    shown->status = status_of(self, controls);
    shown->columns = MAX(1, howmany(shown->picture.lags, shown->picture.column_lags));
    shown->mode = shown->picture.lags == 0              ? ": too few samples yet"
                  : controls->held                      ? " (held)"
                  : controls->follows && controls->hint ? " (following the strongest)"
                                                        : "";
    cairo_surface_t *page = renderer_page(&self->renderer, controls->width, controls->height);
    renderer_draw(&self->renderer, page_draw(page, shown), shown->columns, shown->highest);
}

void canvas_pace(double *due) {
    *due = fmax(*due + 1 / PICTURES_A_SECOND, seconds_now());
    sleep_until(*due);
}
