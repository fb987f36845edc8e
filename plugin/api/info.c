/* What an instance says about itself: facts and counters for programs, the plan for people. */
#include <inttypes.h>
#include <math.h>

#include "plugin/api/instance.h"
#include "plugin/bank/chance.h"
#include "plugin/plain_locale.h"
#include "plugin/settings/entry.h"
#include "plugin/sized.h"
#include "seam/bar.h"

enum { NAMES_SHOWN = 4 };

static uint32_t members_in_use(const bank *each) {
    uint32_t count = 0;
    for (uint32_t i = 0; i < each->plan.references; i++)
        count += member_is_in_use(&each->members[i]);
    return count;
}

/* With the roster's lock held. */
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
    const bool weighed = self->roster.newest.pfa > 0;
    const uint64_t held_back = self->stream.source.map.held_back;
    uint64_t for_jobs = 0, for_peaks = 0;
    find_reach reach = {0};
    for (const search *each = self->roster.searches; each; each = each->next) {
        const bank *of = &each->bank;
        const bank_shape *shape = &each->on->shape;
        info.host_bytes += shape->host_bytes;
        info.device_bytes += shape->device_bytes;
        for_jobs = max_u64(for_jobs, shape->shared_bytes);
        for_peaks = max_u64(for_peaks, events_scratch_bytes(&self->engine.maker, of));
        info.delay = max_u64(info.delay, bank_delay(of, weighed) + held_back);
        info.steady_delay = max_u64(info.steady_delay, bank_steady_delay(of, weighed) + held_back);
        reach = reach_of_both(reach, bank_reach(of, weighed, self->roster.several));
        const uint32_t in_use = members_in_use(of);
        if (in_use > 0 && (info.references == 0 || bank_shortest(of) < info.shortest))
            info.shortest = bank_shortest(of);
        info.references += in_use;
    }
    for (const cross_search *each = self->roster.crosses; each; each = each->next) {
        info.host_bytes += each->host_bytes;
        info.device_bytes += each->device_bytes;
        info.delay = max_u64(info.delay, cross_delay(each) + held_back);
        info.steady_delay = max_u64(info.steady_delay, cross_delay(each) + held_back);
        if (info.references++ == 0 || each->layout.plan.length < info.shortest)
            info.shortest = each->layout.plan.length;
        info.live_references++;
    }
    const uint64_t for_bursts = bursts_ahead(&self->engine.cutter) + held_back;
    info.delay = max_u64(info.delay + reach_delay(reach), for_bursts);
    info.steady_delay = max_u64(info.steady_delay + reach_delay(reach), for_bursts);
    info.host_bytes += for_jobs + for_peaks;
    stream_inform(&self->stream, &info);
    return info;
}

int peaktag_get_info(peaktag *instance, peaktag_info *info) {
    if (!instance)
        return fail_null("peaktag_get_info");
    peaktag_info known;
    TRY(SIZED_READ(peaktag_info, worst_latency_us, &known, info));
    pthread_mutex_lock(&instance->roster.lock);
    known = gather(instance);
    pthread_mutex_unlock(&instance->roster.lock);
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

static void print_rule(const bank *each, const settings *wanted, FILE *out) {
    const bank_plan *plan = &each->plan;
    const needed_height needed = height_at(plan, &each->likest, wanted->pfa);
    const search_job job = {.height = needed.height, .slope = needed.slope};
    (void)fprintf(out, "  threshold %.4g in white noise, or %.1f dB over any noise at the output\n",
                  white_bar(plan, &job, plan->weighing.bands),
                  10 * log10((double)height_for(&job, plan->weighing.bands, 1) / plan->looks));
    (void)fprintf(out, "  weighing  in bins of %.4g Hz\n",
                  wanted->sample_rate / plan->weighing.bins);
}

static void print_bank(const search *one, const settings *wanted, FILE *out) {
    const bank *each = &one->bank;
    const double rate = wanted->sample_rate;
    const bank_plan *plan = &each->plan;
    const frequency_grid *grid = &plan->grid;
    (void)fprintf(out, "\nreferences  %u of %u samples:", members_in_use(each), plan->length);
    for (uint32_t i = 0, shown = 0; i < plan->references && shown <= NAMES_SHOWN; i++)
        if (member_is_in_use(&each->members[i]))
            (void)fprintf(out, " %s", shown++ < NAMES_SHOWN ? each->members[i].name.text : "...");
    if (grid->count == 1)
        (void)fprintf(out, "\n  grid      %.10g Hz only\n", grid->lowest * rate);
    else
        (void)fprintf(out, "\n  grid      %u frequencies, %.10g to %.10g Hz by %.10g\n",
                      grid->count, grid->lowest * rate,
                      grid_frequency(grid, grid->count - 1) * rate, grid_step(grid) * rate);
    if (!plan->best && wanted->pfa > 0)
        print_rule(each, wanted, out);
    (void)fprintf(out, "  method    %s\n  batch     up to %" PRIu64 " samples, %u in flight\n",
                  one->on->shape.method, search_batch(one), one->on->shape.slots);
}

static void print_cross(const cross_search *one, double rate, FILE *out) {
    const cross_layout *layout = &one->layout;
    const cross_plan *plan = &layout->plan;
    const double first = plan->first_bin, last = first + plan->rows - 1;
    (void)fprintf(out, "\nreference   %s: channel %u, in blocks of %u samples every %u\n",
                  one->name.text, plan->channel, plan->length, layout->step);
    (void)fprintf(out, "  lags      %d to %d\n", layout->least, layout->most);
    (void)fprintf(out, "  grid      %u frequencies, %.6g to %.6g Hz by %.6g\n", plan->rows,
                  layout_carrier(layout, first) * rate, layout_carrier(layout, last) * rate,
                  layout_frequency(layout, 1) * rate);
    if (layout->clutter_taps > 0)
        (void)fprintf(out, "  clutter   lags 0 to %u, at %u frequencies within %.4g Hz of 0\n",
                      layout->clutter_taps - 1 - CLUTTER_LEAD, layout_clutter_rows(layout),
                      layout_frequency(layout, layout->clutter_sides * layout->clutter_bins) *
                          rate);
    (void)fprintf(out, "  method    %u batches of %u samples, which lose at most %.2f dB\n",
                  plan->batches, plan->batch,
                  fabs(20 * log10(layout_loss(layout, fmax(-first, last)))));
}

static void print_settings(const settings *wanted, FILE *out) {
    (void)fputc('\n', out);
    for (const setting *row = instance_table; row->key; row++) {
        const long start = ftell(out);
        (void)fprintf(out, "%-16s ", row->key);
        const bool replaced = strcmp(row->key, wanted->pfa > 0 ? "threshold" : "pfa") == 0;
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
    pthread_mutex_lock(&self->roster.lock);
    print_summary(self, out);
    print_stages(&self->stages.on_samples, "samples", out);
    print_stages(&self->stages.on_scores, "scores", out);
    for (const search *each = self->roster.searches; each; each = each->next)
        if (members_in_use(&each->bank) > 0)
            print_bank(each, &wanted, out);
    for (const cross_search *each = self->roster.crosses; each; each = each->next)
        print_cross(each, wanted.sample_rate, out);
    pthread_mutex_unlock(&self->roster.lock);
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
