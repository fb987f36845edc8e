/* A forward FFT of 4,096 points by one warp, in half precision, all in its registers.
 *
 * With the input numbered m = 256 a + 16 b + c and the output n = k + 16 l + 256 h, the tensor
 * cores sum over a and then b, one fragment of 16 x 16 points for each c. The first matrix product
 * leaves the second one's operand, transposed. The sums over c are then within each thread.
 *
 * The tensor cores' matrix is real. With W = exp(-j 2 pi / 16), and x[a] first multiplied by
 * W^(7.5 a), outputs k and 15 - k are C + j S and C - j S, where C and S are the sums of x[a] times
 * the real and the imaginary part of W^(a (k - 7.5)). The caller applies that first twiddle.
 *
 * A register holds two neighbouring values. Thread 4 g + t has, for i, j, r of 0 and 1:
 *
 *     of a fragment   a = 8 i + 2 t, + 1   b = 8 j + g   as quad j, pair i
 *     of the output   k = 2 t, + 1         l = g         as set 2 j + r, for every h,
 *
 * with 15 - k in place of k if j is 1, and 15 - l in place of l if r is 1. */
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

/* W^(7.5 a), by which the input's points must have been multiplied. */
DEVICE float2 first_twiddle(uint32_t a) {
    return phasor(static_cast<float>(15 * a % 32) / 32);
}

DEVICE uint32_t mirrored_if(bool mirrors, uint32_t digit) {
    return mirrors ? POINTS - 1 - digit : digit;
}

/* Output 0 or 1 of the two that a thread has in a set, for h = 0. */
DEVICE uint32_t output_of(uint32_t lane, uint32_t set, uint32_t which) {
    return mirrored_if(set / 2, lane % 4 * 2 + which) + 16 * mirrored_if(set % 2, lane / 4);
}

/* Values for each output are laid out [set][h / 4][lane]. This is quad `number` of them. */
template <class Value>
DEVICE quad output_quad(uint32_t number, Value value) {
    const uint32_t lane = number % WARP, set = number / WARP / 4, from = number / WARP % 4 * 1024;
    const uint32_t first = from + output_of(lane, set, 0), second = from + output_of(lane, set, 1);
    quad made;
#pragma unroll
    for (uint32_t h = 0; h < 4; h++)
        made.of[h] = __floats2half2_rn(value(first + 256 * h), value(second + 256 * h));
    return made;
}

constexpr uint32_t OUTPUT_QUADS = SETS * 4 * WARP;

/* The transform's constants, for each lane. */
struct half_fft_tables {
    quad matrix[WARP];     /* 8 rows for C, and 8 for S */
    quad between[2][WARP]; /* the twiddles between the passes, for each half of b */
    quad last[SETS][4][WARP];

    DEVICE void fill(uint32_t lane) {
        const uint32_t g = lane / 4;
        for (uint32_t i = 0; i < 4; i++) {
            const auto element = [&](uint32_t a) {
                const float2 both = phasor(static_cast<float>(a * (2 * g + 17) % 32) / 32);
                return PASS_GAIN * (i % 2 ? both.y : both.x);
            };
            const auto twiddle = [&](uint32_t b) {
                return times(first_twiddle(b),
                             phasor(static_cast<float>(mirrored_if(i % 2, g) * b) / 256));
            };
            const uint32_t column = i / 2 * 8 + lane % 4 * 2;
            matrix[lane].of[i] = __floats2half2_rn(element(column), element(column + 1));
            between[i / 2][lane].set_pair(i % 2, twiddle(column), twiddle(column + 1));
            const twiddles first(static_cast<float>(output_of(lane, i, 0)) / WARP_POINTS),
                second(static_cast<float>(output_of(lane, i, 1)) / WARP_POINTS);
            for (int place = 0; place < POINTS / 2; place++)
                last[i][place / 2][lane].set_pair(place % 2, first.of[place], second.of[place]);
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

/* sum + |a|^2 */
DEVICE half2 add_power(half2 sum, half_pair a) {
    return __hfma2(a.real, a.real, __hfma2(a.imaginary, a.imaginary, sum));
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
        const quad elements = load_quad(&tables->matrix[lane]);
#pragma unroll
        for (int i = 0; i < 4; i++)
            matrix[i] = bits_of(elements.of[i]);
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

    /* An upper bound on the power of each of a set's outputs, for a third of their cost. By
     * Parseval's theorem, the powers at even h add up to 8 times the sum over c < 8 of
     * |set[c] + w set[c + 8]|^2, and those at odd h likewise with -w. Rounding takes at most 2.7%
     * from that, and underflow 2^-20 from the sum. */
    DEVICE half2 power_bound(int number, const half_pair (&set)[POINTS]) const {
        half2 energies[2] = {__float2half2_rn(0x1p-19F), {}};
        half_pair cross = {};
#pragma unroll
        for (int c = 0; c < POINTS / 2; c++) {
            const half_pair lower = set[c], upper = set[c + POINTS / 2];
            energies[0] = add_power(energies[0], lower);
            energies[1] = add_power(energies[1], upper);
            cross = add_product(cross, {lower.real, __hneg2(lower.imaginary)}, upper);
        }
        const half2 apart = times(cross, same_bits<quad>(last[4 * number * WARP]).pair(0)).real;
        return __hmul2(__float2half2_rn(8.25F), __hfma2(__float2half2_rn(2), __habs2(apart),
                                                        __hadd2(energies[0], energies[1])));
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
    /* Eight transforms of 16 points, given as their two halves. Makes outputs g and 15 - g. */
    DEVICE void transform(half_pair upper, half_pair lower, half_pair &first,
                          half_pair &second) const {
        unsigned reals[2] = {}, imaginaries[2] = {};
        add_matrix_product(matrix, bits_of(upper.real), bits_of(lower.real), reals);
        add_matrix_product(matrix, bits_of(upper.imaginary), bits_of(lower.imaginary), imaginaries);
        const half_pair c = {same_bits<half2>(reals[0]), same_bits<half2>(imaginaries[0])},
                        s = {same_bits<half2>(reals[1]), same_bits<half2>(imaginaries[1])};
        first = {__hsub2(c.real, s.imaginary), __hadd2(c.imaginary, s.real)};
        second = {__hadd2(c.real, s.imaginary), __hsub2(c.imaginary, s.real)};
    }

    unsigned matrix[4];
    quad between[2];
    const uint4 *last;
};

#endif

// NOLINTEND(performance-unnecessary-value-param)

#endif
