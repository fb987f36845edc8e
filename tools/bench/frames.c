/* The latency of frames that arrive one at a time. */
#include "tools/bench/rows.h"

enum { BASELINE_FRAMES = 2000 };

typedef struct {
    uint32_t frame, history, length;
    uint32_t references, frequencies;
} frame_case;

static workload open_frames(const bench *self, frame_case size, const char *more) {
    const short_text own =
        formatted("backend=cuda frame=%u history=%u %s", size.frame, size.history, more);
    return workload_open(&(workload_plan){&self->settings, own.text, size.references, size.length,
                                          size.frequencies, 0});
}

static double whole_history_p50(const bench *self, const workload *load, frame_case size,
                                size_t frames) {
    const peaktag_reference wanted = copy_reference(load->instance, 0);
    void *history =
        self->baselines->open_history(size.frame, size.history, wanted.samples, wanted.length);
    const size_t span = (size_t)size.frame * size.history;
    const latency baseline = measure_latency(
        load, &(frame_trial){self->baselines->answer, history, frames, span, false});
    self->baselines->close_history(history);
    free((void *)wanted.samples);
    return baseline.p50;
}

/* A spinning instance would take a core from its baseline, so it is closed first. */
static void compare_frames(const bench *self, frame_case size) {
    const size_t span = (size_t)size.frame * size.history;
    workload load = open_frames(self, size, "report=best wait=spin");
    const latency own = measure_own_latency(&load, self->frames, span, false);
    workload_close(&load);

    load = open_frames(self, size, "report=best wait=sleep");
    const size_t few = self->frames < BASELINE_FRAMES ? self->frames : BASELINE_FRAMES;
    const latency asleep = measure_own_latency(&load, few, span, true);
    const bool is_alone = self->baselines && size.references * size.frequencies == 1;
    const double baseline = is_alone ? whole_history_p50(self, &load, size, few) : 0;
    workload_close(&load);

    load = open_frames(self, size, "spacing=1 wait=spin");
    const latency with_cfar = measure_peak_latency(&load, few / 2 + 1);
    workload_close(&load);

    const short_text name = formatted("frame %u x %u, %u x %u x %u: p50", size.frame, size.history,
                                      size.references, size.length, size.frequencies);
    if (is_alone)
        print_ratio((measured){name.text, own.p50}, (measured){"whole-history cuFFT", baseline},
                    "us", baseline / own.p50);
    else
        printf("%-38s %8.4g us\n", name.text, own.p50);
    print_figure("p99.9", own.p999, "us");
    print_figure(formatted("worst of %zu (%zu over 1 ms)", self->frames, own.late).text, own.worst,
                 "us");
    print_figure("longest stall of the host itself", own.stall, "us");
    print_figure(formatted("wait = sleep: p99 (p50 %.0f)", asleep.p50).text, asleep.p99, "us");
    print_figure("peaks, by the default pfa: p50", with_cfar.p50, "us");
}

void bench_frame(const bench *self) {
    compare_frames(self, (frame_case){512, 256, 4096, 1, 1});
    compare_frames(self, (frame_case){128, 16, 1024, 1, 1});
}

void bench_grids(const bench *self) {
    compare_frames(self, (frame_case){512, 256, 1024, 32, 41});
    compare_frames(self, (frame_case){512, 256, 4096, 1, 41});
}

void bench_long(const bench *self) {
    compare_frames(self, (frame_case){512, 256, 131072, 1, 1});
}
