/* Changes to the threshold and the references while the stream runs. Each takes effect at the next
 * sample to be pushed, which no job has seen, so the events do not depend on the timing. */
#include "plugin/api/instance.h"
#include "plugin/limits.h"
#include "plugin/plain_locale.h"
#include "plugin/sized.h"

static int read_threshold(const char *assignment, threshold **made) {
    USE_PLAIN_LOCALE;
    settings changed = {0};
    int code = settings_override(&changed, assignment);
    if (code == PEAKTAG_OK && !settings_given(&changed, "threshold") &&
        !settings_given(&changed, "pfa"))
        code =
            fail(PEAKTAG_ERROR_SETTINGS,
                 "%s: only threshold and pfa can change while the stream runs; open a new instance",
                 assignment);
    if (code == PEAKTAG_OK) {
        *made = threshold_create(&changed);
        code = *made ? PEAKTAG_OK : fail_memory("the threshold");
    }
    settings_free(&changed);
    return code;
}

int peaktag_set(peaktag *instance, const char *assignment, uint64_t *from) {
    if (!instance)
        return fail_null("peaktag_set");
    threshold *entry = NULL;
    TRY(read_threshold(assignment, &entry));
    stream_lock(&instance->stream);
    const uint64_t index = entry->from = instance->stream.next.index;
    instance->settings.threshold = entry->score;
    instance->settings.pfa = entry->pfa;
    threshold_append(&instance->engine.new_thresholds, entry);
    stream_unlock(&instance->stream);
    if (from)
        *from = index;
    return PEAKTAG_OK;
}

/* With the lock held: the reference of that name that is being searched for, and their number. */
static bank_member *find_member(const peaktag *self, const char *name, uint32_t *count) {
    bank_member *found = NULL;
    *count = 0;
    for (const bank *each = self->engine.banks; each; each = each->next) {
        for (bank_member *member = each->members; member < each->members + each->plan.references;
             member++) {
            if (atomic_load(&member->until) != UINT64_MAX)
                continue;
            ++*count;
            if (strcmp(member->name.text, name) == 0)
                found = member;
        }
    }
    return found;
}

static int prepare_bank(peaktag *self, const peaktag_reference *given, bank **made) {
    TRY(bank_create_one(made, &self->settings, given, &self->names, &self->host));
    const stream *shared = &self->stream;
    if (shared->stage_history + shared->lookback + bank_delay(*made) + shared->stage_delay >=
        shared->ring.capacity)
        return fail(PEAKTAG_ERROR_SETTINGS,
                    "references: \"%s\" is too long for this instance's ring; open it with a "
                    "history of %zu frames",
                    given->name, divide_up(given->length, self->settings.frame));
    bank_use_stages(*made, &self->host);
    return bank_open(*made, current_backend(self));
}

/* With the lock held: ends the old reference and starts the new, either of which may be absent. */
static int swap_reference(peaktag *self, const char *name, bank *added, uint64_t *from) {
    uint32_t count = 0;
    bank_member *old = find_member(self, name, &count);
    if (!old && !added)
        return fail(PEAKTAG_ERROR_SETTINGS, "references: there is no \"%s\" to remove", name);
    if (!old && count == MAX_REFERENCES)
        return fail(PEAKTAG_ERROR_SETTINGS, "references: there are %d already; remove one first",
                    MAX_REFERENCES);
    const uint64_t index = self->stream.next.index;
    if (old)
        atomic_store(&old->until, index);
    if (added) {
        added->from = index;
        added->next = self->engine.banks;
        self->engine.banks = added;
    }
    if (from)
        *from = index;
    return PEAKTAG_OK;
}

static int change_reference(peaktag *self, const peaktag_reference *given, uint64_t *from) {
    bank *added = NULL;
    int code = given->samples ? prepare_bank(self, given, &added) : PEAKTAG_OK;
    stream_lock(&self->stream);
    if (code == PEAKTAG_OK)
        code = swap_reference(self, given->name, added, from);
    bank *retired = self->engine.retired;
    self->engine.retired = NULL;
    stream_unlock(&self->stream);
    bell_ring(&self->stream.for_engine);
    destroy_banks(retired);
    if (code != PEAKTAG_OK)
        bank_destroy(added);
    return code;
}

int peaktag_set_reference(peaktag *instance, const peaktag_reference *changed, uint64_t *from) {
    peaktag_reference known;
    TRY(SIZED_READ(peaktag_reference, length, &known, changed));
    if (!instance || !known.name)
        return fail_null("peaktag_set_reference");
    pthread_mutex_lock(&instance->changing);
    const int code = change_reference(instance, &known, from);
    pthread_mutex_unlock(&instance->changing);
    return code;
}
