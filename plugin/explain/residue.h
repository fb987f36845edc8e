/* What is left of a peak's weighed window once its signal is taken out, as the reference's filter
 * passes it. */
#ifndef PLUGIN_EXPLAIN_RESIDUE_H
#define PLUGIN_EXPLAIN_RESIDUE_H

#include "plugin/explain/site.h"

/* The reference, and what the gains at a peak make of it. It holds two transforms of the site's
 * scratch. */
typedef struct {
    const cf32 *plain, *weighed; /* spectra */
    double kept;                 /* the share of the correlation's peak that the gains leave */
} weighed_reference;

weighed_reference residue_prepare(const peak_site *site);

typedef struct {
    double power;    /* at the filter's output, beside |c|^2 */
    double improper; /* the share of it that is known to lie along one line of the complex plane */
    double freedom;  /* the degrees with which the power is known */
} residue;

/* For a signal at that frequency, in cycles a sample, and that fraction of a sample late. */
residue residue_of(const peak_site *site, const weighed_reference *wanted, double frequency,
                   double fraction);

/* The peak's height once its strongest bins are cut down, so that a line or two cannot make it.
 * Half of an on-off code is its carrier, which every other such message has too. */
double residue_agreement(const peak_site *site, const weighed_reference *wanted, double frequency);

#endif
