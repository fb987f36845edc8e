#include "host_dsp/math/lane_fft.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

#include "seam/ring.h"

enum { LANES = 8, CACHED_ROWS = 256 }; /* which stay in the first-level cache */

typedef struct __attribute__((may_alias)) {
    float8 real, imaginary;
} row;

/* The point that each lane has, once the cheapest shuffles have parted real from imaginary. */
static const uint32_t LANE_POINTS[LANES] = {0, 1, 4, 5, 2, 3, 6, 7};

struct lane_fft {
    uint32_t rows, users;
    row *turns;       /* [row]: of each lane, between the columns and the rows */
    cf32 *twiddles;   /* for each pass over the columns, three for each butterfly */
    uint32_t *places; /* where a column's transform leaves each of its bins */
};

static pthread_mutex_t sharing = PTHREAD_MUTEX_INITIALIZER;
static lane_fft shared[32]; /* by the size's logarithm */

static cf32 turned_back(uint64_t part, uint64_t whole) {
    return (cf32)cexp(-2 * M_PI * I * (double)part / (double)whole);
}

static void fill_tables(lane_fft *self) {
    const uint32_t rows = self->rows;
    cf32 *twiddle = self->twiddles;
    for (uint32_t length = rows; length > 8; length /= 4)
        for (uint32_t j = 0; j < length / 4; j++)
            for (uint64_t power = 1; power <= 3; power++)
                *twiddle++ = turned_back(power * j, length);
    for (uint32_t k = 0; k < rows; k++) {
        self->places[k] = k == 0 ? 0 : self->places[k / 2] / 2 + k % 2 * (rows / 2);
        for (int lane = 0; lane < LANES; lane++) {
            const cf32 turn = turned_back((uint64_t)k * LANE_POINTS[lane], (uint64_t)LANES * rows);
            self->turns[k].real[lane] = crealf(turn);
            self->turns[k].imaginary[lane] = cimagf(turn);
        }
    }
}

const lane_fft *lane_fft_take(uint32_t size) {
    lane_fft *self = &shared[log2_of(size)];
    const uint32_t rows = size / LANES;
    pthread_mutex_lock(&sharing);
    if (self->users == 0 &&
        (self->turns = vector_allocate(rows, sizeof(row) + sizeof(cf32) + sizeof(uint32_t)))) {
        self->rows = rows;
        self->twiddles = (cf32 *)(self->turns + rows);
        self->places = (uint32_t *)(self->twiddles + rows);
        fill_tables(self);
    }
    const bool made = self->turns != NULL;
    self->users += made;
    pthread_mutex_unlock(&sharing);
    return made ? self : NULL;
}

void lane_fft_give_back(const lane_fft *self) {
    lane_fft *own = &shared[self - shared];
    pthread_mutex_lock(&sharing);
    if (--own->users == 0)
        free(own->turns);
    pthread_mutex_unlock(&sharing);
}

ALWAYS_INLINE row read_row(const cf32 *points) {
    const float8 low = READ8(points), high = READ8(points + LANES / 2);
    return (row){SHUFFLE(places8, low, high, 0, 2, 8, 10, 4, 6, 12, 14),
                 SHUFFLE(places8, low, high, 1, 3, 9, 11, 5, 7, 13, 15)};
}

ALWAYS_INLINE row plus(row a, row b) {
    return (row){a.real + b.real, a.imaginary + b.imaginary};
}

ALWAYS_INLINE row minus(row a, row b) {
    return (row){a.real - b.real, a.imaginary - b.imaginary};
}

ALWAYS_INLINE row times(row a, row b) {
    return (row){a.real * b.real - a.imaginary * b.imaginary,
                 a.real * b.imaginary + a.imaginary * b.real};
}

ALWAYS_INLINE row scaled(row a, cf32 b) {
    return (row){a.real * crealf(b) - a.imaginary * cimagf(b),
                 a.real * cimagf(b) + a.imaginary * crealf(b)};
}

/* Times -j. */
ALWAYS_INLINE row quarter_back(row a) {
    return (row){a.imaginary, -a.real};
}

/* These two leave the bins in the order of their bits reversed. */
ALWAYS_INLINE void transform4(row x[4]) {
    const row even = plus(x[0], x[2]), odd = plus(x[1], x[3]);
    const row straight = minus(x[0], x[2]), across = quarter_back(minus(x[1], x[3]));
    x[0] = plus(even, odd);
    x[1] = minus(even, odd);
    x[2] = plus(straight, across);
    x[3] = minus(straight, across);
}

ALWAYS_INLINE void transform8(row x[8]) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        row rest = minus(x[i], x[i + 4]);
        x[i] = plus(x[i], x[i + 4]);
        if (i % 2)
            rest = (row){(rest.real + rest.imaginary) * (float)M_SQRT1_2,
                         (rest.imaginary - rest.real) * (float)M_SQRT1_2};
        x[i + 4] = i < 2 ? rest : quarter_back(rest);
    }
    transform4(x);
    transform4(x + 4);
}

/* What a transform is of. */
typedef struct {
    const cf32 *samples;
    const float *window; /* or NULL */
    const cf32 *shifted; /* or NULL */
    uint32_t shift, size;
    const cf32 *straddling; /* the row of `shifted` that wraps round its end */
} input;

ALWAYS_INLINE row input_row(input from, uint32_t number) {
    const row own = read_row(from.samples + (size_t)number * LANES);
    if (from.shifted) {
        const uint32_t place = (number * LANES + from.shift) & (from.size - 1);
        const row other =
            read_row(place + LANES > from.size ? from.straddling : from.shifted + place);
        return times(own, (row){other.real, -other.imaginary});
    }
    if (!from.window)
        return own;
    const float8 in_order = READ8(from.window + (size_t)number * LANES);
    const float8 weights = SHUFFLE(places8, in_order, in_order, 0, 1, 4, 5, 2, 3, 6, 7);
    return (row){own.real * weights, own.imaginary * weights};
}

/* Cuts columns of `length` rows into four each. The first pass reads the input in place of them. */
ALWAYS_INLINE void split(row *rows, uint32_t length, const cf32 *twiddles, const input *first) {
    const size_t quarter = length / 4;
    for (uint32_t j = 0; j < quarter; j++, twiddles += 3) {
        row x[4];
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            x[i] = first ? input_row(*first, (uint32_t)(j + i * quarter)) : rows[j + i * quarter];
        transform4(x);
        rows[j] = x[0];
        rows[j + quarter] = scaled(x[1], twiddles[1]);
        rows[j + 2 * quarter] = scaled(x[2], twiddles[0]);
        rows[j + 3 * quarter] = scaled(x[3], twiddles[2]);
    }
}

ALWAYS_INLINE void finish_columns(row *rows, size_t count, const size_t length) {
    for (row *column = rows; column < rows + count; column += length) {
        row x[8];
#pragma GCC unroll 8
        for (size_t i = 0; i < length; i++)
            x[i] = column[i];
        (length == 8 ? transform8 : transform4)(x);
#pragma GCC unroll 8
        for (size_t i = 0; i < length; i++)
            column[i] = x[i];
    }
}

/* Transforms `count` rows, as columns of `length`. It goes depth first, to stay in the cache. */
// NOLINTNEXTLINE(misc-no-recursion): a few levels
VECTORISED static void transform_columns(row *rows, uint32_t count, uint32_t length,
                                         const cf32 *twiddles) {
    for (; length > 8; twiddles += 3 * length / 4, length /= 4) {
        if (count > CACHED_ROWS && length < count) {
            for (size_t first = 0; first < count; first += length)
                transform_columns(rows + first, length, length, twiddles);
            return;
        }
        for (size_t first = 0; first < count; first += length)
            split(rows + first, length, twiddles, NULL);
    }
    if (length == 8)
        finish_columns(rows, count, 8);
    else
        finish_columns(rows, count, 4);
}

ALWAYS_INLINE void begin(const lane_fft *self, input from, row *rows) {
    if (self->rows > 8) {
        split(rows, self->rows, self->twiddles, &from);
        transform_columns(rows, self->rows, self->rows / 4, self->twiddles + 3 * self->rows / 4);
        return;
    }
    for (uint32_t number = 0; number < self->rows; number++)
        rows[number] = input_row(from, number);
    finish_columns(rows, 8, 8);
}

VECTORISED void lane_fft_begin(const lane_fft *self, const cf32 *samples, const float *window,
                               cf32 *work) {
    if (window)
        begin(self, (input){samples, window}, (row *)work);
    else
        begin(self, (input){samples}, (row *)work);
}

VECTORISED __attribute__((nonnull)) void lane_fft_begin_product(const lane_fft *self, const cf32 *a,
                                                                const cf32 *b, uint32_t shift,
                                                                cf32 *work) {
    const uint32_t size = self->rows * LANES;
    cf32 straddling[LANES];
    for (uint32_t i = 0; i < LANES; i++)
        straddling[i] = b[(shift % LANES - LANES + i) & (size - 1)];
    begin(self, (input){a, NULL, b, shift, size, straddling}, (row *)work);
}

/* Lane l of vector i goes to lane i of the vector of l's point. */
ALWAYS_INLINE void transpose(float8 v[LANES]) {
    float8 pairs[LANES], fours[LANES];
#pragma GCC unroll 4
    for (int i = 0; i < LANES; i += 2) {
        pairs[i] = SHUFFLE(places8, v[i], v[i + 1], 0, 8, 1, 9, 4, 12, 5, 13);
        pairs[i + 1] = SHUFFLE(places8, v[i], v[i + 1], 2, 10, 3, 11, 6, 14, 7, 15);
    }
#pragma GCC unroll 4
    for (int i = 0; i < LANES; i += 2) {
        const int from = i / 4 * 4 + i / 2 % 2;
        fours[i] = SHUFFLE(places8, pairs[from], pairs[from + 2], 0, 1, 8, 9, 4, 5, 12, 13);
        fours[i + 1] = SHUFFLE(places8, pairs[from], pairs[from + 2], 2, 3, 10, 11, 6, 7, 14, 15);
    }
#pragma GCC unroll 4
    for (int i = 0; i < LANES / 2; i++) {
        v[LANE_POINTS[i]] = SHUFFLE(places8, fours[i], fours[i + 4], 0, 1, 2, 3, 8, 9, 10, 11);
        v[LANE_POINTS[i + 4]] =
            SHUFFLE(places8, fours[i], fours[i + 4], 4, 5, 6, 7, 12, 13, 14, 15);
    }
}

/* Writes either the bins or their powers. */
ALWAYS_INLINE void end(const lane_fft *self, const row *rows, cf32 *bins, float *powers,
                       const bool in_powers) {
    static const size_t REVERSED[LANES] = {0, 4, 2, 6, 1, 5, 3, 7};
    const size_t count = self->rows;
    for (size_t k = 0; k < count; k += LANES) {
        float8 real[LANES], imaginary[LANES];
        row x[LANES];
        const row *first = rows + self->places[k];
#pragma GCC unroll 8
        for (size_t i = 0; i < LANES; i++) {
            const row turned = times(first[REVERSED[i] * (count / LANES)], self->turns[k + i]);
            real[i] = turned.real;
            imaginary[i] = turned.imaginary;
        }
        transpose(real);
        transpose(imaginary);
#pragma GCC unroll 8
        for (size_t i = 0; i < LANES; i++)
            x[i] = (row){real[i], imaginary[i]};
        transform8(x);
#pragma GCC unroll 8
        for (size_t i = 0; i < LANES; i++) {
            const float8 a = x[i].real, b = x[i].imaginary, power = a * a + b * b;
            const float8 low = SHUFFLE(places8, a, b, 0, 8, 1, 9, 2, 10, 3, 11);
            const float8 high = SHUFFLE(places8, a, b, 4, 12, 5, 13, 6, 14, 7, 15);
            const size_t place = k + REVERSED[i] * count;
            if (in_powers) {
                memcpy(powers + place, &power, sizeof power);
            } else {
                memcpy(bins + place, &low, sizeof low);
                memcpy(bins + place + LANES / 2, &high, sizeof high);
            }
        }
    }
}

VECTORISED void lane_fft_end(const lane_fft *self, const cf32 *work, cf32 *bins) {
    end(self, (const row *)work, bins, NULL, false);
}

VECTORISED void lane_fft_end_in_powers(const lane_fft *self, const cf32 *work, float *powers) {
    end(self, (const row *)work, NULL, powers, true);
}
