/* Each step rotates the generator's columns into its first, until the top row has one value. That
 * column is then the factor's next, and is moved down by Z for the next step. */
#include "host_dsp/math/schur.h"

#include <math.h>
#include <string.h>

#include "host_dsp/math/energy.h"
#include "host_dsp/math/mixer.h"

/* x, y = c x + sign conj(s) y, c y - s x. Imaginary parts lie `apart` after the real ones. */
VECTORISED static void rotate(double *x, double *y, size_t count, size_t apart, double c,
                              double complex s, double sign) {
    const double along = creal(s), across = cimag(s), signed_along = sign * along,
                 signed_across = sign * across;
#pragma omp simd
    for (size_t k = 0; k < count; k++) {
        const double xr = x[k], xi = x[k + apart], yr = y[k], yi = y[k + apart];
        x[k] = c * xr + signed_along * yr + signed_across * yi;
        x[k + apart] = c * xi + signed_along * yi - signed_across * yr;
        y[k] = c * yr - along * xr + across * xi;
        y[k + apart] = c * yi - along * xi - across * xr;
    }
}

/* The positive columns come first, so the top value falls only once it has all that it will get. */
static bool gather_row(const schur_generator *self, size_t row) {
    const size_t order = self->order;
    double *first = self->values + row;
    for (size_t column = 1; column < self->columns; column++) {
        double *other = first + 2 * column * order;
        const double sign = 2 * column < self->columns ? 1 : -1;
        const double power = other[0] * other[0] + other[order] * other[order];
        const double square = *first * *first + sign * power;
        if (power == 0)
            continue;
        if (!(square > 0))
            return false;
        const double scale = 1 / sqrt(square);
        rotate(first, other, order - row, order, *first * scale,
               CMPLX(other[0], other[order]) * scale, sign);
    }
    return *first > 0;
}

VECTORISED static void take_column(const double *values, size_t count, size_t apart, float *out) {
    for (size_t k = 0; k < count; k++) {
        out[2 * k] = (float)values[k];
        out[2 * k + 1] = (float)values[k + apart];
    }
}

bool schur_factorise(const schur_generator *self, cf32 *factor) {
    const size_t order = self->order;
    for (size_t row = 0; row < order; row++) {
        if (!gather_row(self, row))
            return false;
        take_column(self->values + row, order - row, order, (float *)(factor + row * (order + 1)));
        for (double *part = self->values; part <= self->values + order; part += order) {
            memmove(part + row + 1, part + row, (order - row - 1) * sizeof *part);
            for (size_t start = (row / self->block + 1) * self->block; start < order;
                 start += self->block)
                part[start] = 0;
        }
    }
    return true;
}

void cholesky_solve(const cf32 *factor, size_t pitch, size_t order, cf32 *vector) {
    for (size_t k = 0; k < order; k++) {
        const cf32 *column = factor + k * (pitch + 1);
        vector[k] /= crealf(*column);
        vector_add_scaled(vector + k + 1, column + 1, order - k - 1, -vector[k]);
    }
    for (size_t k = order; k-- > 0;) {
        const cf32 *column = factor + k * (pitch + 1);
        vector[k] -= (cf32)correlation_of(vector + k + 1, column + 1, order - k - 1);
        vector[k] /= crealf(*column);
    }
}
