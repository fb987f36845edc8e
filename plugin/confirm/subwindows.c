/* The best quarter of the reference says how strong the signal is, and how clean. The rest must
 * bear that out, as far as each sub-window's own level allows, so a fade or a step of gain passes.
 * docs/signals.md gives the reasons for the constants. */
#include "plugin/confirm/subwindows.h"

#include <math.h>

#include "host_dsp/math/energy.h"

#define BEST_SHARE 0.225 /* four sub-windows reach it, even if they are not quite equal */
#define LUCK 1.6         /* deviations of a sub-window, by which the best may lie over the mean */

/* Of what is expected of the rest: its sum must reach the first, or half of its sub-windows the
 * second in any phase. */
#define LEAST_SUM 0.25
#define LEAST_SIZE 0.5

/* A sub-window is wrong if it has not half the score that it should, and noise cannot be the cause:
 * that score is clean, or it is a fair one and the sub-window falls short by many deviations. */
#define CLEAN 0.8
#define FAIR 0.3
#define SURELY_SHORT 4
#define MOST_WRONG 0.22

static void add_subwindow(subwindow *sum, const subwindow *part) {
    sum->correlation += part->correlation;
    sum->energy += part->energy;
    sum->share += part->share;
}

subwindow_sums subwindows_measure(const cf32 *samples, const cf32 *copy, size_t length) {
    const double energy = energy_of(copy, length) + 1e-300;
    subwindow_sums made = {0};
    for (size_t i = 0; i < SUBWINDOWS; i++) {
        const size_t first = i * length / SUBWINDOWS;
        const size_t count = (i + 1) * length / SUBWINDOWS - first;
        made.subwindows[i] =
            (subwindow){correlation_of(samples + first, copy + first, count) / sqrt(energy),
                        energy_of(samples + first, count), energy_of(copy + first, count) / energy};
        add_subwindow(&made.whole, &made.subwindows[i]);
    }
    return made;
}

double subwindow_score(const subwindow *part) {
    return creal(part->correlation * conj(part->correlation)) /
           (part->energy * part->share + 1e-300);
}

typedef struct {
    subwindow best;
    subwindow rest[SUBWINDOWS];
    size_t count;
    double complex turn; /* that makes the whole correlation real */
} split_window;

static double amplitude_of(const subwindow *part, double complex turn) {
    return creal(part->correlation * turn) / part->share;
}

static split_window split(const subwindow_sums *window) {
    split_window made = {.turn = cexp(-I * carg(window->whole.correlation))};
    for (size_t i = 0; i < SUBWINDOWS; i++)
        if (window->subwindows[i].share > 1e-9)
            made.rest[made.count++] = window->subwindows[i];
    while (made.count > 0 && made.best.share < BEST_SHARE) {
        subwindow *next = made.rest;
        for (subwindow *each = made.rest; each < made.rest + made.count; each++)
            next = amplitude_of(each, made.turn) > amplitude_of(next, made.turn) ? each : next;
        add_subwindow(&made.best, next);
        *next = made.rest[--made.count];
    }
    return made;
}

/* Its energy for each share of the copy, over the best's. */
static double level_of(const split_window *window, const subwindow *part) {
    return part->energy / part->share / (window->best.energy / window->best.share);
}

static bool rest_is_empty(const split_window *window, double noise) {
    const double amplitude =
        amplitude_of(&window->best, window->turn) - LUCK * sqrt(SUBWINDOWS * noise);
    double sum = 0, expected_sum = 0, sizeable = 0;
    for (const subwindow *each = window->rest; each < window->rest + window->count; each++) {
        const double expected = amplitude * each->share * sqrt(fmin(level_of(window, each), 1));
        sum += creal(each->correlation * window->turn);
        expected_sum += expected;
        sizeable += cabs(each->correlation) > LEAST_SIZE * expected ? each->share : 0;
    }
    return amplitude > 0 && sum <= LEAST_SUM * expected_sum &&
           sizeable < (1 - window->best.share) / 2;
}

/* A quieter sub-window has the best's noise under less signal, and a louder one has more in it. */
static bool rest_is_wrong(const split_window *window, double noise) {
    const double best = subwindow_score(&window->best);
    double wrong = 0;
    for (const subwindow *each = window->rest; each < window->rest + window->count; each++) {
        const double level = level_of(window, each);
        const double expected = level < 1 ? 1 - (1 - best) / level : best / level;
        if (expected <= FAIR || subwindow_score(each) >= expected / 2)
            continue;
        const double short_by =
            (sqrt(expected) - sqrt(subwindow_score(each))) * sqrt(each->energy / noise);
        wrong += expected > CLEAN || short_by > SURELY_SHORT ? each->share : 0;
    }
    return wrong > MOST_WRONG;
}

bool subwindows_are_uneven(const subwindow_sums *window, double noise) {
    const split_window apart = split(window);
    return apart.count > 0 && apart.best.share < 0.5 &&
           (rest_is_empty(&apart, noise) || rest_is_wrong(&apart, noise));
}
