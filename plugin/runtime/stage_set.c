#include "plugin/runtime/stage_set.h"

#include <limits.h>
#include <unistd.h>

#include "plugin/beside_core.h"
#include "plugin/limits.h"
#include "plugin/runtime/loader.h"
#include "plugin/sized.h"

#define MAKER_SYMBOL "peaktag_make_stage"
#define INSTALLED_FOLDER "peaktag-stages/"

static const char *fault_of(const peaktag_stage *made) {
    if (made->kind != PEAKTAG_STAGE_SAMPLES && made->kind != PEAKTAG_STAGE_SCORES)
        return "it has no `kind`; set PEAKTAG_STAGE_SAMPLES or PEAKTAG_STAGE_SCORES";
    if (!made->run)
        return "it has no `run`; give it one";
    if (made->kind == PEAKTAG_STAGE_SCORES && (made->history > 0 || made->delay > 0))
        return "a stage on scores has no `history` or `delay`; leave them 0";
    if (made->history > MAX_STAGE_HISTORY || made->delay > MAX_STAGE_HISTORY)
        return "its `history` or `delay` is over the limit of 2^20 samples; lower it";
    return NULL;
}

static int refuse(const char *origin, const char *name, const char *fault) {
    return fail_at(origin, "stage \"%s\": %s", name, fault);
}

static int add(stage_set *self, const settings *wanted, const char *origin,
               const peaktag_stage_entry *entry) {
    if (self->on_samples.count + self->on_scores.count == MAX_STAGES)
        return fail_at(origin, "stages: there are over %d; join some of them", MAX_STAGES);
    const char *arguments = entry->arguments ? entry->arguments : "";
    peaktag_stage_setup setup = {sizeof setup,        arguments,        entry->context,
                                 wanted->sample_rate, wanted->channels, wanted->device};
    setup.most_samples = stage_feed_limit(wanted->channels);
    peaktag_stage made = {.size = sizeof made};
    const char *cause = entry->make(&setup, &made);
    if (cause)
        return refuse(origin, entry->name, cause);
    const char *fault = fault_of(&made), *own_name = fault ? NULL : strdup(entry->name);
    if (!own_name) {
        const int code = fault ? refuse(origin, entry->name, fault) : fail_memory("the stages");
        if (made.close)
            made.close(made.state);
        return code;
    }
    stage_chain *chain = made.kind == PEAKTAG_STAGE_SAMPLES ? &self->on_samples : &self->on_scores;
    chain->items[chain->count++] = (user_stage){own_name, made};
    chain->history += made.history;
    chain->delay += made.delay;
    return PEAKTAG_OK;
}

/* A bare name that is not beside the settings may be one of the stages beside the library. */
static const char *path_of(const list_entry *written, char installed[PATH_MAX]) {
    char name[NAME_MAX + sizeof INSTALLED_FOLDER];
    (void)snprintf(name, sizeof name, INSTALLED_FOLDER "%s", basename(written->library));
    path_beside_core(name, installed, PATH_MAX);
    const bool is_installed =
        written->is_bare && access(written->library, F_OK) != 0 && access(installed, F_OK) == 0;
    return is_installed ? installed : written->library;
}

static int add_loaded(stage_set *self, const settings *wanted, const list_entry *written) {
    /* One with no name takes its file's, without the ending. */
    char stem[MAX_NAME + 1];
    const char *base = basename(written->library);
    (void)snprintf(stem, sizeof stem, "%.*s", (int)strcspn(base, "."), base);
    peaktag_stage_entry entry = {sizeof entry, written->name ? written->name : stem, NULL,
                                 written->arguments, NULL};
    void *maker = NULL;
    char installed[PATH_MAX];
    const char *fault = loader_symbol(path_of(written, installed), MAKER_SYMBOL, &maker);
    if (fault)
        return fail_at(written->origin, "stage \"%s\" cannot be loaded (%s); check `library`",
                       entry.name, fault);
    if (!maker)
        return refuse(written->origin, entry.name,
                      "its library does not export " MAKER_SYMBOL "(); see peaktag/cuda.h");
    entry.make = (peaktag_stage_maker *)maker;
    return add(self, wanted, written->origin, &entry);
}

int stage_set_make(stage_set *self, const settings *wanted, const peaktag_setup *setup) {
    for (const list_entry *written = wanted->stages; written; written = written->next)
        TRY(add_loaded(self, wanted, written));
    /* The array's stride is the size that the caller's compiler gave the struct. */
    const char *next = (const char *)setup->stages;
    for (size_t i = 0; i < setup->stage_count; i++) {
        peaktag_stage_entry entry;
        TRY(SIZED_READ(peaktag_stage_entry, context, &entry, next));
        if (!entry.name || !entry.make)
            return fail(PEAKTAG_ERROR_USAGE, "stage %zu of the setup needs `name` and `make`", i);
        TRY(add(self, wanted, "the setup", &entry));
        next += entry.size;
    }
    return PEAKTAG_OK;
}

static void close_chain(stage_chain *chain) {
    for (const user_stage *each = chain->items; each < chain->items + chain->count; each++) {
        if (each->calls.close)
            each->calls.close(each->calls.state);
        free((void *)each->name);
    }
}

void stage_set_close(stage_set *self) {
    close_chain(&self->on_samples);
    close_chain(&self->on_scores);
}
