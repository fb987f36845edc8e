/* LAPACK's Cholesky routines, safe on any thread. Matrices are Hermitian, stored by columns, and
 * only their lower triangle is used. */
#ifndef PLUGIN_LIVE_LAPACK_H
#define PLUGIN_LIVE_LAPACK_H

#include <complex.h>
#include <stdbool.h>

/* Must succeed before the other calls. The library stays loaded until the process ends. */
int lapack_load(void);

/* Replaces A with L, where A = L L^H. Returns false if A is not positive definite. */
bool lapack_factorise(float complex *matrix, int order);

/* Replaces b with x, where L L^H x = b, for the leading `order` rows and columns of L. */
void lapack_solve(const float complex *factor, int pitch, int order, float complex *vector);

#endif
