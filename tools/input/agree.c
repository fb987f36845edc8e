/* Brings a recording and the settings to one format, rate and count of channels. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/input/input.h"

static void disagree(const char *path, const char *key, const char *file_says,
                     const char *settings_say) {
    exit_usage("%s has %s = %s, but the settings have %s; remove the setting, or override it with "
               "-s %s=%s",
               path, key, file_says, settings_say, key, file_says);
}

static void overrule(const char *path, const char *key, const char *file_says,
                     const char *settings_say) {
    say("warning: %s has %s = %s, but is read as %s, which the settings give", path, key, file_says,
        settings_say);
}

/* Two real columns are I and Q, as in a WAV file, unless the settings ask for real channels. */
static void settle_pair(const char *path, recording *file, const settings_options *settings) {
    const setting_text format = setting_of(settings, "format"),
                       channels = setting_of(settings, "channels");
    if (*format.text == 'r' || strcmp(channels.text, "2") == 0) {
        file->type.is_complex = false;
        file->channels = 2;
    } else if (!*format.text && !*channels.text) {
        say("warning: the two columns of %s are read as I and Q; give -s channels=1 if they are, "
            "or -s channels=2 if they are real channels",
            path);
    }
}

static sample_format settle_format(const char *path, const recording *file,
                                   settings_options *settings) {
    const setting_text set = setting_of(settings, "format");
    const char *own = format_names[recording_format(file)];
    if (file->type.bytes > 0 && !*set.text)
        add_setting(settings, "format", own);
    else if (file->type.bytes > 0 && strcmp(set.text, own) != 0)
        (file->type_is_hint ? overrule : disagree)(path, "format", own, set.text);
    return input_require_format(path, settings);
}

/* A rate on the command line is meant for this file, whose header may well be wrong. One in a
 * settings file was written for a radio, and is more likely to be the mistake. */
static void settle_rate(const char *path, const recording *file, settings_options *settings) {
    const setting_text set = setting_of(settings, "sample_rate");
    const double slack = fmax(file->rate_is_rounded ? 0.999 : 0, file->sample_rate * 1e-9);
    char own[32];
    (void)snprintf(own, sizeof own, "%.15g", file->sample_rate);
    if (!*set.text)
        add_setting(settings, "sample_rate", own);
    else if (fabs(strtod(set.text, NULL) - file->sample_rate) <= slack)
        return;
    else if (file->rate_is_hint || overrides_key(settings, "sample_rate"))
        overrule(path, "sample_rate", own, set.text);
    else
        exit_usage("%s has sample_rate = %s, but the settings have %s; remove the setting, or give "
                   "the true rate with -s sample_rate=RATE",
                   path, own, set.text);
}

static uint32_t settle_channels(const char *path, const recording *file,
                                settings_options *settings) {
    const setting_text set = setting_of(settings, "channels");
    char own[16];
    (void)snprintf(own, sizeof own, "%u", file->channels);
    if (file->channels > 0 && !*set.text)
        add_setting(settings, "channels", own);
    else if (file->channels > 0 && strcmp(set.text, own) != 0)
        disagree(path, "channels", own, set.text);
    return *set.text ? (uint32_t)strtoul(set.text, NULL, 10) : 1;
}

void input_agree(const char *path, recording *file, settings_options *settings) {
    if (file->may_be_real)
        settle_pair(path, file, settings);
    const sample_format format = settle_format(path, file, settings);
    if (file->sample_rate > 0)
        settle_rate(path, file, settings);
    if (!recording_settle(file, format, settle_channels(path, file, settings)))
        exit_usage("%s %s", path, file->fault);
}
