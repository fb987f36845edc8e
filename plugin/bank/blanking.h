/* Sets a bank's impulse blanker (rules/blanking.h) so that it leaves the references alone. */
#ifndef PLUGIN_BANK_BLANKING_H
#define PLUGIN_BANK_BLANKING_H

#include "plugin/bank/real_input.h"

/* Call it once the whitening filter's size is chosen. */
int blanking_plan(bank_plan *plan, real_channels real);

#endif
