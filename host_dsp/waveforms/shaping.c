/* What the generators share: allocation, frequency shift, and modulation at any ratio of sample
 * rate to symbol rate. A pulse is an oversampled liquid-dsp filter, linearly interpolated. */
#include <complex.h> /* before liquid.h, which then uses C's complex type */
#include <liquid/liquid.h>
#include <math.h>

#include "host_dsp/waveforms/waveform.h"

/* A pulse has FINE taps per symbol, and spans REACH symbols each way. */
enum { FINE = 128, REACH = 8, TAPS = 2 * FINE * REACH + 1 };

bool waveform_allocate(waveform *made, const waveform_request *request, double seconds) {
    const double length = round(seconds * request->sample_rate);
    if (!(length <= (double)request->longest))
        return waveform_refuse(made, "would have %.0f samples, over the limit of %zu; shorten it",
                               length, request->longest);
    made->length = (size_t)length;
    made->samples = calloc(made->length + 1, sizeof *made->samples);
    return made->samples || waveform_refuse(made, "does not fit in memory; shorten it");
}

bool waveform_shift(waveform *made, const waveform_request *request, double hertz) {
    if (fabs(hertz) > request->sample_rate / 2)
        return waveform_refuse_rate(
            made, "lies %g Hz off, outside the sampled band; raise sample_rate", hertz);
    for (size_t k = 0; hertz != 0 && k < made->length; k++)
        made->samples[k] *= (cf32)cexp(2 * M_PI * I * hertz / request->sample_rate * (double)k);
    return true;
}

/* `time` is in symbols from the pulse's middle. */
static double pulse_at(const float *taps, double time) {
    const double place = fmin(fmax((time + REACH) * FINE, 0), TAPS - 1);
    const size_t tap = (size_t)fmin(place, TAPS - 2);
    return taps[tap] + (place - (double)tap) * (taps[tap + 1] - taps[tap]);
}

/* Allocates the samples, and sets `step` to the symbols per sample. */
static bool make_room(const waveform_request *request, size_t count, double *step, waveform *made) {
    const double rate = request->symbol_rate > 0 ? request->symbol_rate : request->sample_rate;
    *step = rate / request->sample_rate;
    if (*step > 1)
        return waveform_refuse_rate(made, "has %g symbols a second; raise sample_rate to that",
                                    rate);
    return waveform_allocate(made, request, (double)count * request->repeat / rate);
}

/* A rectangle starts on the first sample, and a sample is its mean over the sample's time. Any
 * other pulse peaks on the first sample, which is where a symbol synchroniser wants its tag. */
bool shape_symbols(const waveform_request *request, const cf32 *symbols, size_t count,
                   waveform *made) {
    if (request->pulse == PULSE_GAUSSIAN)
        return waveform_refuse(made, "has a gaussian pulse, which is for fsk; use rect, rrc or rc");
    double step = 0;
    if (!make_room(request, count, &step, made))
        return false;
    const bool rectangle = request->pulse == PULSE_RECT;
    float taps[TAPS];
    liquid_firdes_prototype(request->pulse == PULSE_RRC ? LIQUID_FIRFILT_RRC : LIQUID_FIRFILT_RCOS,
                            FINE, REACH, (float)request->rolloff, 0, taps);
    const int64_t total = (int64_t)(count * request->repeat), reach = rectangle ? 1 : REACH;
    for (size_t k = 0; k < made->length; k++) {
        const double time = (double)k * step;
        for (int64_t i = (int64_t)time - reach + 1; i <= (int64_t)time + reach && i < total; i++) {
            const double since = time - (double)i;
            const double share = rectangle ? fmax(fmin(since + step, 1) - fmax(since, 0), 0) / step
                                           : pulse_at(taps, since);
            made->samples[k] += i >= 0 ? (float)share * symbols[(size_t)i % count] : 0;
        }
    }
    return true;
}

/* The phase pulse: the fraction of a bit's phase step that is complete, against time. */
static void design_phase_pulse(bool gaussian, double bt, float *done) {
    float taps[TAPS];
    liquid_firdes_gmsktx(FINE, REACH, (float)bt, 0, taps);
    done[0] = 0;
    for (int i = 1; i < TAPS; i++) {
        const bool in_bit = i > FINE * REACH - FINE / 2 && i <= FINE * REACH + FINE / 2;
        done[i] = done[i - 1] + (gaussian ? taps[i - 1] + taps[i] : (float)in_bit);
    }
    for (int i = 0; i < TAPS; i++)
        done[i] /= done[TAPS - 1];
}

static float known_or_0(float level) {
    return isnan(level) ? 0 : level;
}

/* The first symbol starts on the first sample. For audio, this is what a discriminator makes of it.
 */
static bool shift_frequency(const waveform_request *request, const float *levels, size_t count,
                            waveform *made) {
    const bool gmsk = request->modulation == MODULATION_GMSK;
    if (gmsk ? request->deviation != 0 : request->deviation == 0)
        return waveform_refuse(
            made, "must have a `deviation` in Hz, other than 0, with fsk, and none with gmsk");
    if (request->pulse == PULSE_RRC || request->pulse == PULSE_RC)
        return waveform_refuse(made, "has a pulse for bpsk or qpsk; use rect or gaussian");
    double step = 0;
    if (!make_room(request, count, &step, made))
        return false;
    float done[TAPS];
    design_phase_pulse(gmsk || request->pulse == PULSE_GAUSSIAN, request->bt, done);
    const double cycles = gmsk ? 0.25 : fabs(request->deviation) / (step * request->sample_rate);
    const size_t total = count * request->repeat;
    double settled = 0; /* the sum of the levels before `oldest`, whose pulses have ended */
    for (size_t k = 0, oldest = 0; k < made->length; k++) {
        const double time = (double)k * step - 0.5;
        for (; (double)oldest + REACH < time; oldest++)
            settled += known_or_0(levels[oldest % count]);
        double sum = settled, next = settled;
        for (size_t i = oldest; i < total && (double)i < time + REACH; i++) {
            sum += known_or_0(levels[i % count]) * pulse_at(done, time - (double)i);
            next += known_or_0(levels[i % count]) * pulse_at(done, time + step - (double)i);
        }
        made->samples[k] =
            (cf32)(request->is_audio ? (next - sum) / step : cexp(2 * M_PI * I * cycles * sum));
    }
    return true;
}

bool shape_levels(const waveform_request *request, const float *levels, size_t count,
                  waveform *made) {
    if (request->modulation == MODULATION_FSK || request->modulation == MODULATION_GMSK)
        return shift_frequency(request, levels, count, made);
    cf32 *symbols = malloc(count * sizeof *symbols);
    if (!symbols)
        return waveform_refuse(made, "does not fit in memory; shorten it");
    for (size_t i = 0; i < count; i++)
        symbols[i] =
            known_or_0(request->modulation == MODULATION_OOK ? (levels[i] + 1) / 2 : levels[i]);
    const bool done = shape_symbols(request, symbols, count, made);
    free(symbols);
    return done;
}
