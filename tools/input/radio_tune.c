/* A radio's rate, frequency and gain. Drivers clip, round or ignore what they cannot do, often
 * without an error, so each is read back or held against what the driver lists. */
#ifdef HAVE_SOAPY
#include <SoapySDR/Logger.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/input/radio_setup.h"

#define ROUNDING 1e-6 /* of a rate or a frequency: less than a radio's crystal is off */

static void require_set(int code, const char *key, const char *value) {
    if (code != 0)
        exit_usage("the radio refuses %s = %s (%s); SoapySDRUtil --probe lists what it takes", key,
                   value, SoapySDRDevice_lastError());
}

/* Whether the ranges leave a value out. A driver that lists none leaves nothing out. */
static bool leave_out(const SoapySDRRange *ranges, size_t count, double value) {
    for (size_t i = 0; i < count; i++)
        if (value >= ranges[i].minimum * (1 - ROUNDING) &&
            value <= ranges[i].maximum * (1 + ROUNDING))
            return false;
    return count > 0;
}

/* "250000, 900001 to 3200000" */
static setting_text describe(const SoapySDRRange *ranges, size_t count) {
    setting_text list = {""};
    for (size_t i = 0, used = 0; i < count && used < sizeof list.text; i++) {
        char upper[32] = "";
        if (ranges[i].maximum > ranges[i].minimum)
            (void)snprintf(upper, sizeof upper, " to %.10g", ranges[i].maximum);
        used += (size_t)snprintf(list.text + used, sizeof list.text - used, "%s%.10g%s",
                                 i > 0 ? ", " : "", ranges[i].minimum, upper);
    }
    return list;
}

/* A few single rates are all that the hardware has, as on an Airspy. A long list is a choice of
 * handy ones: a HackRF lists twenty, and runs at any rate between them. */
static bool are_fixed(const SoapySDRRange *rates, size_t count) {
    enum { MOST_FIXED_RATES = 8 };
    for (size_t i = 0; i < count; i++)
        if (rates[i].maximum > rates[i].minimum)
            return false;
    return count <= MOST_FIXED_RATES;
}

/* For a rate that the driver may only have echoed. */
static void check_rate_is_listed(SoapySDRDevice *device, double rate) {
    size_t count = 0;
    SoapySDRRange *rates = SoapySDRDevice_getSampleRateRange(device, SOAPY_SDR_RX, 0, &count);
    const bool unlisted = leave_out(rates, count, rate), fixed = are_fixed(rates, count);
    const setting_text listed = describe(rates, count);
    free(rates);
    if (unlisted && fixed)
        exit_usage("the radio has no sample_rate of %.10g; set one of %s", rate, listed.text);
    if (unlisted)
        say("warning: the radio may not run at a sample_rate of %.10g; it lists %s", rate,
            listed.text);
}

static double set_rate(SoapySDRDevice *device, const char *text) {
    const double asked = strtod(text, NULL);
    require_set(SoapySDRDevice_setSampleRate(device, SOAPY_SDR_RX, 0, asked), "sample_rate", text);
    const double actual = SoapySDRDevice_getSampleRate(device, SOAPY_SDR_RX, 0);
    if (!(fabs(actual / asked - 1) <= ROUNDING))
        exit_usage("the radio runs at %.10g samples a second, but sample_rate is %s; set a rate "
                   "that it has",
                   actual, text);
    check_rate_is_listed(device, actual);
    return actual;
}

/* SoapySDR's log takes no context. The thread keeps out what a driver's other threads log. */
static _Thread_local setting_text logged_error;

static void keep_error(const SoapySDRLogLevel level, const char *message) {
    if (level <= SOAPY_SDR_ERROR)
        (void)snprintf(logged_error.text, sizeof logged_error.text, "%s", message);
    say("the radio's driver says: %s", message);
}

/* A HackRF only logs a tune that fails, and then echoes the frequency that was asked for. */
static void set_frequency(SoapySDRDevice *device, const char *text) {
    SoapySDR_registerLogHandler(keep_error);
    const int code = SoapySDRDevice_setFrequency(device, SOAPY_SDR_RX, 0, strtod(text, NULL), NULL);
    SoapySDR_registerLogHandler(NULL);
    require_set(code, "radio.frequency", text);
    if (*logged_error.text)
        exit_usage("the radio failed to tune to radio.frequency = %s (%s); SoapySDRUtil --probe "
                   "lists its range",
                   text, logged_error.text);
}

static void check_frequency(SoapySDRDevice *device, double asked, double rate) {
    size_t count = 0;
    SoapySDRRange *ranges = SoapySDRDevice_getFrequencyRange(device, SOAPY_SDR_RX, 0, &count);
    const bool unlisted = leave_out(ranges, count, asked);
    const setting_text listed = describe(ranges, count);
    free(ranges);
    const double actual = SoapySDRDevice_getFrequency(device, SOAPY_SDR_RX, 0);
    const double error = actual == 0 ? 0 : fabs(actual - asked); /* 0 is from one that cannot say */
    if (error > rate / 2)
        exit_usage("the radio is tuned to %.10g Hz, and cannot hear radio.frequency = %.10g; set "
                   "one that it reaches%s%s",
                   actual, asked, count > 0 ? ": " : "", listed.text);
    if (error > fmax(ROUNDING * asked, 1))
        say("warning: the radio is tuned to %.10g Hz, so a signal at radio.frequency shows at "
            "%+.10g Hz",
            actual, asked - actual);
    else if (unlisted) /* some work beyond their range */
        say("warning: the radio may not reach radio.frequency = %.10g; it lists %s", asked,
            listed.text);
}

static void set_gain(SoapySDRDevice *device, const char *text) {
    const bool has_automatic = SoapySDRDevice_hasGainMode(device, SOAPY_SDR_RX, 0);
    const SoapySDRRange range = SoapySDRDevice_getGainRange(device, SOAPY_SDR_RX, 0);
    const bool has_range = range.maximum > range.minimum;
    if (has_automatic)
        require_set(SoapySDRDevice_setGainMode(device, SOAPY_SDR_RX, 0, !*text), "radio.gain",
                    text);
    if (!*text && !has_automatic && has_range)
        say("warning: the radio has no automatic gain; set radio.gain, from %g to %g dB",
            range.minimum, range.maximum);
    if (!*text)
        return;
    const double gain = strtod(text, NULL);
    if (has_range && (gain < range.minimum || gain > range.maximum))
        say("warning: radio.gain = %s is outside the radio's %g to %g dB", text, range.minimum,
            range.maximum);
    require_set(SoapySDRDevice_setGain(device, SOAPY_SDR_RX, 0, gain), "radio.gain", text);
}

double radio_tune(SoapySDRDevice *device, const settings_options *settings) {
    const setting_text rate = setting_of(settings, "sample_rate"),
                       frequency = setting_of(settings, "radio.frequency"),
                       gain = setting_of(settings, "radio.gain"),
                       antenna = setting_of(settings, "radio.antenna");
    if (!*rate.text || !*frequency.text)
        exit_usage("a radio needs sample_rate and radio.frequency; set both");
    const double actual_rate = set_rate(device, rate.text);
    set_frequency(device, frequency.text);
    check_frequency(device, strtod(frequency.text, NULL), actual_rate);
    set_gain(device, gain.text);
    if (*antenna.text)
        require_set(SoapySDRDevice_setAntenna(device, SOAPY_SDR_RX, 0, antenna.text),
                    "radio.antenna", antenna.text);
    return actual_rate;
}
#endif
