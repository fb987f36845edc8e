/* What the CPU's inner loops share: the complex type, aligned memory and vector dispatch. */
#ifndef HOST_DSP_MATH_VECTOR_H
#define HOST_DSP_MATH_VECTOR_H

#include <complex.h>
#include <stdint.h>
#include <stdlib.h>

typedef float complex cf32;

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

/* Memory for any vector width, not cleared, to be given to free(). */
static inline void *vector_allocate(size_t count, size_t size) {
    void *memory = NULL;
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || posix_memalign(&memory, 64, bytes) != 0)
        return NULL;
    return memory;
}

static inline float power_of(cf32 value) {
    return crealf(value) * crealf(value) + cimagf(value) * cimagf(value);
}

#endif
