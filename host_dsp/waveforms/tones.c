/* Waveforms that have a formula in time: OFDM symbols and chirps. They need no resampling. */
#include <math.h>

#include "host_dsp/waveforms/waveform.h"

typedef struct {
    const cf32 *values;
    int lowest, count; /* subcarriers */
    double spacing;    /* Hz */
    double start, end; /* in symbols, from the one that has no cyclic prefix */
} ofdm_symbol;

static bool sum_subcarriers(const waveform_request *request, ofdm_symbol symbol, waveform *made) {
    const double band = symbol.count * symbol.spacing;
    if (request->sample_rate < band)
        return waveform_refuse_rate(made, "is %g Hz wide; raise sample_rate to that", band);
    if (!waveform_allocate(made, request, (symbol.end - symbol.start) / symbol.spacing))
        return false;
    for (size_t k = 0; k < made->length; k++) {
        const double cycles = symbol.start + (double)k * symbol.spacing / request->sample_rate;
        const double complex step = cexp(2 * M_PI * I * cycles);
        double complex sum = 0;
        for (int i = symbol.count; i-- > 0;)
            sum = sum * step + symbol.values[i];
        made->samples[k] =
            (cf32)(sum * cexp(2 * M_PI * I * cycles * symbol.lowest) / sqrt(symbol.count));
    }
    return true;
}

bool shape_subcarriers(const waveform_request *request, const cf32 *values, int count,
                       waveform *made) {
    return sum_subcarriers(
        request, (ofdm_symbol){values, -count / 2, count, request->subcarrier_spacing, 0, 1}, made);
}

/* 3GPP TS 36.211, 6.11.1: a Zadoff-Chu sequence of 63 whose middle falls on DC and is left out. */
bool make_lte_pss(const waveform_request *request, waveform *made) {
    static const int roots[] = {25, 29, 34};
    cf32 values[63];
    for (int n = 0; n < 63; n++)
        values[n] = n == 31 ? 0 : (cf32)cexp(-I * M_PI * roots[request->id] * n * (n + 1) / 63);
    return sum_subcarriers(request, (ofdm_symbol){values, -31, 63, 15e3, 0, 1}, made);
}

/* 3GPP TS 38.211, 7.4.2.2, about the middle of the synchronisation block. */
bool make_nr_pss(const waveform_request *request, waveform *made) {
    if (request->subcarrier_spacing == 0)
        return waveform_refuse(made,
                               "needs the band's spacing; add subcarrier_spacing = 15e3 or 30e3");
    uint8_t bits[127] = {0, 1, 1, 0, 1, 1, 1};
    for (int i = 7; i < 127; i++)
        bits[i] = bits[i - 3] ^ bits[i - 7];
    cf32 values[127];
    for (int n = 0; n < 127; n++)
        values[n] = bits[(n + 43 * request->id) % 127] ? -1 : 1;
    return sum_subcarriers(
        request, (ofdm_symbol){values, -64, 127, request->subcarrier_spacing, 0, 1}, made);
}

/* IEEE 802.11, 17.3.3: half a symbol of guard, then the long training symbol twice. */
bool make_wifi_ltf(const waveform_request *request, waveform *made) {
    static const char signs[] = "++--++-+-++++++--++-+-++++0+--++-+-+-----++--+-+-++++";
    cf32 values[53];
    for (int n = 0; n < 53; n++)
        values[n] = (float)((signs[n] == '+') - (signs[n] == '-'));
    const double channel = request->bandwidth > 0 ? request->bandwidth : 20e6;
    return sum_subcarriers(request, (ofdm_symbol){values, -26, 53, channel / 64, -0.5, 2}, made);
}

bool make_chirp(const waveform_request *request, waveform *made) {
    const double band = request->bandwidth;
    if (band == 0 || (request->duration > 0) == (request->spreading_factor > 0))
        return waveform_refuse(made,
                               "needs `bandwidth`, and either `duration` or `spreading_factor`");
    if (request->sample_rate < band)
        return waveform_refuse_rate(made, "is %g Hz wide; raise sample_rate to that", band);
    const double sweep =
        request->duration > 0 ? request->duration : ldexp(1, (int)request->spreading_factor) / band;
    if (!waveform_allocate(made, request, sweep * request->repeat))
        return false;
    for (size_t k = 0; k < made->length; k++) {
        const double t = fmod((double)k / request->sample_rate, sweep);
        made->samples[k] = (cf32)cexp((request->down ? -I : I) * M_PI * band * t * (t / sweep - 1));
    }
    return true;
}
