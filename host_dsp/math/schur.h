/* The Cholesky factor of a Hermitian matrix R whose blocks are nearly Toeplitz, by the generalised
 * Schur algorithm. Let Z move each block of a vector down by one place. R is given by a generator G
 * of a few columns, of which the first half count as positive and the rest as negative:
 *
 *     R - Z R Z^H = G J G^H,   J = diag(1 ... 1, -1 ... -1)
 *
 * The work grows as order^2 * columns, where a plain factorisation's grows as order^3. */
#ifndef HOST_DSP_MATH_SCHUR_H
#define HOST_DSP_MATH_SCHUR_H

#include <stdbool.h>

#include "host_dsp/math/vector.h"

typedef struct {
    size_t order, block, columns;
    double *values; /* [column][real parts, and then imaginary parts] */
} schur_generator;

static inline void schur_set(const schur_generator *self, size_t column, size_t row,
                             double complex value) {
    self->values[2 * column * self->order + row] = creal(value);
    self->values[(2 * column + 1) * self->order + row] = cimag(value);
}

/* Writes the lower triangle of L by columns, where R = L L^H, and uses the generator up. Its first
 * value must be real. Returns false if R is not positive definite. */
bool schur_factorise(const schur_generator *self, cf32 *factor);

/* Replaces b with x, where L L^H x = b, for the leading `order` rows and columns of L. */
void cholesky_solve(const cf32 *factor, size_t pitch, size_t order, cf32 *vector);

#endif
