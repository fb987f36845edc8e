#include "tools/picture/spectrogram.h"

#include <complex.h> /* before liquid.h, which then uses C's complex type */
#include <liquid/liquid.h>
#include <math.h>
#include <string.h>

#include "formats/sample_type.h"

enum { BINS = 256, LEAST_BOX = 5 }; /* the second in points */

/* The transforms thin out as the input goes on, so that each column has about this many or more. */
enum { IN_A_COLUMN = 16 };

typedef struct {
    double power;
    float length, bandwidth; /* of the largest box that starts here, in samples and Hz; or 0 */
} cell;

struct spectrogram {
    sample_type type;
    uint32_t channels;
    double sample_rate;
    bool swaps_iq;
    fftplan fft;
    float complex in[BINS], out[BINS];
    float window[BINS];

    uint64_t seen, next_start; /* in samples taken */
    uint64_t next_index;
    size_t filled;
    float complex *frame; /* [channel][BINS] */

    uint32_t frames[PLOT_COLUMNS];
    cell cells[PLOT_COLUMNS][BINS]; /* from minus half the rate */
};

spectrogram *spectrogram_create(const peaktag_info *info, bool swaps_iq) {
    spectrogram *self = allocate(1, sizeof *self);
    self->type = sample_type_named(info->format);
    self->channels = info->channels;
    self->sample_rate = info->sample_rate;
    self->swaps_iq = swaps_iq;
    self->fft = require_memory(fft_create_plan(BINS, self->in, self->out, LIQUID_FFT_FORWARD, 0));
    self->frame = allocate((size_t)info->channels * BINS, sizeof *self->frame);
    for (unsigned k = 0; k < BINS; k++)
        self->window[k] = liquid_blackmanharris(k, BINS) / BINS;
    return self;
}

void spectrogram_destroy(spectrogram *self) {
    fft_destroy_plan(self->fft);
    free(self->frame);
    free(self);
}

static float complex sample_at(const spectrogram *self, const void *raw, size_t i) {
    if (!self->type.is_complex)
        return sample_value(self->type, raw, i);
    return sample_value(self->type, raw, 2 * i + self->swaps_iq) +
           I * sample_value(self->type, raw, 2 * i + !self->swaps_iq);
}

static void add_frame(spectrogram *self, size_t column) {
    for (size_t channel = 0; channel < self->channels; channel++) {
        for (size_t k = 0; k < BINS; k++)
            self->in[k] = self->frame[channel * BINS + k] * self->window[k];
        fft_execute(self->fft);
        for (size_t k = 0; k < BINS; k++)
            self->cells[column][(k + BINS / 2) % BINS].power +=
                pow(cabsf(self->out[k]), 2) / self->channels;
    }
    self->frames[column]++;
}

void spectrogram_add(spectrogram *self, const void *samples, uint64_t index, size_t count,
                     column_finder *column_of, void *context) {
    self->filled = index == self->next_index ? self->filled : 0;
    self->next_index = index + count;
    for (size_t n = self->next_start - min_u64(self->next_start, self->seen); n < count; n++) {
        for (size_t channel = 0; channel < self->channels; channel++)
            self->frame[channel * BINS + self->filled] =
                sample_at(self, samples, n * self->channels + channel);
        if (++self->filled < BINS)
            continue;
        add_frame(self, column_of(context, index + n - BINS / 2));
        const uint64_t apart = (self->seen + n) / PLOT_COLUMNS / IN_A_COLUMN;
        n += apart - min_u64(apart, BINS);
        self->next_start = self->seen + n + 1;
        self->filled = 0;
    }
    self->seen += count;
}

/* A real signal's band is mirrored about 0, and only the upper half is drawn. */
void spectrogram_add_peak(spectrogram *self, size_t column, const peaktag_event *peak,
                          size_t length) {
    const double centre = self->type.is_complex ? peak->band_centre : fabs(peak->band_centre);
    cell *at = &self->cells[column][min_u64(
        (uint64_t)lround((centre / self->sample_rate + 0.5) * BINS), BINS - 1)];
    at->length = fmaxf(at->length, (float)length);
    at->bandwidth = fmaxf(at->bandwidth, (float)peak->bandwidth);
}

void spectrogram_join(spectrogram *self) {
    for (size_t i = 0; i < PLOT_COLUMNS / 2; i++) {
        self->frames[i] = self->frames[2 * i] + self->frames[2 * i + 1];
        for (size_t k = 0; k < BINS; k++) {
            const cell a = self->cells[2 * i][k], b = self->cells[2 * i + 1][k];
            self->cells[i][k] = (cell){a.power + b.power, fmaxf(a.length, b.length),
                                       fmaxf(a.bandwidth, b.bandwidth)};
        }
    }
    memset(self->frames + PLOT_COLUMNS / 2, 0, sizeof self->frames / 2);
    memset(self->cells + PLOT_COLUMNS / 2, 0, sizeof self->cells / 2);
}

/* The nearest column that has a transform within `reach`, or else the column itself. */
static size_t nearest_measured(const spectrogram *self, size_t column, size_t used, size_t reach) {
    for (size_t apart = 0; apart <= reach; apart++) {
        if (apart <= column && self->frames[column - apart] > 0)
            return column - apart;
        if (column + apart < used && self->frames[column + apart] > 0)
            return column + apart;
    }
    return column;
}

static void trace_box(cairo_t *pen, const panel *area, double across, double width, double centre,
                      double bandwidth) {
    const cairo_rectangle_t box = area->box;
    const double scale = box.height / (area->up.to - area->up.from), bottom = box.y + box.height;
    const double middle = bottom - (centre - area->up.from) * scale,
                 half = fmax(bandwidth * scale, LEAST_BOX) / 2;
    const double top = fmax(middle - half, box.y);
    cairo_rectangle(pen, box.x + across * box.width, top,
                    fmin(fmax(width * box.width, LEAST_BOX), (1 - across) * box.width),
                    fmin(middle + half, bottom) - top);
}

panel spectrogram_draw(const spectrogram *self, cairo_t *pen, cairo_rectangle_t box, axis across,
                       size_t used, double column_samples) {
    const size_t lowest = self->type.is_complex ? 0 : BINS / 2, rows = BINS - lowest;
    float *powers = allocate(rows * used, sizeof *powers);
    for (size_t i = 0; i < used; i++) {
        const size_t from = nearest_measured(self, i, used, (size_t)ceil(BINS / column_samples));
        for (size_t row = 0; self->frames[from] > 0 && row < rows; row++)
            powers[row * used + i] =
                (float)fmin(self->cells[from][lowest + row].power / self->frames[from], 1e30);
    }
    const double highest = fmax(picture_highest(powers, rows * used), 1e-30),
                 step = self->sample_rate / BINS;
    const double first = ((double)lowest - BINS / 2.0 - 0.5) * step;
    const panel area = {
        box,
        across,
        {"offset from the tuned frequency (Hz)", first, first + (double)rows * step},
        "spectrogram, with a box on each peak"};
    picture_to_decibels(powers, rows * used, highest);
    picture_heat(pen, &area, (score_grid){powers, used, rows, used}, highest);
    free(powers);
    for (size_t i = 0; i < used; i++)
        for (const cell *each = self->cells[i]; each < self->cells[i] + BINS; each++)
            if (each->length > 0)
                trace_box(pen, &area, (double)i / (double)used,
                          each->length / column_samples / (double)used,
                          ((double)(each - self->cells[i]) - BINS / 2.0) * step, each->bandwidth);
    picture_finish_heat(pen, &area, highest, "power, dB");
    return area;
}
