/* A bank: the references of one length and one grid, and all that is known of them before a sample
 * comes. */
#ifndef PLUGIN_BANK_BANK_H
#define PLUGIN_BANK_BANK_H

#include <stdatomic.h>

#include "plugin/bank/bands.h"
#include "plugin/bank/cell_correlation.h"
#include "plugin/bank/cfar_level.h"
#include "plugin/bank/drift.h"
#include "plugin/bank/fraction.h"
#include "plugin/bank/names.h"
#include "plugin/bank/skirts.h"
#include "plugin/bank/spectrum.h"
#include "plugin/bank/stride_losses.h"
#include "plugin/settings/settings.h"

typedef struct {
    known_name name;
    /* How many forms its reference has, from this member on; 0 in all but the first. */
    uint32_t variants;
    double aliased;     /* of the reference as it was given */
    double drift;       /* that has been applied to it */
    known_word *word;   /* which it owns; or NULL */
    transform word_fft; /* the bank's, at the lower rate at which a demodulator reads the word */
    reference_traits traits;
    frequency_band occupied;
    spectral_skirts skirts;
    cell_correlation correlation;
    _Atomic uint64_t until; /* it is searched for at lags before this */
} bank_member;

typedef struct {
    bank_plan plan;
    screen_plan screen;
    bank_member *members;
    const char **names;               /* of the members */
    cell_correlation most_correlated; /* the highest correlations of any member */
    uint64_t from;                    /* it is searched for at lags from this on */
    double sample_rate;
    bool is_live;      /* its one reference is each block of a channel, and its waveform is zeros */
    bool is_decimated; /* its references have been through a sub-band's filter */
    bool is_real;      /* so is its input, or the input that its channels were cut from */
    const double *channel_centres; /* of such channels, in cycles a sample from 0 or half the
                                      input's rate; or NULL */
    const frequency_settings *own_frequencies; /* its references' entry's, or NULL */
    bool has_drift;
    double drift_step;

    /* Its references are searched for in so many sub-bands. Where each has a bank, this is the
     * number of its own. */
    uint32_t subbands, subband;
    double pfa_share; /* of `pfa`, for each of its lags and channels */

    uint32_t spacing, overlap;
    uint32_t pick_spacing;     /* a peak is the highest candidate within this many lags */
    uint32_t cfar_leeway;      /* and with CFAR, within so many fewer */
    uint32_t reach;            /* a peak's signals may lie this many lags from it */
    uint32_t interferer_reach; /* interferers begin up to this many lags after a signal */
    uint32_t word_reach;       /* and the peaks that may outrank a word's, with CFAR */
    uint32_t history;          /* in frames, for `best` */
    transform fft;             /* of a whole reference, and as many zeros */
} bank;

/* Makes a bank, in zeroed memory, of a list of references of one length. Its grid is of the
 * settings' frequency.min ... max alone, without their carriers. bank_free() follows whether or not
 * this succeeds. */
int bank_make(bank *self, const settings *wanted, const reference_list *list, name_list *names,
              const backend_host *host);
/* The same, for a live reference. */
int bank_make_live(bank *self, const settings *wanted, const list_entry *entry, name_list *names);
void bank_free(bank *self);

/* Says that it is one of several, or stands for several, whose signals may meet. */
void bank_share_references(bank *self, uint32_t subbands, uint32_t subband);

/* References that several banks share count in the first alone. */
uint32_t bank_members_in_use(const bank *self);

/* These write its references, and its grid and threshold, for people to read. */
void bank_describe_references(const bank *self, FILE *out);
void bank_describe_grid(const bank *self, const settings *wanted, FILE *out);

/* Prepares it for CFAR jobs, unless it reports `best`. */
int bank_allow_whitening(bank *self, whitening_reach reach, bool at_once);

/* The CFAR level of the reference with the fewest independent cells. */
cfar_level bank_cfar_level(const bank *self, double pfa);

/* Lets a back end screen its jobs, unless the settings need more from them than peaks. */
int bank_allow_screening(bank *self, const settings *wanted);

/* Sends its scores through the user's stages, if there are any. */
static inline void bank_use_stages(bank *self, const backend_host *host) {
    self->plan.staged_names = host->score_stages->count > 0 ? self->names : NULL;
}

/* The fewest samples that give an event. */
uint64_t bank_shortest(const bank *self);
/* The most samples that must follow a sample before its tags are final, once its stretch is under
 * way; and at any time. */
uint64_t bank_steady_delay(const bank *self, bool whitened);
uint64_t bank_delay(const bank *self, bool whitened);

/* The lags that confirmation waits for. Their sum adds to the delays above. */
typedef struct {
    uint64_t after;            /* searched after a candidate, before it is confirmed */
    uint64_t before;           /* before a candidate, where its signals may lie */
    uint64_t interferer_reach; /* known after a detection, before it is resolved */
} confirm_reach;

/* How many lags from a candidate its signals may lie. */
uint32_t bank_lags_about(const bank *self, bool is_cfar);

/* `several` says whether other references are searched for too. */
confirm_reach bank_reach(const bank *self, bool whitened, bool several);
/* Whether its signals may overlap others that are reported. */
bool bank_has_interferers(const bank *self, bool is_cfar, bool several);

static inline confirm_reach reach_of_both(confirm_reach a, confirm_reach b) {
    return (confirm_reach){max_u64(a.after, b.after), max_u64(a.before, b.before),
                           max_u64(a.interferer_reach, b.interferer_reach)};
}

static inline uint64_t reach_delay(confirm_reach reach) {
    return reach.after + reach.before + reach.interferer_reach;
}

/* No member is searched for at this lag or after. */
uint64_t bank_until(const bank *self);

static inline bool bank_can_whiten(const bank *self) {
    return self->plan.whitening.bins > 0;
}

/* The most samples before a candidate's lag that are read to confirm it. */
static inline uint64_t bank_reads_before(const bank *self) {
    const bank_plan *plan = &self->plan;
    return self->reach +
           max_u64((uint64_t)plan->whitening.windows * plan->length, plan_dwell_lags(plan));
}

static inline bool bank_integrates(const bank *self) {
    return self->plan.period_samples > 0;
}

/* A search counts lags or, when it integrates, dwells. This is the first lag of such a count. */
static inline uint64_t bank_lag_of(const bank *self, uint64_t count) {
    return bank_integrates(self) ? plan_period_index(&self->plan, count, 0) : count;
}

/* The count that follows a job. */
static inline uint64_t bank_count_after(const bank *self, const search_job *job) {
    return job->first + (bank_integrates(self) ? job->runs : job->lags);
}

/* A reference's variants count as one. */
static inline bool member_is_in_use(const bank *self, const bank_member *member) {
    return self->subband == 0 && member->until == UINT64_MAX && member->variants > 0;
}

static inline const cf32 *bank_waveform(const bank *self, uint32_t row) {
    return (const cf32 *)self->plan.waveforms +
           (size_t)(row % self->plan.references) * self->plan.length;
}

static inline const bank_member *bank_member_of(const bank *self, uint32_t row) {
    return &self->members[row % self->plan.references];
}

#endif
