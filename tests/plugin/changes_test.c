/* A live stream: time stamps, changes while it runs, many channels, and looking back. */
#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>

#include "tests/support/definition.h"

TestSuite(changes, .timeout = PATIENCE);

static void push_all(peaktag *instance, const scene *signal) {
    size_t taken = 0;
    cr_assert_eq(peaktag_push(instance, signal->samples, signal->count, &taken), PEAKTAG_OK);
    cr_assert_eq(taken, signal->count);
}

static void mark(peaktag *instance, uint32_t flags, uint64_t lost, int64_t time_ns) {
    cr_assert_eq(
        peaktag_mark_next(instance, &(peaktag_mark){sizeof(peaktag_mark), flags, lost, time_ns}),
        PEAKTAG_OK);
}

static size_t drain_into(peaktag *instance, peaktag_event *events) {
    peaktag_output out = {
        .size = sizeof out, .events = events, .max_events = 8, .event_size = sizeof *events};
    peaktag_drain(instance);
    while (peaktag_pull(instance, &out, PEAKTAG_FOREVER) == PEAKTAG_OK)
        out.events += out.event_count;
    return (size_t)(out.events - events);
}

/* 3,000 samples with a burst at 1,000, which scores about a half. */
static scene one_burst(void) {
    scene signal = scene_create(130, 3000, 1, 1);
    scene_plant(&signal, 0, scene_add_reference(&signal, 200), 1000, 1, 0);
    return signal;
}

/* A sample at 30.72 MS/s lasts 3125 / 96 ns. */
ON_EVERY_BACKEND(changes, time_is_exact_after_days_and_after_a_gap) {
    const int64_t start = 1798190000123456789, month = 30LL * 86400 * 30720000;
    scene signal = one_burst();
    peaktag *instance = trial_open(&(trial){backend, .more = "sample_rate=30.72e6"}, &signal);
    mark(instance, PEAKTAG_MARK_TIME, 0, start);
    push_all(instance, &signal);
    mark(instance, PEAKTAG_MARK_TIME, 0, start + 3000 * 3125 / 96); /* which agrees */
    push_all(instance, &signal);
    mark(instance, PEAKTAG_MARK_GAP, month, 0);
    push_all(instance, &signal);
    mark(instance, PEAKTAG_MARK_TIME, 0, 5); /* which does not */
    push_all(instance, &signal);
    peaktag_event events[16];
    cr_assert_eq(drain_into(instance, events), 6);
    for (size_t i = 0; i < 4; i++)
        cr_assert_eq(events[i].time_ns, start + ((int64_t)events[i].offset * 3125 + 48) / 96);
    cr_assert_eq(events[3].offset, month + 7000);
    cr_assert_eq(events[4].kind, PEAKTAG_EVENT_GAP);
    cr_assert(events[5].has_time && events[5].time_ns == 5 + 32552);
    peaktag_close(instance);
    scene_free(&signal);
}

/* The stamps gain 270 ns in each 3 ms, or 90 ppm. Nothing is pulled until all have been given. */
ON_EVERY_BACKEND(changes, times_follow_a_drifting_clock_without_a_gap) {
    scene signal = one_burst();
    peaktag *instance = trial_open(&(trial){backend, .more = "sample_rate=1e6"}, &signal);
    for (int64_t i = 0; i < 8; i++) {
        mark(instance, PEAKTAG_MARK_TIME, 0, i * 3000270);
        push_all(instance, &signal);
    }
    peaktag_event events[16];
    cr_assert_eq(drain_into(instance, events), 8);
    for (int64_t i = 0; i < 8; i++) {
        cr_assert(events[i].kind == PEAKTAG_EVENT_PEAK && events[i].has_time);
        cr_assert_eq(events[i].time_ns, i * 3000000 + 1000000 + i / 2 * 540);
    }
    peaktag_close(instance);
    scene_free(&signal);
}

ON_EVERY_BACKEND(changes, the_threshold_changes_from_the_sample_that_it_says) {
    scene signal = one_burst();
    peaktag *instance = trial_open(&(trial){backend}, &signal);
    const char *changes[] = {"threshold=0.9", "pfa=1e-12", "threshold = 0.3"};
    for (size_t i = 0; i < 3; i++) {
        uint64_t from = 1;
        cr_assert_eq(peaktag_set(instance, changes[i], &from), PEAKTAG_OK);
        cr_assert_eq(from, 3000 * i);
        push_all(instance, &signal);
    }
    expect_error(peaktag_set(instance, "spacing=4", NULL), PEAKTAG_ERROR_SETTINGS,
                 "only threshold and pfa");
    expect_error(peaktag_set(instance, "pfa=2", NULL), PEAKTAG_ERROR_SETTINGS, "pfa cannot be 2");
    peaktag_event events[16];
    cr_assert_eq(drain_into(instance, events), 2);
    cr_assert(events[0].offset == 4000 && events[1].offset == 7000);
    peaktag_close(instance);
    scene_free(&signal);
}

ON_EVERY_BACKEND(changes, references_are_added_replaced_and_removed) {
    scene signal = one_burst();
    peaktag *instance = trial_open(&(trial){backend}, &signal);
    const scene_reference *other = scene_add_reference(&signal, 333);
    scene_plant(&signal, 0, other, 2000, 1, 0);
    const peaktag_reference changes[] = {
        {sizeof *changes, "new", (const float *)other->samples, 333},
        {sizeof *changes, "r0", (const float *)other->samples, 300},
        {sizeof *changes, "new", NULL, 0},
    };
    for (size_t i = 0; i < 3; i++) {
        push_all(instance, &signal);
        cr_assert_eq(peaktag_set_reference(instance, &changes[i], NULL), PEAKTAG_OK);
    }
    expect_error(peaktag_set_reference(instance, &changes[2], NULL), PEAKTAG_ERROR_SETTINGS,
                 "no \"new\"");
    push_all(instance, &signal);
    peaktag_event events[16];
    cr_assert_eq(drain_into(instance, events), 6);
    const uint64_t offsets[] = {1000, 4000, 5000, 8000, 8000, 11000};
    const char *names[] = {"r0", "r0", "new", "r0", "new", "r0"};
    for (size_t i = 0; i < 6; i++)
        cr_assert(events[i].offset == offsets[i] && strcmp(events[i].reference, names[i]) == 0);
    peaktag_close(instance);
    scene_free(&signal);
}

/* Whitening must neither take the room of added references, nor read samples that are gone. */
ON_FAST_BACKENDS(changes, a_late_reference_may_be_far_longer_than_the_history) {
    const uint32_t histories[] = {1, 256}, lengths[] = {50000, 190000};
    for (size_t i = 0; i < 2; i++) {
        scene signal = scene_create(135, 1500000, 1, 1);
        scene_add_reference(&signal, 64);
        scene_reference *late = scene_add_reference(&signal, lengths[i]);
        late->added_at = 1000;
        for (size_t n = 0; n < signal.count; n++)
            signal.samples[n] += (float complex)(n < 900000 ? 0 : 100 * cexp(0.3 * I * (double)n));
        scene_plant(&signal, 0, late, 600000, 0.05, 0);
        scene_plant(&signal, 0, late, 1200000, 0.05, 0);
        outcome found =
            trial_run(&(trial){backend, .history = histories[i], .more = "threads=1"}, &signal);
        cr_assert(found.count == 2 && outcome_peak_at(&found, 600000) &&
                  outcome_peak_at(&found, 1200000));
        outcome_free(&found);
        scene_free(&signal);
    }
}

ON_EVERY_BACKEND(changes, sixty_four_channels) {
    scene signal = scene_create(131, 3000, 64, 0.1);
    const scene_reference *sync = scene_add_reference(&signal, 100);
    for (uint32_t channel = 0; channel < 64; channel++)
        scene_plant(&signal, channel, sync, 1000 + 10 * channel, 0.3 * cexp(0.1 * I * channel), 0);
    cr_assert_eq(
        definition_holds(&(trial){backend, "ci16", .threshold = 0.5, .scores = true}, &signal), 64);
    scene_free(&signal);
}

static peaktag_reference as_given(const scene_reference *known) {
    return (peaktag_reference){sizeof(peaktag_reference), known->name,
                               (const float *)known->samples, known->length};
}

ON_EVERY_BACKEND(changes, looking_back_finds_what_is_still_in_the_history) {
    scene signal = scene_create(132, 30000, 1, 1);
    scene_add_reference(&signal, 64);
    const trial settings = {backend, .history = 19, .lowest = -3e3, .highest = 3e3};
    peaktag *instance = trial_open(&settings, &signal);
    const scene_reference *late = scene_add_reference(&signal, 500);
    const size_t places[] = {5000, 30000 - 20 * 512, 25000, 29500};
    for (size_t i = 0; i < 4; i++)
        scene_plant(&signal, 0, late, places[i], 1, 2e-3);
    const peaktag_reference wanted = as_given(late);
    peaktag_event events[2];
    peaktag_lookback asked = {sizeof asked, &wanted, .events = events, .max_events = 2,
                              .event_size = sizeof *events};
    cr_assert(peaktag_look_back(instance, &asked) == PEAKTAG_OK && asked.lags == 0);

    outcome found = trial_run_on(&settings, &signal, instance);
    cr_assert_eq(peaktag_look_back(instance, &asked), PEAKTAG_OK, "%s", peaktag_last_error());
    cr_assert(asked.offset == places[1] && asked.lags == 20 * 512 - 499);
    cr_assert(asked.peaks == 3 && asked.event_count == 2);
    cr_assert(events[0].offset == places[1] && events[1].offset == places[2]);
    cr_assert_float_eq(events[1].frequency, 2e3, 100);
    cr_assert_str_eq(events[1].reference, "r1");

    float surface[7][50];
    asked = (peaktag_lookback){sizeof asked,        &wanted,       24950,          599,
                               .surface = *surface, .columns = 50, .max_cells = 50};
    expect_error(peaktag_look_back(instance, &asked), PEAKTAG_ERROR_USAGE, "rows");
    asked.max_cells = sizeof surface / sizeof(float);
    asked.columns = asked.max_cells / asked.frequencies;
    cr_assert_eq(peaktag_look_back(instance, &asked), PEAKTAG_OK, "%s", peaktag_last_error());
    for (size_t bin = 0; bin < asked.frequencies; bin++) {
        for (size_t column = 0; column < asked.columns; column++) {
            double highest = 0;
            for (size_t n = column * asked.column_lags;
                 n < (column + 1) * asked.column_lags && n < 100; n++)
                highest = fmax(highest,
                               definition_score(&signal, 0, late, 24950 + n,
                                                (asked.lowest + (double)bin * asked.step) / RATE));
            cr_assert(definition_agrees(&signal, 0, 24950 + column * asked.column_lags,
                                        asked.surface[bin * asked.columns + column], highest));
        }
    }
    peaktag_close(instance);
    outcome_free(&found);
    scene_free(&signal);
}

typedef struct {
    peaktag *instance;
    peaktag_reference wanted;
    atomic_bool stop;
    size_t periods, wrong;
} looker;

/* The signal has a burst every 1,000 samples. */
static void *keep_looking(void *argument) {
    looker *self = argument;
    for (; !atomic_load(&self->stop) || self->periods == 0; self->periods++) {
        peaktag_event event;
        peaktag_lookback asked = {sizeof asked, &self->wanted, .events = &event, .max_events = 1,
                                  .event_size = sizeof event};
        self->wrong +=
            peaktag_look_back(self->instance, &asked) != PEAKTAG_OK ||
            asked.peaks != (asked.offset + asked.lags + 999) / 1000 - (asked.offset + 999) / 1000;
    }
    return NULL;
}

ON_EVERY_BACKEND(changes, the_stream_goes_on_while_another_thread_periods_back) {
    scene signal = scene_create(133, 600000, 1, 0.5);
    const scene_reference *sync = scene_add_reference(&signal, 100);
    for (size_t place = 0; place < signal.count; place += 1000)
        scene_plant(&signal, 0, sync, place, 1, 0);
    const trial settings = {backend,     .threshold = 0.5, .history = 20,
                            .push = 512, .paced = true,    .more = "wait=spin"};
    looker other = {trial_open(&settings, &signal), as_given(sync)};
    pthread_t thread;
    pthread_create(&thread, NULL, keep_looking, &other);
    outcome found = trial_run_on(&settings, &signal, other.instance);
    atomic_store(&other.stop, true);
    pthread_join(thread, NULL);
    cr_assert_eq(found.count, 600);
    cr_assert_eq(other.wrong, 0);
    peaktag_close(other.instance);
    outcome_free(&found);
    scene_free(&signal);
}

/* Runs the usual loop until it has been woken with nothing to pull. With no reference of its own,
 * the stream outruns the look-backs and fills the ring. */
static void expect_waking_after_a_look_back(bool polls) {
    scene signal = scene_create(134, 101000, 1, 0.5);
    const scene_reference *sync = scene_add_reference(&signal, 100);
    for (size_t place = 0; place < signal.count; place += 1000)
        scene_plant(&signal, 0, sync, place, 1, 0);
    const trial settings = {"backend=liquid", .threshold = 0.5, .history = 1000};
    looker other = {trial_open(&settings, &signal), as_given(sync)};
    const peaktag_reference removed = {sizeof removed, sync->name};
    cr_assert_eq(peaktag_set_reference(other.instance, &removed, NULL), PEAKTAG_OK);
    struct pollfd ready = {polls ? peaktag_fd(other.instance) : -1, POLLIN};
    pthread_t thread;
    pthread_create(&thread, NULL, keep_looking, &other);

    peaktag_event event;
    peaktag_output out = {sizeof out, &event, 1, sizeof event};
    size_t pushed = 0;
    for (size_t taken = 1; taken > 0 || out.sample_count > 0; pushed += taken) {
        const size_t place = pushed % signal.count;
        peaktag_push(other.instance, signal.samples + place, signal.count - place, &taken);
        if (taken == 0 && polls)
            cr_assert_eq(poll(&ready, 1, -1), 1);
        if (peaktag_pull(other.instance, &out, taken > 0 || polls ? 0 : PEAKTAG_FOREVER) < 0)
            cr_assert_fail("%s", peaktag_last_error());
    }
    atomic_store(&other.stop, true);
    pthread_join(thread, NULL);
    cr_assert_eq(other.wrong, 0);

    void *space = NULL;
    size_t room = 0;
    cr_assert(peaktag_reserve(other.instance, &space, &room) == PEAKTAG_OK && room > 0);
    peaktag_drain(other.instance);
    while (peaktag_pull(other.instance, &out, PEAKTAG_FOREVER) == PEAKTAG_OK)
        continue;
    cr_assert_eq(out.horizon, pushed);
    peaktag_close(other.instance);
    scene_free(&signal);
}

Test(changes, a_pull_returns_when_a_look_back_stops_holding_the_sink_back) {
    expect_waking_after_a_look_back(false);
}

Test(changes, a_poll_returns_when_a_look_back_stops_holding_the_sink_back) {
    expect_waking_after_a_look_back(true);
}
