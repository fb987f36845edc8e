/* A driver's own settings, such as a bias tee. A radio may keep them after the process ends, so
 * they are put back when it is closed, at a signal to stop, and at exit() after an error. */
#ifndef TOOLS_INPUT_RADIO_SETTINGS_H
#define TOOLS_INPUT_RADIO_SETTINGS_H

#include <SoapySDR/Device.h>

#include "tools/command.h"

/* One of the radio's receiving channels. */
typedef struct {
    SoapySDRDevice *device;
    size_t number;
} receiver;

/* Writes `radio.settings`, and those of the arguments after "soapy:" that are settings. Exits if
 * one is refused. */
void radio_write_settings(receiver own, const settings_options *settings, const char *arguments);

/* Any thread may call it, any number of times. */
void radio_restore_settings(void);

#endif
