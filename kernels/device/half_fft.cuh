/* A forward FFT of 4,096 points by one warp, in half precision, all in its registers.
 *
 * With the input numbered m = 256 a + 16 b + c and the output n = k + 16 l + 256 h, the tensor
 * cores sum over a and then b, one fragment of 16 x 16 points for each c. The first matrix product
 * leaves the second one's operand, transposed. The sums over c are then within each thread.
 *
 * A register holds two neighbouring values. Thread 4 g + t has, for i, j, r of 0 and 1:
 *
 *     of a fragment   a = 8 i + 2 t, + 1      b = 8 j + g       as quad j, pair i
 *     of the output   k = 8 j + 2 t, + 1      l = 8 r + g       as set 2 j + r, for every h */
#ifndef KERNELS_DEVICE_HALF_FFT_CUH
#define KERNELS_DEVICE_HALF_FFT_CUH
#include <cuda_fp16.h>

#include "kernels/device/fft.cuh"

constexpr uint32_t WARP_POINTS = 4096, FRAGMENTS = 16, FRAGMENT_QUADS = 2 * WARP, SETS = 4;

constexpr float PASS_GAIN = 0.125F; /* of each of the two passes on the tensor cores */

/* Two complex values. */
struct half_pair {
    half2 real, imaginary;
};

/* One 16-byte load: two half_pairs, or eight real values. */
struct alignas(sizeof(uint4)) quad {
    half2 of[4];

    DEVICE half_pair pair(int i) const { return {of[2 * i], of[2 * i + 1]}; }

    DEVICE void set_pair(int i, float2 first, float2 second) {
        of[2 * i] = __floats2half2_rn(first.x, second.x);
        of[2 * i + 1] = __floats2half2_rn(first.y, second.y);
    }
};

/* Halves have constructors, but are plain bits in a register. */
// NOLINTBEGIN(performance-unnecessary-value-param)

template <class To, class From>
DEVICE To same_bits(From from) {
    To to;
    memcpy(static_cast<void *>(&to), static_cast<const void *>(&from), sizeof to);
    return to;
}

DEVICE unsigned bits_of(half2 values) {
    return same_bits<unsigned>(values);
}

DEVICE quad load_quad(const quad *from) {
    return same_bits<quad>(__ldg(reinterpret_cast<const uint4 *>(from)));
}

DEVICE void store_quad(quad *to, const quad &value) {
    *reinterpret_cast<uint4 *>(to) = {bits_of(value.of[0]), bits_of(value.of[1]),
                                      bits_of(value.of[2]), bits_of(value.of[3])};
}

/* Quad `number` of a fragment, whose point m is point(m) for c = 0. */
template <class Point>
DEVICE quad fragment_quad(uint32_t number, Point point) {
    const uint32_t b = number / WARP * 8 + number % WARP / 4, a = number % 4 * 2;
    quad made;
#pragma unroll
    for (int i = 0; i < 2; i++)
        made.set_pair(i, point(256 * (a + 8 * i) + 16 * b), point(256 * (a + 8 * i + 1) + 16 * b));
    return made;
}

/* The first of the two outputs that a thread has in a set, for h = 0. */
DEVICE uint32_t first_output_of(uint32_t lane, uint32_t set) {
    return set / 2 * 8 + lane % 4 * 2 + 16 * (set % 2 * 8 + lane / 4);
}

/* Values for each output are laid out [set][h / 4][lane]. This is quad `number` of them. */
template <class Value>
DEVICE quad output_quad(uint32_t number, Value value) {
    const uint32_t first =
        first_output_of(number % WARP, number / WARP / 4) + number / WARP % 4 * 1024;
    quad made;
#pragma unroll
    for (uint32_t h = 0; h < 4; h++)
        made.of[h] = __floats2half2_rn(value(first + 256 * h), value(first + 256 * h + 1));
    return made;
}

constexpr uint32_t OUTPUT_QUADS = SETS * 4 * WARP;

/* The transform's constants, for each lane. */
struct half_fft_tables {
    quad matrix[2][WARP];  /* the real and imaginary parts of the 16-point transform */
    quad between[2][WARP]; /* the twiddles after the first pass, for each half of b */
    quad last[SETS][4][WARP];

    DEVICE void fill(uint32_t lane) {
        const auto twiddle = [&](uint32_t row, uint32_t column, float points) {
            const uint32_t steps = (8 * row + lane / 4) * column;
            return phasor(static_cast<float>(steps) / points);
        };
        for (uint32_t i = 0; i < 4; i++) {
            const uint32_t column = i / 2 * 8 + lane % 4 * 2;
            const float2 first = twiddle(i % 2, column, 16),
                         second = twiddle(i % 2, column + 1, 16);
            matrix[0][lane].of[i] = __floats2half2_rn(PASS_GAIN * first.x, PASS_GAIN * second.x);
            matrix[1][lane].of[i] = __floats2half2_rn(PASS_GAIN * first.y, PASS_GAIN * second.y);
            between[i / 2][lane].set_pair(i % 2, twiddle(i % 2, column, 256),
                                          twiddle(i % 2, column + 1, 256));
            const auto output = static_cast<float>(first_output_of(lane, i));
            const twiddles even(output / WARP_POINTS), odd((output + 1) / WARP_POINTS);
            for (int place = 0; place < POINTS / 2; place++)
                last[i][place / 2][lane].set_pair(place % 2, even.of[place], odd.of[place]);
        }
    }
};

#if __CUDA_ARCH__ >= 800 || !defined(__CUDA_ARCH__)

/* sum + a * b */
DEVICE half_pair add_product(half_pair sum, half_pair a, half_pair b) {
    return {__hfma2(a.real, b.real, __hfma2(__hneg2(a.imaginary), b.imaginary, sum.real)),
            __hfma2(a.real, b.imaginary, __hfma2(a.imaginary, b.real, sum.imaginary))};
}

DEVICE half_pair times(half_pair a, half_pair b) {
    return {__hfma2(a.real, b.real, __hmul2(__hneg2(a.imaginary), b.imaginary)),
            __hfma2(a.real, b.imaginary, __hmul2(a.imaginary, b.real))};
}

/* sums += matrix (16 x 16) times values (16 x 8), each in pairs of halves */
DEVICE void add_matrix_product(const unsigned (&matrix)[4], unsigned upper, unsigned lower,
                               unsigned (&sums)[2]) {
    asm("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 "
        "{%0, %1}, {%2, %3, %4, %5}, {%6, %7}, {%0, %1};"
        : "+r"(sums[0]), "+r"(sums[1])
        : "r"(matrix[0]), "r"(matrix[1]), "r"(matrix[2]), "r"(matrix[3]), "r"(upper), "r"(lower));
}

/* `twiddles` in half precision, for the two outputs of a set. */
struct half_twiddles {
    quad of[4];

    DEVICE void butterfly(int span, int i, half_pair &a, half_pair &b) const {
        const int place = twiddles::place_of(span, i);
        const half_pair w = of[place / 2].pair(place % 2);
        const half_pair sum = add_product(
            a, span == 1 || i < span / 2 ? w : half_pair{w.imaginary, __hneg2(w.real)}, b);
        const half2 two = __float2half2_rn(2);
        b = {__hfma2(two, a.real, __hneg2(sum.real)),
             __hfma2(two, a.imaginary, __hneg2(sum.imaginary))};
        a = sum;
    }
};

class half_fft {
  public:
    /* The whole block must construct this together, because it contains a barrier. */
    DEVICE explicit half_fft(const half_fft_tables *tables) {
        __shared__ uint4 copy[OUTPUT_QUADS];
        for (uint32_t i = threadIdx.x; i < OUTPUT_QUADS; i += blockDim.x)
            copy[i] = __ldg(reinterpret_cast<const uint4 *>(tables->last) + i);
        __syncthreads();
        last = copy + threadIdx.x % WARP;
        const uint32_t lane = threadIdx.x % WARP;
        const quad cosines = load_quad(&tables->matrix[0][lane]),
                   sines = load_quad(&tables->matrix[1][lane]);
#pragma unroll
        for (int i = 0; i < 4; i++) {
            real[i] = bits_of(cosines.of[i]);
            imaginary[i] = bits_of(sines.of[i]);
            negated[i] = bits_of(__hneg2(sines.of[i]));
        }
        between[0] = load_quad(&tables->between[0][lane]);
        between[1] = load_quad(&tables->between[1][lane]);
    }

    /* Sums fragment c, given as [quad][pair], over a and b, into element c of every set. */
    DEVICE void take_fragment(const half_pair (&fragment)[2][2], int c,
                              half_pair (&sets)[SETS][POINTS]) const {
        half_pair first[2][2];
#pragma unroll
        for (int j = 0; j < 2; j++)
            transform(fragment[j][0], fragment[j][1], first[j][0], first[j][1]);
#pragma unroll
        for (int j = 0; j < 2; j++)
            transform(times(first[0][j], between[0].pair(j)),
                      times(first[1][j], between[1].pair(j)), sets[2 * j][c], sets[2 * j + 1][c]);
    }

    /* Turns a set's sums, for each c, into its outputs for each h. */
    DEVICE void finish_set(int number, half_pair (&set)[POINTS]) const {
        half_twiddles own;
#pragma unroll
        for (int i = 0; i < 4; i++)
            own.of[i] = same_bits<quad>(last[(4 * number + i) * WARP]);
        run_stages<1>(set, own);
    }

  private:
    /* Eight transforms of 16 points, each given and made as its two halves. */
    DEVICE void transform(half_pair upper, half_pair lower, half_pair &first,
                          half_pair &second) const {
        unsigned reals[2] = {}, imaginaries[2] = {};
        add_matrix_product(real, bits_of(upper.real), bits_of(lower.real), reals);
        add_matrix_product(imaginary, bits_of(upper.real), bits_of(lower.real), imaginaries);
        add_matrix_product(negated, bits_of(upper.imaginary), bits_of(lower.imaginary), reals);
        add_matrix_product(real, bits_of(upper.imaginary), bits_of(lower.imaginary), imaginaries);
        first = {same_bits<half2>(reals[0]), same_bits<half2>(imaginaries[0])};
        second = {same_bits<half2>(reals[1]), same_bits<half2>(imaginaries[1])};
    }

    unsigned real[4], imaginary[4], negated[4];
    quad between[2];
    const uint4 *last;
};

#endif

// NOLINTEND(performance-unnecessary-value-param)

#endif
