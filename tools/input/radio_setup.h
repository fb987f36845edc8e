/* Sets a radio up through SoapySDR, and checks that each setting took effect. */
#ifndef TOOLS_INPUT_RADIO_SETUP_H
#define TOOLS_INPUT_RADIO_SETUP_H

#include "tools/input/input.h"
#include "tools/input/radio_streams.h"

typedef struct {
    SoapySDRDevice *device;
    radio_streams *streams;
    size_t channels;
    double rate;          /* that the radio has */
    bool may_count_bytes; /* in its time stamps */
    sample_format given;  /* by the driver */
    float scale; /* converts samples to floats with a full scale of 1; 0 for no conversion */
} radio_setup;

/* Exits if the radio cannot do what the settings ask. The stream has the native format unless
 * `format` is set. Sets `format` to what radio_rescale() produces. */
radio_setup radio_open(const char *name, settings_options *settings);

/* Works in place, in room for `count` samples of the settings' format. */
void radio_rescale(const radio_setup *self, void *samples, size_t count);

/* One of the radio's receive channels. */
typedef struct {
    SoapySDRDevice *device;
    size_t number;
} receiver;

/* Writes `radio.settings` and any settings among the arguments after "soapy:", or exits. */
void radio_write_settings(receiver own, const settings_options *settings, const char *arguments);
/* Any thread may call it, any number of times. */
void radio_restore_settings(void);

#endif
