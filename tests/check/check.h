/* Checks each tuned kernel against a plain version in float64, and times both on request.
 *
 * A *row* is one named check. loops.c and fixed_fft_rows.c have those of the CPU's inner loops, and
 * search_rows.c, channel_rows.c and cross_rows.c those of the back ends. Each is a line in a table
 * there. */
#ifndef TESTS_CHECK_CHECK_H
#define TESTS_CHECK_CHECK_H

#include <complex.h>
#include <stdbool.h>
#include <stddef.h>

/* Each offers all of its rows to check_row(), always in the same order. */
void check_loops(void);
void check_fixed_ffts(void);
void check_searches(void);
void check_channels(void);
void check_crosses(void);

/* Runs the row "group/name", if it is wanted. */
void check_row(const char *group, const char *name, void (*run)(const void *), const void *row);
void check_skip(const char *reason);
_Noreturn void check_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Says whether an error is within what is allowed, and keeps the worst share of that. */
bool check_within(double error, double allowed);

/* Memory that is full of NaN, 64-byte aligned, between guard zones of NaN. When the row ends it is
 * freed, and the row fails if a guard has been written to. */
void *check_take(size_t count, size_t size);

/* From -1 to 1, and exact in float32. A row's numbers depend on the seed alone. */
double check_random(void);
double complex check_random_complex(void);

/* Adds the time that a statement takes to the row's. */
typedef enum { TUNED, PLAIN } check_side;
#define TIMED(side, ...)                                                                           \
    do {                                                                                           \
        check_clock(side, -1);                                                                     \
        __VA_ARGS__;                                                                               \
        check_clock(side, 1);                                                                      \
    } while (0)
void check_clock(check_side side, int sign);
bool check_is_timing(void);

#endif
