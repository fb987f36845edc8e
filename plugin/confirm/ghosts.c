#include "plugin/confirm/ghosts.h"

#include <string.h>

#include "host_dsp/math/energy.h"

enum { MOST_STRONGER = 16 };

typedef struct {
    const detection *items[MOST_STRONGER]; /* strongest first */
    size_t count;
} interferer_list;

static double odds_of(const detection *one) {
    return one->power / (one->energy - one->power * 0.999);
}

/* One reference may be a part of another, and is then truly present. So unless the two share a row
 * or a window, the stronger must also have the higher SNR, by more than both fits' errors. One
 * waveform under two names is no ghost of itself, whatever the rounding. */
static bool is_better(const detection *strong, const detection *weak) {
    const bool same_window = strong->model->length == weak->model->length &&
                             llabs(strong->model->lag - weak->model->lag) <= 1;
    return sqrt(strong->power) > sqrt(weak->power) * (1 + sqrt(FAINTEST)) &&
           (strong->order == weak->order || same_window ||
            odds_of(strong) * (1 - MISFIT) > odds_of(weak) * (1 + MISFIT));
}

static bool may_account_for(const detection *strong, const detection *weak) {
    if (strong->interferers_end <= weak->index || !strong->model ||
        strong->event.channel != weak->event.channel ||
        strong->model->dwell != weak->model->dwell || !is_better(strong, weak) ||
        bands_distance(&strong->band, &weak->band) > (weak->band.passband + strong->band.apart) / 2)
        return false;
    return !detections_share_row(strong, weak) || (int64_t)strong->index < weak->separated.first ||
           (int64_t)strong->index >= weak->separated.end;
}

static interferer_list stronger_than(const detection *one, const detection *all, size_t count) {
    interferer_list found = {0};
    for (const detection *each = all; each < all + count && each->index < one->interferers_end;
         each++) {
        if (!may_account_for(each, one))
            continue;
        size_t hole = found.count;
        found.count += found.count < MOST_STRONGER;
        for (; hole > 0 && found.items[hole - 1]->power < each->power; hole--)
            if (hole < MOST_STRONGER)
                found.items[hole] = found.items[hole - 1];
        if (hole < MOST_STRONGER)
            found.items[hole] = each;
    }
    return found;
}

/* Whether cancellation leaves `one` under that share of its power. Each interferer was fitted with
 * the others present, so it is cancelled only if that lowers the residual. Interferers that explain
 * less than MAIN_SHARE of its power over the noise are cross-talk, which CFAR counts as noise. */
static bool falls_under(const detection *one, double share, const interferer_list *others,
                        cf32 *scratch) {
    const size_t periods = one->model->periods;
    cf32 *left = scratch, *less = scratch + periods;
    memcpy(left, one->model->correlations, periods * sizeof *left);
    const double whole = energy_of(left, periods);
    const double excess = whole * (1 - pow(10, -one->event.peak_snr_db / 10));
    double power = whole;
    for (size_t i = 0; i < others->count; i++) {
        if (!may_account_for(others->items[i], one))
            continue;
        model_leak(others->items[i]->model, one->model, less);
        for (size_t period = 0; period < periods; period++)
            less[period] = left[period] - less[period];
        if (energy_of(less, periods) >= power)
            continue;
        power = energy_of(memcpy(left, less, periods * sizeof *left), periods);
        if (power < share * whole + MISFIT * (whole - power) && whole - power > MAIN_SHARE * excess)
            return true;
    }
    return false;
}

/* The threshold falls with the energy that cancellation removes from the window. */
static bool falls_without(const detection *one, const interferer_list *others, cf32 *scratch) {
    double left = 1;
    for (size_t i = 0; i < others->count; i++) {
        const detection *each = others->items[i];
        left -= (1 - MISFIT) * each->power * model_overlap(each->model, one->model) / one->energy;
    }
    const double share = fmin(one->least.as_it_is, one->least.in_white * fmax(left, MISFIT));
    return falls_under(one, share, others, scratch);
}

bool is_plain_ghost(const detection *one, const detection *all, size_t count, cf32 *scratch) {
    const interferer_list stronger = stronger_than(one, all, count);
    return falls_without(one, &stronger, scratch);
}

/* The edges of a stronger signal's pulses put its own symbols into far sub-bands. No model has
 * their phase, but a peak that they cause has less power than they bring to its band. */
static bool lies_under_skirts(const detection *one, const detection *all, size_t count) {
    for (const detection *each = all;
         isfinite(one->band.passband) && each < all + count && each->index < one->interferers_end;
         each++)
        if (each->model && each->interferers_end > one->index &&
            each->event.channel == one->event.channel &&
            one->power <
                each->power * one->band.apart *
                    skirt_density(&each->band.skirts, bands_distance(&one->band, &each->band)))
            return true;
    return false;
}

/* Accept at once if it still passes the threshold after cancellation. Otherwise, cancel only the
 * interferers that are not ghosts themselves. */
bool is_ghost(const detection *one, const detection *all, size_t count, cf32 *scratch) {
    if (lies_under_skirts(one, all, count))
        return true;
    const interferer_list stronger = stronger_than(one, all, count);
    if (one->least.as_it_is == 0 || !falls_under(one, one->least.as_it_is, &stronger, scratch))
        return false;
    interferer_list real = {0};
    for (size_t i = 0; i < stronger.count; i++)
        if (!falls_under(stronger.items[i], stronger.items[i]->least.as_it_is, &real, scratch))
            real.items[real.count++] = stronger.items[i];
    return falls_without(one, &real, scratch);
}

/* In a dwell, the lags wrap round the period. */
static bool is_near(const detection *one, const detection *other) {
    const double apart = fabs((double)(int64_t)(other->index - one->index));
    const double period = one->model->period_samples;
    return other->model && other->model->dwell == one->model->dwell &&
           bands_distance(&one->band, &other->band) < one->band.apart &&
           (period > 0 ? fmin(apart, period - apart) : apart) < one->spacing;
}

uint32_t signals_over(const detection *one, const detection *all, size_t count, cf32 *scratch) {
    uint32_t found = 0;
    for (const detection *each = all; one->spacing > 0 && each < all + count; each++)
        found += each->order == one->order && !each->is_hidden && is_near(one, each) &&
                 (each->power > one->power || (each->power == one->power && each < one)) &&
                 !is_ghost(each, all, count, scratch);
    return found;
}
