/* Reconciles what a file says of its format, rate and channels with what the settings say. */
#include <argz.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "plugin/recording/state.h"

#define OVERRULED(key, as) "%s has " key " = " as ", but is read as " as ", which the settings give"
#define DISAGREES(key, as)                                                                         \
    "%s has " key " = " as ", but the settings have " as "; remove the setting, or "

void add_warning(peaktag_recording *self, const char *format, ...) {
    char text[MESSAGE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    (void)argz_add(&self->warnings.texts, &self->warnings.bytes, text);
}

/* A rate on the command line is meant for this file, so it overrides the header. A rate in a
 * settings file was probably written for a radio, so a conflict is refused. */
static int reconcile_rate(peaktag_recording *self, recording *file, given_format given) {
    const double own = file->sample_rate;
    file->sample_rate = given.sample_rate > 0 ? given.sample_rate : own;
    if (own == 0 ||
        fabs(file->sample_rate - own) <= fmax(file->rate_is_rounded ? 0.999 : 0, own * 1e-9))
        return PEAKTAG_OK;
    if (!file->rate_is_hint && !given.rate_is_override)
        return refuse(
            DISAGREES("sample_rate", "%.15g") "give the true rate with -s sample_rate=RATE",
            file->name, own, given.sample_rate);
    add_warning(self, OVERRULED("sample_rate", "%.15g"), file->name, own, given.sample_rate);
    return PEAKTAG_OK;
}

/* Audio is often saved in stereo, with both channels alike or one silent. I and Q are never so. */
static bool has_one_signal(recording *file) {
    enum { SAMPLES = 4096 };
    cf32 raw[SAMPLES];
    const sample_type type = sample_type_named(format_names[format_of(file->type)]);
    const size_t count = min_u64(file->count, SAMPLES);
    if (count == 0 || !recording_read(file, (file->count - count) / 2, count, raw))
        return false;
    double left = 0, right = 0, both = 0, left_sum = 0, right_sum = 0;
    for (size_t i = 0; i < count; i++) {
        const double one = sample_value(type, raw, 2 * i),
                     other = sample_value(type, raw, 2 * i + 1);
        left += one * one, right += other * other, both += one * other;
        left_sum += one, right_sum += other;
    }
    left -= left_sum * left_sum / (double)count;
    right -= right_sum * right_sum / (double)count;
    both -= left_sum * right_sum / (double)count;
    /* The covariance's smaller eigenvalue is 30 dB under its larger. */
    return left * right - both * both < 1e-3 * (left + right) * (left + right) &&
           left + right > 1e-9;
}

int reconcile(peaktag_recording *self, recording *file, given_format given) {
    const char *path = file->name;
    /* Two real columns are I and Q, as is usual in a WAV file, unless the settings say otherwise.
     */
    if (file->may_be_real && (*given.format == 'r' || given.channels == 2 * file->channels)) {
        file->type.is_complex = false;
        file->channels *= 2;
    } else if (file->may_be_real && !*given.format && !given.channels && file->is_numpy) {
        add_warning(self,
                    "the two columns of %s are read as I and Q; give -s channels=1 if they are, "
                    "or -s channels=2 if they are real channels",
                    path);
    }
    const char *own = file->type.bytes > 0 ? recording_format_name(file) : given.format;
    const char *format = *given.format ? given.format : own;
    if (!*format)
        return refuse("%s does not say its format; give it with -s format=cf32, or ci16, ci8, cu8, "
                      "rf32, ri16, ri8, or the packed ci1, ci2, ri1 or ri2",
                      path);
    if (strcmp(format, own) != 0 && !file->type_is_hint)
        return refuse(DISAGREES("format", "%s") "override it with -s format=%s", path, own, format,
                      own);
    if (strcmp(format, own) != 0)
        add_warning(self, OVERRULED("format", "%s"), path, own, format);
    TRY(reconcile_rate(self, file, given));
    if (file->channels > 0 && given.channels > 0 && file->channels != given.channels)
        return refuse(DISAGREES("channels", "%u") "override it with -s channels=%u", path,
                      file->channels, given.channels, file->channels);
    if (!recording_settle(file, format, (uint32_t)max_u64(given.channels, 1)))
        return refuse("%s %s", path, file->fault);
    self->info.channels += file->channels;
    if (file->may_be_real && !*given.format && !given.channels && !file->is_numpy &&
        file->channels == 1 && has_one_signal(file))
        add_warning(self,
                    "the two channels of %s are read as I and Q, but hold one signal; give -s "
                    "channels=2 if they are audio",
                    path);
    if (file->warning)
        add_warning(self, "%s %s", path, file->warning);
    if (file->cut_short)
        add_warning(self, "%s ends sooner than its header says; what is there is searched", path);
    return PEAKTAG_OK;
}
