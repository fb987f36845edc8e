/* Setting a radio up through SoapySDR, and checking that it did as it was told. Each of these exits
 * if the radio cannot do what the settings ask. */
#ifndef TOOLS_INPUT_RADIO_SETUP_H
#define TOOLS_INPUT_RADIO_SETUP_H

#include <SoapySDR/Device.h>

#include "tools/input/input.h"

/* Writes `radio.settings`, and those of the arguments after "soapy:" that are settings. */
void radio_write_settings(SoapySDRDevice *device, const settings_options *settings,
                          const char *arguments);

/* Sets the rate, the frequency, the gain and the antenna. Returns the rate that the radio has. */
double radio_tune(SoapySDRDevice *device, const settings_options *settings);

typedef struct {
    sample_format given; /* by the driver */
    float scale; /* brings them to a full scale of 1, as floats; 0 if they stay as they are */
} radio_format;

/* Sets up a stream in the radio's own format, unless the settings name one, and adds to the
 * settings the format that radio_rescale() leaves. */
SoapySDRStream *radio_open_stream(SoapySDRDevice *device, settings_options *settings,
                                  radio_format *format);

/* Works in place, in room for `count` samples of the settings' format. */
void radio_rescale(const radio_format *format, void *samples, size_t count);

#endif
