/* A forward FFT of N = 256 Q points by one block, in registers and shared memory.
 *
 * Each of the T = N / 16 threads holds 16 points. With the input numbered m = T a + Q b + c and
 * the output n = k + 16 l + 256 h, three passes sum over a, b and c in turn:
 *
 *     thread (b, c) holds a = 0 ... 15, and makes k   -> shared[k][b][c], and a block barrier
 *     thread (k, c) holds b = 0 ... 15, and makes l   -> shared[k][l][c], within the warp
 *     thread (k, c) makes n = k + 16 c + T i, for i = 0 ... 15
 *
 * So point i of thread t is input t + T i, and then output first_output() + T i. No pass has a
 * twiddling step of its own: the twiddles are those of its butterflies. */
#ifndef KERNELS_DEVICE_FFT_CUH
#define KERNELS_DEVICE_FFT_CUH

#include "kernels/device/energy.cuh"

/* The twiddles of y[i] = sum of x[e] (w W16^i)^e, by radix-2 stages. The stage that joins sums of
 * `span` points needs (w W16^i)^(8 / span) for i < span, and half of those are -j times others. */
struct alignas(sizeof(float4)) twiddles {
    float2 of[POINTS / 2];

    twiddles() = default;

    /* w = exp(-j 2 pi turns) */
    DEVICE explicit twiddles(float turns) {
        of[0] = phasor(8 * turns);
#pragma unroll
        for (int place = 1; place < POINTS / 2; place++) {
            const int span = place < 2 ? 2 : place < 4 ? 4 : 8, i = place - span / 2;
            of[place] = i == 0 ? phasor(8 * turns / span)
                               : times(of[span / 2], sixteenth_root(i * 8 / span));
        }
    }

    static DEVICE int place_of(int span, int i) {
        return span == 1 ? 0 : span / 2 + i % (span / 2);
    }

    DEVICE void butterfly(int span, int i, float2 &a, float2 &b) const {
        const float2 w = of[place_of(span, i)];
        join(a, b, span == 1 || i < span / 2 ? w : float2{w.y, -w.x});
    }

    /* a, b = a + w b, a - w b, in six operations. */
    static DEVICE void join(float2 &a, float2 &b, float2 w) {
        const float2 sum = add_product(a, w, b);
        b = {fmaf(2, a.x, -sum.x), fmaf(2, a.y, -sum.y)};
        a = sum;
    }
};

/* The same for w = 1, where the twiddles are constants and most need no product. */
struct plain_twiddles {
    DEVICE void butterfly(int span, int i, float2 &a, float2 &b) const {
        const int sixteenths = i * 8 / span;
        if (sixteenths % 4 != 0)
            return twiddles::join(a, b, sixteenth_root(sixteenths));
        const float2 rotated = sixteenths == 0 ? b : float2{b.y, -b.x};
        b = {a.x - rotated.x, a.y - rotated.y};
        a = {a.x + rotated.x, a.y + rotated.y};
    }
};

/* Runs the stages from SPAN on. Sum c of output i is at points[c + 16 / SPAN * i]. */
template <int SPAN, class Point, class Twiddles>
DEVICE void run_stages(Point (&points)[POINTS], const Twiddles &twiddles) {
    if constexpr (SPAN < POINTS) {
        constexpr int SUMS = POINTS / 2 / SPAN;
        Point next[POINTS];
#pragma unroll
        for (int pair = 0; pair < POINTS / 2; pair++) {
            const int i = pair / SUMS, from = pair % SUMS + 2 * SUMS * i;
            next[pair] = points[from];
            next[pair + POINTS / 2] = points[from + SUMS];
            twiddles.butterfly(SPAN, i, next[pair], next[pair + POINTS / 2]);
        }
#pragma unroll
        for (int i = 0; i < POINTS; i++)
            points[i] = next[i];
        run_stages<2 * SPAN>(points, twiddles);
    }
}

template <int N>
class block_fft {
    static constexpr int Q = N / 256;
    static constexpr int PITCH = Q + 2, ROW = POINTS * PITCH + (Q < POINTS ? Q : 0);

  public:
    static constexpr int THREADS = N / POINTS;
    /* Enough for accumulate_energy() and in_order() too. */
    static constexpr size_t SHARED_BYTES =
        sizeof(float2) * (POINTS * ROW > spread(N) ? POINTS * ROW : spread(N) + 1);

    DEVICE block_fft() {
        if (threadIdx.x < POINTS)
            second()[threadIdx.x] = twiddles(static_cast<float>(threadIdx.x) / 256);
    }

    static DEVICE unsigned first_output() { return threadIdx.x / Q + POINTS * (threadIdx.x % Q); }

    template <class T>
    static DEVICE T *shared() {
        return block_memory<T>();
    }

    /* Starts with a barrier, after which it overwrites shared(). With a SPAN of 2, the caller has
     * done the first stage. */
    template <int SPAN = 1>
    DEVICE void run(float2 (&points)[POINTS]) const {
        const unsigned group = threadIdx.x / Q, c = threadIdx.x % Q;
        float2 *row = shared<float2>() + group * ROW;
        run_stages<SPAN>(points, plain_twiddles());
        __syncthreads();
        scatter(points, shared<float2>() + group * PITCH + c, ROW);
        __syncthreads();
#pragma unroll
        for (int b = 0; b < POINTS; b++)
            points[b] = row[b * PITCH + c];
        run_stages<1>(points, second()[group]);
        scatter(points, row + c, PITCH);
        if (Q <= WARP)
            __syncwarp();
        else
            __syncthreads();
        gather_last(points, row + c % POINTS * PITCH);
        run_stages<(Q < POINTS ? POINTS / Q : 1)>(points, third);
    }

    /* Moves outputs between threads, so that value i of thread t is output t + T i. */
    template <class T, int COUNT>
    static DEVICE void in_order(T (&values)[COUNT]) {
        __syncthreads();
        scatter(values, shared<T>() + spread(first_output()), spread(THREADS));
        __syncthreads();
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            values[i] = shared<T>()[spread(threadIdx.x) + i * spread(THREADS)];
    }

  private:
    template <class T, int COUNT>
    static DEVICE void scatter(const T (&values)[COUNT], T *first, int stride) {
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            first[i * stride] = values[i];
    }

    /* With Q under 16, a thread takes several short sums, whose first stages are already done.
     * With more, it folds the sum to 16 terms by Horner's rule, as it loads them two at a time. */
    DEVICE void gather_last(float2 (&points)[POINTS], const float2 *terms) const {
#pragma unroll
        for (int i = 0; i < POINTS; i += 2) {
            const int first = Q < POINTS ? i / Q * Q * PITCH + i % Q : i + Q - POINTS;
            const float4 two = *reinterpret_cast<const float4 *>(terms + first);
            points[i] = {two.x, two.y};
            points[i + 1] = {two.z, two.w};
#pragma unroll
            for (int earlier = POINTS; earlier < Q; earlier += POINTS) {
                const float4 more = *reinterpret_cast<const float4 *>(terms + first - earlier);
                points[i] = add_product({more.x, more.y}, fold, points[i]);
                points[i + 1] = add_product({more.z, more.w}, fold, points[i + 1]);
            }
        }
    }

    /* Q threads share each of the second pass's twiddles, so shared memory saves registers. */
    static DEVICE twiddles *second() {
        __shared__ twiddles of_groups[POINTS];
        return of_groups;
    }

    const twiddles third{static_cast<float>(first_output()) / N};
    const float2 fold = phasor(static_cast<float>(first_output()) / THREADS);
};

/* Transforms references into spectra[number][partition][N], a partition to a block. Partition p is
 * `partition` samples that end p partitions before the reference does. */
template <int N>
__global__ void __launch_bounds__(N / POINTS)
    transform_references(mixed_references references, uint32_t partitions, uint32_t partition,
                         float2 *spectra) {
    using fft = block_fft<N>;
    const int64_t first = references.length - (blockIdx.x % partitions + 1LL) * partition;
    float2 points[POINTS];
#pragma unroll
    for (int i = 0; i < POINTS; i++) {
        const unsigned m = threadIdx.x + i * fft::THREADS;
        points[i] = m < partition ? references.at(blockIdx.x / partitions, first + m) : float2{};
    }
    fft().run(points);
#pragma unroll
    for (int i = 0; i < POINTS; i++)
        spectra[static_cast<size_t>(blockIdx.x) * N + fft::first_output() + i * fft::THREADS] =
            points[i];
}

#endif
