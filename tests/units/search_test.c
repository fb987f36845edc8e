/* A search on the liquid back end, step by step, in silence with three copies of its reference. */
#include <criterion/criterion.h>

#include "host_dsp/pool.h"
#include "plugin/search/stored_search.h"

TestSuite(search, .timeout = 60);

enum { LENGTH = 50, FRAME = 64, RING = 8192, BEGIN = 640, END = BEGIN + 6000 };
static const uint64_t BURSTS[] = {BEGIN, BEGIN + 3000, END - LENGTH};

static cf32 samples[RING], wanted_samples[LENGTH];
static backend_host host;
static backend liquid;
static name_list names;
static search *one;
static candidate_heap candidates;
static const threshold_setting threshold = {.score = 0.9};
static const search_goal to_peaks = {
    .picks = {.candidates = &candidates, .thresholds = &threshold}};
static const span whole = {.origin = RING - 2000, .begin = BEGIN, .end = END, .closed = true};

static void open_search(uint32_t report) {
    static const stage_chain none;
    const settings wanted = {
        .sample_rate = 1, .frame = FRAME, .history = 3, .report = report, .channels = 1};
    for (size_t k = 0; k < LENGTH; k++) {
        wanted_samples[k] = (cf32)cexp(2 * M_PI * I * drand48());
        for (size_t i = 0; i < 3; i++)
            samples[(whole.origin + BURSTS[i] + k) % RING] = wanted_samples[k];
    }
    host = (backend_host){
        .fail = set_error, .pool = pool_create(1), .sample_stages = &none, .score_stages = &none};
    const sample_ring ring = {.bytes = (unsigned char *)samples, .capacity = RING, .channels = 1};
    const peaktag_reference given = {sizeof given, "sync", (const float *)wanted_samples, LENGTH};
    reference_list list = {0};
    cr_assert(backend_open(&liquid, BACKEND_LIQUID, &wanted, &host) == PEAKTAG_OK &&
                  backend_attach(&liquid, &host, (ring_pair){ring, ring}) == PEAKTAG_OK &&
                  stored_search_create(&one) == PEAKTAG_OK &&
                  reference_add_given(&list, &given) == PEAKTAG_OK &&
                  bank_make(&one->bank, &wanted, &list, &names, &host) == PEAKTAG_OK &&
                  search_open(one, &liquid) == PEAKTAG_OK,
              "%s", peaktag_last_error());
    reference_list_free(&list);
    search_begin(one, &whole);
}

static void close_search(void) {
    search_destroy(one);
    backend_close(&liquid);
    pool_destroy(host.pool);
    names_free(&names);
    candidates_free(&candidates);
}

/* Returns how many steps did any work. */
static size_t step_until_idle(const span *in, const search_goal *goal) {
    size_t steps = 0;
    for (int code; (code = search_step(one, in, goal)) != IDLE; steps++)
        cr_assert_eq(code, WORKED, "%s", peaktag_last_error());
    return steps;
}

Test(search, finds_a_peak_once_no_higher_one_can_come, .fini = close_search) {
    open_search(REPORT_PEAKS);
    span in = whole;
    in.closed = false;
    in.flush = true;
    in.end = BEGIN + 2 * LENGTH - 2;
    cr_assert_eq(step_until_idle(&in, &to_peaks), 1);
    cr_assert(candidates.count == 0 && one->frontier == BEGIN);
    in.end++;
    cr_assert_eq(step_until_idle(&in, &to_peaks), 1);
    cr_assert(candidates.count == 1 && one->frontier == BEGIN + LENGTH);
    in.end = END;
    cr_assert_geq(step_until_idle(&in, &to_peaks), (END - BEGIN) / search_batch(one));
    cr_assert(candidates.count == 2 && one->frontier == BURSTS[2] && !search_is_done(one));
    cr_assert(step_until_idle(&whole, &to_peaks) == 1 && search_is_done(one) &&
              candidates.count == 3);
    for (size_t i = 0; i < 3; i++) {
        const candidate_peak next = candidates_take(&candidates);
        cr_assert(next.index == BURSTS[i] && next.score > 1 - 1e-4);
    }
}

Test(search, forgets_its_candidates_when_it_begins_again, .fini = close_search) {
    open_search(REPORT_PEAKS);
    step_until_idle(&(span){.origin = whole.origin, .begin = BEGIN, .end = BEGIN + FRAME},
                    &to_peaks);
    cr_assert(candidates.count == 0 && one->frontier == BEGIN);
    span later = whole;
    later.begin = BURSTS[1] + 1;
    search_begin(one, &later);
    step_until_idle(&later, &to_peaks);
    cr_assert(candidates.count == 1 && candidates_next_index(&candidates) == BURSTS[2]);
}

Test(search, ends_in_an_open_span_once_its_reference_is_removed, .fini = close_search) {
    open_search(REPORT_PEAKS);
    one->bank.members->until = BURSTS[1];
    step_until_idle(&(span){.origin = whole.origin, .begin = BEGIN, .end = END}, &to_peaks);
    cr_assert(search_is_done(one) && candidates.count == 1 &&
              candidates_next_index(&candidates) == BEGIN);
}

Test(search, keeps_the_best_lag_for_as_long_as_the_history, .fini = close_search) {
    open_search(REPORT_BEST);
    step_until_idle(&whole, &to_peaks);
    cr_assert_eq(candidates.count, divide_up(END - BEGIN, FRAME));
    for (uint64_t frame = 0; frame <= 4; frame++) {
        const candidate_peak next = candidates_take(&candidates);
        cr_assert_eq(next.index, BEGIN + (frame + 1) * FRAME - 1);
        cr_assert_eq(next.lag, BEGIN + (frame == 4) * FRAME);
    }
}

Test(search, paints_a_surface_in_place_of_candidates, .fini = close_search) {
    enum { COLUMNS = 60, LAGS_EACH = 100 };
    open_search(REPORT_PEAKS);
    float cells[COLUMNS] = {0};
    surface painted = {cells, {.offset = BEGIN, .lags_each = LAGS_EACH, .count = COLUMNS}};
    step_until_idle(&whole, &(search_goal){.picks = to_peaks.picks, .surface = &painted});
    cr_assert(search_is_done(one) && candidates.count == 0);
    for (size_t column = 0; column < COLUMNS; column++)
        cr_assert_eq(cells[column] > 0.9F, column == 0 || column == 30 || column == 59);
}
