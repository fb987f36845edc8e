/* Changes to the threshold and the references while the stream runs. */
#include "plugin/api/instance.h"
#include "plugin/plain_locale.h"
#include "plugin/sized.h"

static int read_threshold(const char *assignment, threshold *read) {
    USE_PLAIN_LOCALE;
    settings changed = {0};
    int code = settings_override(&changed, assignment);
    if (code == PEAKTAG_OK && !settings_given(&changed, "threshold") &&
        !settings_given(&changed, "pfa"))
        code =
            fail(PEAKTAG_ERROR_SETTINGS,
                 "%s: only threshold and pfa can change while the stream runs; open a new instance",
                 assignment);
    *read = threshold_of(&changed);
    settings_free(&changed);
    return code;
}

int peaktag_set(peaktag *instance, const char *assignment, uint64_t *from) {
    if (!instance)
        return fail_null("peaktag_set");
    threshold next;
    uint64_t unwanted = 0;
    TRY(read_threshold(assignment, &next));
    return roster_set_threshold(&instance->roster, next, from ? from : &unwanted);
}

static int prepare_search(peaktag *self, const peaktag_reference *given, search **made) {
    const source *from = &self->stream.source;
    TRY(search_create(made));
    bank *own = &(*made)->bank;
    TRY(bank_make_one(own, &self->settings, given, &self->names, &self->backends.host));
    const uint64_t room = from->ring.capacity - from->kept - from->map.held_back - 1;
    const weighing_reach reach = {from->behind, room - min_u64(room, bank_delay(own, false))};
    const settings now = current_settings(self);
    TRY(bank_allow_weighing(own, reach, now.pfa > 0));
    if (bank_delay(own, true) > room)
        return fail(PEAKTAG_ERROR_SETTINGS,
                    "references: \"%s\" is too long for this instance's ring; open it with a "
                    "history of %zu frames",
                    given->name, divide_up(given->length, self->settings.frame));
    bank_use_stages(own, &self->backends.host);
    TRY(bank_allow_screening(own, &now));
    return search_open(*made, self->backends.current);
}

int peaktag_set_reference(peaktag *instance, const peaktag_reference *changed, uint64_t *from) {
    peaktag_reference known;
    TRY(SIZED_READ(peaktag_reference, length, &known, changed));
    if (!instance || !known.name)
        return fail_null("peaktag_set_reference");
    search *added = NULL;
    uint64_t unwanted = 0;
    pthread_mutex_lock(&instance->changing);
    int code = known.samples ? prepare_search(instance, &known, &added) : PEAKTAG_OK;
    if (code == PEAKTAG_OK)
        code = roster_replace(&instance->roster, known.name, added, from ? from : &unwanted);
    if (code != PEAKTAG_OK)
        search_destroy(added);
    pthread_mutex_unlock(&instance->changing);
    return code;
}
