/* How narrow a bank's references are, and so what the screen loses at each stride. */
#ifndef PLUGIN_BANK_NARROWNESS_H
#define PLUGIN_BANK_NARROWNESS_H
#include "host_dsp/fft/transform.h"
#include "rules/screen.h"

enum { NARROWNESS_TRANSFORMS = 2 };

/* Fills in all but the height. The transform has at least twice the references' length. */
void narrowness_of(const bank_plan *plan, const transform *fft, cf32 *scratch, screen_plan *made);

#endif
