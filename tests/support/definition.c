#include "tests/support/definition.h"

#include "tests/support/tolerance.h"

static double complex sample_at(const scene *signal, uint32_t channel, size_t place) {
    const float complex value = signal->samples[place * signal->channels + channel];
    return isfinite(crealf(value)) && isfinite(cimagf(value)) ? value : 0;
}

/* scores[i] = score(place + i, frequency) */
static void score_lags(const scene *signal, uint32_t channel, const scene_reference *wanted,
                       size_t place, size_t lags, double frequency, double *scores) {
    const size_t length = wanted->length;
    double complex *x = malloc((lags + 2 * length) * sizeof *x), *r = x + lags + length;
    double reference_energy = 0;
    for (size_t i = 0; i < lags + length - 1; i++)
        x[i] = sample_at(signal, channel, place + i);
    for (size_t k = 0; k < length; k++) {
        r[k] = conj(wanted->samples[k]) * cexp(-2 * M_PI * I * frequency * (double)k);
        reference_energy += creal(r[k] * conj(r[k]));
    }
    for (size_t n = 0; n < lags; n++) {
        double real = 0, imaginary = 0, energy = 0;
#pragma omp simd reduction(+ : real, imaginary, energy)
        for (size_t k = 0; k < length; k++) {
            const double a = creal(x[n + k]), b = cimag(x[n + k]);
            real += a * creal(r[k]) - b * cimag(r[k]);
            imaginary += a * cimag(r[k]) + b * creal(r[k]);
            energy += a * a + b * b;
        }
        scores[n] =
            energy > 0 ? (real * real + imaginary * imaginary) / (energy * reference_energy) : 0;
    }
    free(x);
}

double definition_score(const scene *signal, uint32_t channel, const scene_reference *wanted,
                        size_t place, double frequency) {
    double score = 0;
    score_lags(signal, channel, wanted, place, 1, frequency, &score);
    return score;
}

static double power_at(const scene *signal, uint32_t channel, size_t place) {
    const double complex value = place < signal->count ? sample_at(signal, channel, place) : 0;
    return creal(value * conj(value));
}

/* The energy of the channel's loudest window over that of the one at `place`; 0 if it is silent. */
static double contrast_at(const scene *signal, uint32_t channel, size_t length, size_t place) {
    enum { REACH = 1 << 15 }; /* no test's FFT takes in a sample from further away */
    const size_t first = place > REACH ? place - REACH : 0;
    double own = 0, sliding = 0, loudest = 0;
    for (size_t k = 0; k < length; k++)
        own += power_at(signal, channel, place + k);
    for (size_t n = first; n < place + length + REACH && n < signal->count; n++) {
        sliding += power_at(signal, channel, n);
        sliding -= n >= first + length ? power_at(signal, channel, n - length) : 0;
        loudest = fmax(loudest, sliding);
    }
    return own > 0 ? loudest / own : 0;
}

bool definition_agrees(const scene *signal, uint32_t channel, size_t place, double score,
                       double exact) {
    bool agrees = fabs(score - exact) <= score_tolerance(exact, exact > 0);
    for (uint32_t i = 0; !agrees && exact > 0 && i < signal->reference_count; i++) {
        const double contrast = contrast_at(signal, channel, signal->references[i].length, place);
        agrees = fabs(score - exact) <= score_tolerance(exact, contrast);
    }
    return agrees;
}

/* One reference against one channel of one unbroken stretch. */
typedef struct {
    const trial *trial;
    const scene *scene;
    const outcome *found;
    bool *accounted_for; /* for each event */
    double *highest;     /* s(n) over the references, as outcome.scores has it */

    const scene_reference *reference;
    uint32_t channel;
    uint64_t begin, end, until; /* indices */
    uint64_t lost;              /* index - place */
    double lowest, step;        /* of the grid, in cycles a sample */
    unsigned frequencies;
} search;

/* The step that is asked for, or half the range if that is less, is cut to the fewest binary places
 * that keep nine tenths of it. The grid goes out from the centre until it covers the range. */
static void work_out_grid(search *self) {
    const trial *asked = self->trial;
    const double reach = (asked->highest - asked->lowest) / 2 / RATE, rounding = 1 + 1e-12;
    const double most =
        fmin(asked->step > 0 ? asked->step / RATE : 0.5 / (double)self->reference->length, reach);
    self->step = 0;
    for (int places = 1; self->step < 0.9 * most; places++)
        self->step = ldexp(floor(ldexp(most * rounding, places)), -places);
    unsigned each_side = 0;
    while (each_side * self->step * rounding < reach)
        each_side++;
    self->frequencies = 2 * each_side + 1;
    self->lowest = (asked->lowest + asked->highest) / 2 / RATE - each_side * self->step;
}

static uint64_t period_index(const trial *settings, uint64_t dwell, uint32_t period) {
    return (uint64_t)round((double)(dwell * settings->periods + period) * settings->period_samples);
}

/* The scores at one frequency, from index `first`, averaged over the periods of a dwell if any. */
static void score_run(const search *self, uint64_t dwell, uint64_t first, size_t lags,
                      double frequency, double *means) {
    const uint32_t periods = self->trial->periods ? self->trial->periods : 1;
    double *scores = malloc(lags * sizeof *scores);
    for (uint32_t period = 0; period < periods; period++) {
        const uint64_t on =
            period_index(self->trial, dwell, period) - period_index(self->trial, dwell, 0);
        score_lags(self->scene, self->channel, self->reference, first + on - self->lost, lags,
                   frequency, scores);
        for (size_t n = 0; n < lags; n++)
            means[n] = (period ? means[n] : 0) + scores[n] / periods;
    }
    free(scores);
}

/* s(n), to be freed. */
static double *highest_on_grid(const search *self, uint64_t dwell, uint64_t first, size_t lags) {
    double *s = calloc(2 * lags, sizeof *s), *scores = s + lags;
    for (unsigned bin = 0; bin < self->frequencies; bin++) {
        score_run(self, dwell, first, lags, self->lowest + bin * self->step, scores);
        for (size_t n = 0; n < lags; n++)
            s[n] = fmax(s[n], scores[n]);
    }
    for (size_t n = 0; n < lags; n++) {
        double *kept =
            &self->highest[(first + n - self->lost) * self->scene->channels + self->channel];
        s[n] = first + n < self->until ? s[n] : 0;
        *kept = fmax(*kept, s[n]);
    }
    return s;
}

static bool is_own(const search *self, const peaktag_event *event) {
    return event->reference == self->reference->name && event->channel == self->channel;
}

static size_t spacing_of(const search *self) {
    return self->trial->spacing ? self->trial->spacing : self->reference->length;
}

static bool are_within_spacing(const search *self, uint64_t m, uint64_t n) {
    const double period_samples = self->trial->period_samples,
                 apart = (double)(m > n ? m - n : n - m);
    return (period_samples > 0 ? fmin(apart, period_samples - apart) : apart) <
           (double)spacing_of(self);
}

static double highest_within_spacing(const search *self, const double *s, size_t lags, size_t n) {
    const size_t spacing = spacing_of(self);
    const bool wraps = self->trial->period_samples > 0;
    double secondary_peak = 0;
    for (size_t m = wraps || n < spacing ? 0 : n - spacing + 1;
         m < lags && (wraps || m < n + spacing); m++)
        if (m != n && are_within_spacing(self, m, n))
            secondary_peak = fmax(secondary_peak, s[m]);
    return secondary_peak;
}

static void check_peak(const search *self, const peaktag_event *peak, uint64_t dwell,
                       double on_grid, double secondary_peak) {
    double exact = 0;
    score_run(self, dwell, peak->offset, 1, peak->frequency / RATE, &exact);
    if (on_grid < fmax(self->trial->threshold, secondary_peak) * (1 - TOLERANCE) ||
        fabs(peak->score - exact) > TOLERANCE * exact)
        cr_assert_fail(
            "%s at %lu scores %g, against %g exactly, %g on the grid and a neighbour's %g",
            peak->reference, peak->offset, peak->score, exact, on_grid, secondary_peak);
}

/* With a `pfa`, the noise has a say in which lags are peaks, but not in their scores or spacing. */
static void check_reported_peaks(const search *self, uint64_t dwell, uint64_t first, size_t lags) {
    const peaktag_event *before = NULL;
    for (size_t i = 0; i < self->found->count; i++) {
        const peaktag_event *peak = &self->found->events[i];
        if (!is_own(self, peak) || peak->offset - first >= lags || self->accounted_for[i])
            continue;
        double exact = 0;
        score_run(self, dwell, peak->offset, 1, peak->frequency / RATE, &exact);
        if (!(fabs(peak->score - exact) <= TOLERANCE * exact))
            cr_assert_fail("%s at %lu scores %g, not %g", peak->reference, peak->offset,
                           peak->score, exact);
        if (before && are_within_spacing(self, before->offset, peak->offset))
            cr_assert_fail("%s is at both %lu and %lu", peak->reference, before->offset,
                           peak->offset);
        self->accounted_for[i] = true;
        before = peak;
    }
}

/* The lag that an event's fit started from: the highest within the fit's reach of its offset. */
static size_t peak_about(const search *self, const double *s, size_t lags, size_t offset) {
    const size_t reach = (size_t)fmin(round(1.5 + (double)self->reference->length / 64),
                                      floor(((double)spacing_of(self) - 1) / 2));
    size_t best = offset;
    for (size_t n = offset < reach ? 0 : offset - reach; n < lags && n <= offset + reach; n++)
        best = s[n] > s[best] * (1 + TOLERANCE) ? n : best;
    return best;
}

static void check_peaks(const search *self, uint64_t dwell, uint64_t first, size_t lags) {
    if (self->trial->threshold == 0) {
        check_reported_peaks(self, dwell, first, lags);
        return;
    }
    double *s = highest_on_grid(self, dwell, first, lags);
    bool *reported = calloc(lags, sizeof *reported);
    for (size_t i = 0; i < self->found->count; i++) {
        const peaktag_event *peak = &self->found->events[i];
        if (!is_own(self, peak) || peak->offset - first >= lags || self->accounted_for[i])
            continue;
        const size_t n = peak_about(self, s, lags, peak->offset - first);
        /* A fractional period's last lag may be the next dwell's first too. */
        if (reported[n])
            continue;
        const double secondary_peak = highest_within_spacing(self, s, lags, n);
        if (self->trial->periods == 1 && n == lags - 1 && s[n] < secondary_peak * (1 - TOLERANCE))
            continue;
        check_peak(self, peak, dwell, s[n], secondary_peak);
        self->accounted_for[i] = reported[n] = true;
    }
    for (size_t n = 0; n < lags; n++)
        if (!reported[n] && s[n] > self->trial->threshold * (1 + TOLERANCE) &&
            s[n] > highest_within_spacing(self, s, lags, n) * (1 + TOLERANCE))
            cr_assert_fail("missed %s at %lu, which scores %g", self->reference->name, first + n,
                           s[n]);
    free(reported);
    free(s);
}

static void check_dwells(const search *self) {
    const trial *settings = self->trial;
    const size_t lags = (size_t)ceil(settings->period_samples);
    uint64_t dwell =
        (uint64_t)((double)self->begin / (settings->period_samples * settings->periods));
    for (; period_index(settings, dwell, settings->periods - 1) + lags + self->reference->length -
               1 <=
           self->end;
         dwell++)
        if (period_index(settings, dwell, 0) >= self->begin)
            check_peaks(self, dwell, period_index(settings, dwell, 0), lags);
}

static void check_best(const search *self, size_t lags) {
    const uint64_t frame = self->found->info.frame, length = self->reference->length;
    const uint64_t history = self->trial->history ? self->trial->history : 256;
    double *s = highest_on_grid(self, 0, self->begin, lags);
    size_t i = 0;
    for (uint64_t j = (self->begin + length - 1) / frame; j * frame < self->end; j++) {
        const uint64_t oldest = j > history ? (j - history) * frame : 0;
        const uint64_t from = oldest > self->begin ? oldest - self->begin : 0;
        const uint64_t end = (j + 1) * frame < self->end ? (j + 1) * frame : self->end;
        double best = -1;
        for (uint64_t n = from; self->begin + n + length <= end; n++)
            best = fmax(best, s[n]);
        if (best < 0)
            continue;
        while (i < self->found->count &&
               (self->accounted_for[i] || !is_own(self, &self->found->events[i])))
            i++;
        cr_assert_lt(i, self->found->count, "frame %lu has no event", j);
        const peaktag_event *event = &self->found->events[i];
        if (event->frame != j || event->offset < self->begin + from || event->offset + length > end)
            cr_assert_fail("frame %lu was due, not %lu at %lu", j, event->frame, event->offset);
        const double exact = definition_score(self->scene, self->channel, self->reference,
                                              event->offset - self->lost, event->frequency / RATE);
        if (exact < best * (1 - TOLERANCE) ||
            !definition_agrees(self->scene, self->channel, event->offset - self->lost, event->score,
                               exact))
            cr_assert_fail("frame %lu: %g at %lu, against %g exactly and the best %g", j,
                           event->score, event->offset, exact, best);
        self->accounted_for[i] = true;
    }
    free(s);
}

static void check_stretch(search *self, size_t first, size_t end) {
    const scene_reference *wanted = self->reference;
    self->lost = scene_index(self->scene, first) - first;
    self->begin = (first > wanted->added_at ? first : wanted->added_at) + self->lost;
    self->end = end + self->lost;
    self->until = wanted->removed_at ? scene_index(self->scene, wanted->removed_at) : UINT64_MAX;
    if (self->begin + wanted->length > self->end)
        return;
    const size_t lags = self->end - self->begin - wanted->length + 1;
    if (self->trial->best)
        check_best(self, lags);
    else if (self->trial->periods)
        check_dwells(self);
    else
        check_peaks(self, 0, self->begin, lags);
}

static void check_the_rest(const search *self) {
    const scene_gap *gap = self->scene->gaps;
    for (size_t i = 0; i < self->found->count; i++) {
        const peaktag_event *event = &self->found->events[i];
        if (event->kind == PEAKTAG_EVENT_GAP) {
            cr_assert_eq(event->offset, scene_index(self->scene, gap->place));
            cr_assert_eq(event->lost, gap++->lost);
        } else if (!self->accounted_for[i] && event->kind != PEAKTAG_EVENT_FAULT) {
            cr_assert_fail("%s at %lu should not be there", event->reference, event->offset);
        }
    }
    cr_assert_eq(gap - self->scene->gaps, self->scene->gap_count);
    const uint32_t channels = self->scene->channels;
    const float *scores = self->found->scores;
    for (size_t i = 0; scores && i < self->scene->count * channels; i++)
        if (!definition_agrees(self->scene, i % channels, i / channels, scores[i],
                               self->highest[i]))
            cr_assert_fail("s(%zu) is %.9g, not %.9g", i / channels, scores[i], self->highest[i]);
}

void definition_check(const trial *settings, const scene *signal, const outcome *found) {
    search self = {settings, signal, found, .accounted_for = calloc(found->count + 1, sizeof(bool)),
                   .highest = calloc(signal->count * signal->channels + 1, sizeof(double))};
    for (uint32_t row = 0; row < signal->channels * signal->reference_count; row++) {
        self.channel = row / signal->reference_count;
        self.reference = &signal->references[row % signal->reference_count];
        work_out_grid(&self);
        for (uint32_t i = 0; i <= signal->gap_count; i++)
            check_stretch(&self, i > 0 ? signal->gaps[i - 1].place : 0,
                          i < signal->gap_count ? signal->gaps[i].place : signal->count);
    }
    check_the_rest(&self);
    free(self.accounted_for);
    free(self.highest);
}

size_t definition_holds(const trial *settings, scene *signal) {
    outcome found = trial_run(settings, signal);
    definition_check(settings, signal, &found);
    const size_t count = found.count - signal->gap_count;
    outcome_free(&found);
    return count;
}
