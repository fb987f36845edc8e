/* An instance's life: open, reset and close. */
#include "plugin/api/instance.h"

#include "plugin/failover.h"
#include "plugin/plain_locale.h"
#include "plugin/sized.h"

enum { LEAST_DC_SAMPLES = 32768 };

const char *peaktag_version(void) {
    return PEAKTAG_VERSION;
}

void destroy_banks(bank *list) {
    while (list) {
        bank *next = list->next;
        bank_destroy(list);
        list = next;
    }
}

static int create_banks(peaktag *self) {
    const reference_list *list = &self->settings.references;
    known_name name;
    for (uint32_t i = 0; i < list->count; i++) /* so that they rank as they were listed */
        TRY(names_keep(&self->names, list->items[i].name, &name));
    for (uint32_t i = 0; i < list->count; i++) {
        bank **link = &self->engine.banks;
        while (*link && (*link)->plan.length != list->items[i].length)
            link = &(*link)->next;
        if (!*link)
            TRY(bank_create(link, &self->settings, list, list->items[i].length, &self->names,
                            &self->host));
        bank_use_stages(*link, &self->host);
    }
    reference_list_free(&self->settings.references);
    return PEAKTAG_OK;
}

/* Beyond the history, the ring holds the samples that wait for their tags, a job in every slot and
 * one more being filled. It always has room for a later reference as long as the history. */
static int create_stream(peaktag *self) {
    const settings *wanted = &self->settings;
    const uint64_t lookback = (wanted->history + 1ULL) * wanted->frame;
    uint64_t ahead = 0, dc_samples = LEAST_DC_SAMPLES;
    for (const bank *each = self->engine.banks; each; each = each->next) {
        dc_samples = max_u64(dc_samples, 16ULL * each->plan.length);
        ahead =
            max_u64(ahead, bank_delay(each) + max_u64((each->on.shape.slots + 1) * bank_batch(each),
                                                      2 * lookback));
    }
    const stage_chain *stages = &self->stages.on_samples;
    const uint64_t held = stages->history + lookback + ahead + stages->delay;
    self->stream = (stream){
        .ring = {NULL, power_of_two_from(max_u64(held, 4096)), wanted->channels, wanted->format},
        .conditioner = {wanted->swap_iq, wanted->remove_dc ? dc_samples : 0, NULL},
        .lookback = lookback,
        .stage_history = stages->history,
        .stage_delay = stages->delay,
        .on_device = self->host.device_input,
        .sample_rate = wanted->sample_rate,
        .spin = wanted->wait == WAIT_SPIN,
    };
    self->has_stream = true;
    return stream_create(&self->stream, wanted->scores, stages->count > 0);
}

static int start_backend(peaktag *self, backend *on, uint32_t which) {
    self->backends.current = on;
    TRY(backend_open(on, which, &self->settings, &self->host));
    for (bank *each = self->engine.banks; each; each = each->next)
        TRY(bank_open(each, on));
    TRY(create_stream(self));
    return backend_attach(on, &self->host, stream_rings(&self->stream));
}

static void stop_backends(peaktag *self) {
    for (bank *each = self->engine.banks; each; each = each->next)
        bank_close(each);
    backend_close(&self->backends.chosen);
    backend_close(&self->backends.spare);
    if (self->has_stream)
        stream_destroy(&self->stream, atomic_load(&self->backends.chosen.hung));
    self->has_stream = false;
}

static int choose_backend(peaktag *self) {
    backend_set *all = &self->backends;
    const uint32_t wanted = self->settings.backend;
    if (wanted != BACKEND_AUTO && wanted != BACKEND_CUDA && backend_check_cpu(&self->host) < 0)
        return settings_fail(&self->settings, "backend", "%s; set backend = \"cuda\"",
                             peaktag_last_error());
    const int code =
        start_backend(self, &all->chosen, wanted == BACKEND_AUTO ? BACKEND_CUDA : wanted);
    if (code == PEAKTAG_OK || (wanted != BACKEND_AUTO && wanted != BACKEND_CUDA))
        return code;
    if (wanted == BACKEND_CUDA)
        return fail(code, "backend = \"cuda\" cannot run: %s", peaktag_last_error());
    TRY(failover_note_cause(&self->engine));
    stop_backends(self);
    return start_backend(self, &all->spare, backend_fallback());
}

static int open_instance(peaktag *self, const peaktag_setup *setup) {
    if (!setup->lock_planner != !setup->unlock_planner)
        return fail(PEAKTAG_ERROR_USAGE, "set both lock_planner and unlock_planner, or neither");
    const settings *wanted = &self->settings;
    TRY(settings_load(&self->settings, setup));
    TRY(stage_set_make(&self->stages, wanted, setup));
    self->host = (backend_host){
        .fail = set_error,
        .pool = pool_create(wanted->threads),
        .lock_planner = setup->lock_planner,
        .unlock_planner = setup->unlock_planner,
        .planner_context = setup->planner_context,
        .device = (int)wanted->device,
        .spin = wanted->wait == WAIT_SPIN,
        .staging = wanted->cuda_staging,
        .force_cufft = wanted->cuda_path == CUDA_PATH_CUFFT,
        .debug = wanted->cuda_debug,
        .device_input = wanted->cuda_input == INPUT_DEVICE,
        .sample_stages = &self->stages.on_samples,
        .score_stages = &self->stages.on_scores,
    };
    if (!self->host.pool)
        return fail(PEAKTAG_ERROR_MEMORY, "out of memory or threads; lower `threads`");
    self->engine.stream = &self->stream;
    self->engine.settings = wanted;
    self->engine.host = &self->host;
    self->engine.backends = &self->backends;
    self->engine.feeder = (feeder){.stream = &self->stream, .chain = &self->stages.on_samples};
    self->engine.thresholds = threshold_create(wanted);
    if (!self->engine.thresholds)
        return fail_memory("the threshold");
    TRY(create_banks(self));
    TRY(choose_backend(self));
    return engine_start(&self->engine);
}

int peaktag_open(const peaktag_setup *setup, peaktag **instance) {
    if (!instance)
        return fail_null("peaktag_open");
    *instance = NULL;
    USE_PLAIN_LOCALE;
    peaktag_setup known;
    TRY(SIZED_READ(peaktag_setup, planner_context, &known, setup));
    peaktag *self = aligned_alloc(_Alignof(peaktag), sizeof *self);
    if (!self)
        return fail_memory("the instance");
    memset(self, 0, sizeof *self);
    pthread_mutex_init(&self->changing, NULL);
    const int code = open_instance(self, &known);
    if (code == PEAKTAG_OK)
        *instance = self;
    else
        peaktag_close(self);
    return code;
}

int peaktag_read_setting(const peaktag_setup *setup, const char *key, char *text, size_t capacity) {
    if (!key || !text || capacity == 0)
        return fail_null("peaktag_read_setting");
    USE_PLAIN_LOCALE;
    peaktag_setup known;
    TRY(SIZED_READ(peaktag_setup, planner_context, &known, setup));
    const setting *row = NULL;
    TRY(table_require(instance_table, key, NULL, "peaktag_read_setting()", &row));
    settings wanted;
    int code = settings_read(&wanted, &known);
    *text = '\0';
    if (code == PEAKTAG_OK && settings_given(&wanted, key)) {
        FILE *out = fmemopen(text, capacity, "w");
        if (out)
            table_print(row, &wanted, "", out);
        if (!out || fclose(out) != 0)
            code = fail(PEAKTAG_ERROR_USAGE, "%s does not fit in %zu bytes; shorten it", key,
                        capacity);
    }
    settings_free(&wanted);
    return code;
}

int peaktag_reset(peaktag *instance) {
    if (!instance)
        return fail_null("peaktag_reset");
    engine *searcher = &instance->engine;
    engine_stop(searcher);
    TRY(stream_failure(&instance->stream));
    stream_reset(&instance->stream);

    /* Every change so far now holds from the first sample. */
    threshold_append(&searcher->thresholds, searcher->new_thresholds);
    searcher->new_thresholds = NULL;
    threshold_forget(&searcher->thresholds, UINT64_MAX);
    for (bank *each = searcher->banks; each; each = each->next) {
        each->from = 0;
        for (uint32_t i = 0; i < each->plan.references; i++)
            if (atomic_load(&each->members[i].until) != UINT64_MAX)
                atomic_store(&each->members[i].until, 0);
    }
    return engine_start(searcher);
}

void peaktag_close(peaktag *instance) {
    if (!instance)
        return;
    engine_stop(&instance->engine);
    destroy_banks(instance->engine.retired);
    stop_backends(instance);
    destroy_banks(instance->engine.banks);
    stage_set_close(&instance->stages);
    threshold_free(instance->engine.thresholds);
    threshold_free(instance->engine.new_thresholds);
    free(instance->engine.finds.items);
    pool_destroy(instance->host.pool);
    names_free(&instance->names);
    settings_free(&instance->settings);
    pthread_mutex_destroy(&instance->changing);
    free(instance);
}
