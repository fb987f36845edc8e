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
    peaktag_view_close(self->view);
    const peaktag_reference shown = copy_reference(self->instance, number);
    self->rows = (peaktag_view_setup){.size = sizeof self->rows, &shown, channel, SURFACE_COLUMNS};
    const int code = peaktag_view_open(self->instance, &self->rows, &self->view);
    free((void *)shown.samples);
    self->rows.reference = NULL;
    self->rows.frequencies = (uint32_t)MAX(self->rows.frequencies, 1);
    self->reference = number;
    self->name = shown.name;
    self->length = shown.length;

    renderer_shape(&self->renderer, SURFACE_COLUMNS, self->rows.frequencies);
    free(self->surface);
    self->surface = allocate(self->rows.frequencies, SURFACE_COLUMNS * sizeof(float));
    memset(self->trace, 0, sizeof self->trace);
    self->picture = (peaktag_picture){.trace = self->trace, .column_lags = 1};
    self->highest = 1;
    self->trail = (trail_columns){0};
    self->decibels = margin_trace_axis(self->trail.margins, 0);
    return code;
}

canvas *canvas_open(peaktag *instance) {
    canvas *self = allocate(1, sizeof *self);
    self->instance = instance;
    self->renderer = renderer_open();
    self->counted_at = seconds_now();
    /* A live reference's maps are kept only once a view has asked for them. */
    peaktag_info info = {.size = sizeof info};
    peaktag_get_info(instance, &info);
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

static void choose_view(canvas *self, const canvas_controls *controls, const peaktag_event *ranked,
                        size_t count) {
    uint32_t number = controls->reference, channel = controls->channel;
    if (controls->follows) {
        bool stays = count == 0;
        for (const peaktag_event *peak = ranked; self->painted > 0 && peak < ranked + count; peak++)
            stays |= peak->reference == self->name && peak->channel == self->rows.channel &&
                     peak->score * CLEARLY_STRONGER > ranked->score;
        number = stays ? self->reference : reference_number(self->instance, ranked->reference);
        channel = stays ? self->rows.channel : ranked->channel;
    }
    if (number == self->reference && self->rows.is_live && channel == self->rows.live_channel)
        channel = channel == 0 ? 1 : channel - 1;
    const bool is_new = number != self->reference || channel != self->rows.channel;
    if (is_new || self->open_code == PEAKTAG_ERROR_BACKEND) /* the CPU may have taken over since */
        self->open_code = open_view(self, number, channel);
    if (is_new && self->open_code < 0)
        say("warning: \"%s\" cannot be shown: %s", self->name, peaktag_last_error());
}

/* Called after painting, which gives the stream the most time to deliver these lags' margins. */
static void take_margins(canvas *self, const peaktag_picture *next, uint32_t frame) {
    trail_columns *shown = &self->trail;
    trail_read(self->readings.trail, next, self->rows.channel, self->name, shown);
    margin_trace_bridge(shown->margins, shown->decided, frame / (double)next->column_lags);
    const axis last = self->decibels;
    self->decibels = margin_trace_axis(shown->margins, shown->decided);
    if (self->picture.lags > 0 && !self->readings.ended) {
        self->decibels.from = fmin(self->decibels.from, last.from + AXIS_DECAY_DB);
        self->decibels.to = fmax(self->decibels.to, last.to - AXIS_DECAY_DB);
    }
}

/* A picture that fails is dropped. If the GPU has failed, the stream will say so. */
static void paint(canvas *self, const peaktag_info *info) {
    float trace[SURFACE_COLUMNS];
    peaktag_picture next = {.size = sizeof next, .trace = trace};
    self->through_host |= strcmp(info->backend, "cuda") != 0;
    const bool is_live = self->rows.is_live;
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
    if (self->readings.trail)
        take_margins(self, &next, info->frame);
    memcpy(self->trace, trace, sizeof trace);
    const double decayed = self->picture.lags > 0 ? self->highest * SCALE_DECAY : 0;
    self->highest =
        fmax(fmax(picture_highest(trace, SURFACE_COLUMNS), decayed), is_live ? 1e-12 : 1e-6);
    if (is_live)
        picture_to_decibels(self->surface, (size_t)self->rows.frequencies * SURFACE_COLUMNS,
                            self->highest);
    renderer_load(&self->renderer, next.pixel_buffer, next.surface);
    self->picture = next;
    self->picture.block += self->readings.shift;
    self->picture.offset += self->readings.shift;
    self->picture.trace = self->trace;
    self->painted++;
}

static void write_status(canvas *self, const canvas_controls *controls, char *text,
                         size_t capacity) {
    const double now = seconds_now();
    if (now > self->counted_at + 1) {
        self->rate = (double)(self->painted - self->counted) / (now - self->counted_at);
        self->counted = self->painted;
        self->counted_at = now;
    }
    const char *way =
        self->through_host || self->rows.is_live ? "through host memory" : "straight from the GPU";
    if (controls->hint)
        (void)snprintf(text, capacity, "%.0f pictures a second, %s.     %s", self->rate, way,
                       controls->hint);
    else
        (void)snprintf(text, capacity, "Drawn %s.", way);
}

void canvas_draw(canvas *self, const readings *now, const canvas_controls *controls) {
    peaktag_info info = {.size = sizeof info};
    peaktag_get_info(self->instance, &info);
    if (!controls->held)
        self->readings = *now;
    peaktag_event ranked[KEPT_PEAKS];
    const size_t count = readings_rank(&self->readings, &info, ranked);
    if (!controls->held) {
        choose_view(self, controls, ranked, count);
        paint(self, &info);
    }
    char status[256];
    write_status(self, controls, status, sizeof status);
    const page_content content = {
        .readings = &self->readings,
        .info = &info,
        .ranked = ranked,
        .ranked_count = count,
        .reference = self->name,
        .rows = &self->rows,
        .row_hertz = self->rows.frequencies > 1 ? self->rows.step
                                                : 2 * info.sample_rate / (double)self->length,
        .picture = &self->picture,
        .columns = MAX(1, howmany(self->picture.lags, self->picture.column_lags)),
        .highest = self->highest,
        .trail = self->readings.trail ? &self->trail : NULL,
        .decibels = self->decibels,
        .mode = self->picture.lags == 0               ? ": too few samples yet"
                : controls->held                      ? " (held)"
                : controls->follows && controls->hint ? " (following the strongest)"
                                                      : "",
        .status = status,
    };
    cairo_surface_t *page = renderer_page(&self->renderer, controls->width, controls->height);
    renderer_draw(&self->renderer, page_draw(page, &content), content.columns, self->highest);
}

void canvas_pace(double *due) {
    *due = fmax(*due + 1 / PICTURES_A_SECOND, seconds_now());
    sleep_until(*due);
}
