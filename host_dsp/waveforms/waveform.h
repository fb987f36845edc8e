/* The built-in waveforms, at any sample rate. docs/waveforms.md describes each for users. */
#ifndef HOST_DSP_WAVEFORMS_WAVEFORM_H
#define HOST_DSP_WAVEFORMS_WAVEFORM_H

#include <stdbool.h>

#include "host_dsp/math/vector.h"

enum { MODULATION_BPSK, MODULATION_QPSK, MODULATION_FSK, MODULATION_GMSK };
enum { PULSE_RECT, PULSE_RRC, PULSE_RC, PULSE_GAUSSIAN };

/* What a `references` entry says. Numbers that it leaves out are 0, unless they have a default. */
typedef struct {
    double sample_rate;
    size_t longest; /* the most samples that may be made */
    int id;
    double symbol_rate, subcarrier_spacing, bandwidth, duration, deviation, rolloff, bt, shift;
    uint32_t length, degree, spreading_factor, repeat, modulation, pulse;
    bool down;
    char *bits, *hex, *taps;
} waveform_request;

/* The samples, which are to be freed, or what is wrong with the request and its cure. */
typedef struct {
    cf32 *samples;
    size_t length;
    char fault[200];
} waveform;

typedef struct {
    const char *name, *summary;
    const char *keys; /* that it takes, with a space after each; all take `shift` too */
    bool needs_id;
    int first_id, last_id;
    bool (*make)(const waveform_request *request, waveform *made);
} waveform_kind;

/* Ends with a NULL name. */
extern const waveform_kind waveform_kinds[];

bool waveform_make(const waveform_kind *kind, const waveform_request *request, waveform *made);

/* For the generators. Both return false once there is a fault. */
bool waveform_refuse(waveform *made, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Makes room for `seconds` of zeros. */
bool waveform_allocate(waveform *made, const waveform_request *request, double seconds);

#endif
