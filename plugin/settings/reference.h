/* References, checked and ready to be searched for. */
#ifndef PLUGIN_SETTINGS_REFERENCE_H
#define PLUGIN_SETTINGS_REFERENCE_H

#include "host_dsp/math/vector.h"
#include "host_dsp/waveforms/known_word.h"
#include "plugin/settings/frequencies.h"
#include "plugin/settings/table.h"

typedef struct {
    char *name;
    cf32 *samples; /* scaled to unit energy */
    uint32_t length;
    double energy;    /* as it was given */
    double aliased;   /* the fraction of its energy that a band-limited signal cannot match */
    bool is_variant;  /* of the one before it, whose name it shares */
    known_word *word; /* which it owns; or NULL */
    const frequency_settings *frequency; /* its entry's own, or NULL */
    uint32_t spacing;                    /* its protocol's, or 0 */
} reference;

typedef struct {
    reference *items;
    uint32_t count;
    uint64_t total_length;
} reference_list;

/* Checks the samples and adds a copy. `origin` and `holder` say, in a message, where the reference
 * was asked for and what held its samples. */
int reference_add(reference_list *list, const char *name, const cf32 *samples, size_t length,
                  const char *origin, const char *holder);

/* Adds a variant of the last reference, of the same length. */
int reference_add_variant(reference_list *list, const cf32 *samples, const char *origin);

/* Fails with what is wrong with one reference. */
#define reference_refuse(origin, name, holder, format, ...)                                        \
    fail_at(origin, "references: \"%s\": %s " format, name, holder, ##__VA_ARGS__)

/* Whether it is 1 to MAX_NAME bytes of UTF-8 with no control characters, as every output can hold.
 */
bool is_plain_name(const char *name);
int reference_check_name(const reference_list *list, const char *name, const char *origin);
int reference_check_length(size_t length, const char *origin, const char *name, const char *holder);
/* Fails unless there is room for that many more, of that length. */
int reference_check_room(const reference_list *list, uint64_t count, uint64_t length,
                         const char *origin);

int reference_add_given(reference_list *list, const peaktag_reference *given);

void reference_list_free(reference_list *list);

#endif
