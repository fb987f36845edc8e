/* What `find` makes of the protocols that it names. docs/protocols.md describes it for users. */
#ifndef PLUGIN_SETTINGS_PROTOCOL_H
#define PLUGIN_SETTINGS_PROTOCOL_H

#include "plugin/settings/settings.h"

/* Reads the file at that path, which it takes, and which is NULL if memory has run out. The
 * protocol joins the settings' list whether or not this succeeds. */
int protocol_read(settings *self, char *path);
/* Reads those that `find` names. */
int protocols_read(settings *self);

/* Puts the references of the protocols that were read before the settings' own. They also
 * give `integrate` and the radio's tuning where the settings do not. */
int protocols_apply(settings *self);
bool protocols_have_derived(const settings *self, const char *key);

/* After dwell_derive(): parts a lone protocol's dwell into that many, and lowers it until so many
 * samples hold them. Returns whether it has changed. */
bool protocols_shorten_dwell(settings *self, uint64_t samples, uint32_t dwells);

/* Once the sample rate is known: refuses one that is too low, and gives each of the protocols'
 * entries its frequencies and spacing. */
int protocols_place(settings *self);
/* Once the references are made: refuses a protocol of which the samples can hold none. */
int protocols_check_made(settings *self);

#endif
