/* The navigation satellites' primary codes: the pilot's, where a signal has one. */
#include <math.h>

#include "host_dsp/waveforms/satellite_tables.h"
#include "host_dsp/waveforms/shift_register.h"
#include "host_dsp/waveforms/waveform.h"

enum { LONG_CODE = 10230 };
#define GLONASS_CHANNEL_HZ 562.5e3

/* The second half of a chip, as a multiple of the first. */
typedef enum { SUBCARRIER = -1, INTERLEAVED = 0, PLAIN = 1 } chip_shape;

/* The fraction of the code's power beyond `edge`, in cycles per chip, or per half chip if split. */
static double share_beyond(double edge, chip_shape shape) {
    const int steps = 1024;
    const double second = shape == PLAIN ? 0 : shape, step = fmin(edge, 100) / steps;
    double within = 0;
    for (int i = 0; i < steps; i++) {
        const double x = M_PI * (i + 0.5) * step;
        within += 2 * step * pow(sin(x) / x, 2) * (1 + second * cos(2 * x));
    }
    return 1 - within;
}

/* Samples the code as a receiver does its replica: with no filter, at the chip each sample falls
 * in. */
static bool sample_code(const waveform_request *request, const uint8_t *chips, size_t count,
                        chip_shape shape, waveform *made) {
    const size_t parts = shape == PLAIN ? 1 : 2;
    const double rate = (double)(count * parts) * 1e3 / request->milliseconds;
    if (request->sample_rate < rate)
        return waveform_refuse_rate(made, "has %g %s a second; raise sample_rate to that", rate,
                                    shape == PLAIN ? "chips" : "half chips");
    if (!waveform_allocate(made, request, request->repeat * (request->milliseconds * 1e-3)))
        return false;
    made->aliased = share_beyond(request->sample_rate / 2 / rate, shape);
    for (size_t k = 0; k < made->length; k++) {
        const size_t part = (size_t)((double)k * rate / request->sample_rate);
        made->samples[k] =
            (float)((chips[part / parts % count] ? -1 : 1) * (part % parts ? shape : 1));
    }
    return true;
}

bool make_gps_ca(const waveform_request *request, waveform *made) {
    uint8_t chips[1023] = {0};
    shift_register_add(shift_register_of(STAGE(3) | STAGE(10)), 0, chips, sizeof chips);
    shift_register_add(
        shift_register_of(STAGE(2) | STAGE(3) | STAGE(6) | STAGE(8) | STAGE(9) | STAGE(10)),
        sizeof chips - gps_ca_delays[request->id - 1], chips, sizeof chips);
    return sample_code(request, chips, sizeof chips, PLAIN, made);
}

static bool find_gps_or_qzss(const waveform_request *request, size_t *place, waveform *made) {
    *place =
        (size_t)(request->id <= LAST_GPS ? request->id - 1 : request->id - FIRST_QZSS + LAST_GPS);
    return request->id <= LAST_GPS || request->id >= FIRST_QZSS ||
           waveform_refuse(made, "has no id %d; give 1 to %d, or %d to %d for QZSS", request->id,
                           LAST_GPS, FIRST_QZSS, LAST_QZSS);
}

/* The CM register is in Galois form: its output is added into the stages. */
bool make_gps_l2c(const waveform_request *request, waveform *made) {
    const uint32_t polynomial = 01112225171;
    size_t place = 0;
    if (!find_gps_or_qzss(request, &place, made))
        return false;
    uint8_t chips[LONG_CODE];
    uint32_t stages = gps_l2c_starts[place];
    for (size_t i = 0; i < sizeof chips; i++) {
        chips[i] = stages & 1;
        stages = (stages ^ (chips[i] ? polynomial : 0)) >> 1;
    }
    return sample_code(request, chips, sizeof chips, INTERLEAVED, made);
}

bool make_gps_l5(const waveform_request *request, waveform *made) {
    enum { XA_CHIPS = 8190 }; /* XA starts again a chip early */
    size_t place = 0;
    if (!find_gps_or_qzss(request, &place, made))
        return false;
    uint8_t chips[LONG_CODE] = {0};
    const shift_register xa = shift_register_of(STAGE(9) | STAGE(10) | STAGE(12) | STAGE(13));
    const shift_register xb = shift_register_of(STAGE(1) | STAGE(3) | STAGE(4) | STAGE(6) |
                                                STAGE(7) | STAGE(8) | STAGE(12) | STAGE(13));
    shift_register_add(xa, 0, chips, XA_CHIPS);
    shift_register_add(xa, 0, chips + XA_CHIPS, sizeof chips - XA_CHIPS);
    shift_register_add(xb, gps_l5_advances[place], chips, sizeof chips);
    return sample_code(request, chips, sizeof chips, PLAIN, made);
}

bool make_glonass_ca(const waveform_request *request, waveform *made) {
    uint8_t chips[511] = {0};
    shift_register_add((shift_register){STAGE(5) | STAGE(9), UINT32_MAX, STAGE(7)}, 0, chips,
                       sizeof chips);
    return sample_code(request, chips, sizeof chips, PLAIN, made) &&
           waveform_shift(made, request, request->id * GLONASS_CHANNEL_HZ);
}

bool make_galileo_e1(const waveform_request *request, waveform *made) {
    static const char *const codes[GALILEO_IDS] = {
#if __has_include("host_dsp/waveforms/galileo_e1_codes.inc")
#include "host_dsp/waveforms/galileo_e1_codes.inc"
#else
        NULL
#endif
    };
    const char *hex = codes[request->id - 1];
    if (!hex)
        return waveform_refuse(made, "was left out of this build; give its code as a file");
    uint8_t chips[4092];
    for (size_t i = 0; i < sizeof chips; i++) {
        const char digit = hex[i / 4];
        chips[i] = (digit <= '9' ? digit - '0' : digit - 'A' + 10) >> (3 - i % 4) & 1;
    }
    return sample_code(request, chips, sizeof chips, SUBCARRIER, made);
}

/* The shifts drop each polynomial's constant term, which has no stage. */
bool make_galileo_e5a(const waveform_request *request, waveform *made) {
    uint8_t chips[LONG_CODE] = {0};
    shift_register second = shift_register_of(050661 >> 1);
    second.ones = galileo_e5a_starts[request->id - 1];
    shift_register_add(shift_register_of(040503 >> 1), 0, chips, sizeof chips);
    shift_register_add(second, 0, chips, sizeof chips);
    return sample_code(request, chips, sizeof chips, PLAIN, made);
}

bool make_beidou_b1i(const waveform_request *request, waveform *made) {
    const uint32_t even = STAGE(2) | STAGE(4) | STAGE(6) | STAGE(8) | STAGE(10);
    const shift_register g1 = {STAGE(1) | STAGE(7) | STAGE(8) | STAGE(9) | STAGE(10) | STAGE(11),
                               even, STAGE(11)};
    shift_register g2 = {STAGE(1) | STAGE(2) | STAGE(3) | STAGE(4) | STAGE(5) | STAGE(8) |
                             STAGE(9) | STAGE(11),
                         even, 0};
    const uint8_t *stages = beidou_b1i_stages[request->id - 1];
    for (size_t i = 0; i < sizeof *beidou_b1i_stages && stages[i] > 0; i++)
        g2.outputs |= STAGE(stages[i]);
    uint8_t chips[2046] = {0};
    shift_register_add(g1, 0, chips, sizeof chips);
    shift_register_add(g2, 0, chips, sizeof chips);
    return sample_code(request, chips, sizeof chips, PLAIN, made);
}

/* A Weil code is a prime's Legendre sequence, which marks the squares, plus a shift of itself. */
bool make_beidou_b1c(const waveform_request *request, waveform *made) {
    enum { PRIME = 10243 };
    uint8_t is_square[PRIME] = {0}, chips[LONG_CODE];
    for (size_t n = 1; n < PRIME; n++)
        is_square[n * n % PRIME] = 1;
    const weil_choice own = beidou_b1c_choices[request->id - 1];
    for (size_t i = 0, k = own.truncation_point - 1U; i < sizeof chips; i++, k++)
        chips[i] = is_square[k % PRIME] ^ is_square[(k + own.phase_difference) % PRIME];
    return sample_code(request, chips, sizeof chips, SUBCARRIER, made);
}
