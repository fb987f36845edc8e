/* The format and the full scale of a radio's samples. */
#ifdef HAVE_SOAPY
#include <SoapySDR/Formats.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/input/input.h"
#include "tools/input/radio_setup.h"

static const struct {
    const char *name;
    double full_scale; /* that the library takes it to have; 0 where drivers' figures are unclear */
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
static radio_format choose_format(SoapySDRDevice *device, const settings_options *settings) {
    double declared = 0;
    char *native = SoapySDRDevice_getNativeStreamFormat(device, SOAPY_SDR_RX, 0, &declared);
    const sample_format given = *setting_of(settings, "format").text
                                    ? input_require_format("the radio", settings)
                                    : format_called(native);
    const bool is_native = native && strcmp(native, formats[given].name) == 0;
    free(native);
    const double usual = formats[given].full_scale;
    /* 127 and 32,767 are other ways to say the usual. */
    const bool differs = usual > 0 && declared > 0 && fabs(declared / usual - 1) > 0.01;
    return (radio_format){given, is_native && differs ? (float)(1 / declared) : 0};
}

SoapySDRStream *radio_open_stream(SoapySDRDevice *device, settings_options *settings,
                                  radio_format *format) {
    *format = choose_format(device, settings);
    SoapySDRStream *stream = SoapySDRDevice_setupStream(device, SOAPY_SDR_RX,
                                                        formats[format->given].name, NULL, 0, NULL);
    if (!stream)
        exit_usage("the radio cannot give %s (%s); remove `format`", format_names[format->given],
                   SoapySDRDevice_lastError());
    /* Floats, as whole numbers would clip if the driver went past the scale that it declares. */
    const sample_format floats = format_is_real(format->given) ? FORMAT_RF32 : FORMAT_CF32;
    add_setting(settings, "format", format_names[format->scale > 0 ? floats : format->given]);
    return stream;
}

static float value_at(const void *values, size_t value_bytes, size_t i) {
    if (value_bytes == sizeof(float))
        return ((const float *)values)[i];
    return value_bytes == 1 ? (float)((const int8_t *)values)[i]
                            : (float)((const int16_t *)values)[i];
}

void radio_rescale(const radio_format *format, void *samples, size_t count) {
    if (format->scale == 0)
        return;
    const size_t parts = format_is_real(format->given) ? 1 : 2;
    const size_t value_bytes = format_bytes(format->given) / parts;
    /* From the end, so that no float lands on a value that is still to be read. */
    for (size_t i = count * parts; i-- > 0;) {
        const float value = value_at(samples, value_bytes, i) * format->scale;
        memcpy((float *)samples + i, &value, sizeof value);
    }
}
#endif
