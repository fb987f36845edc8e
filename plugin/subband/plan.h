/* How a bank's frequencies are cut into sub-bands, and the rate at which those are searched. All
 * frequencies are in cycles a sample of the input.
 *
 *     |    the references' band    |              a signal at the sub-band's lowest offset
 *          |    the references' band    |         and at its highest
 *     |             passband            |
 *
 * A sub-band's offsets span no more than one signal's band, so signals that do not overlap lie in
 * different ones. */
#ifndef PLUGIN_SUBBAND_PLAN_H
#define PLUGIN_SUBBAND_PLAN_H

#include "plugin/bank/spectrum.h"
#include "plugin/settings/settings.h"

typedef struct {
    uint32_t count;
    uint32_t octaves;        /* the rate falls by 2^octaves */
    double reference_centre; /* of the references' own band */
    double *centres;         /* [count]: that, plus each sub-band's middle offset */
    double reach;            /* of the offsets, to each side of the middle */
    double passband;
    double freedom; /* the least of any reference's spectrum */
} subband_plan;

/* For references of one length. `centres` goes to free() whether or not this succeeds. */
int subband_plan_make(subband_plan *self, const settings *wanted, const reference_list *list,
                      const backend_host *host);

/* Whether one sub-band alone saves more than it costs to cut out. A beep or a plain pulse is a
 * spectral line, or two if it is real, each with 1.5 degrees of freedom. A sub-band's periodograms
 * are long enough to hold one each, and whitening would take them for a carrier. */
static inline bool subband_plan_is_narrow(const subband_plan *self) {
    return self->octaves >= 3 && self->freedom > 3.1;
}

#endif
