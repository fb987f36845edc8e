/* A live radio, through SoapySDR. */
#include "tools/input/input.h"

#ifndef HAVE_SOAPY
input input_open_radio(const char *name, settings_options *settings) {
    (void)settings;
    exit_usage(
        "%s needs SoapySDR, which this build left out; install libsoapysdr-dev and build again",
        name);
}
#else
#include <SoapySDR/Device.h>
#include <SoapySDR/Formats.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { READ_TIMEOUT_US = 10000, QUIET_READS = 300 }; /* a warning after three seconds */

typedef struct {
    SoapySDRDevice *device;
    SoapySDRStream *stream;
    double rate;
    bool active, overflowed, has_time;
    long long stamp_ns; /* of the last read that had one */
    uint64_t since_stamp;
    unsigned timeouts;
} radio;

static const char *const soapy_formats[] = {SOAPY_SDR_CF32, SOAPY_SDR_CS16, SOAPY_SDR_CS8,
                                            SOAPY_SDR_CU8,  SOAPY_SDR_F32,  SOAPY_SDR_S16,
                                            SOAPY_SDR_S8};

/* With time stamps either side, an overflow's length is known, and the indices skip it. */
static void mark_read(radio *own, peaktag *instance, int flags, long long time_ns) {
    const bool stamped = flags & SOAPY_SDR_HAS_TIME;
    const double missing =
        stamped && own->has_time
            ? round((double)(time_ns - own->stamp_ns) * own->rate / 1e9) - (double)own->since_stamp
            : 0;
    const bool counted = missing > 0 && missing < 1e12;
    if (own->overflowed || counted)
        input_mark(instance, PEAKTAG_MARK_GAP, counted ? (uint64_t)missing : 0, 0);
    own->overflowed = false;
    if (!stamped)
        return;
    input_mark(instance, PEAKTAG_MARK_TIME, 0, time_ns);
    own->has_time = true;
    own->stamp_ns = time_ns;
    own->since_stamp = 0;
}

static size_t read_radio(input *self, peaktag *instance, void *space, size_t room) {
    radio *own = self->radio;
    /* It starts only now, so that it does not overflow while the instance opens. */
    int got = own->active ? 0 : SoapySDRDevice_activateStream(own->device, own->stream, 0, 0, 0);
    own->active = true;
    int flags = 0;
    long long time_ns = 0;
    if (got == 0)
        got = SoapySDRDevice_readStream(own->device, own->stream, &space, room, &flags, &time_ns,
                                        READ_TIMEOUT_US);
    own->timeouts = got == SOAPY_SDR_TIMEOUT ? own->timeouts + 1 : 0;
    if (own->timeouts == QUIET_READS)
        say("warning: the radio has gone quiet; check its cable, or stop with Ctrl-C");
    if (got > 0) {
        mark_read(own, instance, flags, time_ns);
        own->since_stamp += (uint64_t)got;
        self->ended = flags & SOAPY_SDR_END_BURST;
    } else if (got < 0 && got != SOAPY_SDR_TIMEOUT && got != SOAPY_SDR_OVERFLOW &&
               got != SOAPY_SDR_CORRUPTION) {
        say("the radio failed (%s); check its cable and its power", SoapySDR_errToStr(got));
        self->failed = self->ended = true;
    }
    own->overflowed |=
        got == SOAPY_SDR_OVERFLOW || got == SOAPY_SDR_CORRUPTION || flags & SOAPY_SDR_END_ABRUPT;
    return got > 0 ? (size_t)got : 0;
}

static void close_radio(input *self) {
    radio *own = self->radio;
    if (own->active)
        SoapySDRDevice_deactivateStream(own->device, own->stream, 0, 0);
    SoapySDRDevice_closeStream(own->device, own->stream);
    SoapySDRDevice_unmake(own->device);
    free(own);
}

static void require_set(int code, const char *key, const setting_text *value) {
    if (code != 0)
        exit_usage("the radio refuses %s = %s (%s); SoapySDRUtil --probe lists what it takes", key,
                   value->text, SoapySDRDevice_lastError());
}

static void tune(radio *own, const settings_options *settings) {
    const setting_text rate = setting_of(settings, "sample_rate"),
                       centre = setting_of(settings, "radio.frequency");
    const setting_text gain = setting_of(settings, "radio.gain"),
                       antenna = setting_of(settings, "radio.antenna");
    if (!*rate.text || !*centre.text)
        exit_usage("a radio needs sample_rate and radio.frequency; set both");
    own->rate = strtod(rate.text, NULL);
    require_set(SoapySDRDevice_setSampleRate(own->device, SOAPY_SDR_RX, 0, own->rate),
                "sample_rate", &rate);
    const double actual = SoapySDRDevice_getSampleRate(own->device, SOAPY_SDR_RX, 0);
    if (fabs(actual / own->rate - 1) > 1e-6)
        exit_usage("the radio runs at %.10g samples a second, but sample_rate is %s; set a rate "
                   "that it has",
                   actual, rate.text);
    require_set(
        SoapySDRDevice_setFrequency(own->device, SOAPY_SDR_RX, 0, strtod(centre.text, NULL), NULL),
        "radio.frequency", &centre);
    if (SoapySDRDevice_hasGainMode(own->device, SOAPY_SDR_RX, 0))
        require_set(SoapySDRDevice_setGainMode(own->device, SOAPY_SDR_RX, 0, !*gain.text),
                    "radio.gain", &gain);
    if (*gain.text)
        require_set(SoapySDRDevice_setGain(own->device, SOAPY_SDR_RX, 0, strtod(gain.text, NULL)),
                    "radio.gain", &gain);
    if (*antenna.text)
        require_set(SoapySDRDevice_setAntenna(own->device, SOAPY_SDR_RX, 0, antenna.text),
                    "radio.antenna", &antenna);
}

/* The radio's own, unless the settings name one. Drivers turn packed formats into cf32. */
static sample_format choose_format(const radio *own, const char *name, settings_options *settings) {
    const setting_text set = setting_of(settings, "format");
    if (*set.text)
        return input_require_format(name, settings);
    double full_scale = 0;
    char *native = SoapySDRDevice_getNativeStreamFormat(own->device, SOAPY_SDR_RX, 0, &full_scale);
    sample_format format = FORMAT_RI8;
    while (format > FORMAT_CF32 && (!native || strcmp(native, soapy_formats[format]) != 0))
        format--;
    free(native);
    add_setting(settings, "format", format_names[format]);
    return format;
}

input input_open_radio(const char *name, settings_options *settings) {
    const setting_text driver = setting_of(settings, "radio.driver"),
                       channels = setting_of(settings, "channels");
    const char *more = strchr(name, ':') + 1;
    if (strtod(channels.text, NULL) > 1)
        exit_usage("%s reads one channel, and channels is %s; use GNU Radio or the C API for more",
                   name, channels.text);
    if (!*driver.text && !*more)
        exit_usage("%s needs a radio; set radio.driver, or write soapy:driver=NAME", name);
    char arguments[2048];
    (void)snprintf(arguments, sizeof arguments, "%s%s%s%s", *driver.text ? "driver=" : "",
                   driver.text, *driver.text && *more ? "," : "", more);
    radio *own = allocate(1, sizeof *own);
    own->device = SoapySDRDevice_makeStrArgs(arguments);
    if (!own->device)
        exit_running(
            "cannot open the radio \"%s\" (%s); install its SoapySDR module, and look for it "
            "with SoapySDRUtil --find",
            arguments, SoapySDRDevice_lastError());
    tune(own, settings);
    const sample_format format = choose_format(own, name, settings);
    own->stream =
        SoapySDRDevice_setupStream(own->device, SOAPY_SDR_RX, soapy_formats[format], NULL, 0, NULL);
    if (!own->stream)
        exit_usage("the radio cannot give %s (%s); remove `format`", format_names[format],
                   SoapySDRDevice_lastError());
    return (input){.name = "the radio",
                   .read = read_radio,
                   .close = close_radio,
                   .descriptor = -1,
                   .radio = own};
}
#endif
