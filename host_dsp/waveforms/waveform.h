/* The built-in waveforms, at any sample rate. docs/waveforms.md describes each for users. */
#ifndef HOST_DSP_WAVEFORMS_WAVEFORM_H
#define HOST_DSP_WAVEFORMS_WAVEFORM_H

#include <stdbool.h>
#include <stdio.h>

#include "host_dsp/math/vector.h"
#include "host_dsp/waveforms/known_word.h"

enum { MODULATION_BPSK, MODULATION_QPSK, MODULATION_FSK, MODULATION_GMSK, MODULATION_OOK };
enum { PULSE_RECT, PULSE_RRC, PULSE_RC, PULSE_GAUSSIAN };
enum { CODING_NRZ, CODING_MANCHESTER, CODING_NRZI };
enum { UNKNOWN_BIT = 2 };

/* What a `references` entry says. Numbers that it leaves out are 0, unless they have a default. */
typedef struct {
    double sample_rate;
    size_t longest; /* the most samples that may be made */
    int id;
    uint32_t milliseconds; /* from its waveform_kind */
    double symbol_rate, subcarrier_spacing, bandwidth, duration, deviation, rolloff, bt, shift;
    uint32_t length, degree, spreading_factor, repeat, frame_length, modulation, pulse, coding;
    double least_rate, most_rate; /* of its symbols, if they have a range */
    bool down, lsb_first, coherent, gives_coherent, demodulate;
    bool prefers_symbols; /* a word that a demodulator can find has no coherent search */
    bool starts_high;     /* with NRZI */
    bool is_audio;        /* the samples are real, and about no carrier */
    char *bits, *hex, *taps, *symbols, *scrambler;
} waveform_request;

/* The samples and the word, which the caller frees; or what is wrong with the request and how to
 * fix it. */
typedef struct {
    cf32 *samples;
    size_t length;
    double aliased;   /* the fraction of its power that is aliased from outside the band */
    known_word *word; /* or NULL */
    char fault[200];
    bool is_too_wide; /* that fault is a sample rate that is too low */
} waveform;

typedef bool waveform_generator(const waveform_request *request, waveform *made);

typedef struct {
    const char *name, *summary;
    const char *keys; /* that it takes, with a space after each; all take `shift` too */
    bool needs_id;
    int first_id, last_id;
    waveform_generator *make;
    uint32_t milliseconds; /* after which a satellite's code repeats; otherwise 0 */
} waveform_kind;

/* Ends with a NULL name. */
extern const waveform_kind waveform_kinds[];

/* Returns NULL for an unknown name. */
const waveform_kind *waveform_named(const char *name);

/* Whether it makes words, which may be searched for by their symbols. */
bool waveform_has_symbols(const waveform_kind *kind);

waveform_generator make_gps_ca, make_gps_l2c, make_gps_l5, make_glonass_ca;
waveform_generator make_galileo_e1, make_galileo_e5a, make_beidou_b1i, make_beidou_b1c;
waveform_generator make_barker, make_m_sequence, make_zadoff_chu;
waveform_generator make_lte_pss, make_nr_pss, make_wifi_ltf, make_chirp, make_adsb, make_sync_word;

bool waveform_make(const waveform_kind *kind, const waveform_request *request, waveform *made);

/* For the generators. All return false once there is a fault. */
#define waveform_refuse(made, ...)                                                                 \
    ((void)snprintf((made)->fault, sizeof(made)->fault, __VA_ARGS__), false)
#define waveform_refuse_rate(made, ...)                                                            \
    ((made)->is_too_wide = true, waveform_refuse(made, __VA_ARGS__))
/* Allocates `seconds` of zeros. */
bool waveform_allocate(waveform *made, const waveform_request *request, double seconds);
bool waveform_shift(waveform *made, const waveform_request *request, double hertz);

/* Symbols or levels to samples, with the request's rate, pulse, modulation and repeats. */
bool shape_symbols(const waveform_request *request, const cf32 *symbols, size_t count,
                   waveform *made);
bool shape_levels(const waveform_request *request, const float *levels, size_t count,
                  waveform *made);

/* Gives the waveform its word, unless `levels` is NULL or they are too many. */
bool waveform_know(waveform *made, const waveform_request *request, const float *levels,
                   size_t count);
/* Sets `symbol_rate` to the middle of its range, if it has one. */
bool waveform_settle_rate(waveform_request *request, waveform *made);

/* Reads a list of numbers. Returns how many, or 0 if it is wrong or too long. */
size_t read_numbers(const char *text, float *numbers, size_t most);

/* One OFDM symbol with no cyclic prefix, whose middle value falls on DC. */
bool shape_subcarriers(const waveform_request *request, const cf32 *values, int count,
                       waveform *made);

/* These make both the samples and the word. A negative deviation negates the levels in place. */
bool modulate_levels(const waveform_request *request, float *levels, size_t count, waveform *made);
bool modulate_bits(const waveform_request *request, const uint8_t *bits, size_t count,
                   waveform *made);

#endif
