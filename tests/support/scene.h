/* A seeded test signal: noise, references planted in it, and the gaps that break it. */
#ifndef TESTS_SUPPORT_SCENE_H
#define TESTS_SUPPORT_SCENE_H

#include <complex.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { SCENE_REFERENCES = 40, SCENE_GAPS = 8 };

/* A place counts the scene's samples. It is the stream's index until a gap loses some. */
typedef struct {
    char name[16];
    float complex *samples;
    size_t length;
    size_t added_at, removed_at; /* places; 0 for one that is there throughout */
} scene_reference;

typedef struct {
    size_t place; /* of the first sample after it */
    uint64_t lost;
} scene_gap;

typedef struct {
    uint64_t random;
    size_t count;
    uint32_t channels;
    float complex *samples; /* [place][channel] */
    scene_reference references[SCENE_REFERENCES];
    uint32_t reference_count;
    scene_gap gaps[SCENE_GAPS]; /* in order */
    uint32_t gap_count;
} scene;

/* White noise of that amplitude. */
scene scene_create(uint64_t seed, size_t count, uint32_t channels, double noise);
void scene_free(scene *self);

double scene_uniform(scene *self); /* 0 ... 1 */
size_t scene_below(scene *self, size_t limit);
double complex scene_gaussian(scene *self); /* of unit power */

/* Adds a reference of random phases, named r0, r1, ... */
scene_reference *scene_add_reference(scene *self, size_t length);

/* Adds a 32-bit on-off word, with its highest bit first. */
scene_reference *scene_add_on_off(scene *self, uint32_t bits, size_t samples_each);

/* Adds one of random QPSK symbols with a root-raised-cosine pulse. */
scene_reference *scene_add_shaped(scene *self, size_t symbols, size_t samples_each);
/* Adds that many symbols of the same kind to channel 0, from a time in samples. The same seed gives
 * the same symbols, and a reference's seed is its number. */
void scene_send(scene *self, uint64_t seed, size_t symbols, size_t samples_each, double time,
                double complex gain, double frequency);

/* Adds what fits of a reference to the samples. The frequency is in cycles a sample. */
void scene_plant(scene *self, uint32_t channel, const scene_reference *planted, size_t place,
                 double complex gain, double frequency);

/* The gain of a burst that stands so far over noise of unit power, at the filter's output. */
double scene_gain_for(const scene_reference *planted, double db);

/* Adds a steady tone, at a frequency in cycles a sample; or white noise, to a scene of one channel.
 */
void scene_add_tone(scene *self, uint32_t channel, double amplitude, double frequency);
void scene_add_noise(scene *self, double amplitude);

void scene_add_gap(scene *self, size_t place, uint64_t lost);
uint64_t scene_index(const scene *self, size_t place);

/* The samples in a format, to be freed. The scene keeps them as that format rounds them. */
void *scene_encode(scene *self, const char *format);

#endif
