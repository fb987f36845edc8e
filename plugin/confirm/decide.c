#include "plugin/confirm/decide.h"

#include "plugin/confirm/background.h"
#include "plugin/fit/channel.h"
#include "plugin/fit/fading.h"

double decide_level(const candidate_peak *found, uint32_t row) {
    const bank_plan *plan = &found->bank->plan;
    return found->statistic + plan->whitening.bands[row % plan->references].log_extra_cells;
}

/* Real samples, or BPSK against BPSK, put a correlation's noise along one axis. That doubles its
 * mean there and halves its degrees of freedom. This is the level that is then as rare. */
static double improper_level(double periods, double level, double improper) {
    const double more = 1 + improper, wanted = log_gamma_tail(periods, level);
    double low = level, high = level * more;
    while (high > low * 1.001) {
        const double middle = (low + high) / 2;
        *(log_gamma_tail(periods / more, middle / more) > wanted ? &low : &high) = middle;
    }
    return low;
}

bool decide_passes_cfar(const candidate_peak *found, double score, double improper) {
    const double level = decide_level(found, found->row);
    const double statistic =
        level * log1p(-fmin(score, 1 - 1e-9)) / log1p(-fmin(found->threshold, 1 - 1e-9));
    return statistic >= improper_level(found->bank->plan.periods, level, improper);
}

/* An F test: with noise known from F degrees of freedom, a level h becomes F (exp(h / F) - 1). */
double decide_least_ratio(const candidate_fit *self, double level, double freedom,
                          double improper) {
    const double periods = self->window.bank->plan.periods;
    const double known = fmax(freedom, 1), scale = known + (periods - 1) / 2;
    return known * expm1(improper_level(periods, level, improper) / scale) / periods;
}

/* If only a share q of the reference matches, the gain's variance over its squared mean is 1/q - 1.
 */
static bool is_even(fading_fit gains) {
    return gains.unevenness < 1 / LEAST_MATCH - 1;
}

bool decide_is_even(const candidate_fit *self, const residual_noise *left) {
    return is_even(fading_fit_of(&self->window, &self->wanted, &self->fit, left));
}

/* Whitening only removes power. A fit with more than the window had is the filter's own ringing. */
static bool is_ringing(const candidate_fit *self) {
    peak_window as_it_came = self->window;
    as_it_came.whitened = NULL;
    as_it_came.left = NULL;
    return self->wanted.whitened != self->wanted.plain &&
           self->fit.power >
               (1 + MISFIT) *
                   energy_of(window_read(&as_it_came, 0, window_scratch(&as_it_came, RAMP)),
                             as_it_came.bank->plan.length);
}

/* Whitening has not removed a steady carrier here, and any part of one is a copy of a beep. */
static bool may_be_carrier(const peak_window *window, const reference_spectrum *band) {
    return !window->whitened &&
           channel_beside_line(band->exact_freedom, format_is_real(window->rings->input.format)) <
               MISFIT;
}

/* First, is it more than the background? It must pass an F test against its own residual or against
 * the windows before, unless the back end has shown that.
 *
 * Second, is it something else? A burst's residual is one of three things:
 *
 *     small      at most MISFIT of the fit
 *     traffic    any, if the fit is even, and would pass in noise with the reference's own lines
 *     noise      no more than that and the background's noise, once a fade or echoes are fitted
 *
 * The cheapest tests come first. */
bool decide_is_burst(const candidate_fit *self, double level, const residual_noise *left) {
    const peak_window *window = &self->window;
    const reference_spectrum *band = &bank_member_of(window->bank, window->row)->spectrum;
    const double power = self->fit.power, improper = left->improper;
    if (window->bank->plan.periods > 1) /* the periods have no common phase, and so no one fit */
        return self->is_over;
    if (is_ringing(self))
        return false;

    const bool trusts_residual = !may_be_carrier(window, band);
    const bool is_over =
        self->is_over ||
        (trusts_residual &&
         power >=
             left->smooth * decide_least_ratio(self, level, band->smooth_freedom - 1, improper));
    const bool is_small = left->in_band <= MISFIT * power;
    if (is_over && is_small)
        return true;
    const double with_lines = left->smooth * band->smooth_freedom / band->exact_freedom;
    const bool is_over_traffic =
        trusts_residual &&
        power >= with_lines * decide_least_ratio(self, level, band->exact_freedom - 1, improper);
    const bool has_no_background = range_count(window->context) < window->bank->plan.length;
    if (has_no_background && !trusts_residual)
        return false;
    background before = {0};
    if (has_no_background) /* while the residual is still in the scratch */
        before = background_of(window, &self->wanted, self->fit.at.frequency, left);
    const fading_fit faded = fading_fit_of(window, &self->wanted, &self->fit, left);
    if (is_even(faded) && is_over_traffic)
        return true;

    if (!has_no_background)
        before = background_of(window, &self->wanted, self->fit.at.frequency, left);
    const bool is_over_before =
        is_over ||
        power >= before.power * decide_least_ratio(self, level, before.freedom, improper);
    if (!is_over_before && !has_no_background)
        return false;
    const double at_least = before.power / (1 + DEVIATIONS * sqrt((1 + improper) / before.freedom));
    const bool is_whole = is_even(faded) || faded.present >= LEAST_MATCH;
    const double noise =
        is_whole && power >= at_least * improper_level(1, level, improper) ? before.noise : 0;
    if (is_over_before &&
        (left->in_band <= noise + MISFIT * power ||
         (faded.present >= LEAST_MATCH && faded.residual <= noise + MISFIT * power)))
        return true;

    const channel_fit through = channel_fit_of(window, &self->wanted, self->fit.at);
    const double kept = 1 - 2 * CHANNEL_SPAN; /* of the degrees of freedom */
    /* Every on-off payload has the reference's carrier, so only the modulation counts. */
    const double telling = through.fitted * through.modulated;
    return telling > noise * (1 - kept) + MISFIT / 2 * through.fitted &&
           through.residual <= noise * kept + MISFIT * telling &&
           (is_over_before ||
            power >=
                left->smooth * through.residual / left->in_band / kept *
                    decide_least_ratio(self, level, band->smooth_freedom * kept - 1, improper));
}
