#include "plugin/explain/sight.h"

#include "plugin/explain/ghosts.h"
#include "plugin/explain/separate.h"

enum { FIT_TRANSFORMS = 12, FIT_PASSES = 3 };

/* Of its score. Ghosts are never so far over the bar that a lower hit could be hidden by one. */
#define LEAST_RIVAL 0.25

/* Those within its reach that were searched for the same reference, under the same threshold. */
static number_range lags_about(const search_progress *now, const find *found) {
    const bank *of = found->bank;
    const threshold *bar = threshold_at(now->thresholds, found->lag);
    const uint64_t reach = bank_lags_about(of, found->is_cfar);
    uint64_t first = max_u64(found->lag - min_u64(found->lag, reach),
                             max_u64(of->from, min_u64(bar->from, found->lag)));
    uint64_t end = min_u64(found->lag + reach + 1, bar->next ? bar->next->from : UINT64_MAX);
    if (bank_integrates(of)) {
        first = max_u64(first, bank_lag_of(of, found->dwell));
        end = min_u64(end, bank_lag_of(of, found->dwell) + plan_dwell_lags(&of->plan));
    }
    first = max_u64(first, now->in->begin);
    end = min_u64(end, now->in->end - of->plan.length + 1);
    end = min_u64(end, bank_member_of(of, found->row)->until);
    return (number_range){(int64_t)first, (int64_t)end};
}

static peak_site site_of(const outlook *from, const find *found) {
    const bool knows_noise = found->is_cfar && found->bank->overlap == 1;
    return (peak_site){
        .bank = found->bank,
        .rings = &from->source->rings,
        .excerpts = found->excerpts,
        .origin = from->now->in->origin,
        .stretch = from->now->in->stretch,
        .lag = found->lag,
        .dwell = found->dwell,
        .lags = lags_about(from->now, found),
        .noise = knows_noise ? found->bar * (double)found->bank->plan.looks / found->height : 0,
        .row = found->row,
        .bin = found->bin};
}

number_range sight_extent(const outlook *from, const find *found) {
    const peak_site site = site_of(from, found);
    return site_extent(&site);
}

bool find_is_sifted(const search_progress *now, const find *found) {
    const bank *of = found->bank;
    return found->is_cfar && of->overlap == 1 && bank_integrates(of) &&
           bank_has_company(of, true, now->several);
}

static uint64_t company_of(const bank *of, uint64_t index) {
    return index + (bank_integrates(of) ? (uint64_t)of->company * of->plan.looks : of->plan.length);
}

static bool is_sifted_out(const outlook *from, const find *found, const suspect *first) {
    const sighting_list *known = from->known;
    if (found->wave == 0)
        return false;
    sighting glance = {found->lag, found->order, .event.channel = site_channel(&first->site),
                       .model = first->model, .company = company_of(found->bank, found->lag)};
    peak_glance(&first->site, found, &glance);
    return is_plain_ghost(&glance, known->items, known->count, first->site.scratch);
}

static bool sight_signals(const outlook *from, const find *found, peak_site site, sighting *seen) {
    const double least = threshold_at(from->now->thresholds, found->lag)->score;
    suspect first = {site};
    if (bank_has_company(found->bank, found->is_cfar, from->now->several)) {
        seen->model = first.model = model_allocate(found->bank);
        if (!first.model)
            return false;
    }
    if (is_sifted_out(from, found, &first) || !peak_choose(&first, found, least))
        return true;
    const double noise = peak_residue(&first).power;
    if (found->is_cfar && peak_is_partial(&first, noise))
        return true;
    if (found->bank->overlap > 1)
        return separate_signals(&first, found, least, seen);
    peak_describe(&first, noise, seen);
    return true;
}

/* One find stands for all of a dwell's period, and may prove a ghost. So its rivals are sighted
 * too, and the highest that stands is reported. */
static bool keeps_rivals(const search_progress *now, const find *found) {
    return find_is_sifted(now, found) && found->bank->reach >= plan_dwell_lags(&found->bank->plan);
}

size_t sight_most(const search_progress *now, const find *found) {
    return keeps_rivals(now, found) ? 1U + found->rival_count : separate_most(found->bank);
}

static bool sight_peak(const outlook *from, const find *found, cf32 *scratch, sighting *seen) {
    const uint32_t rivals = keeps_rivals(from->now, found) ? found->rival_count : 0;
    const peak_site first = site_of(from, found);
    const number_range finite = site_finite(&first);
    find each = *found;
    for (uint32_t i = 0; each.score >= found->score * LEAST_RIVAL; i++) {
        peak_site site = site_of(from, &each);
        site.scratch = scratch;
        site.finite = finite;
        if (!sight_signals(from, &each, site, &seen[i]))
            return false;
        if (i == rivals)
            break;
        each.lag = found->rivals[i].lag;
        each.bin = found->rivals[i].bin;
        each.score = found->rivals[i].score;
        each.rival_count = 0;
    }
    return true;
}

bool sight_find(const outlook *from, const find *found, cf32 *scratch, sighting *seen) {
    const bank *of = found->bank;
    if (!of) {
        *seen = (sighting){found->index,
                           .event = {.kind = found->fault ? PEAKTAG_EVENT_FAULT : PEAKTAG_EVENT_GAP,
                                     .offset = found->lag,
                                     .lost = found->lost,
                                     .cause = found->fault}};
        return true;
    }
    if (of->plan.best) {
        const signal_estimate best = {found->row, found->lag, found->score,
                                      grid_frequency(&of->plan.grid, found->bin)};
        sighting_of_best(seen, of, &best, found->index);
        return true;
    }
    if (!sight_peak(from, found, scratch, seen))
        return false;
    for (sighting *each = seen; each < seen + sight_most(from->now, found); each++) {
        each->company = company_of(of, each->index);
        each->spacing = of->overlap > 1 || keeps_rivals(from->now, found) ? of->spacing : 0;
    }
    return true;
}

uint64_t sight_work(const find *found) {
    const bank *of = found->bank;
    const uint64_t passes = (uint64_t)FIT_PASSES * of->plan.length * of->plan.looks + 1024;
    const uint64_t rescans = of->overlap > 1 ? of->plan.grid.count + FIT_TRANSFORMS : 0;
    return passes + (FIT_TRANSFORMS + 4 * rescans) * of->fft.size;
}
