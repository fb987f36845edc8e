/* What the generators of built-in waveforms offer the catalogue, and each other. */
#ifndef HOST_DSP_WAVEFORMS_GENERATORS_H
#define HOST_DSP_WAVEFORMS_GENERATORS_H

#include "host_dsp/waveforms/waveform.h"

typedef bool waveform_generator(const waveform_request *request, waveform *made);

waveform_generator make_gps_ca, make_glonass_ca, make_barker, make_m_sequence, make_zadoff_chu;
waveform_generator make_lte_pss, make_nr_pss, make_wifi_ltf, make_chirp;
waveform_generator make_adsb, make_sync_word;

bool waveform_shift(waveform *made, const waveform_request *request, double hertz);

/* Fills `bits`, one to a byte, from a shift register that starts full of ones. Bit t of `taps`
 * feeds stage t + 1 back, and the output is the last stage. */
void shift_register_run(uint32_t taps, uint8_t *bits, size_t count);

/* Symbols or bits to samples, with the request's rate, pulse, modulation and repeats. */
bool shape_symbols(const waveform_request *request, const cf32 *symbols, size_t count,
                   waveform *made);
bool modulate_bits(const waveform_request *request, const uint8_t *bits, size_t count,
                   waveform *made);

#endif
