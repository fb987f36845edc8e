/* Every constant that decides whether there is an event. Each names a test that fails without it.
 * Thresholds against noise are not here, as they follow from `pfa`.
 *
 * MISFIT, CHANNEL_SPAN, BAND_EDGE, COPY_SCORE, COPY_MARGIN, MAIN_SHARE, LEAST_MATCH, SYMBOL_SHARE,
 * BLANKER_SPAN and BACKGROUND_RANK were chosen on test signals. Their comments say what the value
 * means. */
#ifndef RULES_CONSTANTS_H
#define RULES_CONSTANTS_H

/* A measurement is significant from this many standard deviations. Chance gives that once in 740,
 * so a test of this kind loses about one burst in 740.
 * Test: air/weak_bursts_are_found_beside_carriers_and_neighbours. */
#define DEVIATIONS 3.0F
#define CHANCE_OF_DEVIATIONS (erfc(DEVIATIONS / M_SQRT2) / 2)

/* The energy that a true burst may leave in its residual, over that of its fit. It allows for a
 * transmitter with an error vector magnitude of 35%. One wrong bit in 32 leaves the same.
 * Test: air/a_blurred_on_off_message_is_found_at_any_strength. */
#define MISFIT 0.125F

/* A short channel's echoes lie within this share of the reference's length, to either side. Its
 * taps then take a quarter of the degrees of freedom, and the rest still tell a payload from a
 * burst. Test: hard_signals/a_strong_short_code_between_bins_or_with_an_echo. */
#define CHANNEL_SPAN 0.125F

/* A reference's band ends where its spectrum falls to this share of its usual level: -15 dB. That
 * takes in the first side lobes of a square pulse, at -13 dB, which tell it from a smooth one.
 * Test: air/a_blurred_on_off_message_is_found_at_any_strength. */
#define BAND_EDGE (1 / 32.0F)

/* At least this share of a reference's band is taken to be only noise. The other three quarters may
 * hold interference.
 * Test: air/each_part_of_a_wide_grid_has_its_own_noise. */
#define QUIET_SHARE 0.25F

/* A lag that scores this much is always a candidate. It is chosen to lie under what a clean copy
 * keeps between the grid's cells, and over what most payloads reach.
 * Test: air/a_word_is_found_in_its_own_strong_stream_on_a_wide_grid. */
#define COPY_SCORE 0.6F

/* So is one of the samples as they came, once it has this many times the test statistic: 18 dB
 * after correlation by default. From there, a word of 32 symbols passes against its own residual.
 * Test: residual/weak_words_are_found_among_strong_ones_on_a_busy_channel. */
#define COPY_MARGIN 3.0F

/* A peak's main cause has at least this share of its power. Four equal paths of one burst give
 * that, and a fading channel that is as long as CHANNEL_SPAN rarely gives less.
 * Test: ghosts/a_strong_code_shows_no_others_and_hides_no_weak_one. */
#define MAIN_SHARE 0.25F

/* No threshold is under this share of that in white noise: 1.5 dB. At the default `pfa`, one lag of
 * noise in two million scores that much, so the CPU can skip the snapshots of nearly every window.
 * It is also the margin for a Doppler cut, whose level is known to 1 dB.
 * Test: pfa/allows_for_the_grid_the_dwell_and_real_samples. */
#define LEAST_THRESHOLD 0.7F

/* A burst holds at least this share of its reference: between five and six eighths. A preamble
 * alone may match a half, and a quarter may be lost to a collision. It is also the most of a
 * distinct echo that may lie outside the window.
 * Test: ghosts/a_match_of_a_part_is_dropped_and_a_fade_or_a_step_of_gain_is_not. */
#define LEAST_MATCH (5.5 / 8)

/* In a sweep, fewer than this many of the eight sub-windows share each frequency. That number is 1
 * for a long chirp, 2 for one that goes up and down, and (8 + 1) / 2 for random symbols.
 * Test: filters/a_sweep_of_which_half_is_passed_is_found_at_any_strength. */
#define SWEEP_SHARING 3

/* A fit to a fraction of a sample is good to -50 dB. Its own error could pass for anything fainter.
 * Test: overlap/every_path_is_found_and_no_side_lobe. */
#define FAINTEST 1e-5

/* Two signals whose correlation has more than this power lie within each other's 3 dB peak, and
 * count as one.
 * Test: overlap/a_chain_is_found_once_whatever_the_pushes_beside_a_tone. */
#define SAME_SIGNAL 0.5

/* A symbol is read from this share of its length. Its edges hold its neighbours, and a word's first
 * and last edges are tapered. Test: words/a_slow_word_is_read_beside_a_tone_60_db_stronger. */
#define SYMBOL_SHARE 0.8

/* Live references (rules/lines.h and plugin/live). */

/* A narrow line stands this many octaves of power (9 dB) over the bins on both sides. That is 6
 * standard deviations of the level of noise, which reaches it in under one bin in a million. A
 * weaker line adds about 100 / L to a correlation coefficient, and a false peak needs 5 / sqrt(L).
 * Test: live_lines/radar_sees_past_a_line_on_either_channel. */
#define LINE_OCTAVES 3

/* So many lines of one height are a periodic signal. Hum with 31 equal harmonics has fewer.
 * Test: live_lines/hum_is_notched_and_a_repeating_code_is_not. */
#define MOST_LINES 64

/* The share of a channel's energy that rounding may put in a cell: float32's 2^-48, with room for
 * the errors of some thousand terms. Test: live_lines/a_carrier_alone_gives_no_event. */
#define ROUNDING 1e-11

/* An amplitude that is known to within a factor of 2 is this in power. It is the margin wherever a
 * peak is compared with what something else may leave, or with its own nearest cell, which keeps at
 * least a third of it. Tests: live/so_are_echoes_beside_a_far_stronger_one_or_the_clutter and
 * live_lines/swaying_clutter_leaves_no_false_echo. */
#define CLEARLY 4

/* The impulse blanker (rules/blanking.h). */

/* T. Real Gaussian noise passes 24 times its mean power with a probability of
 * erfc(sqrt(12)), or 1e-6, and complex noise with exp(-24), or 4e-11.
 * Tests: blanking/real_noise_is_almost_never_touched and
 * impulses/weak_bursts_are_found_among_clicks. */
#define IMPULSE_RATIO 24.0F

/* T is also at least this many times what a bank's references reach. An echo as strong as the
 * direct path can double a peak's amplitude, and so can noise on a weak copy.
 * Test: blanking/an_echo_that_raises_a_peak_is_not_blanked. */
#define BLANKER_HEADROOM 4.0F

/* The most cells that a signal must fill to be no impulse: M / 8 samples, as far ahead as the
 * filter's taper lets the blanker look. More and shorter cells find the gaps between close pulses.
 * Test: impulses/a_dwell_is_found_under_pulse_pairs. */
enum { BLANKER_SPAN = 16 };

/* The background's place among 15 probes, from 0. It is the lowest that a neighbour keyed
 * on for half of the time sets in 85% of the periodograms, so that such a neighbour is whitened,
 * not chopped. Test: impulses/a_keyed_neighbour_is_whitened_and_not_chopped. */
enum { BACKGROUND_RANK = 9 };

#endif
