/* References, checked and ready to be searched for. */
#ifndef PLUGIN_SETTINGS_REFERENCE_H
#define PLUGIN_SETTINGS_REFERENCE_H

#include "host_dsp/vector.h"
#include "peaktag/peaktag.h"
#include "seam/ring.h"

typedef struct {
    char *name;
    cf32 *samples; /* scaled to unit energy */
    uint32_t length;
    double energy; /* as it was given */
} reference;

typedef struct {
    reference *items;
    uint32_t count;
} reference_list;

/* Checks the samples and adds a copy. `origin` and `source` say, in a message, where the reference
 * was asked for and where its samples came from. */
int reference_add(reference_list *list, const char *name, const cf32 *samples, size_t length,
                  const char *origin, const char *source);

typedef struct {
    const char *path;
    sample_format format;
    uint64_t start;
    size_t count; /* or 0, for the rest of the file */
} reference_file;

int reference_add_file(reference_list *list, const char *name, const reference_file *wanted,
                       const char *origin);

/* Fails with what is wrong with one reference. */
int reference_refuse(const char *origin, const char *name, const char *source, const char *fault);

int reference_add_given(reference_list *list, const peaktag_reference *given);

void reference_list_free(reference_list *list);

#endif
