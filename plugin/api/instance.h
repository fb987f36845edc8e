/* What a `peaktag` handle holds. */
#ifndef PLUGIN_API_INSTANCE_H
#define PLUGIN_API_INSTANCE_H

#include "plugin/api/searches.h"
#include "plugin/runtime/stage_set.h"
#include "plugin/search/stored_search.h"
#include "plugin/stream/engine.h"

struct peaktag {
    stream stream;
    search_list search_list;
    engine engine;
    settings settings; /* as it was opened; search_list has the current threshold */
    name_list names;
    stage_set stages;
    backend_set backends;
    bool has_stream;

    /* One change of references or look-back at a time. It guards `names`, and no search is
     * destroyed without it. */
    pthread_mutex_t changing;
    uint64_t most_delay; /* this and the next: of any bank so far, under that lock */
    confirm_reach most_reach;
};

/* Takes settings that have been prepared, and leaves *wanted empty. */
int instance_open(settings *wanted, const peaktag_setup *setup, peaktag **instance);

static inline void instance_count_search(peaktag *self, const search *added) {
    self->most_delay = max_u64(self->most_delay, added->kind->needs(added, true).delay);
    self->most_reach = reach_of_both(self->most_reach, bank_reach(&added->bank, true, true));
}

static inline int fail_null(const char *function) {
    return fail(PEAKTAG_ERROR_USAGE, "%s() was given a NULL pointer", function);
}

/* A shallow copy, with the threshold that now holds. */
static inline settings current_settings(peaktag *self) {
    settings current = self->settings;
    pthread_mutex_lock(&self->search_list.lock);
    current.threshold = self->search_list.newest.score;
    current.pfa = self->search_list.newest.pfa;
    current.is_fixed = !self->search_list.newest.is_cfar;
    pthread_mutex_unlock(&self->search_list.lock);
    return current;
}

/* The same, with the frequencies at which a reference of that name is searched for. */
static inline settings current_settings_for(peaktag *self, const char *name) {
    settings current = current_settings(self);
    const frequency_settings *own = search_list_frequencies_of(&self->search_list, name);
    current.frequency = own ? *own : current.frequency;
    return current;
}

#endif
