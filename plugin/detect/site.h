/* Where a peak lies, and how its windows are read again. */
#ifndef PLUGIN_DETECT_SITE_H
#define PLUGIN_DETECT_SITE_H

#include "host_dsp/math/dc.h"
#include "plugin/bank/bank.h"
#include "plugin/detect/excerpts.h"

enum { SITE_TRANSFORMS = 4 };

typedef struct {
    const bank *bank;
    const ring_pair *rings;
    const excerpt_list *excerpts; /* NULL to read the samples as they came */
    uint64_t origin;              /* position - index */
    uint64_t stretch;             /* the position at which its stretch began */
    uint64_t lag;
    uint64_t dwell; /* when integrating */
    uint32_t row, bin;
    cf32 *scratch; /* for SITE_TRANSFORMS of the bank's */
} peak_site;

static inline uint32_t site_channel(const peak_site *site) {
    return site->row / site->bank->plan.references;
}

/* The indices under the peak's windows, from one look to another. */
static inline number_range site_windows(const peak_site *site, uint32_t first, uint32_t last) {
    const bank_plan *plan = &site->bank->plan;
    const uint64_t lag = site->lag - plan_look_index(plan, site->dwell, 0);
    return (number_range){(int64_t)(lag + plan_look_index(plan, site->dwell, first)),
                          (int64_t)(lag + plan_look_index(plan, site->dwell, last)) + plan->length};
}

static inline void site_read(const peak_site *site, uint32_t look, cf32 *samples) {
    const number_range window = site_windows(site, look, look);
    searched_read(site->rings, site->stretch, site_channel(site),
                  site->origin + (uint64_t)window.first, range_count(window), samples);
    if (site->excerpts)
        excerpts_overlay(site->excerpts, site_channel(site), window, samples);
}

#endif
