#include "plugin/explain/sight.h"

#include "plugin/explain/ghosts.h"
#include "plugin/explain/separate.h"

enum { FIT_TRANSFORMS = 12, FIT_PASSES = 3 };

/* Of its score. Ghosts are never so far over the bar that a lower hit could be hidden by one. */
#define LEAST_RIVAL 0.25

static bool is_explained(const find *found) {
    return found->height > 0 || found->bank->overlap > 1;
}

/* Those within its reach that were searched for the same reference, under the same threshold. */
static number_range lags_about(const search_progress *now, const find *found) {
    const bank *of = found->bank;
    const threshold *bar = threshold_at(now->thresholds, found->lag);
    const uint64_t reach = is_explained(found) ? of->reach : 0;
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
    const bool knows_noise = found->height > 0 && found->bank->overlap == 1;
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
    return found->height > 0 && of->overlap == 1 && bank_integrates(of) &&
           bank_has_company(of, now->several);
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
    if (!is_explained(found)) {
        peak_over_threshold(&site, least, &seen->event);
        return true;
    }
    suspect first = {site};
    if (bank_has_company(found->bank, from->now->several)) {
        seen->model = first.model = model_allocate(found->bank);
        if (!first.model)
            return false;
    }
    if (is_sifted_out(from, found, &first) || !peak_choose(&first, found, least))
        return true;
    const double noise = peak_residue(&first).power;
    if (found->height > 0 && peak_is_partial(&first, noise))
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

static void sight_other(const find *found, peaktag_event *event) {
    event->offset = found->lag;
    if (!found->bank) {
        event->kind = found->fault ? PEAKTAG_EVENT_FAULT : PEAKTAG_EVENT_GAP;
        event->lost = found->lost;
        event->cause = found->fault;
        return;
    }
    event->kind = PEAKTAG_EVENT_BEST;
    event->frame = found->index / found->bank->plan.frame;
    event->score = found->score;
    event->frequency = grid_frequency(&found->bank->plan.grid, found->bin);
}

static void label(const outlook *from, const find *found, sighting *seen) {
    const double rate = from->source->map.sample_rate;
    const bank *of = found->bank;
    peaktag_event *event = &seen->event;
    seen->index = find_is_peak(found) ? event->offset : found->index;
    seen->order = found->order;
    event->frequency *= rate;
    event_set_time(event, &from->now->in->clock, rate);
    if (!of)
        return;
    event->channel = found->row / of->plan.references;
    event->reference = bank_member_of(of, found->row)->name.text;
    if (find_is_peak(found))
        event->cn0_dbhz = cn0_dbhz_of(event->peak_snr_db, of->plan.length / rate) -
                          10 * log10(1 - bank_member_of(of, found->row)->aliased);
    seen->own_turn = carg(bank_member_of(of, found->row)->fraction.carrier);
    seen->company = company_of(of, seen->index);
    seen->spacing = of->overlap > 1 || keeps_rivals(from->now, found) ? of->spacing : 0;
}

bool sight_find(const outlook *from, const find *found, cf32 *scratch, sighting *seen) {
    if (!find_is_peak(found))
        sight_other(found, &seen->event);
    else if (!sight_peak(from, found, scratch, seen))
        return false;
    for (size_t i = find_is_peak(found) ? sight_most(from->now, found) : 1; i-- > 0;)
        if (seen[i].event.kind != 0)
            label(from, found, &seen[i]);
    return true;
}

uint64_t sight_work(const find *found) {
    const bank *of = found->bank;
    const uint64_t passes = (uint64_t)FIT_PASSES * of->plan.length * of->plan.looks + 1024;
    const uint64_t rescans = of->overlap > 1 ? of->plan.grid.count + FIT_TRANSFORMS : 0;
    return passes + (is_explained(found) ? (FIT_TRANSFORMS + 4 * rescans) * of->fft.size : 0);
}
