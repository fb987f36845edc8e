#include "plugin/confirm/read_peak.h"

#include "host_dsp/math/soft_symbols.h"
#include "plugin/confirm/rivals.h"

/* A window's samples about 0 Hz, at any scale. They are in the scratch's PLAIN. */
typedef struct {
    size_t count, decimation;
    double share; /* of the window's energy */
} word_channel;

/* The binomial filter of five taps, about x[0]. */
ALWAYS_INLINE cf32 smoothed(const cf32 *x) {
    return (x[-2] + x[2] + 4 * (x[-1] + x[1]) + 6 * x[0]) / 16;
}

static cf32 smoothed_at_edge(const cf32 *samples, size_t count, size_t middle) {
    cf32 about[5];
    for (size_t k = middle; k < middle + 5; k++)
        about[k - middle] = k >= 2 && k - 2 < count ? samples[k - 2] : 0;
    return smoothed(about + 2);
}

/* Keeps every other sample, after that filter. Returns how many that leaves. */
VECTORISED static size_t halve_rate(const cf32 *restrict in, size_t count, cf32 *restrict out) {
    const size_t last = (count - 1) / 2;
    for (size_t k = 1; k < last; k++)
        out[k] = smoothed(in + 2 * k);
    out[0] = smoothed_at_edge(in, count, 0);
    out[last] = smoothed_at_edge(in, count, 2 * last);
    return last + 1;
}

/* The window cuts a strong neighbour off, which would splatter into the word's first and last
 * symbols. So its ends fade, by a raised cosine. */
static void taper_ends(cf32 *samples, size_t count, size_t each) {
    for (size_t k = 0; k < each; k++) {
        const float root = sinf((float)M_PI_2 * ((float)k + 0.5F) / (float)each);
        samples[k] *= root * root;
        samples[count - 1 - k] *= root * root;
    }
}

/* Filters the window to the word's band. */
static word_channel take_channel(const peak_window *window, const bank_member *member,
                                 double frequency) {
    const size_t size = member->word_fft.size;
    cf32 *spectrum = window_scratch(window, SPECTRUM), *out = window_scratch(window, PLAIN);
    cf32 *halves[2] = {window->scratch, out};
    word_channel made = {window->length, 1};
    const cf32 *samples = window_read(window, 0, spectrum);
    const double energy = energy_of(samples, made.count);
    if (!(energy > 1e-60))
        return made;
    mix_scaled(samples, made.count, -frequency - member->word->shift, 1 / sqrt(energy), halves[0]);
    taper_ends(halves[0], made.count, (size_t)((1 - SYMBOL_SHARE) / 2 / member->word->rate));
    int in = 0;
    for (; made.decimation * size < window->size; made.decimation *= 2, in = !in)
        made.count = halve_rate(halves[in], made.count, halves[!in]);
    transform_run(&member->word_fft, halves[in], made.count, spectrum);
    const double edge = known_word_band(member->word) / 2 * window->size;
    for (size_t k = 0; k < size; k++)
        spectrum[k] = (double)min_u64(k, size - k) <= edge ? spectrum[k] : 0;
    made.share = energy_of(spectrum, size) * (double)made.decimation / (double)size;
    transform_inverse(&member->word_fft, spectrum, window->scratch, out);
    return made;
}

/* For BPSK, which the fit's phase turns onto the real axis, and for audio. */
static word_channel take_real(const peak_window *window, const known_word *word,
                              const signal_estimate *peak) {
    const bool is_audio = word->demodulator == DEMODULATOR_AUDIO;
    const size_t length = window->length;
    cf32 *out = window_scratch(window, PLAIN);
    mix_scaled(window_read(window, 0, window->scratch), length,
               is_audio ? 0 : -(peak->frequency + word->shift),
               is_audio ? 1 : cexp(-I * peak->phase), out);
    return (word_channel){length, 1, 1};
}

/* Under its threshold, a discriminator's clicks move symbols cleanly onto other levels. A constant
 * envelope in noise at 8 dB has a kurtosis of 1.25. */
static bool is_under_threshold(const cf32 *samples, size_t length) {
    return squared_powers_of(samples, length) * (double)length >
           1.25 * pow(energy_of(samples, length), 2);
}

/* Too many errors count if the symbols are clear, and the peak is a main part of its channel, so
 * that they are its own. They count too if the peak hardly stands over its own residual, as when a
 * few echoes have fitted a line. BPSK's residual has told all that its symbols could. */
static bool is_something_else(const detection *seen, const known_word *word,
                              const word_reading *reading, double share) {
    return word->demodulator != DEMODULATOR_COHERENT &&
           reading->errors > word_errors_allowed(word) &&
           ((reading->is_eye_open && seen->estimate.score >= MAIN_SHARE * share) ||
            seen->estimate.power < DEVIATIONS * DEVIATIONS * seen->estimate.noise);
}

bool read_peak(const bank *of, peak_window window, bool may_refuse, detection *seen) {
    const bank_member *member = bank_member_of(of, seen->estimate.row);
    const known_word *word = member->word;
    if (!word || seen->event.kind != PEAKTAG_EVENT_PEAK || bank_integrates(of))
        return true;
    window.lag = seen->estimate.offset;
    window.whitened = NULL;
    const word_channel taken = known_word_needs_filter(word)
                                   ? take_channel(&window, member, seen->estimate.frequency)
                                   : take_real(&window, word, &seen->estimate);
    const cf32 *samples = window_scratch(&window, PLAIN);
    if (taken.share == 0)
        return true;

    /* The first and last symbols may lie partly outside the window, whose end values fill in. */
    const double rate = word->rate * (double)taken.decimation;
    const double start = seen->estimate.fraction / (double)taken.decimation + word->start / rate;
    const size_t length = taken.count, pad = (size_t)fmax(-floor(start), 0);
    const size_t count = length + pad + 2 + (size_t)(0.5 / rate);
    word_template shape;
    float *values = malloc(2 * count * sizeof *values);
    if (!template_make(&shape, word, 1 / rate, start + (double)pad) || !values) {
        free(shape.taps);
        free(values);
        return false;
    }
    demodulate(word->demodulator, samples, length, values + pad);
    for (size_t k = 0; k < count; k++)
        values[k] = k < pad             ? (word->start <= -1 ? 0 : values[pad])
                    : k >= pad + length ? values[k - 1]
                                        : values[k];
    moving_mean(values, count, shape.width, values + count);
    word_reading reading = template_read(&shape, word, values + count);
    reading.is_eye_open &=
        word->demodulator != DEMODULATOR_DISCRIMINATOR || !is_under_threshold(samples, length);
    rivals_note_reading(seen, of, &reading);
    seen->is_hidden |= may_refuse && is_something_else(seen, word, &reading, taken.share);
    free(shape.taps);
    free(values);
    return true;
}
