/* What a raw file's name says of its samples. */
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "readers/containers.h"

#define DIGITS "0123456789"

/* gqrx_20240131_120000_FREQUENCY_RATE_fc.raw */
static bool read_gqrx_name(recording *self, const char *name) {
    const size_t dated = strlen("gqrx_20240131_120000_");
    if (strncasecmp(name, "gqrx_", 5) != 0 || strlen(name) < dated || !has_ending(name, "_fc.raw"))
        return false;
    char *end = NULL;
    self->type = sample_type_named("cf32");
    self->frequency = (double)strtoull(name + dated, &end, 10);
    self->sample_rate = *end == '_' ? (double)strtoull(end + 1, NULL, 10) : 0;
    return true;
}

/* The value of a word such as 2.4Msps, if it has that unit, and otherwise 0. */
static double quantity(const char *word, const char *unit) {
    const char *rest = word + strspn(word, DIGITS ".");
    const int prefix = tolower((unsigned char)*rest);
    const double scale = prefix == 'k' ? 1e3 : prefix == 'm' ? 1e6 : prefix == 'g' ? 1e9 : 1;
    if (strlen(unit) == 1) /* the prefix is all of the unit */
        return strcasecmp(rest, unit) == 0 ? strtod(word, NULL) * scale : 0;
    return strcasecmp(rest + (scale > 1), unit) == 0 ? strtod(word, NULL) * scale : 0;
}

/* URH writes 2.5 MS/s as -2_5MSps. */
static void restore_points(char *name) {
    for (char *dash = strchr(name, '-'); dash; dash = strchr(dash + 1, '-')) {
        const size_t digits = strspn(dash + 1, DIGITS);
        if (digits > 0 && digits <= 3 && dash[digits + 1] == '_')
            dash[digits + 1] = '.';
    }
}

/* rtl_433's NAME_433.92M_250k, or any words in Hz and sps. A bare 250k may be a count of samples,
 * so it is a rate only beside a frequency. */
static void read_quantities(recording *self, char *stem) {
    double frequency = 0, rate = 0, bare_rate = 0;
    bool may_be_fraction = false; /* as the 4 of 2_4Msps */
    for (const char *word; (word = strsep(&stem, "_- "));) {
        /* rtl_433 writes its points, and may have any number in front. */
        frequency = frequency > 0 ? frequency : quantity(word, "M");
        if (!may_be_fraction || strchr(word, '.')) {
            frequency = frequency > 0 ? frequency : quantity(word, "Hz");
            rate = rate > 0 ? rate : quantity(word, "sps");
            bare_rate = bare_rate > 0 ? bare_rate : quantity(word, "k");
        }
        may_be_fraction =
            *word && strlen(word) <= (*word == '0' ? 1U : 2U) && !word[strspn(word, DIGITS)];
    }
    self->sample_rate = rate > 0 ? rate : frequency > 0 ? bare_rate : 0;
    self->frequency = self->sample_rate > 0 ? frequency : 0;
    self->rate_is_hint = true;
}

void names_read(recording *self, const char *path) {
    const char *name = basename(path), *dot = strrchr(name, '.');
    if (read_gqrx_name(self, name))
        return;
    self->type = sample_type_by_ending(name, &self->type_is_hint);
    char stem[NAME_MAX + 1];
    (void)snprintf(stem, sizeof stem, "%.*s", dot ? (int)(dot - name) : NAME_MAX, name);
    if (strstr(stem, "Sps"))
        restore_points(stem);
    read_quantities(self, stem);
}
