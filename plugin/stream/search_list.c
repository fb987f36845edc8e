#include "plugin/stream/search_list.h"

#include <string.h>

#include "plugin/limits.h"
#include "plugin/search/jobs.h"

int search_list_create(search_list *self, stream *shared, threshold_setting first) {
    pthread_mutex_init(&self->lock, NULL);
    self->stream = shared;
    self->newest = first;
    self->thresholds = threshold_copy(first);
    return self->thresholds ? PEAKTAG_OK : fail_memory("the threshold");
}

void search_list_destroy(search_list *self) {
    search_destroy(self->retired);
    search_destroy(self->searches);
    threshold_free(self->thresholds);
    threshold_free(self->arrived);
    pthread_mutex_destroy(&self->lock);
}

search *search_list_find_live(search_list *self, const char *name) {
    pthread_mutex_lock(&self->lock);
    search *each = name ? self->searches : NULL;
    while (each && !(each->bank.is_live && strcmp(each->bank.members->name.text, name) == 0))
        each = each->next;
    pthread_mutex_unlock(&self->lock);
    return each;
}

/* A dwell is whitened whole or not at all, so a change to or from CFAR holds from the next dwell.
 * No change holds from before an earlier one. */
static uint64_t first_lag_for(const search_list *self, const threshold_setting *next) {
    const source *from = &self->stream->source;
    const bank_plan dwells = {.periods = from->backends->wanted->periods,
                              .period_samples = from->backends->wanted->period_samples};
    const uint64_t index = max_u64(from->map.next.index, self->newest.from);
    return dwells.periods > 0 && (next->is_cfar || self->newest.is_cfar)
               ? jobs_next_dwell(&dwells, index)
               : index;
}

int search_list_set_threshold(search_list *self, threshold_setting next, uint64_t *from) {
    threshold_setting *entry = threshold_copy(next);
    if (!entry)
        return fail_memory("the threshold");
    pthread_mutex_lock(&self->lock);
    stream_lock(self->stream);
    *from = entry->from = next.from = first_lag_for(self, &next);
    *(self->arrived ? &self->last_arrived->next : &self->arrived) = entry;
    self->last_arrived = entry;
    stream_unlock(self->stream);
    self->newest = next;
    pthread_mutex_unlock(&self->lock);
    eventcount_notify(&self->stream->for_engine);
    return PEAKTAG_OK;
}

/* Finds the bank of the stored reference of that name that is in use, and counts all that are. */
static const bank *find_bank(const search_list *self, const char *name, uint32_t *count) {
    const bank *found = NULL;
    for (const search *each = self->searches; each; each = each->next) {
        for (uint32_t i = 0; !each->bank.is_live && i < each->bank.plan.references; i++) {
            const bank_member *member = &each->bank.members[i];
            *count += member_is_in_use(&each->bank, member);
            if (member_is_in_use(&each->bank, member) && strcmp(member->name.text, name) == 0)
                found = &each->bank;
        }
    }
    return found;
}

const frequency_settings *search_list_frequencies_of(search_list *self, const char *name) {
    pthread_mutex_lock(&self->lock);
    const bank *found = name ? find_bank(self, name, &(uint32_t){0}) : NULL;
    const frequency_settings *own = found ? found->own_frequencies : NULL;
    pthread_mutex_unlock(&self->lock);
    return own;
}

static void end_members(const search_list *self, const char *name, uint64_t until) {
    for (const search *each = self->searches; each; each = each->next)
        for (bank_member *one = each->bank.members;
             one < each->bank.members + each->bank.plan.references; one++)
            if (one->until == UINT64_MAX && strcmp(one->name.text, name) == 0)
                one->until = until;
}

static int replace(search_list *self, const char *name, search *added, uint64_t *from) {
    uint32_t count = 0;
    const bool is_there = find_bank(self, name, &count);
    if (!is_there && !added)
        return fail(PEAKTAG_ERROR_SETTINGS, "references: there is no \"%s\" to remove", name);
    if (!is_there && count == MAX_REFERENCES)
        return fail(PEAKTAG_ERROR_SETTINGS, "references: there are %d already; remove one first",
                    MAX_REFERENCES);
    stream_lock(self->stream);
    *from = self->stream->source.map.next.index;
    end_members(self, name, *from);
    search *last = NULL;
    for (search *each = added; each; last = each, each = each->next)
        each->bank.from = *from;
    if (last) {
        self->several = self->several || count > is_there;
        last->next = self->searches;
        self->searches = added;
    }
    stream_unlock(self->stream);
    return PEAKTAG_OK;
}

int search_list_replace(search_list *self, const char *name, search *added, uint64_t *from) {
    pthread_mutex_lock(&self->lock);
    const int code = replace(self, name, added, from);
    search *retired = self->retired;
    self->retired = NULL;
    pthread_mutex_unlock(&self->lock);
    eventcount_notify(&self->stream->for_engine);
    search_destroy(retired);
    return code;
}

/* A search that was replaced before its first sample has no candidates at all. */
static bool is_spent(const search *each, uint64_t final) {
    const uint64_t until = bank_until(&each->bank);
    return until <= each->bank.from || (search_is_done(each) && until <= final);
}

void search_list_retire(search_list *self, uint64_t final) {
    for (search *each = self->searches, *next = NULL; each; each = next) {
        next = each->next;
        if (!is_spent(each, final))
            continue;
        pthread_mutex_lock(&self->lock);
        search *_Atomic *link = &self->searches;
        while (*link != each)
            link = &(*link)->next;
        *link = next;
        each->next = self->retired;
        self->retired = each;
        pthread_mutex_unlock(&self->lock);
    }
}

void search_list_reset(search_list *self) {
    threshold_append(self->thresholds, self->arrived);
    self->arrived = NULL;
    threshold_forget(&self->thresholds, UINT64_MAX);
    self->thresholds->from = self->newest.from = 0;
    for (search *each = self->searches; each; each = each->next) {
        each->bank.from = 0;
        for (uint32_t i = 0; i < each->bank.plan.references; i++)
            if (each->bank.members[i].until != UINT64_MAX)
                each->bank.members[i].until = 0;
    }
}
