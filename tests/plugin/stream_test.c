/* The sink and source sides of the ABI: loans, back pressure, polling, draining and resetting. */
#include <poll.h>
#include <pthread.h>

#include "tests/support/definition.h"

TestSuite(stream, .timeout = PATIENCE);

static scene signal;
static peaktag *instance;
static peaktag_event events[8];
static peaktag_output out = {
    .size = sizeof out, .events = events, .max_events = 8, .event_size = sizeof *events};

/* 4,096 samples with a burst at 1,000. */
static void start(const char *backend) {
    signal = scene_create(30, 4096, 1, 0.1);
    scene_plant(&signal, 0, scene_add_reference(&signal, 64), 1000, 1, 0);
    instance = trial_open(&(trial){backend, .threshold = 0.5}, &signal);
}

static void finish(void) {
    peaktag_close(instance);
    scene_free(&signal);
}

static size_t push(size_t count) {
    size_t taken = 0;
    cr_assert_eq(peaktag_push(instance, signal.samples, count, &taken), PEAKTAG_OK);
    return taken;
}

static peaktag_event next_event(void) {
    out.max_events = 1;
    do
        cr_assert_eq(peaktag_pull(instance, &out, PEAKTAG_FOREVER), PEAKTAG_OK);
    while (out.event_count == 0);
    return events[0];
}

static size_t events_to_the_end(void) {
    size_t count = 0;
    peaktag_drain(instance);
    while (peaktag_pull(instance, &out, PEAKTAG_FOREVER) == PEAKTAG_OK)
        count += out.event_count;
    return count;
}

ON_EVERY_BACKEND(stream, a_driver_writes_straight_into_the_ring) {
    start(backend);
    void *space = NULL;
    size_t room = 0;
    cr_assert_eq(peaktag_reserve(instance, &space, &room), PEAKTAG_OK);
    cr_assert_geq(room, 2048);
    memcpy(space, signal.samples, 2048 * sizeof *signal.samples);
    expect_error(peaktag_commit(instance, room + 1), PEAKTAG_ERROR_USAGE, "reserved");
    cr_assert_eq(peaktag_commit(instance, 2048), PEAKTAG_OK);
    cr_assert_eq(next_event().offset, 1000);
    finish();
}

ON_EVERY_BACKEND(stream, a_caller_that_does_not_pull_is_held_back_and_loses_nothing) {
    start(backend);
    size_t pushes = 0, taken = 0;
    while ((taken = push(4096)) == 4096)
        pushes++;
    cr_assert_eq(push(1), 0);
    peaktag_info info = {.size = sizeof info};
    peaktag_get_info(instance, &info);
    cr_assert_eq(info.stalls, 1);
    cr_assert_eq(info.samples, pushes * 4096 + taken);
    cr_assert_eq(events_to_the_end(), pushes + (taken >= 1064));
    finish();
}

ON_EVERY_BACKEND(stream, a_paused_stream_gives_up_its_partial_frame) {
    start(backend);
    push(1200);
    cr_assert_eq(next_event().offset, 1000);
    finish();
}

ON_EVERY_BACKEND(stream, indices_go_on_after_a_drain_and_start_again_after_a_reset) {
    start(backend);
    push(1032);
    cr_assert_eq(events_to_the_end(), 0);
    cr_assert_eq(out.horizon, 1032);
    push(4096);
    cr_assert_eq(next_event().offset, 2032);
    push(4096);
    cr_assert_eq(peaktag_reset(instance), PEAKTAG_OK);
    push(4096);
    cr_assert_eq(next_event().offset, 1000);
    cr_assert_eq(events_to_the_end(), 0);
    finish();
}

Test(stream, the_descriptor_is_readable_only_with_something_to_pull) {
    start("backend=liquid");
    struct pollfd ready = {peaktag_fd(instance), POLLIN, 0};
    cr_assert_eq(poll(&ready, 1, 0), 0);
    push(4096);
    while (out.horizon < 4096 - 63 - 3) { /* a fit may move a tag 3 samples back */
        cr_assert_eq(poll(&ready, 1, 60000), 1);
        peaktag_pull(instance, &out, 0);
        cr_assert_gt(out.sample_count, 0);
    }
    cr_assert_eq(poll(&ready, 1, 20), 0);
    finish();
}

static void *push_many(void *count) {
    for (size_t left = *(size_t *)count * 4096, taken = 0; left > 0; left -= taken) {
        const size_t done = (4096 - left % 4096) % 4096;
        peaktag_push(instance, signal.samples + done, 4096 - done, &taken);
    }
    peaktag_drain(instance);
    return NULL;
}

ON_FAST_BACKENDS(stream, the_sink_and_the_source_may_be_two_threads) {
    start(backend);
    size_t bursts = 2000;
    pthread_t sink;
    pthread_create(&sink, NULL, push_many, &bursts);
    for (size_t i = 0; i < bursts; i++)
        if (next_event().offset != 1000 + i * 4096)
            cr_assert_fail("burst %zu is at %lu", i, events[0].offset);
    pthread_join(sink, NULL);
    cr_assert_eq(events_to_the_end(), 0);
    finish();
}

/* Returns NULL if each of its instances found the burst. */
static void *open_and_close(void *backend) {
    const size_t rounds = strstr(backend, "cuda.") || strstr(backend, "cpu") ? 10 : 125;
    size_t missed = 0, taken = 0;
    for (size_t round = 0; round < rounds; round++) {
        peaktag *own =
            trial_open(&(trial){backend, .threshold = 0.5, .more = "threads=1"}, &signal);
        peaktag_event peak = {0};
        peaktag_output got = {
            .size = sizeof got, .events = &peak, .max_events = 1, .event_size = sizeof peak};
        peaktag_push(own, signal.samples, signal.count, &taken);
        while (peaktag_pull(own, &got, PEAKTAG_FOREVER) == PEAKTAG_OK && got.event_count == 0)
            continue;
        missed += peak.offset != 1000;
        peaktag_push(own, signal.samples, signal.count, &taken); /* closed with work in flight */
        peaktag_close(own);
    }
    return missed ? backend : NULL;
}

ON_EVERY_BACKEND(stream, eight_threads_open_and_close_instances) {
    start(backend);
    pthread_t threads[8];
    for (size_t i = 0; i < 8; i++)
        pthread_create(&threads[i], NULL, open_and_close, (void *)backend);
    for (size_t i = 0; i < 8; i++) {
        void *missed = NULL;
        pthread_join(threads[i], &missed);
        cr_assert_null(missed);
    }
    finish();
}

/* Every lag is a peak here, so the event queue fills too. A deadlock shows as the time limit. */
ON_EVERY_BACKEND(stream, no_order_of_calls_deadlocks) {
    start(backend);
    peaktag_close(instance);
    instance = trial_open(&(trial){backend, .threshold = 1e-12, .spacing = 1}, &signal);
    size_t lags = 0, unbroken = 0, found = 0;
    for (int call = 0; call < 300; call++) {
        const size_t choice = scene_below(&signal, 20);
        if (choice < 10) {
            const size_t taken = push(scene_below(&signal, 4096));
            lags += taken - (unbroken < 63 ? (taken < 63 - unbroken ? taken : 63 - unbroken) : 0);
            unbroken += taken;
        } else if (choice < 16) {
            cr_assert_geq(peaktag_pull(instance, &out, 100), PEAKTAG_OK);
            found += out.event_count;
        } else if (choice < 18) {
            peaktag_drain(instance);
            unbroken = 0;
        } else {
            if (choice == 18)
                cr_assert_eq(found + events_to_the_end(), lags);
            cr_assert_eq(peaktag_reset(instance), PEAKTAG_OK);
            lags = unbroken = found = 0;
        }
    }
    finish();
}

Test(stream, wrong_arguments_are_named_and_change_nothing) {
    start("backend=liquid");
    size_t taken = 0;
    expect_error(peaktag_push(instance, NULL, 1, &taken), PEAKTAG_ERROR_USAGE, "NULL");
    expect_error(peaktag_pull(instance, &(peaktag_output){.size = 8}, 0), PEAKTAG_ERROR_USAGE,
                 "size");
    expect_error(peaktag_pull(instance, &(peaktag_output){.size = sizeof out}, 0),
                 PEAKTAG_ERROR_USAGE, "max_events");
    const peaktag_mark unknown = {.size = sizeof unknown, .flags = 64};
    expect_error(peaktag_mark_next(instance, &unknown), PEAKTAG_ERROR_USAGE, "flags");
    push(4096);
    cr_assert_eq(next_event().offset, 1000);
    finish();
}

Test(stream, a_caller_built_with_longer_structs_gets_zeros_in_what_is_new) {
    start("backend=liquid");
    struct {
        peaktag_event known;
        uint64_t added;
    } longer[2] = {{.added = 1}, {.added = 1}};
    out.events = &longer->known;
    out.event_size = sizeof *longer;
    push(4096);
    next_event();
    cr_assert_eq(longer[0].known.offset, 1000);
    cr_assert_eq(longer[0].added, 0);
    finish();
}
