/* Band-limited interpolation, by a sinc under a Blackman-Harris window. */
#ifndef READERS_RESAMPLE_H
#define READERS_RESAMPLE_H

#include <complex.h>
#include <stdbool.h>
#include <stddef.h>

/* The weights of the 2 * half samples about a position that lies `fraction`, from 0 to 1, after
 * number half - 1 of them. They pass that share of the band, with an edge that is 4 / half of it
 * wide. */
void sinc_weights(double fraction, double band, int half, double *weights);

/* Reads samples `step` apart, and filters against aliasing if that is over 1. It is within 1e-4 of
 * exact in the middle 87% of the narrower band. */
typedef struct {
    size_t half;  /* it reads so many samples to each side */
    float *table; /* goes to free(); NULL if memory ran out */
} resampler;

enum { LARGEST_STEP = 1000 };

resampler resampler_make(double step);

/* out[i * stride] is the signal at in[position + i * step]. */
void resample(const resampler *self, const float complex *in, double position, double step,
              size_t count, float complex *out, size_t stride);

#endif
