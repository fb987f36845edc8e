/* The scores of a live reference's newest block in each channel, kept for views to read. */
#ifndef PLUGIN_LIVE_DELAY_DOPPLER_MAP_H
#define PLUGIN_LIVE_DELAY_DOPPLER_MAP_H

#include <pthread.h>

#include "plugin/live/scanner.h"
#include "plugin/search/surface.h"

typedef struct {
    uint64_t block;
    int32_t first;  /* of the lags that lie in its stretch */
    uint32_t count; /* 0 if there is no block yet */
} block_lags;

typedef struct {
    const cross_layout *layout;
    uint32_t channels;
    pthread_mutex_t lock; /* held for a copy */
    float *_Atomic cells; /* [channel][lag][row], once a view has asked for them */
    block_lags *lags;
} delay_doppler_map;

void delay_doppler_map_make(delay_doppler_map *self, const cross_layout *layout, uint32_t channels);
void delay_doppler_map_free(delay_doppler_map *self);

/* Starts keeping the scores, and fills in the view's grid. */
int delay_doppler_map_open_view(delay_doppler_map *self, double sample_rate,
                                peaktag_view_setup *setup);

/* The first asks for the last scan's cells at those lags, and returns BACKEND_BUSY or an error. The
 * second keeps their scores, given the energies of their windows. */
int delay_doppler_map_ask(const delay_doppler_map *self, scanner *map, block_lags lags);
void delay_doppler_map_keep(delay_doppler_map *self, const scanner *map, block_lags lags,
                            const double *energies);

int delay_doppler_map_paint(delay_doppler_map *self, uint32_t channel, uint32_t columns,
                            peaktag_picture *picture);

#endif
