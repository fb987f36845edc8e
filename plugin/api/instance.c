/* An instance's life: open, reset and close. */
#include "plugin/api/instance.h"

#include "plugin/live/live_search.h"
#include "plugin/plain_locale.h"
#include "plugin/settings/dwell.h"
#include "plugin/settings/entry.h"
#include "plugin/settings/protocol.h"
#include "plugin/sized.h"

enum { LEAST_DC_SAMPLES = 32768 };

const char *peaktag_version(void) {
    return PEAKTAG_VERSION;
}

static int create_stored_searches(peaktag *self) {
    const reference_list *list = &self->settings.references;
    const backend_host *host = &self->backends.host;
    known_name name;
    for (uint32_t i = 0; i < list->count; i++) /* so that they rank as they were listed */
        TRY(names_keep(&self->names, list->items[i].name, &name));
    self->search_list.several = self->names.count > 1;
    TRY(searches_make(&self->search_list.searches,
                      &(search_request){&self->settings, &self->names, host}, list));
    for (search *each = self->search_list.searches; each; each = each->next) {
        self->backends.host.banks++;
        if (!each->searched)
            continue;
        bank_use_stages(each->searched, host);
        TRY(bank_allow_whitening(each->searched, ANY_REACH, !self->settings.is_fixed));
        TRY(bank_allow_screening(each->searched, &self->settings));
    }
    reference_list_free(&self->settings.references);
    return PEAKTAG_OK;
}

static int create_live_searches(peaktag *self) {
    const backend_host *host = &self->backends.host;
    search *_Atomic *link = &self->search_list.searches;
    for (const list_entry *entry = self->settings.entries; entry; entry = entry->next) {
        while (*link)
            link = &(*link)->next;
        if (!entry_is_live(entry))
            continue;
        search *made = NULL;
        const int code = live_search_create(&made, &self->settings, entry, &self->names, host);
        *link = made;
        TRY(code);
    }
    return PEAKTAG_OK;
}

/* Beyond the history, the ring holds the samples that wait for their tags, a job in every slot and
 * one more being filled. It always has room for a later reference as long as the history. */
static int start_backend(peaktag *self, backend *on, uint32_t which) {
    const settings *wanted = &self->settings;
    const uint64_t history = (wanted->history + 1ULL) * wanted->frame;
    const uint64_t for_later = (wanted->report == REPORT_PEAKS ? 5 : 4) * history / 2;
    source_needs needs = {wanted->report == REPORT_PEAKS ? LEAST_BEHIND : 0, 0, LEAST_DC_SAMPLES};
    self->backends.current = on;
    TRY(backend_open(on, which, wanted, &self->backends.host));
    for (search *each = self->search_list.searches; each; each = each->next) {
        TRY(search_open(each, on));
        const search_needs own = each->kind->needs(each, true);
        needs.behind = max_u64(needs.behind, own.behind);
        needs.settling = max_u64(needs.settling, on->table->on_gpu ? own.settling : 0);
        needs.ahead = max_u64(needs.ahead, own.delay + max_u64(own.in_jobs, for_later));
        needs.dc_samples = max_u64(needs.dc_samples, own.dc_samples);
        instance_count_search(self, each);
    }
    const burst_cutter *cutter = &self->engine.cutter;
    needs.behind = max_u64(needs.behind, bursts_behind(cutter));
    needs.ahead += bursts_ahead(cutter) + reach_delay(self->most_reach);
    needs.dc_samples *= wanted->remove_dc;
    return source_create(&self->stream.source, &self->backends, needs);
}

static void stop_backends(peaktag *self) {
    for (search *each = self->search_list.searches; each; each = each->next)
        search_close(each);
    for (search *each = self->search_list.retired; each; each = each->next)
        search_close(each);
    backend_close(&self->backends.chosen);
    backend_close(&self->backends.spare);
    source_destroy(&self->stream.source);
}

static int choose_backend(peaktag *self) {
    backend_set *all = &self->backends;
    const uint32_t wanted = self->settings.backend;
    const bool on_cpu = wanted != BACKEND_AUTO && wanted != BACKEND_CUDA;
    if (on_cpu && backend_check_cpu(&all->host) < 0)
        return settings_fail(&self->settings, "backend", "%s; set backend = \"cuda\"",
                             peaktag_last_error());
    const int code = start_backend(self, &all->chosen, on_cpu ? wanted : BACKEND_CUDA);
    if (code == PEAKTAG_OK || on_cpu)
        return code;
    if (wanted == BACKEND_CUDA)
        return fail(code, "backend = \"cuda\" cannot run: %s", peaktag_last_error());
    TRY(backends_note_fault(all));
    stop_backends(self);
    return start_backend(self, &all->spare, BACKEND_CPU);
}

static int prepare_host(peaktag *self, const peaktag_setup *setup) {
    const settings *wanted = self->backends.wanted = &self->settings;
    self->backends.host = (backend_host){
        .fail = set_error,
        .pool = pool_create(wanted->threads),
        .lock_planner = setup->lock_planner,
        .unlock_planner = setup->unlock_planner,
        .planner_context = setup->planner_context,
        .device = (int)wanted->device,
        .spin = wanted->wait == WAIT_SPIN,
        .staging = wanted->cuda_staging,
        .force_cufft = wanted->cuda_path == CUDA_PATH_CUFFT,
        .may_confirm = wanted->cuda_confirm != CONFIRM_ON_HOST && wanted->report != REPORT_BEST &&
                       wanted->overlap == 1,
        .debug = wanted->cuda_debug,
        .device_input = wanted->cuda_input == INPUT_DEVICE,
        .sample_stages = &self->stages.on_samples,
        .score_stages = &self->stages.on_scores,
    };
    if (!self->backends.host.pool)
        return fail(PEAKTAG_ERROR_MEMORY, "out of memory or threads; lower `threads`");
    return PEAKTAG_OK;
}

static int open_instance(peaktag *self, const peaktag_setup *setup) {
    if (!setup->lock_planner != !setup->unlock_planner)
        return fail(PEAKTAG_ERROR_USAGE, "set both lock_planner and unlock_planner, or neither");
    const settings *wanted = &self->settings;
    TRY(stage_set_make(&self->stages, wanted, setup));
    TRY(prepare_host(self, setup));
    TRY(search_list_create(&self->search_list, &self->stream, threshold_of(wanted)));
    TRY(create_stored_searches(self));
    TRY(create_live_searches(self));
    TRY(bursts_make(&self->engine.cutter, wanted));
    TRY(choose_backend(self));
    self->has_stream = true;
    TRY(stream_create(&self->stream, wanted));
    self->engine.stream = &self->stream;
    self->engine.search_list = &self->search_list;
    self->engine.flushes = wanted->report == REPORT_PEAKS;
    self->engine.maker.source = &self->stream.source;
    self->engine.maker.pool = self->backends.host.pool;
    return engine_start(&self->engine);
}

int instance_open(settings *wanted, const peaktag_setup *setup, peaktag **instance) {
    peaktag *self = aligned_alloc(_Alignof(peaktag), sizeof *self);
    if (!self)
        return fail_memory("the instance");
    memset(self, 0, sizeof *self);
    pthread_mutex_init(&self->changing, NULL);
    self->settings = *wanted;
    *wanted = (settings){0};
    const int code = open_instance(self, setup);
    if (code == PEAKTAG_OK)
        *instance = self;
    else
        peaktag_close(self);
    return code;
}

int peaktag_open(const peaktag_setup *setup, peaktag **instance) {
    if (!instance)
        return fail_null("peaktag_open");
    *instance = NULL;
    USE_PLAIN_LOCALE;
    peaktag_setup known;
    TRY(SIZED_READ(peaktag_setup, planner_context, &known, setup));
    __attribute__((cleanup(settings_free))) settings wanted = {0};
    TRY(settings_read(&wanted, &known));
    TRY(settings_prepare(&wanted, &known));
    return instance_open(&wanted, &known, instance);
}

int peaktag_read_setting(const peaktag_setup *setup, const char *key, char *text, size_t capacity) {
    if (!key || !text || capacity == 0)
        return fail_null("peaktag_read_setting");
    USE_PLAIN_LOCALE;
    peaktag_setup known;
    TRY(SIZED_READ(peaktag_setup, planner_context, &known, setup));
    const setting *row = NULL;
    if (strcmp(key, "files") != 0)
        TRY(table_require(instance_table, key, NULL, "peaktag_read_setting()", &row));
    settings wanted;
    int code = settings_read(&wanted, &known);
    *text = '\0';
    dwell_derive(&wanted);
    if (code == PEAKTAG_OK &&
        (!row || settings_given(&wanted, key) || dwell_has_derived(&wanted, key) ||
         protocols_have_derived(&wanted, key))) {
        FILE *out = fmemopen(text, capacity, "w");
        if (out && row)
            table_print(row, &wanted, "", out);
        else if (out)
            settings_print_files(&wanted, out);
        const bool fits = out && fputc('\0', out) != EOF && !ferror(out);
        if (!out || fclose(out) != 0 || !fits)
            code = fail(PEAKTAG_ERROR_USAGE, "%s does not fit in %zu bytes; shorten it", key,
                        capacity);
    }
    settings_free(&wanted);
    return code;
}

int peaktag_reset(peaktag *instance) {
    if (!instance)
        return fail_null("peaktag_reset");
    engine_stop(&instance->engine);
    TRY(stream_reset(&instance->stream));
    search_list_reset(&instance->search_list);
    return engine_start(&instance->engine);
}

void peaktag_close(peaktag *instance) {
    if (!instance)
        return;
    engine_stop(&instance->engine);
    stop_backends(instance);
    if (instance->has_stream)
        stream_destroy(&instance->stream);
    if (instance->search_list.stream)
        search_list_destroy(&instance->search_list);
    stage_set_close(&instance->stages);
    events_free(&instance->engine.queue);
    maker_free(&instance->engine.maker);
    bursts_free(&instance->engine.cutter);
    pool_destroy(instance->backends.host.pool);
    names_free(&instance->names);
    settings_free(&instance->settings);
    pthread_mutex_destroy(&instance->changing);
    free(instance);
}
