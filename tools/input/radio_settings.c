/* A driver's own settings, such as a bias tee. A radio may keep them after the process ends, so
 * they are restored when it is closed, at a signal to stop, and at exit() after an error. */
#ifdef HAVE_SOAPY
#include <string.h>

#include "tools/input/radio_setup.h"

/* A setting, with its value before and the one that is wanted. */
typedef struct change {
    receiver of;
    bool of_channel;
    const SoapySDRArgInfo *known; /* NULL if it is not listed; valid only until it is written */
    short_text key, value, before;
    struct change *earlier;
} change;

static change *changes;
/* Recursive, as a refusal calls exit() with it held. */
static pthread_mutex_t changes_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;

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

static bool is_flag(const char *value) {
    return strcmp(value, "true") == 0 || strcmp(value, "false") == 0;
}

static bool is_bad_flag(const change *self) {
    return self->known && self->known->type == SOAPY_SDR_ARG_INFO_BOOL &&
           !is_flag(self->value.text);
}

/* Drivers differ on how they read any word but "true" and "false". */
static void spell_flag(change *self) {
    const char *value = self->value.text;
    if (is_bad_flag(self) && (strcasecmp(value, "true") == 0 || strcmp(value, "1") == 0))
        self->value = formatted("true");
    if (is_bad_flag(self) && (strcasecmp(value, "false") == 0 || strcmp(value, "0") == 0))
        self->value = formatted("false");
}

/* The driver may not report the old value, or may have taken the new one from its arguments as it
 * opened. A switch is then assumed to have been off: SDRplay lists its bias tee as on by default.
 */
static void remember(change self, bool is_argument) {
    const char *value = self.value.text, *listed = self.known ? self.known->value : NULL;
    char *read = self.of_channel ? SoapySDRDevice_readChannelSetting(self.of.device, SOAPY_SDR_RX,
                                                                     self.of.number, self.key.text)
                                 : SoapySDRDevice_readSetting(self.of.device, self.key.text);
    const bool is_told =
        read && *read && !(is_argument && (strcmp(read, value) == 0 || is_bad_flag(&self)));
    const char *before = is_told ? read : is_flag(value) || is_bad_flag(&self) ? "false" : listed;
    self.before = formatted("%s", before ? before : "");
    self.earlier = changes;
    if (*self.before.text && strcmp(self.before.text, value) != 0)
        changes = memcpy(allocate(1, sizeof self), &self, sizeof self);
    free(read);
}

static void make_change(const change *self) {
    const char *key = self->key.text, *value = self->value.text;
    if (!self->known && !*value)
        exit_usage("radio.settings: \"%s\" has no value; write \"key=value, key=value\"", key);
    if (is_bad_flag(self))
        exit_usage("the radio's setting %s cannot be \"%s\"; write %s=true or %s=false", key, value,
                   key, key);
    if (!self->known) /* it is written all the same, as some drivers list only a part */
        say("warning: the radio lists no setting \"%s\", and may ignore it; SoapySDRUtil --probe "
            "lists those that it has",
            key);
    if (write_value(self, value) != 0)
        exit_usage("the radio refuses %s=%s (%s); SoapySDRUtil --probe lists what it takes", key,
                   value, SoapySDRDevice_lastError());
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

/* Every old value is noted before any setting can be refused, as an argument may already have
 * turned a bias tee on. */
static void write_all(receiver own, setting_list of_device, setting_list of_channel,
                      const SoapySDRKwargs *wanted, const SoapySDRKwargs *given) {
    pthread_mutex_lock(&changes_lock);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < wanted->size; i++) {
            const char *key = wanted->keys[i];
            const SoapySDRArgInfo *whole = find(of_device, key),
                                  *known = whole ? whole : find(of_channel, key);
            change each = {own, known && !whole, known, formatted("%s", key),
                           formatted("%s", wanted->vals[i])};
            if (!each.of_channel && own.number > 0) /* it was written with channel 0 */
                continue;
            spell_flag(&each);
            if (pass == 0)
                remember(each, SoapySDRKwargs_get(given, key) != NULL);
            else
                make_change(&each);
        }
    }
    pthread_mutex_unlock(&changes_lock);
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
    write_all(own, of_device, of_channel, &wanted, &given);
    SoapySDRKwargs_clear(&given);
    SoapySDRKwargs_clear(&wanted);
    SoapySDRArgInfoList_clear(of_channel.items, of_channel.count);
    SoapySDRArgInfoList_clear(of_device.items, of_device.count);
}
#endif
