/* Compares a weighed job's result with the plain versions. */
#ifndef TESTS_CHECK_WEIGHED_HITS_H
#define TESTS_CHECK_WEIGHED_HITS_H

#include "tests/check/plain.h"
#include "tests/check/plain_weighing.h"

/* For one row's run, of that number among [row][run]. Returns how many hits it has. */
size_t weighed_hits_check(const plain_channel *channel, const search_job *job,
                          const search_result *result, uint32_t number, const plain_run *exact);

#endif
