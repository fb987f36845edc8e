/* A search of a file with changed settings, for as long as the time allows. */
#ifndef TOOLS_ADVICE_TRIAL_H
#define TOOLS_ADVICE_TRIAL_H

#include "tools/input/input.h"

enum { MOST_CHANGES = 6 };

/* Each is "key=value". */
typedef struct {
    char items[MOST_CHANGES][64];
    size_t count;
} change_list;

change_list changed(change_list before, const char *key, const char *value);
change_list changed_number(change_list before, const char *key, double value);
/* As options of the command: "-s key=value -s key=value". */
short_text changes_as_flags(const change_list *changes);

/* A trial starts at `first`, and goes on from the file's start if there is time. */
typedef struct {
    input *from;
    const settings_options *settings;
    uint64_t first, count; /* a count of 0 is the whole file */
    bool until_found;      /* it ends at the first peak */
} trial_plan;

typedef struct {
    uint64_t searched; /* samples */
    uint64_t peaks;
    peaktag_event best;     /* by peak_snr_db or, with `threshold`, by score; it has no name */
    uint64_t place;         /* its position */
    double lowest, highest; /* of the peaks' frequencies */

    /* With `margins`. */
    float margin;     /* the highest */
    uint64_t nearest; /* its position */
    uint64_t passes;  /* runs of lags that are over the threshold */
} trial_result;

/* `until` is by seconds_now(). Settings that are refused or need much memory do not run. */
trial_result trial_run(const trial_plan *plan, const change_list *changes, double until);

/* Gives the position of the strongest block of samples that can be read by then. Returns false if
 * it has read them all, and they are 0. */
bool trial_find_strongest(input *from, double until, uint64_t *strongest);

#endif
