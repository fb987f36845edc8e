/* Each of the core's allocations fails in turn. The linker sends them here. */
#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "peaktag/protocols.h"
#include "tests/support/probes.h"
#include "tests/support/trial.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's own names
static atomic_long successes_left = -1;

#define WRAP(type, name, parameters, arguments, failure)                                           \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters {                                                                \
        return atomic_fetch_sub(&successes_left, 1) == 0 ? failure : __real_##name arguments;      \
    }

WRAP(void *, malloc, (size_t size), (size), NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), NULL)
WRAP(void *, realloc, (void *old, size_t size), (old, size), NULL)
WRAP(char *, strdup, (const char *text), (text), NULL)
WRAP(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size), NULL)
WRAP(int, posix_memalign, (void **memory, size_t alignment, size_t size), (memory, alignment, size),
     ENOMEM)
WRAP(void *, mmap, (void *at, size_t size, int access, int flags, int file, off_t from),
     (at, size, access, flags, file, from), MAP_FAILED)

int __lsan_do_recoverable_leak_check(void) __attribute__((weak));
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

/* Opens, searches, changes, looks back and views. Returns the first error, or the count of peaks:
 * the burst, and the echo that a stage adds. */
static int use(const scene *signal, const char *backend) {
    const char *references = "references=({waveform=\"m-sequence\"; taps=[5,3];},"
                             "{channel=1; length=900; lags={min=0;max=9;};})";
    const char *settings[] = {backend,       "sample_rate=1e6",   "remove_dc=true",
                              "scores=true", "threads=2",         "overlap=2",
                              "channels=2",  "frequency.max=1e4", references};
    const peaktag_reference sync = {sizeof sync, "sync", (const float *)signal->references->samples,
                                    64};
    probe echo = {.back = 1}, unchanged = {0};
    const peaktag_stage_entry stages[] = {probe_on_samples("a", &echo),
                                          probe_on_scores("b", &unchanged)};
    const peaktag_setup setup = {sizeof setup,     NULL,
                                 settings,         sizeof settings / sizeof *settings,
                                 .stages = stages, .stage_count = 2};
    peaktag_view_setup shown = {sizeof shown, &sync, .columns = 4};
    peaktag_view *view = NULL;
    peaktag_event event;
    peaktag_output out = {
        .size = sizeof out, .events = &event, .max_events = 1, .event_size = sizeof event};
    float surface[64];
    peaktag_lookback asked = {sizeof asked, &sync, .surface = surface, .columns = 4,
                              .max_cells = 64};
    peaktag *instance = NULL;
    size_t taken = 0;
    int peaks = 0, code = peaktag_open(&setup, &instance);
    code = code < 0 ? code : peaktag_set_reference(instance, &sync, NULL);
    code = code < 0 ? code : peaktag_set(instance, "pfa=1e-10", NULL);
    code = code < 0 ? code : peaktag_push(instance, signal->samples, signal->count, &taken);
    code = code < 0 ? code : peaktag_look_back(instance, &asked);
    code = code < 0 ? code : peaktag_view_open(instance, &shown, &view);
    peaktag_view_close(view);
    code = code < 0 ? code : peaktag_drain(instance);
    while (code == PEAKTAG_OK &&
           (code = peaktag_pull(instance, &out, PEAKTAG_FOREVER)) == PEAKTAG_OK)
        peaks += (int)out.event_count;
    peaktag_close(instance);
    return code < 0 ? code : peaks;
}

/* The same for two carriers that drift, of which one has the burst. */
static int use_subbands(const scene *signal, const char *backend) {
    const char *references = "references=({waveform=\"m-sequence\"; taps=[5,3]; "
                             "modulation=\"gmsk\"; carriers=[0, 2e5];})";
    const char *settings[] = {backend,      "sample_rate=1e6",   "threads=2",
                              "channels=2", "carriers=[0, 1e3]", "frequency.drift.max=1e9",
                              references};
    const peaktag_reference sync = {sizeof sync, "sync", (const float *)signal->references->samples,
                                    64};
    const peaktag_setup setup = {sizeof setup, NULL, settings, sizeof settings / sizeof *settings};
    peaktag_event event;
    peaktag_output out = {
        .size = sizeof out, .events = &event, .max_events = 1, .event_size = sizeof event};
    peaktag_lookback asked = {sizeof asked, &sync, .events = &event, .max_events = 1,
                              .event_size = sizeof event};
    peaktag *instance = NULL;
    size_t taken = 0;
    int peaks = 0, code = peaktag_open(&setup, &instance);
    code = code < 0 ? code : peaktag_set_reference(instance, &sync, NULL);
    code = code < 0 ? code : peaktag_push(instance, signal->samples, signal->count, &taken);
    code = code < 0 ? code : peaktag_look_back(instance, &asked);
    code = code < 0 ? code : peaktag_drain(instance);
    while (code == PEAKTAG_OK &&
           (code = peaktag_pull(instance, &out, PEAKTAG_FOREVER)) == PEAKTAG_OK)
        peaks += (int)out.event_count;
    peaktag_close(instance);
    return code < 0 ? code : peaks + (int)asked.peaks;
}

/* Scans for a protocol in a clean copy of its word. Returns the first error, or twice the matches.
 */
static int use_scan(const scene *signal, const char *backend) {
    enum { EACH = 5, BITS = 32, BEFORE = 40 };
    (void)signal;
    float audio[EACH * (BITS + 2 * BEFORE)] = {0};
    for (int i = 0; i < EACH * BITS; i++)
        audio[EACH * BEFORE + i] = 0x7cd215d8 >> (BITS - 1 - i / EACH) & 1 ? 1 : -1;
    const char *settings[] = {backend, "sample_rate=12e3", "format=rf32", "find=gps,POCSAG"};
    const peaktag_setup setup = {sizeof setup, NULL, settings, sizeof settings / sizeof *settings};
    peaktag_protocol described = {sizeof described};
    peaktag_event event;
    peaktag_scan_request asked = {sizeof asked, 1, audio,       sizeof audio / sizeof *audio,
                                  &event,       1, sizeof event};
    int code = peaktag_get_protocol(&setup, 1, &described);
    code = code < 0 ? code : peaktag_scan(&setup, &asked);
    return code < 0 ? code : (int)(asked.matches + asked.event_count);
}

static void fail_each(const char *backend, int (*run)(const scene *signal, const char *backend)) {
    require_backend(backend);
    scene signal = scene_create(150, 2000, 2, 0.1);
    scene_plant(&signal, 0, scene_add_reference(&signal, 64), 1000, 1, 0);
    long allowed = 0;
    for (long left = -1; left < 0; allowed++) {
        atomic_store(&successes_left, allowed);
        const int result = run(&signal, backend);
        left = atomic_exchange(&successes_left, -1);
        cr_assert(left < 0 ? result < 0 && strstr(peaktag_last_error(), "memory") : result == 2,
                  "allocation %ld gave %d: %s", allowed, result, peaktag_last_error());
    }
    cr_assert_gt(allowed, 50);
    scene_free(&signal);
    cr_assert(!__lsan_do_recoverable_leak_check || __lsan_do_recoverable_leak_check() == 0);
}

Test(allocations, each_failure_is_an_error_on_liquid, .timeout = PATIENCE) {
    fail_each("backend=liquid", use);
}

Test(allocations, each_failure_is_an_error_on_cpu, .timeout = PATIENCE) {
    fail_each("backend=cpu", use);
}

Test(allocations, each_failure_is_an_error_in_subbands, .timeout = PATIENCE) {
    fail_each("backend=cpu", use_subbands);
}

Test(allocations, each_failure_is_an_error_in_a_scan, .timeout = PATIENCE) {
    setenv("PEAKTAG_PROTOCOL_PATH", beside_the_tests("peaktag-protocols"), 1);
    fail_each("backend=cpu", use_scan);
}
