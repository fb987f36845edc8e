/* The factor of a matrix that is built up from its generator, by the definition. */
#include <criterion/criterion.h>
#include <math.h>

#include "host_dsp/math/schur.h"

TestSuite(schur, .timeout = 60);

enum { BLOCK = 13, BLOCKS = 3, ORDER = BLOCK * BLOCKS, COLUMNS = 2 * BLOCKS + 2 };

static double values[2 * COLUMNS * ORDER];
static const schur_generator generator = {ORDER, BLOCK, COLUMNS, values};
static double complex matrix[ORDER][ORDER];
static cf32 factor[ORDER * ORDER];

static double complex drawn(void) {
    const double real = drand48() - 0.5;
    return real + I * (drand48() - 0.5);
}

/* Each block has a positive column that starts with a 1. The negative ones have that size. */
static void make_matrix(double negative) {
    static double complex g[COLUMNS][ORDER];
    srand48(1);
    for (size_t column = 0; column < COLUMNS; column++) {
        for (size_t row = 0; row < ORDER; row++) {
            g[column][row] =
                row == column * BLOCK ? 1 : drawn() * (2 * column < COLUMNS ? 0.1 : negative);
            schur_set(&generator, column, row, g[column][row]);
        }
    }
    for (size_t i = 0; i < ORDER; i++) {
        for (size_t j = 0; j < ORDER; j++) {
            matrix[i][j] = i % BLOCK > 0 && j % BLOCK > 0 ? matrix[i - 1][j - 1] : 0;
            for (size_t column = 0; column < COLUMNS; column++)
                matrix[i][j] += (2 * column < COLUMNS ? 1 : -1) * g[column][i] * conj(g[column][j]);
        }
    }
}

Test(schur, solves_the_whole_matrix_and_its_first_block) {
    make_matrix(0.05);
    cr_assert(schur_factorise(&generator, factor));
    for (size_t order = BLOCK; order <= ORDER; order += ORDER - BLOCK) {
        cf32 due[ORDER], side[ORDER] = {0};
        for (size_t j = 0; j < order; j++) {
            due[j] = (cf32)drawn();
            for (size_t i = 0; i < order; i++)
                side[i] += (cf32)(matrix[i][j] * due[j]);
        }
        cholesky_solve(factor, ORDER, order, side);
        for (size_t i = 0; i < order; i++)
            cr_assert_lt(cabsf(side[i] - due[i]), 1e-5);
    }
}

Test(schur, refuses_a_matrix_that_is_not_positive) {
    make_matrix(0.6);
    cr_assert_lt(creal(matrix[BLOCK - 1][BLOCK - 1]), 0);
    cr_assert_not(schur_factorise(&generator, factor));
}
