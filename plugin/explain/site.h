/* Where a signal lies, and how its windows are read again. */
#ifndef PLUGIN_EXPLAIN_SITE_H
#define PLUGIN_EXPLAIN_SITE_H

#include "host_dsp/math/dc.h"
#include "plugin/bank/bank.h"
#include "plugin/detect/excerpts.h"

/* The transforms of a site's scratch. The first two hold nothing from one call to the next. */
enum { SPARE, SPECTRUM, PLAIN, WEIGHED, EXTENDED, RAMP, FILTERS };
enum { SITE_TRANSFORMS = FILTERS + 2 };

/* What is left of a channel's samples once some signals are taken out. */
typedef struct {
    number_range indices;
    cf32 *samples;
} leftover;

typedef struct {
    const bank *bank;
    const ring_pair *rings;
    const excerpt_list *excerpts; /* NULL to read the samples as they came */
    const leftover *left;         /* if set, it is read in their place */
    uint64_t origin;              /* position - index */
    uint64_t stretch;             /* the position at which its stretch began */
    uint64_t lag;
    uint64_t dwell;      /* when integrating */
    number_range lags;   /* that it may move among */
    number_range finite; /* indices whose samples are known to be so */
    double noise;        /* its mean score there; or 0, if that is not known */
    uint32_t row, bin;
    cf32 *scratch;
} peak_site;

static inline cf32 *site_scratch(const peak_site *site, size_t number) {
    return site->scratch + number * site->bank->fft.size;
}

static inline uint32_t site_channel(const peak_site *site) {
    return site->row / site->bank->plan.references;
}

static inline double site_frequency(const peak_site *site) {
    return grid_frequency(&site->bank->plan.grid, site->bin);
}

/* The indices under the peak's windows, from one look to another. */
static inline number_range site_windows(const peak_site *site, uint32_t first, uint32_t last) {
    const bank_plan *plan = &site->bank->plan;
    const uint64_t lag = site->lag - plan_look_index(plan, site->dwell, 0);
    const uint32_t pace = plan_pace_of(plan, site->bin);
    return (number_range){(int64_t)(lag + plan_paced_index(plan, site->dwell, first, pace)),
                          (int64_t)(lag + plan_paced_index(plan, site->dwell, last, pace)) +
                              plan->length};
}

/* Likewise, of every look at every lag and pace that it may move to. */
static inline number_range site_extent(const peak_site *site) {
    peak_site slowest = *site;
    slowest.bin = 0;
    const number_range own = site_windows(&slowest, 0, site->bank->plan.looks - 1);
    return (number_range){site->lags.first, own.end + (site->lags.end - 1 - own.first)};
}

static inline bool site_is_cut(const peak_site *site, number_range indices) {
    return site->excerpts && excerpts_next(site->excerpts, NULL, site_channel(site), indices);
}

static inline void site_copy(const peak_site *site, number_range indices, cf32 *samples) {
    searched_read(site->rings, site->stretch, site_channel(site),
                  site->origin + (uint64_t)indices.first, range_count(indices), samples);
    if (site->excerpts)
        excerpts_overlay(site->excerpts, site_channel(site), indices, samples);
}

/* Its extent, if that is all finite. Looking once is cheaper, unless the looks lie far apart. */
static inline number_range site_finite(const peak_site *site) {
    const number_range all = site_extent(site), none = {0};
    const uint64_t position = site->origin + (uint64_t)all.first, count = range_count(all);
    if (count > 4ULL * site->bank->plan.looks * site->bank->plan.length)
        return none;
    return searched_in_place(site->rings, position, count) ? all : none;
}

/* A look's window, where it lies or in `spare`. */
static inline const cf32 *site_read(const peak_site *site, uint32_t look, cf32 *spare) {
    const number_range window = site_windows(site, look, look);
    if (site->left)
        return site->left->samples + (window.first - site->left->indices.first);
    const size_t count = range_count(window);
    const bool is_finite = range_count(range_overlap(window, site->finite)) == count;
    const cf32 *in_place = site_is_cut(site, window)
                               ? NULL
                               : (is_finite ? searched_as_they_lie : searched_in_place)(
                                     site->rings, site->origin + (uint64_t)window.first, count);
    if (!in_place)
        site_copy(site, window, spare);
    return in_place ? in_place : spare;
}

#endif
