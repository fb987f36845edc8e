#include "tools/scope/trail.h"

#include <math.h>
#include <sys/param.h>

#include "tools/detect/margins.h"

/* The stream goes on while a picture is painted, so there is room for many pictures' marks. */
enum { MARKS_IN_A_SPAN = 4 * SURFACE_COLUMNS, ALL_MARKS = 1 << 18, LEAST_MARKS = 1 << 14 };
enum { MOST_CHANNELS = 64 };

typedef struct {
    uint64_t index;
    const char *reference; /* of a peak, or NULL */
    float margin;
} mark;

struct trail {
    pthread_mutex_t lock;
    uint32_t channels;
    uint64_t span, capacity;
    uint64_t begin, end;            /* of the samples since the last gap */
    uint64_t cell;                  /* lags that share one mark, placed at their highest margin */
    uint64_t counts[MOST_CHANNELS]; /* of the marks ever added */
    mark marks[];                   /* a ring of `capacity` for each channel, in order of index */
};

trail *trail_open(uint32_t channels, uint64_t span) {
    const size_t capacity = MAX(ALL_MARKS / channels, LEAST_MARKS);
    trail *self = allocate(1, sizeof *self + channels * capacity * sizeof(mark));
    *self = (trail){PTHREAD_MUTEX_INITIALIZER, channels, span, capacity};
    return self;
}

static mark *mark_at(trail *self, size_t channel, uint64_t number) {
    return &self->marks[channel * self->capacity + number % self->capacity];
}

static void put(trail *self, size_t channel, mark added) {
    mark *last =
        self->counts[channel] > 0 ? mark_at(self, channel, self->counts[channel] - 1) : NULL;
    if (!last || last->reference != added.reference || last->index < self->begin ||
        last->index / self->cell != added.index / self->cell)
        *mark_at(self, channel, self->counts[channel]++) = added;
    else if (added.margin > last->margin)
        *last = added;
}

/* Adds the margins of samples from ... to - 1 of a pull that starts at index `offset`. */
static void put_margins(trail *self, const float *margins, uint64_t offset, size_t from,
                        size_t to) {
    const size_t channels = self->channels, end = to * channels;
    for (size_t i = margins_next(margins, from * channels, end); i < end;
         i = margins_next(margins, i + 1, end))
        put(self, i % channels, (mark){offset + i / channels, NULL, margins[i]});
}

void trail_add(trail *self, const peaktag_output *out) {
    if (out->sample_count == 0)
        return;
    const uint64_t offset = out->offset;
    pthread_mutex_lock(&self->lock);
    self->begin = offset == self->end ? self->begin : offset;
    self->end = offset + out->sample_count;
    /* After a gap, a picture has fewer lags and finer columns. */
    self->cell = MAX(1, MIN(self->span, self->end - self->begin) / MARKS_IN_A_SPAN);
    size_t done = 0;
    for (const peaktag_event *peak = out->events; peak < out->events + out->event_count; peak++) {
        const uint64_t sample = peak->offset - out->offset;
        if (peak->kind != PEAKTAG_EVENT_PEAK || sample >= out->sample_count)
            continue;
        put_margins(self, out->margins, offset, done, sample);
        put(self, peak->channel,
            (mark){offset + sample, peak->reference, margins_at(out, self->channels, peak)});
        done = sample;
    }
    put_margins(self, out->margins, offset, done, out->sample_count);
    pthread_mutex_unlock(&self->lock);
}

/* The number of the first mark that is kept at or after an index. */
static uint64_t first_from(trail *self, size_t channel, uint64_t index) {
    uint64_t low = self->counts[channel] - MIN(self->counts[channel], self->capacity);
    for (uint64_t high = self->counts[channel]; low < high;) {
        const uint64_t middle = low + (high - low) / 2;
        if (mark_at(self, channel, middle)->index < index)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void trail_read(trail *self, const peaktag_picture *picture, uint32_t channel,
                const char *reference, trail_columns *columns) {
    *columns = (trail_columns){0};
    pthread_mutex_lock(&self->lock);
    const uint64_t lags = MIN(picture->lags, self->end - MIN(self->end, picture->offset));
    const uint64_t end = first_from(self, channel, picture->offset + lags);
    for (uint64_t number = first_from(self, channel, picture->offset); number < end; number++) {
        const mark *each = mark_at(self, channel, number);
        float *layer = !each->reference               ? columns->margins
                       : each->reference == reference ? columns->own_peaks
                                                      : columns->other_peaks;
        float *kept = &layer[(each->index - picture->offset) / picture->column_lags];
        *kept = fmaxf(*kept, each->margin);
    }
    pthread_mutex_unlock(&self->lock);
    columns->decided = howmany(lags, picture->column_lags);
}
