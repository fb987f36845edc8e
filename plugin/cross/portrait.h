/* The scores of a live reference's newest block in each channel, kept for views to read. */
#ifndef PLUGIN_CROSS_PORTRAIT_H
#define PLUGIN_CROSS_PORTRAIT_H

#include <pthread.h>

#include "plugin/cross/scanner.h"
#include "plugin/search/surface.h"

typedef struct {
    uint64_t block;
    int32_t first;  /* of the lags that lie in its stretch */
    uint32_t count; /* 0 if there is no block yet */
} portrait_lags;

typedef struct {
    const cross_layout *layout;
    uint32_t channels;
    pthread_mutex_t lock; /* held for a copy */
    float *_Atomic cells; /* [channel][lag][row], once a view has asked for them */
    portrait_lags *lags;
} portrait;

void portrait_make(portrait *self, const cross_layout *layout, uint32_t channels);
void portrait_free(portrait *self);

/* Has them kept from now on, and gives a view their grid. */
int portrait_open_view(portrait *self, double sample_rate, peaktag_view_setup *setup);

/* The first asks for the last scan's cells at those lags, and returns BACKEND_BUSY or an error. The
 * second keeps their scores, given the energies of their windows. */
int portrait_ask(const portrait *self, scanner *map, portrait_lags lags);
void portrait_keep(portrait *self, const scanner *map, portrait_lags lags, const double *energies);

int portrait_paint(portrait *self, uint32_t channel, uint32_t columns, peaktag_picture *picture);

#endif
