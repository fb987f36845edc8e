#include "peaks/decide/decide.h"

#include "peaks/decide/background.h"
#include "peaks/decide/channel.h"
#include "peaks/decide/doppler_cut.h"
#include "peaks/decide/envelope.h"
#include "peaks/decide/fading.h"
#include "peaks/decide/gamma_tail.h"
#include "peaks/decide/modulation.h"
#include "peaks/fit/image.h"

/* Real samples, or BPSK against BPSK, put a correlation's noise along one axis. That doubles its
 * mean there and halves its degrees of freedom. This is the level that is then as rare. */
PORTABLE static double improper_level(double periods, double level, double improper) {
    if (improper == 0)
        return level;
    const double more = 1 + improper, wanted = log_gamma_tail(periods, level);
    double low = level, high = level * more;
    while (high > low * 1.001) {
        const double middle = (low + high) / 2;
        *(log_gamma_tail(periods / more, middle / more) > wanted ? &low : &high) = middle;
    }
    return low;
}

PORTABLE bool decide_passes_cfar(const peak_task *task, double threshold, double score,
                                 double improper) {
    const double statistic =
        task->level * log1p(-fmin(score, 1 - 1e-9)) / log1p(-fmin(threshold, 1 - 1e-9));
    return statistic >= improper_level(task->window.plan->periods, task->level, improper);
}

/* An F test: with noise known from F degrees of freedom, a level h becomes F (exp(h / F) - 1). */
PORTABLE double decide_least_ratio(const candidate_fit *self, double level, double freedom,
                                   double improper) {
    const double periods = self->window.plan->periods;
    const double known = fmax(freedom, 1), scale = known + (periods - 1) / 2;
    return known * expm1(improper_level(periods, level, improper) / scale) / periods;
}

/* If only a share q of the reference matches, the gain's variance over its squared mean is 1/q - 1.
 */
PORTABLE static bool has_share(fading_fit gains, double share, double deviations) {
    return gains.unevenness - deviations * gains.deviation < 1 / share - 1;
}

/* A part of a sweep is the whole of it through a filter, so half as much will do. That must be
 * certain, as a short beep matches the one or two sub-windows that pass through its frequency. */
PORTABLE static bool is_whole_match(const reference_traits *reference, fading_fit gains) {
    return gains.present >= LEAST_MATCH || has_share(gains, LEAST_MATCH, DEVIATIONS) ||
           (reference->is_sweep && has_share(gains, LEAST_MATCH / 2, -DEVIATIONS));
}

PORTABLE bool decide_is_uniform(const candidate_fit *self, const residual_noise *left) {
    return has_share(fading_fit_of(&self->window, &self->wanted, &self->fit, left), LEAST_MATCH,
                     DEVIATIONS);
}

PORTABLE static double window_energy(const peak_window *window) {
    return energy_of(window_read(window, 0, window_scratch(window, RAMP)), window->length);
}

/* A strong burst rings in the whitening filter's notch, before and after itself. Such a fit is not
 * significant against its own residual, or has more power than its window came with. A steady line
 * may cancel a burst's carrier, so only the modulation counts, if there is any. */
PORTABLE static bool is_ringing(const candidate_fit *self, const residual_noise *left,
                                double modulated) {
    if (self->wanted.kept < 1 - MISFIT && self->fit.power < DEVIATIONS * DEVIATIONS * left->smooth)
        return true;
    const peak_window as_it_came = window_as_it_came(self->window);
    return self->wanted.whitened != self->wanted.plain &&
           self->fit.power * (modulated < MISFIT ? 1 : modulated) >
               (1 + MISFIT) * window_energy(&as_it_came);
}

/* What the tests share. */
typedef struct {
    const candidate_fit *seen;
    const residual_noise *left;
    const reference_spectrum *band;
    double level, power;
    double flat; /* the residual's mean power across the band, at the matched filter's output */
    bool has_before, trusts_residual, is_over_residual;
    bool is_over; /* it has passed the first question */

    /* The rest are filled in once the cheaper tests have not decided. */
    fading_fit faded;
    bool may_be_in_traffic; /* its match is uniform */
    bool is_dominant; /* and it is over its residual's energy and the quietest window before, in a
                         band where a fade's gains count for little */
    modulation_fits modulation;
    double noise; /* noise_allowed(), or 0 for a partial match */
} evidence;

PORTABLE static bool stands_over(const evidence *all, double noise, double freedom) {
    return all->power >=
           noise * decide_least_ratio(all->seen, all->level, freedom, all->left->improper);
}

/* A power that is known from so many degrees of freedom is right to within this factor. */
PORTABLE static double margin_of(const evidence *all, double freedom) {
    return 1 + DEVIATIONS * sqrt((1 + all->left->improper) / freedom);
}

/* The most energy in the band that can be put down to noise. It is that of the quietest window
 * before, unless the peak could be one of that window's own. The level may have risen since, so a
 * peak that stands over its own residual may count the white part of what lies outside its band. */
PORTABLE static double noise_allowed(const evidence *all, background before) {
    const bool is_over_quiet =
        all->power * margin_of(all, before.freedom) >=
        before.quiet_power * improper_level(1, all->level, all->left->improper);
    const double earlier = is_over_quiet ? before.noise : 0;
    const double inside = all->band->mask_samples;
    const double outside = all->seen->window.length - inside;
    if (!all->is_over_residual || outside < QUIET_SHARE * inside || all->left->in_band <= earlier)
        return earlier;
    const double energy = all->left->energy - all->power - all->left->in_band;
    return fmax(earlier, energy * residual_flatness_outside(&all->seen->window) * inside / outside *
                             margin_of(all, all->band->mask_freedom));
}

/* How far noise of that power may move a modulation's gain from 1. */
PORTABLE static double gain_margin(const evidence *all, modulation_fit of, double noise) {
    const double variance = fmax(of.more_noise - 1, 0) * noise / (2 * all->power);
    return DEVIATIONS * sqrt((1 + all->left->improper) * variance);
}

/* Every on-off payload has the reference's carrier, and a weak one leaves no more than noise does.
 * But its carrier goes on in the reference's gaps. The inverse filter shows the same of any other
 * lines, in more noise. A payload raises its own residual, so the background may give the noise.
 * A sweep has no lines, and only a filter changes its gains. */
PORTABLE static bool has_modulation(const evidence *all, background before) {
    const modulation_fit depth = all->modulation.depth, inverse = all->modulation.inverse;
    const double noise = fmin(all->flat, before.power);
    return all->seen->window.reference->is_sweep ||
           (depth.gain >= fmin(LEAST_MATCH, 1 - gain_margin(all, depth, noise)) &&
            inverse.gain >= fmin(LEAST_MATCH, 1 - gain_margin(all, inverse, all->flat)));
}

/* The splatter of a stronger signal has only its pulses' edges, and the lines of its clock, one of
 * which may stand in for the carrier. Its gain rises from the middle of the band to the sides. */
PORTABLE static bool has_only_edges(const evidence *all) {
    const modulation_fit depth = all->modulation.depth, inverse = all->modulation.inverse;
    return inverse.gain > fmin(depth.gain, 1) / LEAST_MATCH + gain_margin(all, inverse, all->flat);
}

/* An F test against what a fit leaves of one path's residual: that share of its energy, in that
 * share of its degrees of freedom. `freedom` says whether the noise has the reference's own lines.
 */
PORTABLE static bool stands_over_residual(const evidence *all, double freedom, double energy,
                                          double kept) {
    const double noise = all->left->smooth * all->band->smooth_freedom / freedom;
    return stands_over(all, noise * energy / kept, freedom * kept - 1);
}

/* Whether the residual is noise once each sub-window has a gain of its own. A slower payload may be
 * such a pattern of gains, so only a peak with the modulation may pass against what they leave. */
PORTABLE static bool fits_a_fade(const evidence *all, background before) {
    const fading_fit faded = all->faded;
    const bool is_modulated = has_modulation(all, before);
    const double in_gains = all->noise * (SUBWINDOWS - 1) / all->band->mask_samples;
    return fmin(all->left->in_band, faded.residual + in_gains) <=
               (is_modulated ? all->noise : 0) + MISFIT * all->power &&
           (all->is_over ||
            (all->is_dominant && is_modulated &&
             stands_over_residual(all, all->band->smooth_freedom,
                                  faded.residual / all->left->in_band, faded.kept)));
}

/* For the same reason as in has_modulation(), only the modulation of a channel's fit counts. It
 * must be MISFIT of the fit and twice the noise that the taps take, unless the inverse filter's
 * output passes by itself. */
PORTABLE static bool fits_a_channel(const evidence *all, channel_fit through) {
    const modulation_fit inverse = all->modulation.inverse;
    const double inverse_power = inverse.gain * fabs(inverse.gain) * all->power;
    const double kept = through.kept, share = through.residual / all->left->in_band;
    const double modulation = through.fitted * through.modulated;
    if (all->may_be_in_traffic && stands_over_residual(all, all->band->exact_freedom, share, kept))
        return true;
    return ((through.modulated > MISFIT && modulation > 2 * all->noise * (1 - kept)) ||
            inverse_power > all->level * inverse.more_noise * all->flat) &&
           through.residual <= all->noise * kept + MISFIT * modulation &&
           (all->is_over || stands_over_residual(all, all->band->smooth_freedom, share, kept));
}

/* Whether the residual is traffic, or is noise once a fade or echoes are fitted. On a busy channel,
 * most windows before are as loud as a burst. So a dominant peak need not pass against them, if it
 * passes against what those fits leave. */
PORTABLE static bool leaves_background(evidence *all) {
    const candidate_fit *self = all->seen;
    const peak_window *window = &self->window;
    if (all->may_be_in_traffic && stands_over_residual(all, all->band->exact_freedom, 1, 1))
        return true;

    if (!all->has_before) /* the residual's spectrum stands in for the windows before */
        (void)peak_residual(self);
    const background before =
        background_of(window, &self->wanted, self->fit.at.frequency, all->left);
    all->is_over = all->is_over || stands_over(all, before.power, before.freedom);
    all->is_dominant = all->may_be_in_traffic && all->left->in_band < all->power &&
                       all->faded.kept >= 1 - MISFIT &&
                       stands_over(all, before.quiet_power, all->band->smooth_freedom);
    if (!all->is_over && !all->is_dominant && all->has_before)
        return false;
    if (!all->is_over_residual &&
        all->level * doppler_cut_level(window, &self->wanted, &self->fit) > 1)
        all->is_over = all->is_dominant = false; /* the background has come with the peak */

    const residual_noise again = peak_residual(self); /* for its spectra */
    all->modulation = modulation_fits_of(window, &again);
    if (is_whole_match(window->reference, all->faded)) {
        all->noise = noise_allowed(all, before);
        if (fits_a_fade(all, before))
            return true;
    }
    if (has_only_edges(all))
        return false;
    channel_fit through = channel_fit_of(window, &self->wanted, self->fit.at);
    return fits_a_channel(all, through) ||
           (channel_fit_echoes(window, &self->wanted, self->fit.at, &through) &&
            fits_a_channel(all, through));
}

/* Whitening makes an endless payload look like noise. A peak that is a part of that payload would
 * then pass as a weak burst beneath it. */
PORTABLE static bool is_part_of_steady_signal(const candidate_fit *self, fading_fit faded) {
    return self->wanted.kept < 1 - MISFIT && faded.residual > MISFIT * self->fit.power &&
           envelope_includes_fit(&self->window, &self->wanted, self->fit.at);
}

/* First, is it more than the background? It must pass an F test against its own residual or against
 * the windows before, unless the back end has shown that. The windows before count only if it also
 * stands out of its Doppler cut, or its residual is small.
 *
 * Second, is it something else? A burst's residual is one of three things:
 *
 *     small      at most MISFIT of the fit
 *     traffic    any, if the match is uniform and passes in noise with the reference's lines
 *     noise      at most MISFIT and the background's noise, once a fade or echoes are fitted
 *
 * In the last two cases, it must also be no part of a signal that whitening has attenuated. The
 * cheapest tests come first. */
PORTABLE bool decide_is_burst(const candidate_fit *self, double level, const residual_noise *left) {
    const peak_window *window = &self->window;
    const reference_spectrum *band = &window->reference->spectrum;
    evidence all = {self, left, band, level, self->fit.power, left->in_band / band->mask_samples};
    if (window->plan->periods > 1) /* the periods have no common phase, and so no one fit */
        return self->is_over;
    const double modulated = share_beside_line(
        band->exact_freedom, image_doubles_carrier(window, self->fit.at.frequency));
    all.has_before = range_count(window->context) >= window->length;
    /* Any part of a steady carrier is a copy of a beep, unless whitening has removed it. */
    all.trusts_residual = window->whitened || modulated >= MISFIT;
    if (is_ringing(self, left, modulated) || (!all.has_before && !all.trusts_residual))
        return false;

    all.is_over_residual =
        all.trusts_residual && stands_over_residual(&all, band->smooth_freedom, 1, 1);
    all.is_over = self->is_over || all.is_over_residual;
    if (all.is_over && left->in_band <= MISFIT * all.power)
        return true;
    all.faded = fading_fit_of(window, &self->wanted, &self->fit, left);
    all.may_be_in_traffic = has_share(all.faded, LEAST_MATCH, 0) && all.trusts_residual;
    return leaves_background(&all) && !is_part_of_steady_signal(self, all.faded);
}
