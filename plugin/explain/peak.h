/* Whether a find is a signal, and its figures. */
#ifndef PLUGIN_EXPLAIN_PEAK_H
#define PLUGIN_EXPLAIN_PEAK_H

#include "plugin/detect/finds.h"
#include "plugin/explain/sighting.h"

/* Fills in enough of a weighed find's sighting, and of its model, to tell a ghost by. Its power is
 * the most that a fit could show. */
void peak_glance(const peak_site *site, const find *found, sighting *seen);

/* A signal that is being looked at. `wanted` lasts until its site's scratch is used for another. */
typedef struct {
    peak_site site;
    weighed_reference wanted;
    signal_fit fit;
    signal_model *model; /* its owner's, or NULL; each fit fills it */
    least_shares least;
} suspect;

/* Fits it from its site's cell; and again, from a point. */
void peak_fit(suspect *self);
void peak_fit_from(suspect *self, fit_point from);

/* Moves it from a find's cell to the best of that and its rivals. Returns whether it passes: a
 * threshold, unless the find was weighed. */
bool peak_choose(suspect *self, const find *found, double threshold);

/* The noise about it, as the last fit leaves it. */
residue peak_residue(const suspect *self);
/* Whether a height passes one that is needed, in that noise. */
bool peak_clears(const suspect *self, double height, double needed, double improper);
/* Whether the last fit's match comes from a small part of the reference. */
bool peak_is_partial(const suspect *self, double noise);

/* Fills in the sighting, unless its window is silent. */
void peak_describe(const suspect *self, double noise, sighting *seen);

#endif
