#include "tools/input/settle.h"

#include <math.h>
#include <string.h>

setting_text settle_format(const char *name, const settings_options *settings) {
    const setting_text format = setting_of(settings, "format");
    if (!*format.text)
        exit_usage("%s does not say its format; give it with -s format=cf32, or ci16, ci8, cu8, "
                   "rf32, ri16, ri8, or the packed ci1, ci2, ri1 or ri2",
                   name);
    return format;
}

static void overrule(const char *path, const char *key, const char *file_says,
                     const char *settings_say) {
    say("warning: %s has %s = %s, but is read as %s, which the settings give", path, key, file_says,
        settings_say);
}

/* The settings gain a value that they lack. If they have another, it prevails only over a hint. */
static void settle_key(const char *path, const char *key, const char *own, bool is_hint,
                       settings_options *settings) {
    const setting_text set = setting_of(settings, key);
    if (!*set.text)
        add_setting(settings, key, own);
    else if (strcmp(set.text, own) != 0 && is_hint)
        overrule(path, key, own, set.text);
    else if (strcmp(set.text, own) != 0)
        exit_usage(
            "%s has %s = %s, but the settings have %s; remove the setting, or override it with "
            "-s %s=%s",
            path, key, own, set.text, key, own);
}

/* Pairs of real columns are I and Q, as is usual in a WAV file, unless the settings ask for real
 * channels. */
static void settle_pair(const char *path, recording *file, const settings_options *settings) {
    const setting_text format = setting_of(settings, "format"),
                       channels = setting_of(settings, "channels");
    if (*format.text == 'r' || strtoul(channels.text, NULL, 10) == 2UL * file->channels) {
        file->type.is_complex = false;
        file->channels *= 2;
    } else if (!*format.text && !*channels.text && file->container == CONTAINER_NPY) {
        say("warning: the two columns of %s are read as I and Q; give -s channels=1 if they are, "
            "or -s channels=2 if they are real channels",
            path);
    }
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

void settle_file(const char *path, recording *file, settings_options *settings) {
    if (file->may_be_real)
        settle_pair(path, file, settings);
    if (file->type.bytes > 0)
        settle_key(path, "format", recording_format_name(file), file->type_is_hint, settings);
    const setting_text format = settle_format(path, settings);
    if (file->sample_rate > 0)
        settle_rate(path, file, settings);
    char own[16];
    (void)snprintf(own, sizeof own, "%u", file->channels);
    if (file->channels > 0)
        settle_key(path, "channels", own, false, settings);
    const uint64_t channels = strtoul(setting_of(settings, "channels").text, NULL, 10);
    if (!recording_settle(file, format.text, (uint32_t)max_u64(channels, 1)))
        exit_usage("%s %s", path, file->fault);
    unpack_format(settings);
    if (file->doubt)
        say("warning: %s %s", path, file->doubt);
    if (file->cut_short)
        say("warning: %s ends sooner than its header says; what is there is searched", path);
}
