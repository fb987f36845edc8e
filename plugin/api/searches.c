#include "plugin/api/searches.h"

#include "plugin/limits.h"
#include "plugin/search/stored_search.h"
#include "plugin/search/symbol_search.h"
#include "plugin/settings/dwell.h"
#include "plugin/subband/subband_search.h"
#include "plugin/symbols/symbol_plan.h"

static search *_Atomic *end_of(search *_Atomic *list) {
    while (*list)
        list = &(*list)->next;
    return list;
}

/* These need the input's own score at every lag, or a dwell's periods on the input's own samples.
 */
static const char *why_at_full_rate(const search_request *asked) {
    const settings *wanted = asked->wanted;
    return wanted->report == REPORT_BEST          ? "with report = \"best\""
           : wanted->period_samples > 0           ? "with `integrate`"
           : wanted->scores                       ? "with `scores`"
           : asked->host->score_stages->count > 0 ? "with a stage on scores"
           : asked->at_full_rate                  ? "for a reference that the ring was not made for"
                                                  : NULL;
}

static int make_for_each_carrier(search *_Atomic *list, const search_request *asked,
                                 const reference_list *references) {
    const frequency_settings *range = &asked->wanted->frequency;
    const uint32_t count = frequency_carriers(range);
    if (count > MAX_CARRIER_BANKS)
        return settings_fail(asked->wanted, "carriers",
                             "carriers has %u values, over the limit of %d %s; give fewer", count,
                             MAX_CARRIER_BANKS, why_at_full_rate(asked));
    for (uint32_t i = 0; i < count; i++, list = end_of(list)) {
        settings own = *asked->wanted;
        own.frequency.min += frequency_carrier(range, i);
        own.frequency.max += frequency_carrier(range, i);
        own.intermediate += frequency_carrier(range, i);
        search *made = NULL;
        TRY(stored_search_create(&made));
        *list = made;
        TRY(bank_make(&made->bank, &own, references, asked->names, asked->host));
        bank_share_references(&made->bank, count, i);
    }
    return PEAKTAG_OK;
}

/* One sub-band alone is only faster. A fixed threshold is exact without it. */
static int make_for_one_length(search *_Atomic *list, const search_request *asked,
                               const reference_list *references) {
    subband_plan plan = {0};
    int code = why_at_full_rate(asked)
                   ? PEAKTAG_OK
                   : subband_plan_make(&plan, asked->wanted, references, asked->host);
    const bool is_faster = subband_plan_is_narrow(&plan) && !asked->wanted->is_fixed;
    if (code < 0 || (plan.count <= 1 && !is_faster)) {
        free(plan.centres);
        return code < 0 ? code : make_for_each_carrier(list, asked, references);
    }
    search *made = NULL;
    code = subband_search_create(&made, plan, asked->wanted, references, asked->names, asked->host);
    *list = made;
    return code;
}

/* These need scores, and a demodulator has none. */
static const char *why_not_demodulated(const search_request *asked) {
    const settings *wanted = asked->wanted;
    return wanted->report == REPORT_BEST          ? "report = \"best\""
           : wanted->period_samples > 0           ? "`integrate`"
           : asked->host->score_stages->count > 0 ? "a stage on scores"
                                                  : NULL;
}

static int make_for_symbols(search *_Atomic *list, const search_request *asked,
                            const reference_list *references) {
    const char *why = why_not_demodulated(asked);
    if (!references->items->word->is_coherent && (why || asked->wanted->is_fixed))
        return settings_fail(
            asked->wanted, "references",
            "references: \"%s\" has no coherent search, which %s needs; remove "
            "that, or the entry's coherent = false, `scrambler`, `frame_length` or x",
            references->items->name, why ? why : "`threshold`");
    search *made = NULL;
    const int code =
        why ? PEAKTAG_OK
            : symbol_search_create(&made, asked->wanted, references, asked->names, asked->host);
    *list = made;
    return code;
}

static bool is_searched(const reference *one, bool by_symbols) {
    return by_symbols ? one->word && one->word->is_demodulated && !one->is_variant
                      : !one->word || one->word->is_coherent;
}

static bool share_searches(const reference *a, const reference *b, bool by_symbols) {
    return is_searched(a, by_symbols) && a->length == b->length && a->frequency == b->frequency &&
           a->spacing == b->spacing &&
           (!by_symbols || words_are_demodulated_alike(a->word, b->word));
}

/* `alike` has room for all of the references. */
static int make_for_those_like(const reference *first, bool by_symbols, search *_Atomic *list,
                               search_request asked, const reference_list *all,
                               reference_list alike) {
    if (!is_searched(first, by_symbols))
        return PEAKTAG_OK;
    for (const reference *each = all->items; each < all->items + all->count; each++) {
        if (!share_searches(each, first, by_symbols))
            continue;
        if (each < first)
            return PEAKTAG_OK;
        alike.items[alike.count++] = *each;
    }
    settings own = *asked.wanted;
    if (first->frequency)
        dwell_move_frequencies(&own, first->frequency);
    if (first->spacing)
        own.spacing = first->spacing;
    asked.wanted = &own;
    return (by_symbols ? make_for_symbols : make_for_one_length)(end_of(list), &asked, &alike);
}

int searches_make(search *_Atomic *list, const search_request *asked,
                  const reference_list *references) {
    const uint32_t count = references->count;
    const reference_list alike = {calloc(count + 1, sizeof *alike.items)};
    int code = alike.items ? PEAKTAG_OK : fail_memory("the references");
    for (uint32_t i = 0; code == PEAKTAG_OK && i < 2 * count; i++)
        code = make_for_those_like(&references->items[i % count], i >= count, list, *asked,
                                   references, alike);
    free(alike.items);
    return code;
}

int searches_make_one(search *_Atomic *list, const search_request *asked,
                      const peaktag_reference *given, const frequency_settings *own) {
    reference_list one = {0};
    int code = reference_add_given(&one, given);
    if (code == PEAKTAG_OK) {
        one.items->frequency = own;
        code = searches_make(list, asked, &one);
    }
    reference_list_free(&one);
    return code;
}
