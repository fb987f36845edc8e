/* The benchmark's kinds of noise and interference. Levels are over the white noise. */
#ifndef TOOLS_BENCH_NOISE_H
#define TOOLS_BENCH_NOISE_H

#include <complex.h>
#include <stddef.h>
#include <stdint.h>

typedef enum {
    NOISE_WHITE,
    NOISE_FILTERED,  /* a quarter of the band, 30 dB over the rest */
    NOISE_NARROW,    /* 2% of the band, 30 dB over the rest */
    NOISE_TRAFFIC,   /* packets at 4 samples per symbol, half of the time, 0 to 20 dB */
    NOISE_TONE,      /* 20 dB, near the centre */
    NOISE_NEIGHBOUR, /* an adjacent channel, 20 dB */
    NOISE_KINDS
} noise_kind;

const char *noise_name(noise_kind kind);

/* 64 random bits. The seed moves on. */
uint64_t next_bits(uint64_t *seed);

/* The noise, apart from any interference, has a power of about 1. */
void noise_fill(float complex *samples, size_t count, noise_kind kind, uint64_t seed);

/* Root-raised-cosine QPSK of unit power. The count is a whole number of symbols. */
void noise_fill_symbols(float complex *samples, size_t count, uint32_t samples_each, uint64_t seed);

#endif
