/* A recording and the settings each gain what only the other says of the format, the rate and the
 * channels. */
#ifndef PLUGIN_RECORDING_SETTLE_H
#define PLUGIN_RECORDING_SETTLE_H

#include "plugin/error.h"
#include "readers/containers.h"

#define refuse(...) fail(PEAKTAG_ERROR_SETTINGS, __VA_ARGS__)

/* What the settings say. Each is empty or 0 if they do not. */
typedef struct {
    char format[8];
    double sample_rate;
    uint32_t channels;
    bool rate_is_override; /* it is not from the settings file */
} stated;

/* Texts one after another, as argz.h keeps them. */
typedef struct {
    char *texts;
    size_t bytes;
} text_list;

void add_warning(text_list *warnings, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Leaves the file with its format, its channels and any rate, or refuses if the two disagree. */
int settle_file(const char *path, recording *file, stated said, text_list *warnings);

#endif
