/* Compares a whitened job's result with the plain versions. */
#ifndef TESTS_CHECK_CFAR_CANDIDATES_H
#define TESTS_CHECK_CFAR_CANDIDATES_H

#include "tests/check/plain.h"
#include "tests/check/plain_whitening.h"

/* Checks run `number` of [row][run]. Returns how many candidates it has. */
size_t whitened_candidates_check(const plain_channel *channel, const search_job *job,
                                 const search_result *result, uint32_t number,
                                 const plain_run *exact);

#endif
