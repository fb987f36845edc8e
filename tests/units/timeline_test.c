/* The map from positions to indices and times. A sample lasts 1,000 ns. */
#include <criterion/criterion.h>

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

Test(timeline, a_time_over_half_a_sample_off_is_a_gap) {
    const int64_t offs[] = {500, -500, 502, -502};
    for (size_t i = 0; i < 4; i++) {
        timeline map = {.sample_rate = 1e6, .written = START};
        timeline_add(&map, 10);
        timeline_mark_time(&map, 1000000);
        cr_assert(timeline_span(&map, 0).clock.set && map.gaps == 0);
        timeline_add(&map, 100);
        timeline_mark_time(&map, 1100000 + offs[i]);
        timeline_add(&map, 5);
        const span in = timeline_span(&map, map.opened - 1);
        cr_assert_eq(map.gaps, i >= 2);
        cr_assert_eq(clock_time(&in.clock, 112, 1e6), 1102000 + (i >= 2 ? offs[i] : 0));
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
