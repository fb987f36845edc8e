#include "plugin/confirm/read_peak.h"

#include "host_dsp/math/soft_symbols.h"
#include "plugin/confirm/rivals.h"

/* Leaves the window's samples in the scratch's PLAIN, about 0 Hz and filtered to the word's band,
 * at any scale. Returns the share of the energy that is left. */
static double take_channel(const peak_window *window, const known_word *word, double frequency) {
    const size_t size = window->bank->fft.size;
    cf32 *spectrum = window_scratch(window, SPECTRUM), *out = window_scratch(window, PLAIN);
    if (window_spectrum(window, 0, frequency + word->shift) == 0)
        return 0;
    const double edge = known_word_band(word) / 2 * (double)size;
    for (size_t k = 0; k < size; k++)
        spectrum[k] = (double)min_u64(k, size - k) <= edge ? spectrum[k] : 0;
    const double share = energy_of(spectrum, size) / (double)size;
    transform_inverse(&window->bank->fft, spectrum, window->scratch, out);
    return share;
}

/* The same for BPSK, which the fit's phase turns onto the real axis, and for audio. */
static double take_real(const peak_window *window, const known_word *word,
                        const signal_estimate *peak) {
    const bool is_audio = word->demodulator == DEMODULATOR_AUDIO;
    const size_t length = window->bank->plan.length;
    cf32 *out = window_scratch(window, PLAIN);
    mix_scaled(window_read(window, 0, window->scratch), length,
               is_audio ? 0 : -(peak->frequency + word->shift),
               is_audio ? 1 : cexp(-I * peak->phase), out);
    return 1;
}

/* Under its threshold, a discriminator's clicks move symbols cleanly onto other levels. A constant
 * envelope in noise at 8 dB has a kurtosis of 1.25. */
static bool is_under_threshold(const peak_window *window) {
    const cf32 *samples = window_scratch(window, PLAIN);
    const size_t length = window->bank->plan.length;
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

bool read_peak(peak_window window, bool may_refuse, detection *seen) {
    const bank *of = window.bank;
    const known_word *word = bank_member_of(of, seen->estimate.row)->word;
    if (!word || seen->event.kind != PEAKTAG_EVENT_PEAK || bank_integrates(of))
        return true;
    window.lag = seen->estimate.offset;
    window.row = seen->estimate.row;
    window.whitened = NULL;
    const bool is_real =
        word->demodulator == DEMODULATOR_COHERENT || word->demodulator == DEMODULATOR_AUDIO;
    const double share = is_real ? take_real(&window, word, &seen->estimate)
                                 : take_channel(&window, word, seen->estimate.frequency);
    if (share == 0)
        return true;

    /* The first and last symbols may lie partly outside the window, whose end values fill in. */
    const double start = seen->estimate.fraction + word->start / word->rate;
    const size_t length = of->plan.length, pad = (size_t)fmax(-floor(start), 0);
    const size_t count = length + pad + 2 + (size_t)(0.5 / word->rate);
    word_template shape;
    float *values = malloc(2 * count * sizeof *values);
    if (!template_make(&shape, word, 1 / word->rate, start + (double)pad) || !values) {
        free(shape.taps);
        free(values);
        return false;
    }
    demodulate(word->demodulator, window_scratch(&window, PLAIN), length, values + pad);
    for (size_t k = 0; k < count; k++)
        values[k] = k < pad             ? (word->start <= -1 ? 0 : values[pad])
                    : k >= pad + length ? values[k - 1]
                                        : values[k];
    moving_mean(values, count, shape.width, values + count);
    word_reading reading = template_read(&shape, word, values + count);
    reading.is_eye_open &=
        word->demodulator != DEMODULATOR_DISCRIMINATOR || !is_under_threshold(&window);
    rivals_note_reading(seen, of, &reading);
    seen->is_hidden |= may_refuse && is_something_else(seen, word, &reading, share);
    free(shape.taps);
    free(values);
    return true;
}
