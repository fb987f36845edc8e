/* A live search on a back end that is slow to answer: it must not wait, and must find the same. */
#include <criterion/criterion.h>

#include "host_dsp/pool.h"
#include "plugin/live/live_search.h"

TestSuite(live_search, .timeout = 60);

enum { LENGTH = 4096, BLOCKS = 3, COUNT = BLOCKS * LENGTH, CHANNELS = 2, RING = 32768 };
enum { NEAR_ECHO = 20, FAR_ECHO = 45, POLLS = 3 };

static cf32 samples[RING][CHANNELS];
static const span whole = {.origin = RING, .end = COUNT, .closed = true, .stretch = RING};

static const cross_table *prompt;
static unsigned busy_polls; /* before each answer */
static unsigned polls, refusals, answers;

static int collect_late(void *map, cross_result *result) {
    if (polls++ < busy_polls) {
        refusals++;
        return BACKEND_BUSY;
    }
    polls = 0;
    answers++;
    return prompt->collect(map, result);
}

static cf32 noise(void) {
    return (cf32)cexp(2 * M_PI * I * drand48());
}

/* Channel 1 has the direct signal, two moving echoes and noise. */
static void make_samples(void) {
    for (size_t k = 0; k < COUNT; k++) {
        const cf32 rotation = (cf32)cexp(2 * M_PI * I * 1e-3 * (double)k);
        samples[k][0] = noise();
        samples[k][1] = samples[k][0] + 0.01F * noise();
        if (k >= FAR_ECHO)
            samples[k][1] += 0.1F * samples[k - NEAR_ECHO][0] * rotation +
                             0.03F * samples[k - FAR_ECHO][0] * conjf(rotation);
    }
}

/* Steps to the end of the span. With `leaves_at`, it moves to the spare back end once that many
 * answers have come and the next is overdue. */
static void drive(search *one, const search_goal *goal, unsigned leaves_at) {
    backend_set *all = goal->source->backends;
    search_begin(one, &whole);
    while (!search_is_done(one)) {
        const unsigned refused = refusals;
        const int code = search_step(one, &whole, goal);
        cr_assert_geq(code, 0, "%s", peaktag_last_error());
        cr_assert_leq(refusals - refused, 1, "the step waited for the back end");
        if (refusals == refused)
            continue;
        cr_assert_eq(one->in_flight, 1);
        if (leaves_at > 0 && answers == leaves_at) {
            all->current = &all->spare;
            cr_assert_eq(search_follow(one, goal), PEAKTAG_OK);
        }
    }
    cr_assert_eq(one->in_flight, 0);
}

static detection_list search_with(unsigned busy, unsigned leaves_at) {
    static const stage_chain none;
    static const threshold_setting threshold = {.is_cfar = true, .pfa = 1e-9};
    static const settings wanted = {.sample_rate = 1,
                                    .frame = 512,
                                    .channels = CHANNELS,
                                    .report = REPORT_PEAKS,
                                    .overlap = 2,
                                    .frequency.min = -2e-3,
                                    .frequency.max = 2e-3};
    static const list_entry entry = {.name = "air",
                                     .request.length = LENGTH,
                                     .most_lag = 60,
                                     .has_clutter = true,
                                     .clutter_lags = 4};
    const sample_ring ring = {
        .bytes = (unsigned char *)samples, .capacity = RING, .channels = CHANNELS};
    backend_set all = {
        &wanted,
        {.fail = set_error, .pool = pool_create(1), .sample_stages = &none, .score_stages = &none}};
    source from = {.backends = &all,
                   .ring = ring,
                   .rings = {ring, ring},
                   .feeder.chain = &none,
                   .claimed = RING};
    backend *both[] = {&all.chosen, &all.spare};
    for (size_t i = 0; i < 2; i++)
        cr_assert(backend_open(both[i], BACKEND_LIQUID, &wanted, &all.host) == PEAKTAG_OK &&
                  backend_attach(both[i], &all.host, from.rings) == PEAKTAG_OK);

    backend_table table = *all.chosen.table;
    prompt = table.cross;
    cross_table late = *prompt;
    late.collect = collect_late;
    table.cross = &late;
    all.chosen.table = &table;
    all.chosen.timeout = INFINITY;
    all.current = &all.chosen;
    busy_polls = busy;
    polls = refusals = answers = 0;

    name_list names = {0};
    detection_list found = {0};
    search *one = NULL;
    cr_assert(live_search_create(&one, &wanted, &entry, &names, &all.host) == PEAKTAG_OK &&
                  search_open(one, &all.chosen) == PEAKTAG_OK,
              "%s", peaktag_last_error());
    drive(one, &(search_goal){&from, .picks.thresholds = &threshold, .detections = &found},
          leaves_at);
    search_destroy(one);
    backend_close(&all.chosen);
    backend_close(&all.spare);
    pool_destroy(all.host.pool);
    names_free(&names);
    return found;
}

/* Frees `found`. */
static void expect_same(const detection_list *wanted, detection_list found) {
    cr_assert_eq(found.count, wanted->count);
    for (size_t i = 0; i < found.count; i++) {
        const peaktag_event *a = &wanted->items[i].event, *b = &found.items[i].event;
        cr_assert(a->offset == b->offset && a->score == b->score && a->delay == b->delay &&
                  a->frequency == b->frequency && a->phase == b->phase && a->gain == b->gain &&
                  a->peak_snr_db == b->peak_snr_db);
    }
    detections_free(&found);
}

static detection_list search_promptly(void) {
    make_samples();
    const detection_list found = search_with(0, 0);
    cr_assert_eq(found.count, 2UL * BLOCKS);
    for (size_t i = 0; i < found.count; i++)
        cr_assert_eq(found.items[i].index, i / 2 * LENGTH + (i % 2 ? FAR_ECHO : NEAR_ECHO));
    return found;
}

Test(live_search, returns_while_the_back_end_is_busy_and_finds_the_same) {
    detection_list wanted = search_promptly();
    const unsigned requests = answers;
    expect_same(&wanted, search_with(POLLS, 0));
    cr_assert(answers == requests && refusals == POLLS * requests);
    detections_free(&wanted);
}

Test(live_search, finds_the_same_if_the_back_end_fails_at_any_request_of_a_block) {
    detection_list wanted = search_promptly();
    const unsigned requests = answers / BLOCKS + 1;
    for (unsigned leaves_at = 1; leaves_at <= requests; leaves_at++) {
        expect_same(&wanted, search_with(1, leaves_at));
        cr_assert_eq(answers, leaves_at);
    }
    detections_free(&wanted);
}
