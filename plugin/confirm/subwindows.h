/* Whether a match comes from the whole reference, or from a part of it. */
#ifndef PLUGIN_CONFIRM_SUBWINDOWS_H
#define PLUGIN_CONFIRM_SUBWINDOWS_H

#include <stdbool.h>

#include "host_dsp/math/vector.h"

enum { SUBWINDOWS = 16 };

/* Sums over some of a window, against a copy of the signal that has unit energy in the whole. */
typedef struct {
    double complex correlation;
    double energy, share; /* of the samples, and of the copy */
} subwindow;

typedef struct {
    subwindow whole, subwindows[SUBWINDOWS];
} subwindow_sums;

/* The copy is at any scale. */
subwindow_sums subwindows_measure(const cf32 *samples, const cf32 *copy, size_t length);

/* The share of its energy that the copy explains. */
double subwindow_score(const subwindow *part);

/* `noise` is the power that noise gives the whole correlation. */
bool subwindows_are_uneven(const subwindow_sums *window, double noise);

#endif
