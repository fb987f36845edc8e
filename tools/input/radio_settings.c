/* A driver's own settings, such as a bias tee. A radio may keep them after the process ends, so
 * they are restored when it is closed, at a signal to stop, and at exit() after an error. */
#ifdef HAVE_SOAPY
#include <string.h>

#include "tools/input/radio_setup.h"

/* A setting that has been written, and its value before. */
typedef struct change {
    receiver of;
    bool of_channel;
    short_text key, before;
    struct change *earlier;
} change;

static change *changes;
static pthread_mutex_t changes_lock = PTHREAD_MUTEX_INITIALIZER;

static int write_value(const change *to, const char *value) {
    return to->of_channel ? SoapySDRDevice_writeChannelSetting(to->of.device, SOAPY_SDR_RX,
                                                               to->of.number, to->key.text, value)
                          : SoapySDRDevice_writeSetting(to->of.device, to->key.text, value);
}

void radio_restore_settings(void) {
    pthread_mutex_lock(&changes_lock);
    for (change *last; (last = changes); free(last)) {
        changes = last->earlier;
        if (write_value(last, last->before.text) != 0)
            say("warning: cannot put the radio's %s back to %s (%s); unplug it to be sure",
                last->key.text, last->before.text, SoapySDRDevice_lastError());
    }
    pthread_mutex_unlock(&changes_lock);
}

/* Does not wait for the search, which may be slow or stuck until a second signal kills it. */
static void *restore_when_interrupted(void *unused) {
    while (!input_is_interrupted())
        sleep_until(seconds_now() + 0.02);
    radio_restore_settings();
    return unused;
}

/* The driver may not report the old value, or may have taken the new one from its arguments as it
 * opened. A switch is then assumed to have been off: SDRplay lists its bias tee as on by default.
 */
static short_text read_before(const change *self, const SoapySDRArgInfo *known, const char *value,
                              bool is_argument) {
    char *read = self->of_channel
                     ? SoapySDRDevice_readChannelSetting(self->of.device, SOAPY_SDR_RX,
                                                         self->of.number, self->key.text)
                     : SoapySDRDevice_readSetting(self->of.device, self->key.text);
    const bool is_told = read && *read && !(is_argument && strcmp(read, value) == 0);
    const bool is_switch = strcmp(value, "true") == 0 || strcmp(value, "false") == 0;
    const char *listed = known && known->value ? known->value : "";
    const short_text before = formatted("%s", is_told ? read : is_switch ? "false" : listed);
    free(read);
    return before;
}

static void make_change(change made, const char *value) {
    pthread_mutex_lock(&changes_lock);
    const int code = write_value(&made, value);
    made.earlier = changes;
    if (code == 0 && *made.before.text && strcmp(made.before.text, value) != 0)
        changes = memcpy(allocate(1, sizeof made), &made, sizeof made);
    pthread_mutex_unlock(&changes_lock);
    if (code != 0)
        exit_usage("the radio refuses %s=%s (%s); SoapySDRUtil --probe lists what it takes",
                   made.key.text, value, SoapySDRDevice_lastError());
}

typedef struct {
    SoapySDRArgInfo *items;
    size_t count;
} setting_list;

static const SoapySDRArgInfo *find(setting_list list, const char *key) {
    for (size_t i = 0; i < list.count; i++)
        if (strcmp(list.items[i].key, key) == 0)
            return &list.items[i];
    return NULL;
}

/* Drivers read anything but the exact word "true" as false. */
static const char *flag_of(const char *key, const char *value) {
    if (strcasecmp(value, "true") == 0 || strcmp(value, "1") == 0)
        return "true";
    if (strcasecmp(value, "false") == 0 || strcmp(value, "0") == 0)
        return "false";
    exit_usage("the radio's setting %s cannot be \"%s\"; write %s=true or %s=false", key, value,
               key, key);
}

static void write_setting(receiver own, setting_list of_device, setting_list of_channel,
                          const char *key, const char *value, bool is_argument) {
    const SoapySDRArgInfo *whole = find(of_device, key),
                          *known = whole ? whole : find(of_channel, key);
    if ((whole || !known) && own.number > 0) /* it was written with channel 0 */
        return;
    if (!known && !*value)
        exit_usage("radio.settings: \"%s\" has no value; write \"key=value, key=value\"", key);
    if (!known) /* it is written all the same, as some drivers list only a part */
        say("warning: the radio lists no setting \"%s\", and may ignore it; SoapySDRUtil --probe "
            "lists those that it has",
            key);
    else if (known->type == SOAPY_SDR_ARG_INFO_BOOL)
        value = flag_of(key, value);
    change made = {own, known && !whole, formatted("%s", key)};
    made.before = read_before(&made, known, value, is_argument);
    make_change(made, value);
}

void radio_write_settings(receiver own, const settings_options *settings, const char *arguments) {
    setting_list of_device = {0}, of_channel = {0};
    of_device.items = SoapySDRDevice_getSettingInfo(own.device, &of_device.count);
    of_channel.items = SoapySDRDevice_getChannelSettingInfo(own.device, SOAPY_SDR_RX, own.number,
                                                            &of_channel.count);
    SoapySDRKwargs wanted = SoapySDRKwargs_fromString(setting_of(settings, "radio.settings").text);
    SoapySDRKwargs given = SoapySDRKwargs_fromString(arguments);
    /* Merge first, so that a bias tee which an argument turns off is never briefly on. */
    for (size_t i = 0; i < given.size; i++) {
        const char *key = given.keys[i];
        const bool is_setting =
            find(of_device, key) || find(of_channel, key) || SoapySDRKwargs_get(&wanted, key);
        if (is_setting && SoapySDRKwargs_set(&wanted, key, given.vals[i]) != 0)
            exit_running("out of memory");
    }
    if (own.number == 0) {
        if (atexit(radio_restore_settings) != 0)
            exit_running("out of memory");
        pthread_detach(start_thread(restore_when_interrupted, NULL));
    }
    for (size_t i = 0; i < wanted.size; i++)
        write_setting(own, of_device, of_channel, wanted.keys[i], wanted.vals[i],
                      SoapySDRKwargs_get(&given, wanted.keys[i]) != NULL);
    SoapySDRKwargs_clear(&given);
    SoapySDRKwargs_clear(&wanted);
    SoapySDRArgInfoList_clear(of_channel.items, of_channel.count);
    SoapySDRArgInfoList_clear(of_device.items, of_device.count);
}
#endif
