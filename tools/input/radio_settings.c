/* A driver's own settings, such as a bias tee. Most drivers ignore a key or a value that they do
 * not know, so both are checked here. */
#ifdef HAVE_SOAPY
#include <string.h>
#include <strings.h>

#include "tools/input/radio_setup.h"

typedef struct {
    SoapySDRArgInfo *items;
    size_t count;
} setting_list;

typedef struct {
    SoapySDRDevice *device;
    setting_list of_device, of_channel;
} driver_settings;

static const SoapySDRArgInfo *find(const setting_list *list, const char *key) {
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i].key, key) == 0)
            return &list->items[i];
    return NULL;
}

static const SoapySDRArgInfo *find_anywhere(const driver_settings *self, const char *key) {
    const SoapySDRArgInfo *known = find(&self->of_device, key);
    return known ? known : find(&self->of_channel, key);
}

/* Drivers take anything but "true", spelt just so, for false. */
static const char *flag_of(const char *key, const char *value) {
    if (strcasecmp(value, "true") == 0 || strcmp(value, "1") == 0)
        return "true";
    if (strcasecmp(value, "false") == 0 || strcmp(value, "0") == 0)
        return "false";
    exit_usage("the radio's setting %s cannot be \"%s\"; write %s=true or %s=false", key, value,
               key, key);
}

static void write_setting(const driver_settings *self, const char *key, const char *value) {
    const SoapySDRArgInfo *known = find_anywhere(self, key);
    if (!known && !*value)
        exit_usage("radio.settings: \"%s\" has no value; write \"key=value, key=value\"", key);
    if (!known) /* it is written all the same, as some drivers list only a part */
        say("warning: the radio lists no setting \"%s\", and may ignore it; SoapySDRUtil --probe "
            "lists those that it has",
            key);
    else if (known->type == SOAPY_SDR_ARG_INFO_BOOL)
        value = flag_of(key, value);
    const int code =
        known && !find(&self->of_device, key)
            ? SoapySDRDevice_writeChannelSetting(self->device, SOAPY_SDR_RX, 0, key, value)
            : SoapySDRDevice_writeSetting(self->device, key, value);
    if (code != 0)
        exit_usage("the radio refuses %s=%s (%s); SoapySDRUtil --probe lists what it takes", key,
                   value, SoapySDRDevice_lastError());
}

void radio_write_settings(SoapySDRDevice *device, const settings_options *settings,
                          const char *arguments) {
    driver_settings self = {.device = device};
    self.of_device.items = SoapySDRDevice_getSettingInfo(device, &self.of_device.count);
    self.of_channel.items =
        SoapySDRDevice_getChannelSettingInfo(device, SOAPY_SDR_RX, 0, &self.of_channel.count);
    SoapySDRKwargs wanted = SoapySDRKwargs_fromString(setting_of(settings, "radio.settings").text);
    SoapySDRKwargs given = SoapySDRKwargs_fromString(arguments);
    /* Merged first, so that power which an argument turns off is never on for a moment. */
    for (size_t i = 0; i < given.size; i++) {
        const char *key = given.keys[i];
        const bool is_setting = find_anywhere(&self, key) || SoapySDRKwargs_get(&wanted, key);
        if (is_setting && SoapySDRKwargs_set(&wanted, key, given.vals[i]) != 0)
            exit_running("out of memory");
    }
    for (size_t i = 0; i < wanted.size; i++)
        write_setting(&self, wanted.keys[i], wanted.vals[i]);
    SoapySDRKwargs_clear(&given);
    SoapySDRKwargs_clear(&wanted);
    SoapySDRArgInfoList_clear(self.of_channel.items, self.of_channel.count);
    SoapySDRArgInfoList_clear(self.of_device.items, self.of_device.count);
}
#endif
