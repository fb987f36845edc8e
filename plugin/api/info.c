/* What an instance says about itself: facts and counters for programs, the plan for people. */
#include <inttypes.h>

#include "plugin/api/instance.h"
#include "plugin/plain_locale.h"
#include "plugin/settings/entry.h"
#include "plugin/sized.h"

/* With the search list's lock held. */
static peaktag_info gather(peaktag *self) {
    const backend *current = self->backends.current;
    peaktag_info info = {
        .backend = current->table->name,
        .fallback = current == &self->backends.spare ? self->backends.fallback : "",
        .device = current->device,
        .format = format_names[self->settings.format],
        .report = self->settings.report == REPORT_BEST ? "best" : "peaks",
        .sample_rate = self->settings.sample_rate,
        .channels = self->settings.channels,
        .frame = self->settings.frame,
        .device_bytes = current->ring_bytes,
    };
    const bool whitened = self->search_list.newest.is_cfar;
    const uint64_t held_back = self->stream.source.map.held_back;
    uint64_t for_jobs = 0, for_peaks = 0, settling = 0;
    confirm_reach reach = {0};
    for (const search *each = self->search_list.searches; each; each = each->next) {
        const bank *of = &each->bank;
        const bank_shape *shape = &each->on->shape;
        info.host_bytes += shape->host_bytes;
        info.device_bytes += shape->device_bytes;
        for_jobs = max_u64(for_jobs, shape->shared_bytes);
        for_peaks = max_u64(for_peaks, maker_scratch_bytes(&self->engine.maker, of));
        const search_needs needs = each->kind->needs(each, whitened);
        settling = max_u64(settling, needs.settling);
        info.delay = max_u64(info.delay, needs.delay + held_back);
        info.steady_delay = max_u64(info.steady_delay, needs.steady_delay + held_back);
        reach = reach_of_both(reach, bank_reach(of, whitened, self->search_list.several));
        const uint32_t in_use = bank_members_in_use(of);
        if (in_use > 0 && (info.references == 0 || bank_shortest(of) < info.shortest))
            info.shortest = bank_shortest(of);
        info.references += in_use;
        info.live_references += of->is_live;
    }
    const uint64_t for_bursts = bursts_ahead(&self->engine.cutter) + held_back;
    info.delay = max_u64(info.delay + reach_delay(reach), for_bursts);
    info.steady_delay = max_u64(info.steady_delay + reach_delay(reach), for_bursts);
    info.host_bytes += for_jobs + for_peaks;
    stream_inform(&self->stream, &info);
    info.settling = max_u64(info.history, settling);
    return info;
}

int peaktag_get_info(peaktag *instance, peaktag_info *info) {
    if (!instance)
        return fail_null("peaktag_get_info");
    peaktag_info known;
    TRY(SIZED_READ(peaktag_info, worst_latency_us, &known, info));
    pthread_mutex_lock(&instance->search_list.lock);
    known = gather(instance);
    pthread_mutex_unlock(&instance->search_list.lock);
    sized_write(info, info->size, &known, sizeof known);
    return PEAKTAG_OK;
}

static void print_summary(peaktag *self, FILE *out) {
    const peaktag_info info = gather(self);
    (void)fprintf(out, "back end    %s, ", info.backend);
    if (*info.fallback)
        (void)fprintf(out, "because cuda cannot run: %s\n", info.fallback);
    else
        (void)fputs(self->settings.backend == BACKEND_AUTO ? "as a GPU is there\n" : "as set\n",
                    out);
    (void)fprintf(out, "device      %s\n", info.device);
    (void)fprintf(out, "memory      %.1f MiB on the host, %.1f MiB on the device\n",
                  (double)info.host_bytes / (1 << 20), (double)info.device_bytes / (1 << 20));
    (void)fprintf(out, "ring        %" PRIu64 " samples\n", info.ring);
    (void)fprintf(out,
                  "tag delay   at most %" PRIu64 " samples (%.4g ms), plus the search's time\n",
                  info.steady_delay, (double)info.steady_delay / info.sample_rate * 1e3);
    if (info.delay > info.steady_delay)
        (void)fprintf(out,
                      "            and no tag before a stretch has %" PRIu64 " samples or ends\n",
                      info.delay);
}

static void print_stages(const stage_chain *chain, const char *input, FILE *out) {
    for (const user_stage *each = chain->items; each < chain->items + chain->count; each++)
        (void)fprintf(out, "stage       %s: on %s, history %u, delay %u, %s CPU twin\n", each->name,
                      input, each->calls.history, each->calls.delay, each->calls.twin ? "a" : "no");
}

static void print_settings(const settings *wanted, FILE *out) {
    (void)fputc('\n', out);
    for (const setting *row = instance_table; row->key; row++) {
        const long start = ftell(out);
        (void)fprintf(out, "%-16s ", row->key);
        const bool replaced = strcmp(row->key, wanted->is_fixed ? "pfa" : "threshold") == 0;
        if (!replaced && (row->initial || strcmp(row->key, "threshold") == 0 ||
                          settings_given(wanted, row->key)))
            table_print(row, wanted, "\"", out);
        else
            (void)fputs("not set", out);
        const int width = (int)(ftell(out) - start);
        (void)fprintf(out, "%*s # %s\n", width < 31 ? 31 - width : 0, "", row->meaning);
    }
}

static void print_instance(peaktag *self, FILE *out) {
    USE_PLAIN_LOCALE;
    const settings wanted = current_settings(self);
    pthread_mutex_lock(&self->search_list.lock);
    print_summary(self, out);
    print_stages(&self->stages.on_samples, "samples", out);
    print_stages(&self->stages.on_scores, "scores", out);
    for (const search *each = self->search_list.searches; each; each = each->next)
        if (bank_members_in_use(&each->bank) > 0 ||
            (!each->searched && bank_until(&each->bank) == UINT64_MAX))
            each->kind->describe(each, &wanted, out);
    pthread_mutex_unlock(&self->search_list.lock);
    print_settings(&wanted, out);
}

size_t peaktag_describe(peaktag *instance, char *text, size_t capacity) {
    char *whole = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&whole, &length);
    if (out) {
        if (instance)
            print_instance(instance, out);
        else
            entry_describe_waveforms(out);
        (void)fclose(out);
    }
    if (text && capacity > 0)
        (void)snprintf(text, capacity, "%s", whole ? whole : "");
    free(whole);
    return length;
}
