/* Compares what a back end reports of a run with its plain scores. */
#ifndef TESTS_CHECK_CANDIDATES_H
#define TESTS_CHECK_CANDIDATES_H

#include "tests/check/plain.h"

/* `number` counts the result's runs, as [row][run]. `loudest` is the most energy of any window. */
void candidates_check(const bank_plan *plan, const search_job *job, const search_result *result,
                      size_t number, const plain_run *exact, double loudest);

#endif
