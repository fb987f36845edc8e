#include "tools/advice/advice.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "tools/advice/trial.h"

enum { LEAD = 8 }; /* references before a place, from which a trial takes its background */

#define GRACE 0.5         /* seconds, for the last trial to close */
#define FURTHEST_RATE 4.5 /* the most that a wrong sample rate is taken to be off by */
#define FURTHEST_CLOCK 100e-6
#define SURE_DB 20.0 /* a weaker match, among so many trials, may be a payload's or a burst's */
#define LEAST_KEPT_SCORE 0.25 /* a lower threshold would keep much else */
#define CHANCE_OF_NOISE 0.02  /* of a peak in a trial with a raised `pfa` */

typedef struct {
    trial_plan plan;
    peaktag_info info;
    double until;
    bool is_real, is_fixed, integrates;

    pthread_mutex_t lock;
    short_text verdict; /* the best so far */
} second_look;

static void conclude(second_look *self, short_text verdict) {
    pthread_mutex_lock(&self->lock);
    self->verdict = verdict;
    pthread_mutex_unlock(&self->lock);
}

static void cure(second_look *self, const char *reason, const change_list *changes) {
    conclude(self, formatted("%s; add %s", reason, changes_as_flags(changes).text));
}

/* A trial may take that share of the time that is left. */
static trial_result try_with(const second_look *self, change_list changes, double share) {
    const double now = seconds_now();
    return trial_run(&self->plan, &changes, now + share * (self->until - now));
}

static bool is_set(const second_look *self, const char *key) {
    return *setting_of(self->plan.settings, key).text;
}

static change_list without_carriers(const second_look *self, change_list changes) {
    return is_set(self, "carriers") || is_set(self, "carriers.first")
               ? changed(changes, "carriers", "0")
               : changes;
}

/* A dwell over the whole band would take too long, so it covers a poor clock's error. */
static change_list widened(const second_look *self, change_list changes) {
    const double reach =
        fmin(FURTHEST_CLOCK * setting_number(self->plan.settings, "integrate.carrier"),
             self->info.sample_rate / 2);
    changes = without_carriers(self, changes);
    if (reach == 0 || self->is_real)
        return changed(changes, "frequency", "all");
    return changed_number(changed_number(changes, "frequency.min", -reach), "frequency.max", reach);
}

/* A range that holds the peaks' carriers with room to spare, in round numbers. */
static change_list narrowed(const second_look *self, change_list changes, const trial_result *found,
                            double rate) {
    const double length = fmin((double)self->info.shortest,
                               self->integrates ? self->info.sample_rate * 1e-3 : INFINITY);
    const double room = fmin(found->best.bandwidth / 4, 8 * self->info.sample_rate / length);
    const double unit = pow(10, floor(log10(room)));
    const double low = floor((found->lowest - room) / unit) * unit,
                 high = ceil((found->highest + room) / unit) * unit;
    changes = without_carriers(self, changes);
    if (found->highest - found->lowest > rate / 4 && !self->integrates)
        return changed(changes, "frequency", "all");
    changes = changed_number(changes, "frequency.min", fmax(low, self->is_real ? 0 : -rate / 2));
    return changed_number(changes, "frequency.max", fmin(high, rate / 2));
}

static bool is_sure(const second_look *self, const peaktag_event *peak) {
    return self->integrates || (peak->peak_snr_db >= SURE_DB && peak->errors == 0);
}

/* `how` ends the phrase "a second look finds it". A narrowed range is tried before it is offered,
 * at the place of the best peak. */
static bool cure_found(second_look *self, const char *how, change_list changes,
                       const trial_result *found, bool is_elsewhere, double rate) {
    const peaktag_event *best = &found->best;
    const short_text where = formatted("%s at another carrier, %.0f Hz from the tuned frequency",
                                       *how ? "," : "", best->frequency);
    if (is_elsewhere) {
        changes = narrowed(self, changes, found, rate);
        trial_plan there = self->plan;
        there.first = found->place - min_u64(found->place, LEAD * self->info.shortest);
        there.until_found = true;
        if (trial_run(&there, &changes, self->until + GRACE / 2).peaks == 0)
            return false;
    }
    const short_text what =
        is_sure(self, best)
            ? formatted("it")
            : formatted("a match of %.0f dB, which may be chance,", best->peak_snr_db);
    cure(self,
         formatted("a second look finds %s%s%s", what.text, how, is_elsewhere ? where.text : "")
             .text,
         &changes);
    return is_sure(self, best);
}

/* A doubtful match is told only if one thing is changed, and the samples are no audio. */
static bool is_found_with(second_look *self, const char *how, change_list changes,
                          bool is_elsewhere, double share) {
    const trial_result found =
        try_with(self, is_elsewhere ? widened(self, changes) : changes, share);
    const bool is_likely = !is_elsewhere || (changes.count == 0 && !self->is_real);
    return found.peaks > 0 && (is_likely || is_sure(self, &found.best)) &&
           cure_found(self, how, changes, &found, is_elsewhere, self->info.sample_rate);
}

static bool is_swapped(second_look *self, bool is_elsewhere) {
    const bool swaps = *setting_of(self->plan.settings, "swap_iq").text == 't';
    return !self->is_real &&
           is_found_with(self, swaps ? " with I and Q as they came" : " with I and Q swapped",
                         changed((change_list){0}, "swap_iq", swaps ? "false" : "true"),
                         is_elsewhere, 0.3);
}

/* The usual rate that is next furthest from the one that was given, or 0 after the last. */
static double next_rate(double given, double last) {
    const double usual[] = {given / 2, given * 2, 8000,  11025,   12000,   16000,  22050,  24000,
                            32000,     44100,     48000, 96000,   192000,  250e3,  500e3,  1e6,
                            1.024e6,   1.92e6,    2e6,   2.048e6, 2.4e6,   2.5e6,  2.56e6, 3e6,
                            3.2e6,     3.84e6,    4e6,   5e6,     6e6,     7.68e6, 8e6,    10e6,
                            15.36e6,   16e6,      20e6,  25e6,    30.72e6, 40e6,   61.44e6};
    double next = 0, nearest = log(FURTHEST_RATE);
    for (size_t i = 0; i < sizeof usual / sizeof *usual; i++) {
        /* The small bias parts two that are as far, such as a half and twice. */
        const double apart = fabs(log(usual[i] / given) + 1e-9);
        if (apart > fabs(log(last / given) + 1e-9) && apart < nearest) {
            nearest = apart;
            next = usual[i];
        }
    }
    return next;
}

/* A short reference is found at rates near the true one too, so the best match decides. */
static bool is_at_another_rate(second_look *self, bool is_elsewhere) {
    const double given = self->info.sample_rate;
    double best = -INFINITY;
    for (double rate = given; (rate = next_rate(given, rate)) > 0;) {
        const change_list changes = changed_number((change_list){0}, "sample_rate", rate);
        const trial_result found =
            try_with(self, is_elsewhere ? widened(self, changes) : changes, 0.15);
        if (found.peaks > 0 && found.best.peak_snr_db > best && is_sure(self, &found.best) &&
            cure_found(self, formatted(" at %.10g samples a second", rate).text, changes, &found,
                       is_elsewhere, rate))
            best = found.best.peak_snr_db;
    }
    return isfinite(best);
}

/* The best match about a position, whatever its score. */
static trial_result look_closely(const second_look *self, uint64_t position) {
    const uint64_t reach = self->info.shortest;
    trial_plan about = self->plan;
    about.first = position - min_u64(position, reach);
    about.count = 3 * reach;
    const change_list changes = changed((change_list){0}, "threshold", "1e-6");
    return trial_run(&about, &changes, self->until);
}

/* Nine tenths of a score, in two digits. */
static change_list threshold_under(double score) {
    return changed((change_list){0}, "threshold", formatted("%.2g", 0.9 * score).text);
}

static void explain_dropped(second_look *self, const trial_result *seen, const char *when) {
    const trial_result close = look_closely(self, seen->nearest);
    const uint32_t errors = close.best.errors;
    const char *why = self->integrates ? "no higher than the rest of the dwell, as interference is"
                      : errors > 0     ? "payloads or other signals"
                                       : "partial, since they leave too much unexplained";
    short_text said = formatted("%" PRIu64 " match%s dropped as %s; the best is %s", seen->passes,
                                seen->passes == 1 ? " was" : "es were", why, when);
    if (close.peaks > 0)
        said = formatted("%s, with a score of %.2g", said.text, close.best.score);
    if (errors > 0)
        said = formatted("%s and %" PRIu32 " wrong symbol%s", said.text, errors,
                         errors == 1 ? "" : "s");
    const change_list changes = threshold_under(close.best.score);
    conclude(self, close.best.score < LEAST_KEPT_SCORE
                       ? said
                       : formatted("%s; to keep them anyway, add %s", said.text,
                                   changes_as_flags(&changes).text));
}

static void explain_weak(second_look *self, const trial_result *seen, const char *when) {
    const short_text said = formatted("the best match came within %.1f dB of the threshold, %s",
                                      fmax(fabsf(10 * log10f(seen->margin)), 0.1), when);
    if (self->is_fixed) {
        const trial_result close = look_closely(self, seen->nearest);
        conclude(self, close.peaks > 0 ? formatted("%s, with a score of %.2g, and may be noise",
                                                   said.text, close.best.score)
                                       : said);
        return;
    }
    const double trials = (double)seen->searched * self->info.channels * self->info.references;
    const double pfa = pow(10, floor(log10(fmin(CHANCE_OF_NOISE / trials, 0.1))));
    const change_list changes = changed((change_list){0}, "pfa", formatted("%g", pfa).text);
    conclude(self, formatted("%s, and may be noise", said.text));
    if (pfa > fmax(setting_number(self->plan.settings, "pfa"), 1e-9) &&
        try_with(self, changes, 0.2).peaks > 0)
        cure(self, said.text, &changes);
}

/* Real noise passes the back end's threshold by up to 3 dB, and is dropped later. */
static void explain_margin(second_look *self) {
    const trial_result seen = try_with(self, changed((change_list){0}, "margins", "true"), 0.2);
    const uint64_t all = self->plan.from->info.samples;
    const short_text part = formatted(" (in the %.3g s that were looked at again)",
                                      (double)seen.searched / self->info.sample_rate);
    const short_text when = formatted("at %.6g s%s", (double)seen.nearest / self->info.sample_rate,
                                      seen.searched < all ? part.text : "");
    if (seen.margin >= (self->is_real ? 2 : 1) && !self->is_fixed)
        explain_dropped(self, &seen, when.text);
    else if (seen.margin > 0)
        explain_weak(self, &seen, when.text);
    else if (seen.searched > 0)
        conclude(self, formatted("a second look found no match that came near%s",
                                 seen.searched < all ? part.text : ""));
}

/* The margin's verdict stands unless a later trial finds the signal. The likeliest come first. */
static void *look(void *context) {
    second_look *self = context;
    uint64_t strongest = 0;
    if (!trial_find_strongest(self->plan.from, seconds_now() + 0.1 * (self->until - seconds_now()),
                              &strongest)) {
        conclude(self, formatted("every sample is 0; check the recording, and `format`"));
        return NULL;
    }
    self->plan.first = strongest - min_u64(strongest, LEAD * self->info.shortest);
    explain_margin(self);
    const change_list none = {0};
    (void)((self->is_fixed && is_found_with(self, " with no fixed threshold",
                                            changed(none, "pfa", "1e-9"), false, 0.3)) ||
           is_found_with(self, "", none, true, 0.5) || is_swapped(self, false) ||
           is_at_another_rate(self, false) || is_swapped(self, true) ||
           is_at_another_rate(self, true));
    return NULL;
}

bool advise(input *from, const settings_options *settings, const peaktag_info *searched,
            double seconds) {
    static second_look self; /* a trial that overruns keeps it */
    self = (second_look){{from, settings},
                         *searched,
                         seconds_now() + seconds,
                         .is_real = *from->info.format == 'r',
                         .integrates = *setting_of(settings, "integrate.count").text,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .verdict = formatted("a second look had no time to tell why; "
                                              "give it more, as with --advice 30")};
    self.is_fixed = is_set(&self, "threshold");
    const pthread_t thread = start_thread(look, &self);
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    const double whole = (double)end.tv_sec + (double)end.tv_nsec * 1e-9 + seconds + GRACE;
    end = (struct timespec){(time_t)whole, (long)(fmod(whole, 1) * 1e9)};
    const bool has_ended = pthread_timedjoin_np(thread, NULL, &end) == 0;
    pthread_mutex_lock(&self.lock);
    say("%s", self.verdict.text);
    pthread_mutex_unlock(&self.lock);
    return has_ended;
}
