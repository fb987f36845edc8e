/* How a live reference is searched: its batches, its map and its grid. */
#ifndef PLUGIN_LIVE_LAYOUT_H
#define PLUGIN_LIVE_LAYOUT_H

#include "backend/cross.h"
#include "plugin/settings/settings.h"

enum {
    LAG_LOBES = 32, /* of the sinc that interpolates the map between lags, to each side */
    BIN_LOBES = 8,
    LAG_MARGIN = LAG_LOBES + 3, /* that the map has beyond the lags that are searched */
    ECHO_LOBES = 64,            /* of the filter that cancels an echo */
    CLUTTER_LEAD = 8,           /* clutter taps before lag 0, which a fractional delay needs */
    FEWEST_BATCHES = 64,        /* the noise is measured across them */
    MOST_ECHOES = MOST_AREAS
};

typedef struct {
    cross_plan plan;
    uint32_t step;          /* from each block to the next */
    int32_t least, most;    /* the lags that are searched */
    int32_t first_lag;      /* of the map */
    double centre;          /* the frequency of bin 0, in cycles a sample */
    uint32_t clutter_taps;  /* including CLUTTER_LEAD; or 0 */
    uint32_t clutter_sides; /* clutter frequencies to each side of 0 */
    uint32_t clutter_bins;  /* between neighbouring clutter frequencies */
    uint32_t overlap, spacing;
    uint32_t most_echoes;   /* that are cancelled in one channel */
    uint64_t behind, ahead; /* the samples that are read before a block and after it */
} cross_layout;

int layout_make(cross_layout *self, const settings *wanted, const list_entry *entry);

void layout_describe(const cross_layout *self, const char *name, double rate, FILE *out);

/* In cycles a sample, from the centre. */
static inline double layout_frequency(const cross_layout *self, double bin) {
    return bin / self->plan.bins / self->plan.batch;
}

/* In cycles a sample, from 0 Hz. */
static inline double layout_carrier(const cross_layout *self, double bin) {
    return self->centre + layout_frequency(self, bin);
}

/* The bins in sample_rate / L. */
static inline double layout_lobe(const cross_layout *self) {
    return (double)self->plan.bins * self->plan.batch / self->plan.length;
}

static inline uint32_t layout_clutter_rows(const cross_layout *self) {
    return self->clutter_taps > 0 ? 2 * self->clutter_sides + 1 : 0;
}

/* How far a lag lies outside the clutter's. It is negative inside, and infinite with no clutter. */
double layout_past_clutter(const cross_layout *self, double lag);

/* The share of its amplitude that a signal in a bin keeps, as it rotates within each batch. */
double layout_loss(const cross_layout *self, double bin);

/* Phase factors that refer a cell's time to the middle of the block, so that it varies slowly with
 * the bin; or to the block's first sample, as the correlation is defined. */
double complex layout_to_middle(const cross_layout *self, double bin);
double complex layout_to_start(const cross_layout *self, double bin);

#endif
