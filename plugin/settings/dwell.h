/* `integrate`: a dwell's period and count of periods, given or taken from built-in codes. */
#ifndef PLUGIN_SETTINGS_DWELL_H
#define PLUGIN_SETTINGS_DWELL_H

#include "plugin/settings/settings.h"

/* Fills in the keys of `integrate` that follow from other settings, as far as those allow. A period
 * that is not given is the longest code's. */
void dwell_derive(settings *self);

/* Whether dwell_derive() has given the key a value. */
bool dwell_has_derived(const settings *self, const char *key);

/* Derives the keys, once the references are loaded, and checks them together. */
int dwell_settle(settings *self);

typedef struct {
    double period_samples; /* 0 when not integrating */
    uint32_t periods;
} dwell_periods;

/* The period and count for references of that length. */
int dwell_periods_for(const settings *self, uint32_t length, dwell_periods *own);

/* Gives a copy of the settings an entry's own frequencies, with what follows from them. */
void dwell_move_frequencies(settings *self, const frequency_settings *own);

#endif
