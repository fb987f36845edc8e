/* Whether a match comes from the whole reference, or from a part of it. */
#ifndef PLUGIN_EXPLAIN_PARTS_H
#define PLUGIN_EXPLAIN_PARTS_H

#include <stdbool.h>

#include "host_dsp/math/vector.h"

enum { WINDOW_PARTS = 16 };

/* Sums over some of a window, against a copy of the signal that has unit energy in the whole. */
typedef struct {
    double complex correlation;
    double energy, share; /* of the samples, and of the copy */
} window_part;

typedef struct {
    window_part whole, parts[WINDOW_PARTS];
} parted_window;

/* The copy is at any scale. */
parted_window parts_measure(const cf32 *samples, const cf32 *copy, size_t length);

/* The share of its energy that the copy explains. */
double part_score(const window_part *part);

/* `noise` is the power that noise gives the whole correlation. */
bool parts_are_uneven(const parted_window *window, double noise);

#endif
