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

/* Has them kept from now on. */
int portrait_ask(portrait *self);

/* Keeps the last scan, if they have been asked for. `energies` are its windows', from the first of
 * those lags on. */
int portrait_keep(portrait *self, scanner *map, portrait_lags lags, const double *energies);

/* Fills in a surface of one row for each of the grid's, with so many columns. */
portrait_lags portrait_paint(portrait *self, uint32_t channel, surface *onto);

#endif
