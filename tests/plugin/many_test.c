/* Many references and many changes: their memory, their order and their events. */
#include <criterion/logging.h>
#include <malloc.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/support/trial.h"

TestSuite(many, .timeout = PATIENCE);

enum { MOST = 512, MIB = 1 << 20 };

/* Reference i is named "i", and is the noise's samples from `apart` * i on. */
static peaktag *open_pieces(const scene *noise, size_t count, size_t apart, size_t length,
                            size_t longer_each) {
    static char names[MOST][8];
    static peaktag_reference references[MOST];
    for (size_t i = 0; i < count; i++) {
        (void)snprintf(names[i], sizeof names[i], "%u", (unsigned)(i % MOST));
        references[i] = (peaktag_reference){sizeof *references, names[i],
                                            (const float *)(noise->samples + apart * i),
                                            length + longer_each * i};
    }
    require_backend("backend=cpu");
    const char *settings[] = {"sample_rate=1e6", "backend=cpu", "threads=2"};
    const peaktag_setup setup = {.size = sizeof setup,
                                 .settings = settings,
                                 .setting_count = 3,
                                 .references = references,
                                 .reference_count = count};
    peaktag *instance = NULL;
    cr_assert_eq(peaktag_open(&setup, &instance), PEAKTAG_OK, "%s", peaktag_last_error());
    return instance;
}

static double host_bytes(peaktag *instance) {
    peaktag_info info = {.size = sizeof info};
    peaktag_get_info(instance, &info);
    return (double)info.host_bytes;
}

static double resident_bytes(void) {
#ifdef __SANITIZE_ADDRESS__
    cr_skip_test("the sanitizer keeps what is freed");
#endif
    char line[200] = "";
    malloc_trim(0);
    FILE *pages = fopen("/proc/self/statm", "r");
    cr_assert(pages && fgets(line, sizeof line, pages) && fclose(pages) == 0);
    return strtod(strchr(line, ' '), NULL) * getpagesize();
}

static double allocated_bytes(void) {
    const struct mallinfo2 heap = mallinfo2();
    return (double)(heap.uordblks + heap.hblkhd);
}

/* The ring is the one thing that is not on the heap. */
Test(many, five_hundred_lengths_take_at_most_four_times_the_memory_of_one) {
    scene noise = scene_create(210, 70000, 1, 1); /* enough for a whole job */
    double resident[2];
    for (size_t i = 0; i < 2; i++) {
        const double before = allocated_bytes();
        peaktag *instance = open_pieces(&noise, i ? 500 : 1, 100, 100, 1);
        outcome found = trial_run_on(&(trial){"backend=cpu"}, &noise, instance);
        cr_assert_eq(found.count, i ? 500 : 1);
        outcome_free(&found);
        resident[i] = resident_bytes();
        const double taken =
            allocated_bytes() - before + (double)(found.info.ring * found.info.sample_bytes);
        const double counted = (double)found.info.host_bytes / taken;
        cr_log_info("%.1f MiB resident; %.2f of %.1f counted", resident[i] / MIB, counted,
                    taken / MIB);
        cr_expect(counted > 0.75 && counted < 1.25, "host_bytes has %.2f of the truth", counted);
        peaktag_close(instance);
    }
    cr_expect_leq(resident[1], 4 * resident[0]);
    scene_free(&noise);
}

static void set_piece(peaktag *instance, const char *name, const float complex *from,
                      size_t count) {
    const peaktag_reference given = {sizeof given, name, (const float *)from, count};
    cr_assert_eq(peaktag_set_reference(instance, &given, NULL), PEAKTAG_OK, "%s",
                 peaktag_last_error());
}

Test(many, replaced_references_do_not_pile_up_while_no_samples_flow) {
    enum { LENGTH = 2000, CHANGES = 200 };
    scene noise = scene_create(211, LENGTH + CHANGES, 1, 1);
    peaktag *instance = open_pieces(&noise, 1, 0, LENGTH, 0);
    const double counted = host_bytes(instance), resident = resident_bytes();
    for (size_t i = 0; i < CHANGES; i++) {
        set_piece(instance, "0", noise.samples + i, LENGTH);
        for (int naps = 0; host_bytes(instance) > counted; naps++) {
            cr_assert_lt(naps, PATIENCE * 100, "change %zu left its reference behind", i);
            usleep(100);
        }
    }
    const double least_each = 3.0 * LENGTH * sizeof *noise.samples; /* with its spectrum */
    cr_assert_lt(resident_bytes() - resident, CHANGES * least_each / 4);
    peaktag_close(instance);
    scene_free(&noise);
}

/* Adds as much of the piece to the noise as makes it score just that. */
static void make_it_score(float complex *x, const float complex *piece, size_t length,
                          double score) {
    double complex c = 0;
    double energy = 0, piece_energy = 0;
    for (size_t k = 0; k < length; k++) {
        c += x[k] * conjf(piece[k]);
        energy += crealf(x[k] * conjf(x[k]));
        piece_energy += crealf(piece[k] * conjf(piece[k]));
    }
    const double rest = energy - creal(c * conj(c)) / piece_energy;
    const double complex gain = sqrt(rest / piece_energy * score / (1 - score)) - c / piece_energy;
    for (size_t k = 0; k < length; k++)
        x[k] += (float complex)(gain * piece[k]);
}

/* White noise scores 0.29 once in 1e19 lags, which lies between the lax rates and the strict. */
Test(many, each_change_of_pfa_holds_for_its_own_samples_with_512_references) {
    enum { LENGTH = 128, CHANGES = 32, EACH = 4 * LENGTH };
    scene noise = scene_create(212, (size_t)MOST * LENGTH, 1, 1);
    scene signal = scene_create(213, EACH, 1, 1);
    peaktag *instance = open_pieces(&noise, MOST, LENGTH, LENGTH, 0);
    for (size_t i = 0, taken = 0; i < CHANGES; i++) {
        char change[32];
        (void)snprintf(change, sizeof change, "pfa=%zue-%d", i + 1, i % 2 ? 12 : 30);
        cr_assert_eq(peaktag_set(instance, change, NULL), PEAKTAG_OK, "%s", peaktag_last_error());
        for (size_t n = 0; n < EACH; n++)
            signal.samples[n] = (float complex)scene_gaussian(&signal);
        make_it_score(signal.samples, noise.samples + 16 * i * LENGTH, LENGTH, 0.29);
        cr_assert(peaktag_push(instance, signal.samples, EACH, &taken) == 0 && taken == EACH);
    }
    peaktag_drain(instance);
    peaktag_event event;
    peaktag_output out = {sizeof out, &event, 1, sizeof event};
    size_t due = 1;
    while (peaktag_pull(instance, &out, PEAKTAG_FOREVER) == PEAKTAG_OK) {
        if (out.event_count == 0)
            continue;
        cr_assert(event.offset == due * EACH && strtoul(event.reference, NULL, 10) == 16 * due,
                  "%s at %lu, where change %zu was due", event.reference, event.offset, due);
        due += 2;
    }
    cr_assert_eq(due, CHANGES + 1);
    peaktag_close(instance);
    scene_free(&signal);
    scene_free(&noise);
}

/* `wanted` has a "name:length " for each. Every reference starts with the noise's first sample. */
static void expect_references(peaktag *instance, const scene *noise, const char *wanted) {
    char listed[200] = "";
    for (uint32_t number = 0, used = 0;; number++) {
        const char *name = NULL;
        float complex first = 0;
        size_t length = 1;
        if (peaktag_get_reference(instance, number, &name, (float *)&first, &length) != PEAKTAG_OK)
            break;
        cr_assert_lt(cabsf(first / noise->samples[0] - 1), 1e-6);
        used += snprintf(listed + used, sizeof listed - used, "%s:%zu ", name, length);
    }
    cr_assert_str_eq(listed, wanted);
}

Test(many, references_keep_the_order_in_which_they_were_first_given) {
    scene noise = scene_create(214, 100, 1, 1);
    peaktag *instance = open_pieces(&noise, 5, 0, 20, 0);
    set_piece(instance, "1", noise.samples, 31);
    set_piece(instance, "new", noise.samples, 40);
    expect_references(instance, &noise, "0:20 1:31 2:20 3:20 4:20 new:40 ");
    size_t taken = 0; /* with samples to search, the old ones stay in the instance for a while */
    cr_assert_eq(peaktag_push(instance, noise.samples, 10, &taken), PEAKTAG_OK);
    set_piece(instance, "0", NULL, 0);
    set_piece(instance, "3", NULL, 0);
    set_piece(instance, "1", noise.samples, 32);
    expect_references(instance, &noise, "1:32 2:20 4:20 new:40 ");
    set_piece(instance, "new", NULL, 0);
    set_piece(instance, "0", noise.samples, 50);
    expect_references(instance, &noise, "0:50 1:32 2:20 4:20 ");
    cr_assert_eq(peaktag_reset(instance), PEAKTAG_OK);
    expect_references(instance, &noise, "0:50 1:32 2:20 4:20 ");
    peaktag_close(instance);
    scene_free(&noise);
}

/* Each period of 20 samples is an FFT of 2,048 points or more. */
static void many_short_periods_take_little_memory(const char *backend) {
    scene signal = scene_create(215, 0, 1, 0);
    scene_add_reference(&signal, 1041);
    peaktag *instance = trial_open(
        &(trial){backend, .threshold = 0.5, .period_samples = 20, .periods = 6}, &signal);
    peaktag_info info = {.size = sizeof info};
    peaktag_get_info(instance, &info);
    cr_assert_lt(info.device_bytes + info.host_bytes, 512 << 20);
    peaktag_close(instance);
    scene_free(&signal);
}
ON_BACKEND(many, short_periods_take_little_memory, cuda, "backend=cuda")
ON_BACKEND(many, short_periods_take_little_memory, cpu, "backend=cpu")
