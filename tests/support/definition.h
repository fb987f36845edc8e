/* The definition in docs/definition.md, evaluated directly in float64, with no FFT. */
#ifndef TESTS_SUPPORT_DEFINITION_H
#define TESTS_SUPPORT_DEFINITION_H

#include "tests/support/trial.h"

/* score(n, f), with f in cycles a sample. */
double definition_score(const scene *signal, uint32_t channel, const scene_reference *wanted,
                        size_t place, double frequency);

/* Whether a back end's score for the lag at `place` is as near to the exact one as it must be. */
bool definition_agrees(const scene *signal, uint32_t channel, size_t place, double score,
                       double exact);

/* Asserts that the events, and the scores if there are any, are those that the definition gives.
 * With a `pfa`, it asserts only the scores and the spacing of the peaks that are reported. */
void definition_check(const trial *settings, const scene *signal, const outcome *found);

/* Runs the trial and checks it. Returns how many peaks or best lags there were. */
size_t definition_holds(const trial *settings, scene *signal);

#endif
