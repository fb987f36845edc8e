/* A window on one row of a bank, for the code under peaks/. */
#ifndef PLUGIN_BANK_WINDOW_H
#define PLUGIN_BANK_WINDOW_H

#include "peaks/window.h"
#include "plugin/bank/bank.h"
#include "plugin/input/timeline.h"

/* It reads a span's samples as they came, and has no scratch yet. */
static inline peak_window bank_window(const bank *of, uint32_t row, const ring_pair *rings,
                                      const span *in, uint64_t lag) {
    const uint32_t channel = row / of->plan.references;
    const double centre = of->channel_centres ? of->channel_centres[channel] : 0;
    return (peak_window){.plan = &of->plan,
                         .reference = &bank_member_of(of, row)->traits,
                         .fft = &of->fft,
                         .length = of->plan.length,
                         .size = of->fft.size,
                         .row = row,
                         .channel = channel,
                         .is_real = of->is_real && real_centre_is_mirrored(centre),
                         .is_decimated = of->is_decimated,
                         .centre = centre,
                         .drift_step = of->drift_step,
                         .rings = rings,
                         .origin = in->origin,
                         .stretch = in->stretch,
                         .lag = lag};
}

#endif
