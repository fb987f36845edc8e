/* Changes to the threshold and the references while the stream runs. */
#include "plugin/api/instance.h"
#include "plugin/plain_locale.h"
#include "plugin/sized.h"

static int read_threshold(const char *assignment, threshold_setting *read) {
    USE_PLAIN_LOCALE;
    settings changed = {0};
    int code = settings_override(&changed, assignment);
    const bool is_given = settings_given(&changed, "threshold") || settings_given(&changed, "pfa");
    if (code == PEAKTAG_OK && !is_given)
        code =
            fail_at(assignment,
                    "only threshold and pfa can change while the stream runs; open a new instance");
    *read = threshold_of(&changed);
    settings_free(&changed);
    return code;
}

static int check_coherent(peaktag *self, const char *assignment) {
    int code = PEAKTAG_OK;
    pthread_mutex_lock(&self->search_list.lock);
    for (const search *each = self->search_list.searches; each; each = each->next)
        if (!each->searched && bank_members_in_use(&each->bank) > 0)
            code = fail_at(assignment,
                           "\"%s\" has no coherent search, which `threshold` needs; set `pfa`",
                           each->bank.members->name.text);
    pthread_mutex_unlock(&self->search_list.lock);
    return code;
}

int peaktag_set(peaktag *instance, const char *assignment, uint64_t *from) {
    if (!instance)
        return fail_null("peaktag_set");
    threshold_setting next;
    TRY(read_threshold(assignment, &next));
    TRY(next.is_cfar ? PEAKTAG_OK : check_coherent(instance, assignment));
    return search_list_set_threshold(&instance->search_list, next, from ? from : &(uint64_t){0});
}

/* The longest tag delay once a search has been added. */
static uint64_t delay_with(const peaktag *self, const search *added, bool whitened) {
    return max_u64(self->most_delay, added->kind->needs(added, whitened).delay) +
           reach_delay(reach_of_both(self->most_reach, bank_reach(&added->bank, true, true)));
}

static uint64_t ring_room(const peaktag *self) {
    const source *from = &self->stream.source;
    return from->ring.capacity - from->kept - from->map.held_back - 1;
}

/* If the ring is short of room, the new bank's peaks stay on their own lags and are confirmed
 * without their interferers, and its whitening filter reads only as far as there is room. */
static whitening_reach fit_into_ring(const peaktag *self, search *added) {
    bank *own = &added->bank;
    const uint64_t room = ring_room(self);
    if (own->overlap == 1 &&
        delay_with(self, added, false) + max_u64(own->plan.length, 1024) > room)
        own->reach = own->interferer_reach = 0;
    const uint64_t taken =
        bank_delay(own, false) +
        reach_delay(reach_of_both(self->most_reach, bank_reach(own, true, true)));
    return (whitening_reach){self->stream.source.behind, room - min_u64(room, taken)};
}

/* Sets *fits to whether the ring has room for them. */
static int make_searches(peaktag *self, const peaktag_reference *given, const search_request *asked,
                         search *_Atomic *made, bool *fits) {
    TRY(searches_make_one(made, asked, given,
                          search_list_frequencies_of(&self->search_list, given->name)));
    *fits = true;
    for (search *each = *made; each; each = each->next) {
        const bool is_cut = search_has_subbands(each);
        TRY(bank_allow_whitening(each->searched, is_cut ? ANY_REACH : fit_into_ring(self, each),
                                 !asked->wanted->is_fixed));
        *fits &= delay_with(self, each, true) <= ring_room(self) &&
                 (!is_cut || each->kind->needs(each, true).behind <= self->stream.source.behind);
    }
    return PEAKTAG_OK;
}

/* Sub-bands need more of the ring than a search at the full rate does. */
static int prepare_searches(peaktag *self, const peaktag_reference *given, search *_Atomic *made) {
    const settings now = current_settings(self);
    search_request asked = {&now, &self->names, &self->backends.host};
    bool fits = false;
    TRY(make_searches(self, given, &asked, made, &fits));
    if (!fits && search_has_subbands(*made)) {
        search_destroy(atomic_exchange(made, NULL));
        asked.at_full_rate = true;
        TRY(make_searches(self, given, &asked, made, &fits));
    }
    if (!fits)
        return fail(PEAKTAG_ERROR_SETTINGS,
                    "references: \"%s\" is too long for this instance's ring; open it with a "
                    "history of %zu frames",
                    given->name, divide_up(given->length, self->settings.frame));
    for (search *each = *made; each; each = each->next) {
        instance_count_search(self, each);
        bank_use_stages(each->searched, &self->backends.host);
        TRY(bank_allow_screening(each->searched, &now));
        TRY(search_open(each, self->backends.current));
    }
    return PEAKTAG_OK;
}

int peaktag_set_reference(peaktag *instance, const peaktag_reference *changed, uint64_t *from) {
    peaktag_reference known;
    TRY(SIZED_READ(peaktag_reference, length, &known, changed));
    if (!instance || !known.name)
        return fail_null("peaktag_set_reference");
    if (search_list_find_live(&instance->search_list, known.name))
        return fail(PEAKTAG_ERROR_SETTINGS,
                    "references: \"%s\" is a live reference, which cannot change; use another name",
                    known.name);
    search *_Atomic added = NULL;
    from = from ? from : &(uint64_t){0};
    pthread_mutex_lock(&instance->changing);
    int code = known.samples ? prepare_searches(instance, &known, &added) : PEAKTAG_OK;
    if (code == PEAKTAG_OK)
        code = search_list_replace(&instance->search_list, known.name, added, from);
    if (code != PEAKTAG_OK)
        search_destroy(added);
    pthread_mutex_unlock(&instance->changing);
    return code;
}
