/* The search's speed and false-alarm rate in noise that is not white. */
#include <math.h>
#include <string.h>
#include <time.h>

#include "tools/bench/rows.h"

enum { SYMBOL = 4, FALSE_REFERENCES = 2048, FALSE_DUE = 100, CHUNK = 1 << 20 };

static effort effort_of(const bench *self, workload_plan plan, feeding by, const char *setting) {
    const short_text own = formatted("%s %s", plan.own, setting);
    plan.own = own.text;
    workload load = workload_open(&plan);
    effort all = measure_effort(&load, by, self->seconds);
    all.rate /= 1e6;
    workload_close(&load);
    return all;
}

static void compare_noises(const bench *self, const char *row, workload_plan plan) {
    const bool on_gpu = strstr(plan.own, "cuda");
    const feeding by = on_gpu ? FEED_BY_COMMIT : FEED_BY_PUSH;
    plan.settings = &self->settings;
    plan.symbol = SYMBOL;
    const measured white = {"white noise", effort_of(self, plan, by, "").rate};
    const measured fixed = {"threshold = 0.5", effort_of(self, plan, by, "threshold=0.5").rate};
    print_rates((measured){row, white.figure}, fixed, "MS/s");
    const measured no_dc = {"  remove_dc", effort_of(self, plan, by, "remove_dc=true").rate};
    print_rates(no_dc, white, "MS/s");
    double cores = 0;
    for (plan.noise = NOISE_WHITE + 1; plan.noise < NOISE_KINDS; plan.noise++) {
        const short_text name = formatted("  %s", noise_name(plan.noise));
        const effort own = effort_of(self, plan, by, "");
        print_rates((measured){name.text, own.rate}, white, "MS/s");
        cores = fmax(cores, own.cores);
    }
    if (on_gpu)
        print_figure("the most of the host that is busy", cores, "cores");
}

void bench_air(const bench *self) {
    if (self->baselines) {
        compare_noises(self, "bank 32 x 1024 x 41", bank_with("backend=cuda"));
        compare_noises(self, "preamble 256, commit", preamble_with("backend=cuda"));
    }
    compare_noises(self, "cpu, bank 32 x 1024 x 41", bank_with("backend=cpu"));
    compare_noises(self, "cpu, one thread, 1024 x 41",
                   (workload_plan){NULL, "backend=cpu threads=1", 1, 1024, 41});
    compare_noises(self, "cpu, preamble 256", preamble_with("backend=cpu"));
    compare_noises(self, "cpu, one thread, preamble 256", preamble_with("backend=cpu threads=1"));
}

static int take_peaks(peaktag *instance, int64_t timeout_us) {
    peaktag_event events[64];
    peaktag_output out = output_for(events, 64);
    const int code = peaktag_pull(instance, &out, timeout_us);
    require(code);
    return code;
}

/* Returns the false peaks per sample and reference. The noise never repeats. */
static double false_rate(workload *load, noise_kind kind, size_t chunks) {
    float complex *samples = allocate(CHUNK, sizeof *samples);
    require(peaktag_reset(load->instance));
    for (size_t chunk = 0; chunk < chunks; chunk++) {
        noise_fill(samples, CHUNK, kind, (chunk + 3) << 32);
        for (size_t done = 0, taken = 0; done < CHUNK; done += taken) {
            require(peaktag_push(load->instance, samples + done, CHUNK - done, &taken));
            take_peaks(load->instance, taken > 0 ? 0 : PEAKTAG_FOREVER);
        }
    }
    require(peaktag_drain(load->instance));
    while (take_peaks(load->instance, PEAKTAG_FOREVER) == PEAKTAG_OK)
        continue;
    free(samples);
    peaktag_get_info(load->instance, &load->info);
    return (double)load->info.peaks / (double)load->info.samples / load->info.references;
}

void bench_false(const bench *self) {
    const short_text given = setting_of(&self->settings, "pfa");
    const double pfa = *given.text ? strtod(given.text, NULL) : 1e-9;
    const size_t chunks = (size_t)ceil(FALSE_DUE / pfa / FALSE_REFERENCES / CHUNK);
    for (uint32_t length = 1024; length >= 256; length /= 4) {
        workload load;
        require(workload_try_open(&load,
                                  &(workload_plan){&self->settings, "format=cf32", FALSE_REFERENCES,
                                                   length, 1, .symbol = SYMBOL}));
        printf("false peaks: %d references of %u symbols, %.3g lags in all, %.0f due\n",
               FALSE_REFERENCES, length / SYMBOL, (double)chunks * CHUNK * FALSE_REFERENCES,
               pfa * (double)chunks * CHUNK * FALSE_REFERENCES);
        for (noise_kind kind = NOISE_WHITE; kind < NOISE_KINDS; kind++)
            print_figure(noise_name(kind), false_rate(&load, kind, chunks) / pfa, "of pfa");
        workload_close(&load);
    }
}
