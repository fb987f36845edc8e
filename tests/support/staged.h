/* The definition, for a search behind probes on samples. */
#ifndef TESTS_SUPPORT_STAGED_H
#define TESTS_SUPPORT_STAGED_H

#include "tests/support/definition.h"
#include "tests/support/probes.h"

/* The scene's samples as those probes leave them, to be freed. */
float complex *staged_samples(const scene *signal, const probe *probes, size_t count);

/* Checks an outcome against the definition on those. */
void staged_check(const trial *settings, scene *signal, const outcome *found, const probe *probes,
                  size_t count);

#endif
