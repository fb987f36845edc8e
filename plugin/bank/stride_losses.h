/* How narrow a bank's references are, and so what the screen loses at each stride. */
#ifndef PLUGIN_BANK_STRIDE_LOSSES_H
#define PLUGIN_BANK_STRIDE_LOSSES_H
#include "host_dsp/fft/transform.h"
#include "rules/screen.h"

enum { STRIDE_LOSS_TRANSFORMS = 2 };

/* Fills in all but the statistic. The transform has at least twice the references' length. */
void stride_losses_of(const bank_plan *plan, const transform *fft, cf32 *scratch,
                      screen_plan *made);

#endif
