/* Drivers clip, round or ignore what they cannot do, often without an error. So a rate, a frequency
 * or a gain is read back or checked against the ranges that the driver lists. */
#ifdef HAVE_SOAPY
#include "tools/input/radio_setup.h"

#include <SoapySDR/Formats.h>
#include <SoapySDR/Logger.h>
#include <math.h>
#include <string.h>

#define ROUNDING 1e-6 /* of a rate or a frequency: less than a radio's crystal is off */

static void require_set(int code, const char *key, const char *value) {
    if (code != 0)
        exit_usage("the radio refuses %s = %s (%s); SoapySDRUtil --probe lists what it takes", key,
                   value, SoapySDRDevice_lastError());
}

/* A driver's listed ranges, compared with a value. An empty list excludes nothing. */
typedef struct {
    bool excludes;
    bool is_fixed;  /* it has a few single values, and no others */
    short_text all; /* "250000, 900001 to 3200000" */
} listing;

/* Frees the ranges. A few single rates are all that the hardware has, as on an Airspy. A long list
 * is a choice of handy ones: a HackRF lists twenty, and runs at any rate between them. */
static listing look_up(double value, SoapySDRRange *ranges, size_t count) {
    enum { MOST_FIXED_RATES = 8 };
    listing list = {.excludes = count > 0, .is_fixed = count <= MOST_FIXED_RATES};
    for (size_t i = 0; i < count; i++) {
        const double least = ranges[i].minimum, most = ranges[i].maximum;
        list.all = formatted(most > least ? "%s%s%.10g to %.10g" : "%s%s%.10g", list.all.text,
                             i > 0 ? ", " : "", least, most);
        list.is_fixed &= !(most > least);
        list.excludes &= !(value >= least * (1 - ROUNDING) && value <= most * (1 + ROUNDING));
    }
    free(ranges);
    return list;
}

static double set_rate(receiver own, const char *text) {
    const double asked = strtod(text, NULL);
    require_set(SoapySDRDevice_setSampleRate(own.device, SOAPY_SDR_RX, own.number, asked),
                "sample_rate", text);
    const double actual = SoapySDRDevice_getSampleRate(own.device, SOAPY_SDR_RX, own.number);
    if (!(fabs(actual / asked - 1) <= ROUNDING))
        exit_usage("the radio runs at %.10g samples a second, but sample_rate is %s; set a rate "
                   "that it has",
                   actual, text);
    /* The driver may only have echoed it. */
    size_t count = 0;
    SoapySDRRange *rates =
        SoapySDRDevice_getSampleRateRange(own.device, SOAPY_SDR_RX, own.number, &count);
    const listing listed = look_up(actual, rates, count);
    if (listed.excludes && listed.is_fixed)
        exit_usage("the radio has no sample_rate of %.10g; set one of %s", actual, listed.all.text);
    if (listed.excludes)
        say("warning: the radio may not run at a sample_rate of %.10g; it lists %s", actual,
            listed.all.text);
    return actual;
}

/* SoapySDR's log takes no context. This is per thread, to ignore the driver's other threads. */
static _Thread_local short_text logged_error;

static void keep_error(const SoapySDRLogLevel level, const char *message) {
    if (level <= SOAPY_SDR_ERROR)
        logged_error = formatted("%s", message);
    say("the radio's driver says: %s", message);
}

/* A HackRF only logs a tune that fails, and then echoes the frequency that was asked for. */
static void set_frequency(receiver own, const char *text, double rate) {
    const double asked = strtod(text, NULL);
    SoapySDR_registerLogHandler(keep_error);
    const int code = SoapySDRDevice_setFrequency(own.device, SOAPY_SDR_RX, own.number, asked, NULL);
    SoapySDR_registerLogHandler(NULL);
    require_set(code, "radio.frequency", text);
    if (*logged_error.text)
        exit_usage("the radio failed to tune to radio.frequency = %s (%s); SoapySDRUtil --probe "
                   "lists its range",
                   text, logged_error.text);

    size_t count = 0;
    SoapySDRRange *ranges =
        SoapySDRDevice_getFrequencyRange(own.device, SOAPY_SDR_RX, own.number, &count);
    const listing listed = look_up(asked, ranges, count);
    const double actual = SoapySDRDevice_getFrequency(own.device, SOAPY_SDR_RX, own.number);
    const double error = actual == 0 ? 0 : fabs(actual - asked); /* 0 is from one that cannot say */
    if (error > rate / 2)
        exit_usage("the radio is tuned to %.10g Hz, and cannot hear radio.frequency = %.10g; set "
                   "one that it reaches%s%s",
                   actual, asked, count > 0 ? ": " : "", listed.all.text);
    if (error > fmax(ROUNDING * asked, 1))
        say("warning: the radio is tuned to %.10g Hz, so a signal at radio.frequency shows at "
            "%+.10g Hz",
            actual, asked - actual);
    else if (listed.excludes) /* some work beyond their range */
        say("warning: the radio may not reach radio.frequency = %.10g; it lists %s", asked,
            listed.all.text);
}

static void set_gain(receiver own, const char *text) {
    const bool has_automatic = SoapySDRDevice_hasGainMode(own.device, SOAPY_SDR_RX, own.number);
    const SoapySDRRange range = SoapySDRDevice_getGainRange(own.device, SOAPY_SDR_RX, own.number);
    const bool has_range = range.maximum > range.minimum;
    if (has_automatic)
        require_set(SoapySDRDevice_setGainMode(own.device, SOAPY_SDR_RX, own.number, !*text),
                    "radio.gain", text);
    if (!*text && !has_automatic && has_range)
        say("warning: the radio has no automatic gain; set radio.gain, from %g to %g dB",
            range.minimum, range.maximum);
    if (!*text)
        return;
    const double gain = strtod(text, NULL);
    if (has_range && (gain < range.minimum || gain > range.maximum))
        say("warning: radio.gain = %s is outside the radio's %g to %g dB", text, range.minimum,
            range.maximum);
    require_set(SoapySDRDevice_setGain(own.device, SOAPY_SDR_RX, own.number, gain), "radio.gain",
                text);
}

/* Sets the rate, the frequency, the gain and the antenna. Returns the rate that the radio has. */
static double tune(receiver own, const settings_options *settings) {
    const short_text rate = setting_of(settings, "sample_rate"),
                     frequency = setting_of(settings, "radio.frequency"),
                     gain = setting_of(settings, "radio.gain"),
                     antenna = setting_of(settings, "radio.antenna");
    if (!*rate.text || !*frequency.text)
        exit_usage("a radio needs sample_rate and radio.frequency; set both");
    const double actual_rate = set_rate(own, rate.text);
    set_frequency(own, frequency.text, actual_rate);
    set_gain(own, gain.text);
    if (*antenna.text)
        require_set(SoapySDRDevice_setAntenna(own.device, SOAPY_SDR_RX, own.number, antenna.text),
                    "radio.antenna", antenna.text);
    return actual_rate;
}

static const struct {
    const char *name;
    double full_scale; /* as the library assumes it; 0 where drivers' figures are unclear */
} formats[] = {
    [FORMAT_CF32] = {SOAPY_SDR_CF32, 1}, [FORMAT_CI16] = {SOAPY_SDR_CS16, 32768},
    [FORMAT_CI8] = {SOAPY_SDR_CS8, 128}, [FORMAT_CU8] = {SOAPY_SDR_CU8, 0},
    [FORMAT_RF32] = {SOAPY_SDR_F32, 1},  [FORMAT_RI16] = {SOAPY_SDR_S16, 32768},
    [FORMAT_RI8] = {SOAPY_SDR_S8, 128},
};

/* Drivers turn packed formats into cf32. */
static sample_format format_called(const char *name) {
    for (sample_format each = FORMAT_CF32; name && each <= FORMAT_RI8; each++)
        if (strcmp(name, formats[each].name) == 0)
            return each;
    return FORMAT_CF32;
}

/* The declared full scale is that of the native format only: a driver scales what it converts. */
static void open_stream(radio_setup *self, settings_options *settings) {
    double declared = 0;
    char *native = SoapySDRDevice_getNativeStreamFormat(self->device, SOAPY_SDR_RX, 0, &declared);
    const short_text format = setting_of(settings, "format");
    if (sample_type_named(format.text).packed_bits)
        exit_usage("a radio cannot give %s, which is for files and pipes; remove `format`",
                   format.text);
    const sample_format given = self->given =
        *format.text ? format_of(sample_type_named(format.text)) : format_called(native);
    const bool is_native = native && strcmp(native, formats[given].name) == 0;
    free(native);
    const double usual = formats[given].full_scale;
    /* 127 and 32,767 are other ways to say the usual. */
    const bool differs = usual > 0 && declared > 0 && fabs(declared / usual - 1) > 0.01;
    self->scale = is_native && differs ? (float)(1 / declared) : 0;
    self->streams = streams_open(self->device, formats[given].name, self->channels, self->rate);
    if (!self->streams)
        exit_usage("the radio cannot give %s (%s); %s", format_names[given],
                   SoapySDRDevice_lastError(),
                   is_native || !*format.text ? "close any other program that uses it"
                                              : "remove `format`");
    /* Floats, as whole numbers would clip if the driver went past the scale that it declares. */
    const sample_format floats = format_is_real(given) ? FORMAT_RF32 : FORMAT_CF32;
    add_setting(settings, "format", format_names[self->scale > 0 ? floats : given]);
}

static SoapySDRDevice *make_device(const char *driver, const char *more) {
    const short_text arguments =
        formatted("%s%s%s%s", *driver ? "driver=" : "", driver, *driver && *more ? "," : "", more);
    SoapySDRDevice *device = SoapySDRDevice_makeStrArgs(arguments.text);
    if (!device)
        exit_running(
            "cannot open the radio \"%s\" (%s); install its SoapySDR module, and look for it "
            "with SoapySDRUtil --find",
            arguments.text, SoapySDRDevice_lastError());
    return device;
}

/* The driver of the one radio that is plugged in. SoapySDR also lists sound cards, which are left
 * out.
 */
static short_text sole_driver(const char *name) {
    size_t count = 0, radios = 0;
    SoapySDRKwargs *found = SoapySDRDevice_enumerateStrArgs("", &count);
    short_text all = {""};
    for (size_t i = 0; i < count; i++) {
        const char *driver = SoapySDRKwargs_get(&found[i], "driver");
        if (driver && strcmp(driver, "audio") != 0)
            all = formatted("%s%s%s", all.text, radios++ > 0 ? ", " : "", driver);
    }
    SoapySDRKwargsList_clear(found, count);
    if (radios == 0)
        exit_usage("%s needs a radio, and finds none; plug one in and install its SoapySDR module, "
                   "or write soapy:driver=NAME",
                   name);
    if (radios > 1)
        exit_usage("%s finds several radios (%s); set radio.driver, or write soapy:driver=NAME",
                   name, all.text);
    return all;
}

radio_setup radio_open(const char *name, settings_options *settings) {
    short_text driver = setting_of(settings, "radio.driver");
    const char *arguments = strchr(name, ':') + 1;
    use_radio_rate(settings);
    /* A protocol's own frequency tells the library the tuning only once a radio is set to it. */
    const short_text tuning = setting_of(settings, "radio.frequency");
    if (*tuning.text)
        add_setting(settings, "radio.frequency", tuning.text);
    if (!*driver.text && !*arguments)
        driver = sole_driver(name);
    radio_setup self = {.device = make_device(driver.text, arguments),
                        .channels = (size_t)fmax(setting_number(settings, "channels"), 1)};
    const size_t has = max_u64(SoapySDRDevice_getNumChannels(self.device, SOAPY_SDR_RX), 1);
    for (receiver each = {self.device}; each.number < self.channels; each.number++) {
        /* Before tuning, as a setting such as direct sampling changes what can be tuned to. */
        radio_write_settings(each, settings, arguments);
        if (self.channels > has) /* not sooner, or the arguments would not be undone */
            exit_usage("the radio has %zu channel%s, and channels is %zu; lower it", has,
                       has == 1 ? "" : "s", self.channels);
        self.rate = tune(each, settings);
    }
    /* SoapyRTLSDR 0.3.1 to 0.3.3 count bytes, and a driver does not tell its version. */
    char *key = SoapySDRDevice_getDriverKey(self.device);
    self.may_count_bytes = key && strcmp(key, "RTLSDR") == 0;
    free(key);
    open_stream(&self, settings);
    return self;
}

static float value_at(const void *values, size_t value_bytes, size_t i) {
    if (value_bytes == sizeof(float))
        return ((const float *)values)[i];
    return value_bytes == 1 ? (float)((const int8_t *)values)[i]
                            : (float)((const int16_t *)values)[i];
}

void radio_rescale(const radio_setup *self, void *samples, size_t count) {
    if (self->scale == 0)
        return;
    const size_t components = format_is_real(self->given) ? 1 : 2;
    const size_t value_bytes = format_bytes(self->given) / components;
    /* From the end, so that no float lands on a value that is still to be read. */
    for (size_t i = count * self->channels * components; i-- > 0;) {
        const float value = value_at(samples, value_bytes, i) * self->scale;
        memcpy((float *)samples + i, &value, sizeof value);
    }
}
#endif
