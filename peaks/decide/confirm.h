/* Confirms one candidate: fits it, and decides whether it is a signal. */
#ifndef PEAKS_DECIDE_CONFIRM_H
#define PEAKS_DECIDE_CONFIRM_H

#include "peaks/decide/peak.h"

/* For a task with no overlap. The result starts zeroed, but for its model. */
PORTABLE void confirm_task(const peak_task *task, cf32 *scratch, peak_result *result);

/* The steps that a task with overlap shares. A candidate may have two forms: in the whitened
 * samples, and in the samples as they came. They are judged in this order, until one passes.
 * Returns how many there are. */
enum { MOST_FORMS = 2 };
PORTABLE uint32_t confirm_forms(const peak_task *task, cf32 *scratch, peak_task forms[MOST_FORMS]);

/* Fits one form, and measures its residual. Returns false if it fails a test that needs no fit. */
PORTABLE bool confirm_fit(const peak_task *task, cf32 *scratch, signal_model *model,
                          candidate_fit *made, residual_noise *left);

#endif
