/* The choice between the host and a GPU, from the times that each has taken. */
#include <criterion/criterion.h>

#include "host_dsp/pool.h"
#include "plugin/confirm/offload.h"

enum { THREADS = 2, TASKS = 1000, WORK_EACH = 100, MILLISECOND = 1000000 };

static const confirmer_table confirmer;
static const backend_table table = {.confirmer = &confirmer};
static settings wanted;
static backend_set backends = {&wanted, .host.may_confirm = true, .chosen.table = &table};

static void start(void) {
    backends.current = &backends.chosen;
    backends.host.pool = pool_create(THREADS);
}

static void stop(void) {
    pool_destroy(backends.host.pool);
}

TestSuite(offload, .init = start, .fini = stop, .timeout = 60);

static size_t host_share(offloader *self, size_t count) {
    return offload_host_share(self, &backends, count, count * WORK_EACH);
}

/* Each task takes one thread 20 us, so all of them would take the host 10 ms. */
static offloader after_timing_the_host(void) {
    offloader self = {0};
    const size_t timed = host_share(&self, TASKS);
    cr_assert(timed > 0 && timed < TASKS / 10, "%zu are timed", timed);
    offload_note_host(&self, &backends, timed, timed * WORK_EACH, (int64_t)timed * 20000 / THREADS);
    return self;
}

Test(offload, what_the_host_can_do_in_a_millisecond_stays_there) {
    offloader self = after_timing_the_host();
    cr_expect_eq(host_share(&self, 90), 90);
    cr_expect_eq(host_share(&self, 110), 0);
}

Test(offload, a_slow_device_is_passed_over_and_later_tried_again) {
    offloader self = after_timing_the_host();
    self.device_ns = 50.0 * MILLISECOND;
    size_t passed_over = 0;
    while (passed_over < 1000 && host_share(&self, TASKS) == TASKS)
        passed_over++;
    cr_expect(passed_over > 20 && passed_over < 200, "%zu batches", passed_over);
}

Test(offload, the_host_is_timed_again_now_and_then) {
    offloader self = after_timing_the_host();
    size_t sent = 0;
    while (sent < 1000 && host_share(&self, TASKS) == 0)
        sent++;
    cr_expect(sent > 20 && sent < 200, "%zu batches", sent);
}

Test(offload, the_host_takes_all_while_the_device_has_other_tasks) {
    offloader self = after_timing_the_host();
    wanted.cuda_confirm = CONFIRM_ON_DEVICE;
    cr_expect_eq(host_share(&self, 1), 0);
    self.on = &backends.chosen;
    cr_expect_eq(host_share(&self, TASKS), TASKS);
}
