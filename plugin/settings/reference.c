#include "plugin/settings/reference.h"

#include <math.h>

#include "host_dsp/math/energy.h"
#include "plugin/limits.h"
#include "plugin/settings/text.h"
#include "plugin/sized.h"

int reference_check_length(size_t length, const char *origin, const char *name,
                           const char *holder) {
    if (length >= MIN_LENGTH && length <= MAX_LENGTH)
        return PEAKTAG_OK;
    return reference_refuse(origin, name, holder, "%s %zu samples; give a waveform of %d to %d",
                            length == 0 ? "is empty, with" : "has", length, MIN_LENGTH, MAX_LENGTH);
}

bool is_plain_name(const char *name) {
    if (!name || !*name || strlen(name) > MAX_NAME)
        return false;
    wchar_t letters[MAX_NAME];
    const size_t bytes =
        text_recode("UTF-8", name, strlen(name), "WCHAR_T", letters, sizeof letters);
    for (size_t i = 0; bytes != SIZE_MAX && i < bytes / sizeof *letters; i++)
        if (letters[i] < ' ' || (letters[i] > '~' && letters[i] < 0xA0) || letters[i] > 0x10FFFF)
            return false;
    return bytes != SIZE_MAX;
}

int reference_check_name(const reference_list *list, const char *name, const char *origin) {
    if (!is_plain_name(name))
        return fail_at(origin,
                       "references: give each a name of 1 to %d bytes of UTF-8, on one line",
                       MAX_NAME);
    for (uint32_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i].name, name) == 0)
            return reference_refuse(origin, name, "the name", "is used twice; give each its own");
    return PEAKTAG_OK;
}

int reference_check_room(const reference_list *list, uint64_t count, uint64_t length,
                         const char *origin) {
    if (list->count + count <= MAX_REFERENCES &&
        list->total_length + count * length <= MAX_TOTAL_LENGTH)
        return PEAKTAG_OK;
    return fail_at(origin,
                   "references: there are more than %d, or more than %d samples in all; share them "
                   "between instances",
                   MAX_REFERENCES, MAX_TOTAL_LENGTH);
}

static int append(reference_list *list, const char *name, const cf32 *samples, size_t length,
                  const char *origin, const char *holder) {
    TRY(reference_check_length(length, origin, name, holder));
    TRY(reference_check_room(list, 1, length, origin));
    const double energy = energy_of(samples, length);
    if (!isfinite(energy))
        return reference_refuse(origin, name, holder,
                                "has NaN or infinite samples; check its format, or write it again");
    if (energy == 0)
        return reference_refuse(origin, name, holder,
                                "is all zeros; give the waveform to look for");

    reference *items = realloc(list->items, (list->count + 1) * sizeof *items);
    if (!items)
        return fail_memory("the references");
    list->items = items;
    list->total_length += length;
    reference *added = &items[list->count++];
    *added = (reference){strdup(name), malloc(length * sizeof(cf32)), (uint32_t)length, energy};
    if (!added->name || !added->samples)
        return fail_memory("the references");
    const double scale = 1 / sqrt(energy);
    for (size_t k = 0; k < length; k++)
        added->samples[k] = (cf32)(samples[k] * scale);
    return PEAKTAG_OK;
}

int reference_add(reference_list *list, const char *name, const cf32 *samples, size_t length,
                  const char *origin, const char *holder) {
    TRY(reference_check_name(list, name, origin));
    return append(list, name, samples, length, origin, holder);
}

int reference_add_variant(reference_list *list, const cf32 *samples, const char *origin) {
    const reference last = list->items[list->count - 1];
    TRY(append(list, last.name, samples, last.length, origin, "a variant"));
    list->items[list->count - 1].is_variant = true;
    return PEAKTAG_OK;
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
        free(list->items[i].word);
    }
    free(list->items);
    *list = (reference_list){0};
}
