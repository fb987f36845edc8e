#include "tests/support/scene.h"

#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>

double scene_uniform(scene *self) {
    self->random = self->random * 6364136223846793005ULL + 1442695040888963407ULL;
    const uint64_t mixed = (self->random ^ self->random >> 32) * 0xD6E8FEB86659FD93ULL;
    return (double)(mixed >> 11) * 0x1p-53;
}

size_t scene_below(scene *self, size_t limit) {
    return (size_t)(scene_uniform(self) * (double)limit);
}

double complex scene_gaussian(scene *self) {
    for (;;) {
        const double x = 2 * scene_uniform(self) - 1, y = 2 * scene_uniform(self) - 1;
        const double square = x * x + y * y;
        if (square > 0 && square < 1)
            return (x + I * y) * sqrt(-log(square) / square);
    }
}

scene scene_create(uint64_t seed, size_t count, uint32_t channels, double noise) {
    scene self = {.random = seed, .count = count, .channels = channels};
    self.samples = calloc(count * channels + 1, sizeof *self.samples);
    cr_assert_not_null(self.samples);
    for (size_t i = 0; noise > 0 && i < count * channels; i++)
        self.samples[i] = (float complex)(noise * scene_gaussian(&self));
    return self;
}

void scene_free(scene *self) {
    for (uint32_t i = 0; i < self->reference_count; i++)
        free(self->references[i].samples);
    free(self->samples);
}

scene_reference *scene_add_reference(scene *self, size_t length) {
    cr_assert_lt(self->reference_count, SCENE_REFERENCES);
    scene_reference *added = &self->references[self->reference_count];
    (void)snprintf(added->name, sizeof added->name, "r%u", self->reference_count++);
    added->length = length;
    added->samples = malloc(length * sizeof *added->samples);
    for (size_t k = 0; k < length; k++)
        added->samples[k] = (float complex)cexp(2 * M_PI * I * scene_uniform(self));
    return added;
}

scene_reference *scene_add_on_off(scene *self, uint32_t bits, size_t samples_each) {
    scene_reference *word = scene_add_reference(self, 32 * samples_each);
    for (size_t k = 0; k < word->length; k++)
        word->samples[k] = (float)(bits >> (31 - k / samples_each) & 1);
    return word;
}

void scene_plant(scene *self, uint32_t channel, const scene_reference *planted, size_t place,
                 double complex gain, double frequency) {
    const double complex step = cexp(2 * M_PI * I * frequency);
    for (size_t k = 0; k < planted->length && place + k < self->count; k++, gain *= step)
        self->samples[(place + k) * self->channels + channel] +=
            (float complex)(gain * planted->samples[k]);
}

/* With a roll-off of 0.35, at a time in symbols. */
static double root_raised_cosine(double time) {
    const double beta = 0.35, t = time + 1e-7;
    return (sin(M_PI * t * (1 - beta)) + 4 * beta * t * cos(M_PI * t * (1 + beta))) /
           (M_PI * t * (1 - 16 * beta * beta * t * t));
}

void scene_send(scene *self, uint64_t seed, size_t symbols, size_t samples_each, double time,
                double complex gain, double frequency) {
    scene data = {.random = seed};
    const double each = (double)samples_each;
    for (size_t i = 0; i < symbols; i++) {
        const double complex symbol = gain * cpow(I, (double)scene_below(&data, 4));
        const double centre = time + (double)i * each;
        for (size_t n = (size_t)fmax(centre - 8 * each, 0);
             (double)n < centre + 8 * each && n < self->count; n++)
            self->samples[n * self->channels] +=
                (float complex)(symbol * root_raised_cosine(((double)n - centre) / each) *
                                cexp(2 * M_PI * I * frequency * ((double)n - time)));
    }
}

scene_reference *scene_add_shaped(scene *self, size_t symbols, size_t samples_each) {
    scene alone = scene_create(0, symbols * samples_each, 1, 0);
    scene_send(&alone, self->reference_count, symbols, samples_each, 0, 1, 0);
    scene_reference *added = scene_add_reference(self, alone.count);
    memcpy(added->samples, alone.samples, alone.count * sizeof *alone.samples);
    scene_free(&alone);
    return added;
}

double scene_gain_for(const scene_reference *planted, double db) {
    double energy = 0;
    for (size_t k = 0; k < planted->length; k++)
        energy += pow(cabsf(planted->samples[k]), 2);
    return sqrt(pow(10, db / 10) / energy);
}

void scene_add_tone(scene *self, uint32_t channel, double amplitude, double frequency) {
    for (size_t n = 0; n < self->count; n++)
        self->samples[n * self->channels + channel] +=
            (float complex)(amplitude * cexp(2 * M_PI * I * frequency * (double)n));
}

void scene_add_noise(scene *self, double amplitude) {
    for (size_t n = 0; n < self->count; n++)
        self->samples[n] += (float complex)(amplitude * scene_gaussian(self));
}

void scene_add_gap(scene *self, size_t place, uint64_t lost) {
    cr_assert_lt(self->gap_count, SCENE_GAPS);
    self->gaps[self->gap_count++] = (scene_gap){place, lost};
}

uint64_t scene_index(const scene *self, size_t place) {
    uint64_t index = place;
    for (uint32_t i = 0; i < self->gap_count && self->gaps[i].place <= place; i++)
        index += self->gaps[i].lost;
    return index;
}

/* Stores one value, and returns what it then stands for. */
static float encode_value(const char *type, float value, void *raw, size_t i) {
    if (strcmp(type, "f32") == 0)
        return ((float *)raw)[i] = value;
    if (strcmp(type, "u8") == 0) {
        ((uint8_t *)raw)[i] = (uint8_t)fminf(fmaxf(roundf(value * 128 + 127.5F), 0), 255);
        return ((float)((uint8_t *)raw)[i] - 127.5F) / 128;
    }
    const float scale = strcmp(type, "i16") == 0 ? 32768 : 128;
    const float whole = fminf(fmaxf(roundf(value * scale), -scale), scale - 1);
    if (scale > 128)
        ((int16_t *)raw)[i] = (int16_t)whole;
    else
        ((int8_t *)raw)[i] = (int8_t)whole;
    return whole / scale;
}

void *scene_encode(scene *self, const char *format) {
    const size_t count = self->count * self->channels, parts = format[0] == 'c' ? 2 : 1;
    void *raw = calloc(count + 1, sizeof *self->samples);
    cr_assert_not_null(raw);
    for (size_t i = 0; i < count; i++) {
        float *pair = (float *)&self->samples[i];
        for (size_t part = 0; part < 2; part++)
            pair[part] =
                part < parts ? encode_value(format + 1, pair[part], raw, i * parts + part) : 0;
    }
    return raw;
}
