#include "plugin/recording/settle.h"

#include <argz.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#define OVERRULED(key, as) "%s has " key " = " as ", but is read as " as ", which the settings give"
#define DISAGREES(key, as)                                                                         \
    "%s has " key " = " as ", but the settings have " as "; remove the setting, or "

void add_warning(text_list *warnings, const char *format, ...) {
    char text[MESSAGE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    (void)argz_add(&warnings->texts, &warnings->bytes, text);
}

/* Pairs of real columns are I and Q, as is usual in a WAV file, unless the settings ask for real
 * channels. */
static void settle_pair(const char *path, recording *file, stated said, text_list *warnings) {
    if (*said.format == 'r' || said.channels == 2 * file->channels) {
        file->type.is_complex = false;
        file->channels *= 2;
    } else if (!*said.format && !said.channels && file->container == CONTAINER_NPY) {
        add_warning(warnings,
                    "the two columns of %s are read as I and Q; give -s channels=1 if they are, "
                    "or -s channels=2 if they are real channels",
                    path);
    }
}

/* A rate on the command line is meant for this file, whose header may well be wrong. One in a
 * settings file was written for a radio, and is more likely to be the mistake. */
static int settle_rate(const char *path, recording *file, stated said, text_list *warnings) {
    const double own = file->sample_rate;
    file->sample_rate = said.sample_rate > 0 ? said.sample_rate : own;
    if (own == 0 ||
        fabs(file->sample_rate - own) <= fmax(file->rate_is_rounded ? 0.999 : 0, own * 1e-9))
        return PEAKTAG_OK;
    if (!file->rate_is_hint && !said.rate_is_override)
        return refuse(
            DISAGREES("sample_rate", "%.15g") "give the true rate with -s sample_rate=RATE", path,
            own, said.sample_rate);
    add_warning(warnings, OVERRULED("sample_rate", "%.15g"), path, own, said.sample_rate);
    return PEAKTAG_OK;
}

/* The settings' format prevails only over a hint. */
int settle_file(const char *path, recording *file, stated said, text_list *warnings) {
    if (file->may_be_real)
        settle_pair(path, file, said, warnings);
    const char *own = file->type.bytes > 0 ? recording_format_name(file) : said.format;
    const char *format = *said.format ? said.format : own;
    if (!*format)
        return refuse("%s does not say its format; give it with -s format=cf32, or ci16, ci8, cu8, "
                      "rf32, ri16, ri8, or the packed ci1, ci2, ri1 or ri2",
                      path);
    if (strcmp(format, own) != 0 && !file->type_is_hint)
        return refuse(DISAGREES("format", "%s") "override it with -s format=%s", path, own, format,
                      own);
    if (strcmp(format, own) != 0)
        add_warning(warnings, OVERRULED("format", "%s"), path, own, format);
    TRY(settle_rate(path, file, said, warnings));
    if (file->channels > 0 && said.channels > 0 && file->channels != said.channels)
        return refuse(DISAGREES("channels", "%u") "override it with -s channels=%u", path,
                      file->channels, said.channels, file->channels);
    if (!recording_settle(file, format, (uint32_t)max_u64(said.channels, 1)))
        return refuse("%s %s", path, file->fault);
    if (file->doubt)
        add_warning(warnings, "%s %s", path, file->doubt);
    if (file->cut_short)
        add_warning(warnings, "%s ends sooner than its header says; what is there is searched",
                    path);
    return PEAKTAG_OK;
}
