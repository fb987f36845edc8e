#include "tests/support/broadcast.h"

#include <math.h>
#include <stdio.h>

enum { MARGIN = 2048 }; /* of what is sent before the scene and after it */

/* White noise through a sinc under a Gaussian, which can be taken at any delay. */
void broadcast_add(scene *signal, uint32_t channel, double band, path by) {
    scene sent = scene_create(77, signal->count + 2ULL * MARGIN, 1, 1);
    const long reach = lround(24 / band), whole = lround(by.delay);
    double *pulse = malloc((size_t)(2 * reach + 1) * sizeof *pulse);
    for (long k = -reach; k <= reach; k++) {
        const double t = ((double)(k + whole) - by.delay) * band;
        pulse[k + reach] =
            sqrt(band) * exp(-t * t / 50) * (t == 0 ? 1 : sin(M_PI * t) / (M_PI * t));
    }
    for (long n = 0; n < (long)signal->count; n++) {
        double complex sum = 0;
        for (long k = -reach; k <= reach; k++)
            sum += pulse[k + reach] * sent.samples[MARGIN + n - whole - k];
        const double turn = by.phase + 2 * M_PI * by.frequency / RATE * ((double)n - by.delay);
        signal->samples[n * signal->channels + channel] +=
            (float complex)(pow(10, by.level / 20) * cexp(I * turn) * sum);
    }
    free(pulse);
    scene_free(&sent);
}

const char *broadcast_settings(uint32_t length, int least, int most, const char *in_entry,
                               const char *others) {
    static char text[512];
    (void)snprintf(text, sizeof text,
                   "references=({channel=0;length=%u;lags={min=%d;max=%d;};%s}) %s", length, least,
                   most, in_entry, others);
    return text;
}

void expect_same_echoes(const outcome *one, const outcome *other) {
    cr_assert_eq(one->count - outcome_count(one, PEAKTAG_EVENT_FAULT),
                 other->count - outcome_count(other, PEAKTAG_EVENT_FAULT));
    const peaktag_event *b = other->events;
    for (const peaktag_event *a = one->events; a < one->events + one->count; a++) {
        if (a->kind == PEAKTAG_EVENT_FAULT)
            continue;
        b += b->kind == PEAKTAG_EVENT_FAULT;
        cr_assert(a->kind == b->kind && a->offset == b->offset && a->channel == b->channel &&
                      fabs(a->delay - b->delay) < 2e-3 && fabs(a->frequency - b->frequency) < 0.1 &&
                      fabs(a->score - b->score) <= 2e-3 * a->score,
                  "%g at %lu, %g and %g Hz, against %g at %lu, %g and %g Hz", a->score, a->offset,
                  a->delay, a->frequency, b->score, b->offset, b->delay, b->frequency);
        b++;
    }
}
