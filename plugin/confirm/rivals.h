/* Tags a packet once, whichever search has found its word, and in however many channels. */
#ifndef PLUGIN_CONFIRM_RIVALS_H
#define PLUGIN_CONFIRM_RIVALS_H

#include "plugin/confirm/detection.h"
#include "plugin/symbols/template.h"

/* The part that does not depend on the signal. */
word_rivalry word_rivalry_of(const bank *of, const known_word *word);

/* Adds its symbols to a detection that has been filled in. */
void rivals_note_reading(detection *one, const bank *of, const word_reading *reading);

/* Whether another detection stands in its place. */
bool rivals_outrank(const detection *one, const detection *all, size_t count);

#endif
