/* What the CPU's inner loops share: the complex type, aligned memory and vector dispatch. */
#ifndef HOST_DSP_MATH_VECTOR_H
#define HOST_DSP_MATH_VECTOR_H

#include <complex.h>
#include <stdint.h>
#include <stdlib.h>

typedef float complex cf32;

/* glibc defines these for GCC alone. */
#ifndef CMPLXF
#define CMPLXF(real, imaginary) __builtin_complex((float)(real), (float)(imaginary))
#define CMPLX(real, imaginary) __builtin_complex((double)(real), (double)(imaginary))
#endif

/* Compiles a loop for each x86 vector width, and picks one when the library loads. The thread
 * sanitizer cannot run that early. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#if __GNUC__ >= 12
#define VECTORISED __attribute__((target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4")))
#else
#define VECTORISED __attribute__((target_clones("default", "avx2", "avx512f")))
#endif
#else
#define VECTORISED
#endif

#define ALWAYS_INLINE static inline __attribute__((always_inline))

typedef float float8 __attribute__((vector_size(8 * sizeof(float))));
typedef int32_t places8 __attribute__((vector_size(8 * sizeof(int32_t))));

/* From any address. */
#define READ8(values) ((float8) * (const unaligned8 *)(values))
typedef float8 unaligned8 __attribute__((aligned(sizeof(float)), may_alias));

/* GCC has had clang's spelling only since 12, and a Jetson's is older. `places` is a vector
 * type of integers as wide as the values. */
#ifdef __clang__
#define SHUFFLE(places, ...) __builtin_shufflevector(__VA_ARGS__)
#else
#define SHUFFLE(places, a, b, ...) __builtin_shuffle(a, b, (places){__VA_ARGS__})
#endif

/* Memory for any vector width, not cleared, to be given to free(). */
static inline void *vector_allocate(size_t count, size_t size) {
    void *memory = NULL;
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || posix_memalign(&memory, 64, bytes) != 0)
        return NULL;
    return memory;
}

ALWAYS_INLINE float sum_of_lanes(const float8 *sums) {
    const float8 halves = *sums + SHUFFLE(places8, *sums, *sums, 4, 5, 6, 7, 0, 1, 2, 3);
    const float8 pairs = halves + SHUFFLE(places8, halves, halves, 2, 3, 0, 1, 6, 7, 4, 5);
    return pairs[0] + pairs[1];
}

static inline float power_of(cf32 value) {
    return crealf(value) * crealf(value) + cimagf(value) * cimagf(value);
}

#endif
