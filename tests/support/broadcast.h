/* Scenes for live references: one unknown signal, heard on several channels by several paths. */
#ifndef TESTS_SUPPORT_BROADCAST_H
#define TESTS_SUPPORT_BROADCAST_H

#include "tests/support/trial.h"

/* In samples, Hz and dB, and radians as the signal's first sample arrives. */
typedef struct {
    double delay, frequency, level, phase;
} path;

/* Adds noise of unit power, in that share of the band, which is the same in every call. */
void broadcast_add(scene *signal, uint32_t channel, double band, path by);

/* Settings for blocks of channel 0, and then others, valid until the next call. */
const char *broadcast_settings(uint32_t length, int least, int most, const char *in_entry,
                               const char *others);

/* The same events in the same order, to within float32's rounding. Faults are passed over. */
void expect_same_echoes(const outcome *one, const outcome *other);

#endif
