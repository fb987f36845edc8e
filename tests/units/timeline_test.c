/* The map from positions to indices and times. A sample lasts 1,000 ns. */
#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

#include "plugin/input/timeline.h"

TestSuite(timeline, .timeout = 60);

enum { START = 7000 };

static void expect_span(const timeline *map, uint64_t number, uint64_t position, uint64_t begin,
                        uint64_t end, bool closed) {
    const span in = timeline_span(map, number);
    cr_assert(in.origin + in.begin == position && in.begin == begin && in.end == end &&
                  in.closed == closed,
              "stretch %lu has %lu to %lu", number, in.begin, in.end);
}

Test(timeline, gaps_move_the_index_and_not_the_position) {
    timeline map = {.sample_rate = 1e6, .written = START};
    timeline_add(&map, 60);
    timeline_add(&map, 40);
    expect_span(&map, 0, START, 0, 100, false);
    timeline_mark_gap(&map, 5);
    timeline_mark_gap(&map, 1ULL << 40); /* which is the same gap, as nothing came between */
    timeline_add(&map, 10);
    timeline_close(&map);
    timeline_add(&map, 1);
    const uint64_t lost = (1ULL << 40) + 5;
    expect_span(&map, 0, START, 0, 100, true);
    expect_span(&map, 1, START + 100, 100 + lost, 110 + lost, true);
    expect_span(&map, 2, START + 110, 110 + lost, 111 + lost, false);
    cr_assert(timeline_stretch(&map, 1)->after_gap && timeline_stretch(&map, 1)->lost == lost);
    cr_assert(!timeline_stretch(&map, 2)->after_gap && timeline_stretch(&map, 2)->lost == 0);
    cr_assert(map.opened == 3 && map.gaps == 1 && map.samples == 111);

    timeline_restart(&map);
    timeline_add(&map, 9);
    expect_span(&map, 3, START + 111, 0, 9, false);
    cr_assert(map.gaps == 0 && map.samples == 9);
}

Test(timeline, an_open_stretch_holds_back_what_the_stages_have_yet_to_give) {
    timeline map = {.sample_rate = 1e6, .held_back = 30, .written = START};
    timeline_add(&map, 20);
    expect_span(&map, 0, START, 0, 0, false);
    timeline_add(&map, 20);
    expect_span(&map, 0, START, 0, 10, false);
    timeline_close(&map);
    expect_span(&map, 0, START, 0, 40, true);
}

static int64_t time_of(const timeline *map, uint64_t number, uint64_t index) {
    const span in = timeline_span(map, number);
    cr_assert(in.clock.set && in.clock.index <= index);
    return timeline_with_drift(map, in.origin + index, clock_time(&in.clock, index, 1e6));
}

/* Half a sample and 1 ns are 501 ns, and 100 ppm of 105 samples is 10.5 ns. */
Test(timeline, a_time_further_off_than_rounding_and_drift_is_a_gap) {
    const int64_t offs[] = {500, -500, 511, -511, 512, -512};
    for (size_t i = 0; i < 6; i++) {
        timeline map = {.sample_rate = 1e6, .written = START};
        timeline_add(&map, 10);
        timeline_mark_time(&map, 1000000);
        cr_assert(timeline_span(&map, 0).clock.set && map.gaps == 0);
        timeline_add(&map, 105);
        timeline_mark_time(&map, 1105000 + offs[i]);
        timeline_add(&map, 5);
        cr_assert_eq(map.gaps, i >= 4);
        cr_assert_eq(time_of(&map, 0, 114), 1104000);
        cr_assert_eq(time_of(&map, map.opened - 1, 115), 1105000 + (i >= 2 ? offs[i] : 0));
    }
}

/* A stamp every 1,000 samples, for 100 s. The times are asked for long after their stamps. */
Test(timeline, drift_never_adds_up_to_a_gap_nor_hides_a_lost_sample) {
    const double drifts[] = {200e-9, -200e-9, 99e-6, -99e-6};
    for (size_t i = 0; i < 4; i++) {
        timeline map = {.sample_rate = 1e6, .written = START};
        const double sample_ns = 1000 * (1 + drifts[i]);
        const uint64_t end = 100000000, late = 1000000;
        for (uint64_t index = 0; index < end; index += 1000) {
            timeline_mark_time(&map, llround((double)index * sample_ns));
            timeline_add(&map, 1000);
            const uint64_t asked = index - min_u64(index, late);
            cr_assert_leq(llabs(time_of(&map, 0, asked) - llround((double)asked * sample_ns)), 501);
        }
        cr_assert_eq(map.gaps, 0);
        const int64_t after_loss = llround((double)(end + 1) * sample_ns);
        timeline_mark_time(&map, after_loss);
        timeline_add(&map, 1);
        cr_assert(map.gaps == 1 && time_of(&map, 1, end) == after_loss);
    }
}

Test(timeline, the_clock_runs_through_a_gap_only_if_its_length_is_known) {
    timeline map = {.sample_rate = 1e6, .written = START};
    timeline_mark_time(&map, 0);
    for (uint64_t lost = 0; lost < 2; lost++) {
        timeline_add(&map, 10);
        timeline_mark_gap(&map, 1 - lost);
    }
    timeline_add(&map, 10);
    cr_assert(timeline_span(&map, 1).clock.set && !timeline_span(&map, 2).clock.set);
}
