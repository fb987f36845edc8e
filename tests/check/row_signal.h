/* A search row's references and samples. */
#ifndef TESTS_CHECK_ROW_SIGNAL_H
#define TESTS_CHECK_ROW_SIGNAL_H

#include <complex.h>

#include "tests/check/search_row.h"

enum { ROW_DC_SAMPLES = 4096 };

bank_plan row_plan(const search_row *row, const backend_host *host, uint32_t length);

typedef struct {
    size_t count;
    unsigned char *raw; /* in the row's format */
    double complex *x;  /* [channel][sample], as they are to be searched */
    double loudest;     /* the energy of a window of the longest reference */
} row_signal;

/* It holds the first reference of the plan. The arrays last as long as the row. */
row_signal row_signal_make(const search_row *row, const bank_plan *plan, size_t count,
                           size_t longest);

#endif
