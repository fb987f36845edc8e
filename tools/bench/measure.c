#include "tools/bench/measure.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

enum { EVENTS_AT_A_TIME = 1024, EVENTS_IN_FRAME = 64, PUSH_BYTES = 2 << 20, WARM_FRAMES = 300 };

typedef struct {
    const workload *load;
    feeding by;
    uint64_t fed, found;
    peaktag_event events[EVENTS_AT_A_TIME];
} run;

static size_t feed(run *self) {
    const workload *load = self->load;
    const size_t bytes = load->info.sample_bytes, place = self->fed % load->loop;
    const char *next = (const char *)load->signal + place * bytes;
    size_t count = MIN(load->loop - place, PUSH_BYTES / bytes), room = 0;
    if (self->by == FEED_BY_PUSH) {
        require(peaktag_push(load->instance, next, count, &count));
    } else {
        void *space = NULL;
        require(peaktag_reserve(load->instance, &space, &room));
        count = MIN(count, room);
        if (self->fed < load->info.ring)
            memcpy(space, next, count * bytes);
        require(peaktag_commit(load->instance, count));
    }
    self->fed += count;
    return count;
}

static bool is_planted(const workload *load, const peaktag_event *event) {
    return (event->offset - FIRST_BURST + load->leeway) % load->apart <= 2 * load->leeway;
}

static int take_events(run *self, int64_t timeout_us) {
    peaktag_output out = output_for(self->events, EVENTS_AT_A_TIME);
    const int code = peaktag_pull(self->load->instance, &out, timeout_us);
    require(code);
    for (size_t i = 0; i < out.event_count; i++)
        self->found += is_planted(self->load, &self->events[i]);
    return code;
}

/* Feeds until both the time and the count are reached, and then drains. */
static void search(run *self, double until, uint64_t samples) {
    const workload *load = self->load;
    const uint64_t first = self->fed;
    self->found = 0;
    while (self->fed < first + samples || seconds_now() < until)
        take_events(self, feed(self) > 0 ? 0 : PEAKTAG_FOREVER);
    require(peaktag_drain(load->instance));
    while (take_events(self, PEAKTAG_FOREVER) == PEAKTAG_OK)
        continue;
    const uint64_t begun = (first + load->apart - 1) / load->apart;
    const uint64_t ended =
        (self->fed + load->apart - FIRST_BURST - MAX(load->length, load->info.shortest)) /
        load->apart;
    const uint64_t due = ended > begun ? (ended - begun) * load->per_burst : 0;
    if (self->found < due)
        exit_running("the benchmark found %lu of %lu planted bursts", self->found, due);
}

double measure_rate(const workload *load, feeding by, double seconds) {
    run self = {.load = load, .by = by, .fed = load->info.samples};
    const uint64_t one_burst = FIRST_BURST + load->info.shortest;
    search(&self, seconds_now() + seconds / 8, by == FEED_BY_COMMIT ? load->info.ring : one_burst);
    const uint64_t warm = self.fed;
    const double start = seconds_now();
    search(&self, start + seconds, 4 * one_burst);
    return (double)(self.fed - warm) / (seconds_now() - start);
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Returns the longest time between two readings of the clock. */
static double wait_until(double time, bool sleeps) {
    if (sleeps)
        sleep_until(time);
    double longest = 0;
    for (double last = seconds_now(); last < time;) {
        const double now = seconds_now();
        longest = fmax(longest, now - last);
        last = now;
    }
    return longest;
}

static latency summarise(double *times, size_t count) {
    qsort(times, count, sizeof *times, by_value);
    latency all = {.p50 = times[count / 2],
                   .p99 = times[count * 99 / 100],
                   .p999 = times[count * 999 / 1000],
                   .worst = times[count - 1]};
    for (size_t i = 0; i < count; i++)
        all.late += times[i] > 1000;
    return all;
}

latency measure_latency(const workload *load, const frame_trial *trial) {
    const size_t frame = load->info.frame;
    double *times = allocate(WARM_FRAMES + trial->frames, sizeof *times), start = seconds_now();
    double stall = 0;
    for (size_t j = 0; j < WARM_FRAMES + trial->frames; j++) {
        stall = fmax(stall, wait_until(start + 1e-3, trial->sleeps));
        const size_t place = j * frame % load->loop, end = place % load->apart + frame;
        start = seconds_now();
        const uint32_t best =
            trial->answer(trial->context, (const float *)load->signal + 2 * place);
        times[j] = (seconds_now() - start) * 1e6;
        const size_t burst_end = FIRST_BURST + load->length;
        if (trial->span > 0 && end >= burst_end && end - frame < burst_end &&
            best != FIRST_BURST % trial->span)
            exit_running("the benchmark's frame %zu did not find its burst", j);
    }
    latency all = summarise(times + WARM_FRAMES, trial->frames);
    all.stall = stall * 1e6;
    free(times);
    return all;
}

typedef struct {
    const workload *load;
    size_t span;
    uint64_t pushed, answered;
} own_frames;

/* Pulls until the horizon reaches `index`, and returns the event with the highest score. */
static peaktag_event best_before(const workload *load, uint64_t index) {
    peaktag_event events[EVENTS_IN_FRAME], best = {0};
    peaktag_output out = output_for(events, EVENTS_IN_FRAME);
    while (out.horizon < index) {
        require(peaktag_pull(load->instance, &out, PEAKTAG_FOREVER));
        for (size_t i = 0; i < out.event_count; i++)
            best = events[i].score >= best.score ? events[i] : best;
    }
    return best;
}

/* Stages that delay the samples need that many past the frame's end, so the pushes run ahead. */
static uint32_t answer_frame(void *context, const float *frame) {
    (void)frame;
    own_frames *self = context;
    const workload *load = self->load;
    const peaktag_info *info = &load->info;
    self->answered += info->frame;
    const uint64_t due = self->answered + info->delay - (info->frame - 1);
    for (size_t taken = 1; self->pushed < due && taken > 0; self->pushed += taken) {
        const size_t place = self->pushed % load->loop;
        require(peaktag_push(load->instance, (const float *)load->signal + 2 * place,
                             MIN(due - self->pushed, load->loop - place), &taken));
    }
    const peaktag_event best =
        self->pushed == due ? best_before(load, self->answered) : (peaktag_event){0};
    if (self->pushed < due ||
        (self->answered >= info->shortest && (best.frame + 1) * info->frame != self->answered))
        exit_running("the benchmark lost a frame, or its answer");
    return (uint32_t)(best.offset % self->span);
}

latency measure_own_latency(const workload *load, size_t frames, size_t span, bool sleeps) {
    own_frames own = {load, span, 0, 0};
    return measure_latency(load, &(frame_trial){answer_frame, &own, frames, span, sleeps});
}

/* Returns once every event that this frame makes final has been pulled. */
static uint32_t await_peaks(void *context, const float *frame) {
    own_frames *self = context;
    const peaktag_info *info = &self->load->info;
    size_t taken = 0;
    require(peaktag_push(self->load->instance, frame, info->frame, &taken));
    self->pushed += taken;
    if (self->pushed > info->delay)
        self->answered +=
            best_before(self->load, self->pushed - info->steady_delay).offset == FIRST_BURST;
    return 0;
}

latency measure_peak_latency(const workload *load, size_t frames) {
    own_frames own = {load, 0, 0, 0};
    const latency all = measure_latency(load, &(frame_trial){await_peaks, &own, frames, 0, false});
    if (own.answered == 0)
        exit_running("the benchmark did not find its first burst");
    return all;
}

double measure_idling(void) {
    const clock_t before = clock();
    wait_until(seconds_now() + 1, true);
    return (double)(clock() - before) / CLOCKS_PER_SEC;
}

effort measure_effort(const workload *load, feeding by, double seconds) {
    const double start = seconds_now();
    const clock_t before = clock();
    const double rate = measure_rate(load, by, seconds);
    return (effort){rate, (double)(clock() - before) / CLOCKS_PER_SEC / (seconds_now() - start)};
}
