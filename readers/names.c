/* What a raw file's name says of its samples. */
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "readers/containers.h"

#define DIGITS "0123456789"

/* A sure ending has one meaning wherever it is used. A hint gives way to `format`. In URH's
 * .complex16s and the like, the number counts the bits of I and Q together. */
static const struct {
    const char *type, *sure, *hints;
} endings[] = {
    {"cf64", ".cf64", ".fc64"},
    {"cf32", ".cf32 .fc32 .cfile", ".complex"},
    {"ci32", "", ".cs32 .sc32"},
    {"ci16", ".cs16 .ci16 .sc16", ".c16 .complex32s"},
    {"cu16", "", ".complex32u"},
    {"ci8", ".cs8 .ci8 .sc8", ".c8 .complex16s"},
    {"cu8", ".cu8", ".uc8 .complex16u"},
    {"rf32", ".rf32", ""},
    {"ri16", ".ri16", ""},
    {"ri8", ".ri8", ""},
    {"ci1", ".ci1", ""},
    {"ci2", ".ci2", ""},
    {"ri1", ".ri1", ""},
    {"ri2", ".ri2", ""},
};

static void read_ending(recording *self, const char *name) {
    const char *dot = strrchr(name, '.');
    char datatype[16] = ""; /* any of SigMF's serves as an ending */
    for (size_t i = 0; dot && dot[i + 1] && i < sizeof datatype - 1; i++)
        datatype[i] = (char)tolower((unsigned char)dot[i + 1]);
    self->type = sample_type_named(datatype);
    self->type_is_hint = true;
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        if (has_ending(name, endings[i].sure) || has_ending(name, endings[i].hints)) {
            self->type = sample_type_named(endings[i].type);
            self->type_is_hint = has_ending(name, endings[i].hints);
        }
    }
}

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
    read_ending(self, name);
    char stem[NAME_MAX + 1];
    (void)snprintf(stem, sizeof stem, "%.*s", dot ? (int)(dot - name) : NAME_MAX, name);
    if (strstr(stem, "Sps"))
        restore_points(stem);
    read_quantities(self, stem);
}
