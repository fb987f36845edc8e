#include "plugin/settings/reference.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

#include "host_dsp/energy.h"
#include "host_dsp/samples.h"
#include "plugin/limits.h"
#include "plugin/settings/table.h"
#include "plugin/sized.h"

int reference_refuse(const char *origin, const char *name, const char *source, const char *fault) {
    return fail(PEAKTAG_ERROR_SETTINGS, "%s: references: \"%s\": %s %s", origin, name, source,
                fault);
}

static int check_length(size_t length, const char *origin, const char *name, const char *source) {
    if (length >= MIN_LENGTH && length <= MAX_LENGTH)
        return PEAKTAG_OK;
    char fault[120];
    (void)snprintf(fault, sizeof fault, "%s %zu samples; give a waveform of %d to %d",
                   length == 0 ? "is empty, with" : "has", length, MIN_LENGTH, MAX_LENGTH);
    return reference_refuse(origin, name, source, fault);
}

/* Whether it is UTF-8 with no control characters, which every output can hold. */
static bool is_plain_text(const char *text) {
    static const uint32_t least[] = {' ', 0xA0, 0x800, 0x10000};
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        const int more = (*at >= 0xC0) + (*at >= 0xE0) + (*at >= 0xF0);
        uint32_t point = more ? *at & (0x7F >> more) : *at;
        for (int i = 1; i <= more; i++) {
            if ((at[i] & 0xC0) != 0x80)
                return false;
            point = point << 6 | (at[i] & 0x3F);
        }
        if (point < least[more] || point > (more ? 0x10FFFF : '~') || point >> 11 == 0x1B)
            return false;
        at += more + 1;
    }
    return true;
}

static int check_name(const reference_list *list, const char *name, const char *origin) {
    if (!name || !*name || strlen(name) > MAX_NAME || !is_plain_text(name))
        return fail(PEAKTAG_ERROR_SETTINGS,
                    "%s: references: give each a name of 1 to %d bytes of UTF-8, on one line",
                    origin, MAX_NAME);
    for (uint32_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i].name, name) == 0)
            return reference_refuse(origin, name, "the name", "is used twice; give each its own");
    if (list->count == MAX_REFERENCES)
        return fail(PEAKTAG_ERROR_SETTINGS,
                    "%s: references: there are more than %d; share them between instances", origin,
                    MAX_REFERENCES);
    return PEAKTAG_OK;
}

static const char not_finite[] = "has NaN or infinite samples; check its format, or write it again";

int reference_add(reference_list *list, const char *name, const cf32 *samples, size_t length,
                  const char *origin, const char *source) {
    TRY(check_name(list, name, origin));
    TRY(check_length(length, origin, name, source));
    const double energy = energy_of(samples, length);
    if (!isfinite(energy))
        return reference_refuse(origin, name, source, not_finite);
    if (energy == 0)
        return reference_refuse(origin, name, source,
                                "is all zeros; give the waveform to look for");

    reference *items = realloc(list->items, (list->count + 1) * sizeof *items);
    if (!items)
        return fail_memory("the references");
    list->items = items;
    reference *added = &items[list->count++];
    *added = (reference){strdup(name), malloc(length * sizeof(cf32)), (uint32_t)length, energy};
    if (!added->name || !added->samples)
        return fail_memory("the references");
    const double scale = 1 / sqrt(energy);
    for (size_t k = 0; k < length; k++)
        added->samples[k] = (cf32)(samples[k] * scale);
    return PEAKTAG_OK;
}

static int read_samples(reference_list *list, const char *name, FILE *file,
                        const reference_file *wanted, const char *origin) {
    const char *path = wanted->path;
    const sample_format format = wanted->format;
    struct stat status;
    if (fstat(fileno(file), &status) != 0 || !S_ISREG(status.st_mode))
        return reference_refuse(origin, name, path,
                                "is not a plain file; name a file of samples in `file`");
    const size_t held = (size_t)status.st_size / format_bytes(format);
    if (wanted->start + wanted->count > held)
        return reference_refuse(origin, name, path,
                                "ends before that part does; lower `start` or `count`");
    const size_t length = wanted->count ? wanted->count : held - wanted->start;
    const size_t bytes = length * format_bytes(format);
    if (!wanted->count && (size_t)status.st_size % format_bytes(format) != 0) {
        char fault[120];
        (void)snprintf(fault, sizeof fault,
                       "is not a whole number of %s samples; set the reference's `format`",
                       format_names[format]);
        return reference_refuse(origin, name, path, fault);
    }
    TRY(check_length(length, origin, name, path));

    void *raw = malloc(bytes);
    cf32 *samples = malloc(length * sizeof *samples);
    int code = PEAKTAG_OK;
    if (!raw || !samples)
        code = fail_memory("the references");
    else if (fseeko(file, (off_t)(wanted->start * format_bytes(format)), SEEK_SET) != 0 ||
             fread(raw, 1, bytes, file) != bytes)
        code = reference_refuse(origin, name, path, "could not be read to its end; check the file");
    else if (samples_convert(raw, format, 1, length, samples) > 0)
        code = reference_refuse(origin, name, path, not_finite);
    else
        code = reference_add(list, name, samples, length, origin, path);
    free(raw);
    free(samples);
    return code;
}

int reference_add_file(reference_list *list, const char *name, const reference_file *wanted,
                       const char *origin) {
    const char *path = wanted->path;
    FILE *file = fopen(path, "rbe");
    if (!file) {
        char fault[200];
        (void)snprintf(fault, sizeof fault,
                       "cannot be read (%m); correct `file`, a path from the settings' folder");
        return reference_refuse(origin, name, path, fault);
    }
    const int code = read_samples(list, name, file, wanted, origin);
    (void)fclose(file);
    return code;
}

int reference_add_given(reference_list *list, const peaktag_reference *given) {
    peaktag_reference known;
    TRY(SIZED_READ(peaktag_reference, length, &known, given));
    return reference_add(list, known.name, (const cf32 *)known.samples,
                         known.samples ? known.length : 0, "the caller", "the vector");
}

void reference_list_free(reference_list *list) {
    for (uint32_t i = 0; i < list->count; i++) {
        free(list->items[i].name);
        free(list->items[i].samples);
    }
    free(list->items);
    *list = (reference_list){0};
}
