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

int peaktag_set(peaktag *instance, const char *assignment, uint64_t *from) {
    if (!instance)
        return fail_null("peaktag_set");
    threshold_setting next;
    TRY(read_threshold(assignment, &next));
    return search_list_set_threshold(&instance->search_list, next, from ? from : &(uint64_t){0});
}

/* The longest tag delay once a bank has been added. */
static uint64_t delay_with(const peaktag *self, const bank *added, bool whitened) {
    return max_u64(self->most_delay, bank_delay(added, whitened)) +
           reach_delay(reach_of_both(self->most_reach, bank_reach(added, true, true)));
}

/* If the ring is short of room, the new bank's peaks stay on their own lags and are confirmed
 * without their interferers, and its whitening filter reads only as far as there is room. */
static int prepare_search(peaktag *self, const peaktag_reference *given, search **made) {
    const source *from = &self->stream.source;
    TRY(stored_search_create(made));
    bank *own = &(*made)->bank;
    TRY(bank_make_one(own, &self->settings, given, &self->names, &self->backends.host));
    const uint64_t room = from->ring.capacity - from->kept - from->map.held_back - 1;
    if (own->overlap == 1 && delay_with(self, own, false) + max_u64(given->length, 1024) > room)
        own->reach = own->interferer_reach = 0;
    const uint64_t taken =
        bank_delay(own, false) +
        reach_delay(reach_of_both(self->most_reach, bank_reach(own, true, true)));
    const whitening_reach reach = {from->behind, room - min_u64(room, taken)};
    const settings now = current_settings(self);
    TRY(bank_allow_whitening(own, reach, !now.is_fixed));
    if (delay_with(self, own, true) > room)
        return fail(PEAKTAG_ERROR_SETTINGS,
                    "references: \"%s\" is too long for this instance's ring; open it with a "
                    "history of %zu frames",
                    given->name, divide_up(given->length, self->settings.frame));
    instance_count_delay(self, *made);
    bank_use_stages(own, &self->backends.host);
    TRY(bank_allow_screening(own, &now));
    return search_open(*made, self->backends.current);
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
    search *added = NULL;
    from = from ? from : &(uint64_t){0};
    pthread_mutex_lock(&instance->changing);
    int code = known.samples ? prepare_search(instance, &known, &added) : PEAKTAG_OK;
    if (code == PEAKTAG_OK)
        code = search_list_replace(&instance->search_list, known.name, added, from);
    if (code != PEAKTAG_OK)
        search_destroy(added);
    pthread_mutex_unlock(&instance->changing);
    return code;
}
