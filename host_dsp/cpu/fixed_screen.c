#include "host_dsp/cpu/fixed_screen.h"

#define FULL_SCALE 32767.0F

/* Of the outputs: 18 dB under saturation, where a peak passes at 14. */
#define NOISE_LEVEL 4096.0F

/* This share of a limit is about 2.6 times the noise's amplitude, which one lag in 900 reaches. */
#define LEAST_KEPT 0.6F

bool fixed_screen_create(fixed_screen *self, const bank_plan *plan, screen_shape shape,
                         uint32_t size, bank_shape *counted) {
    const grid_walk walk = grid_walk_for(&plan->grid, size);
    const size_t count = (size_t)plan->references * walk.classes;
    self->kernel = fixed_fft_kernel(UINT32_MAX);
    self->size = size;
    self->first_bin = shape.first_bin;
    self->blocks = fixed_screen_blocks(plan, walk);
    self->references = vector_allocate(count * shape.points, sizeof *self->references);
    self->gains = calloc(count, sizeof *self->gains);
    counted->host_bytes += (count + 2) * shape.points * sizeof *self->references;
    return fixed_fft_create(&self->fft, shape.points, walk.shift, self->blocks * FIXED_LANES) &&
           self->references && self->gains;
}

void fixed_screen_destroy(fixed_screen *self) {
    fixed_fft_destroy(&self->fft);
    free(self->references);
    free(self->gains);
}

typedef struct {
    float energy, highest; /* the second is of a real or an imaginary part */
} extent;

VECTORISED static extent extent_of(spectrum_part of, size_t count) {
    float energy = 0, highest = 0;
    for (size_t k = of.first, run = 0; count > 0; k = 0, count -= run) {
        const float *real = of.bins.real + k, *imaginary = of.bins.imaginary + k;
        run = min_u64(count, of.size - k);
#pragma omp simd reduction(+ : energy) reduction(max : highest)
        for (size_t i = 0; i < run; i++) {
            const float across = fabsf(real[i]), up = fabsf(imaginary[i]);
            const float part = across > up ? across : up;
            energy += across * across + up * up;
            highest = part > highest ? part : highest;
        }
    }
    return (extent){energy, highest};
}

/* Every reference has unit energy, so one gain gives them all the same level of noise. It fills the
 * range with the first reference's highest bin, and is lower for any that has a higher one. */
void fixed_screen_add_reference(fixed_screen *self, size_t number, split_complex spectrum) {
    const spectrum_part part = {spectrum, self->first_bin, self->size};
    const extent own = extent_of(part, self->fft.points);
    const float fullest = FULL_SCALE / own.highest;
    self->typical_gain = number == 0 ? fullest / 2 : self->typical_gain;
    const float gain = self->gains[number] = fminf(self->typical_gain, fullest);
    self->most_energy = fmaxf(self->most_energy, own.energy * gain * gain);
    fixed_fft_pack_reference(&self->fft, part, gain, self->references + number * self->fft.points);
}

void fixed_screen_lay_out(fixed_screen *self, size_t transforms, arena *from) {
    self->inputs =
        arena_take(from, 2 * transforms * fixed_fft_input_bins(&self->fft), sizeof *self->inputs);
    self->scales = arena_take(from, transforms, sizeof *self->scales);
}

static int16_t *input_of(const fixed_screen *self, size_t number) {
    return self->inputs + 2 * number * fixed_fft_input_bins(&self->fft);
}

/* The gain is right for a spectrum that is flat. Any other only keeps more row FFTs. */
void fixed_screen_prepare(const fixed_screen *self, size_t number, split_complex spectrum) {
    const spectrum_part part = {spectrum, self->first_bin, self->size};
    const size_t bins = fixed_fft_input_bins(&self->fft);
    const extent own = extent_of(part, bins);
    const float noise = sqrtf(own.energy / (float)bins / (float)self->size);
    const float through = fixed_fft_gain(&self->fft);
    const float gain =
        fminf(NOISE_LEVEL / (noise * self->typical_gain * through), FULL_SCALE / own.highest);
    self->scales[number] = (input_scale){0};
    if (!isnormal(own.energy) || !isnormal(gain))
        return;
    fixed_fft_pack_input(&self->fft, part, gain, input_of(self, number));
    self->scales[number] = (input_scale){
        gain * through, fixed_fft_error(&self->fft, self->most_energy, own.energy * gain * gain)};
}

/* Whether rounding or saturation takes so much of some run's limit that noise would reach it. So it
 * is in the quiet part of a segment that also holds a strong signal. */
static bool is_too_coarse(float gain, float error, const float *limits, size_t count) {
    const float most = sqrtf(32768.0F * FIXED_SATURATED);
    int is_lost = 0;
    for (size_t run = 0; run < count; run++) {
        const float limit = gain * sqrtf(limits[run]);
        is_lost |= LEAST_KEPT * limit > (limit - error < most ? limit - error : most);
    }
    return is_lost;
}

/* The runs past the last lag have no limit, but saturation may show in them alone. */
VECTORISED uint16_t fixed_screen_keeps(const fixed_screen *self, size_t reference, size_t number,
                                       uint32_t block, const float *limits, size_t count,
                                       void *work) {
    const input_scale scale = self->scales[number];
    const float gain = scale.gain * self->gains[reference];
    if (!isnormal(gain) || is_too_coarse(gain, scale.error, limits, count))
        return UINT16_MAX;
    uint16_t powers[FIXED_MOST_RUNS][FIXED_LANES], reached[FIXED_LANES] = {0};
    self->kernel(&self->fft, self->references + reference * self->fft.points,
                 input_of(self, number) + (size_t)block * FIXED_LANES, work, powers);
    for (size_t run = 0; run < self->fft.runs; run++) {
        const float amplitude = run < count ? gain * sqrtf(limits[run]) - scale.error : INFINITY;
        const float power = amplitude * amplitude / 32768 - 1;
        const uint16_t limit = !(amplitude > 0 && power > 0) ? 0
                               : power < FIXED_SATURATED     ? (uint16_t)power
                                                             : FIXED_SATURATED;
        for (size_t lane = 0; lane < FIXED_LANES; lane++)
            reached[lane] |= powers[run][lane] >= limit;
    }
    uint16_t kept = 0;
    for (size_t lane = 0; lane < FIXED_LANES; lane++)
        kept |= (uint16_t)(reached[lane] << lane);
    return kept;
}
