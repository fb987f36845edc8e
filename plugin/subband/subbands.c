#include "plugin/subband/subbands.h"

#include "host_dsp/math/energy.h"
#include "host_dsp/math/mixer.h"
#include "plugin/bank/blanking.h"
#include "plugin/limits.h"

enum { LONGEST_FRAME = 128 }; /* which divides a block */
_Static_assert(CHANNELISER_HOP % LONGEST_FRAME == 0, "a block ends on a frame");

static settings settings_for(const settings *wanted, const subband_plan *plan) {
    settings own = *wanted;
    own.sample_rate = ldexp(wanted->sample_rate, -(int)plan->octaves);
    own.format = FORMAT_CF32;
    own.swap_iq = false;
    own.channels = wanted->channels * plan->count;
    own.frequency = (frequency_settings){-plan->reach * wanted->sample_rate,
                                         plan->reach * wanted->sample_rate, wanted->frequency.step};
    /* Only the margins gain by frames that are shorter. */
    const uint64_t frame = wanted->margins ? wanted->frame >> plan->octaves : LONGEST_FRAME;
    own.frame = (uint32_t)min_u64(power_of_two_from(max_u64(frame, MIN_FRAME)), LONGEST_FRAME);
    own.spacing = wanted->spacing > 0 ? (uint32_t)max_u64(wanted->spacing >> plan->octaves, 1) : 0;
    own.history = own.fft_size = 0;
    return own;
}

/* At the input's own rate, or near it, the search's own blanker sees an impulse as it came. */
static int plan_blanking(const bank *input, const subband_plan *cut, whitening_plan *made) {
    bank_plan plan = input->plan;
    plan.whitening = (whitening_plan){
        (uint32_t)min_u64(bands_bins(plan.length), (uint64_t)CHANNELISER_POINTS << cut->octaves)};
    plan.grid.lowest = -cut->reference_centre;
    if (plan.whitening.bins < bands_bins(0))
        return PEAKTAG_OK;
    TRY(blanking_plan(&plan, (real_channels){cut->centres, input->is_real ? cut->count : 0}));
    *made = plan.whitening;
    return PEAKTAG_OK;
}

int subbands_make(subbands *self, const settings *wanted, const bank *input,
                  const backend_host *host) {
    static const stage_chain none;
    const subband_plan *plan = &self->plan;
    self->wanted = settings_for(wanted, plan);
    self->backends.wanted = &self->wanted;
    backend_host *own = &self->backends.host;
    *own = *host;
    self->lender = host;
    own->sample_stages = own->score_stages = &none;
    channeliser_plan *cut = &self->channels.plan;
    *cut = (channeliser_plan){plan->octaves, plan->count,    wanted->channels,
                              plan->centres, plan->passband, .keeps_noise = true};
    channeliser_design(cut);
    return wanted->is_fixed ? PEAKTAG_OK : plan_blanking(input, plan, &cut->blanking);
}

void subbands_free(subbands *self) {
    free(self->plan.centres);
}

/* Each of the references passes through a sub-band about their own centre. */
static void decimate(const channeliser *cut, const bank *input, uint32_t number, reference *made) {
    const bank_member *member = &input->members[number];
    const uint32_t length = input->plan.length;
    const sample_ring from = {(unsigned char *)bank_waveform(input, number),
                              power_of_two_from(length), 1};
    const sample_ring to = {(unsigned char *)made->samples, power_of_two_from(made->length), 1};
    channeliser_run(cut, &(ring_pair){from, from},
                    &(channeliser_job){.readable = {0, length}, .made = {0, made->length}},
                    (channeliser_target){&to}, NULL);
    const double energy = energy_of(made->samples, made->length);
    vector_scale(made->samples, made->length, (float)(1 / sqrt(energy)));
    made->name = (char *)member->name.text;
    made->energy = energy * member->traits.energy;
    made->is_variant = member->variants == 0;
}

int subbands_make_bank(const subbands *self, const bank *input, name_list *names, bank *made) {
    const subband_plan *plan = &self->plan;
    const uint32_t count = input->plan.references,
                   length = (uint32_t)subbands_index(self, input->plan.length);
    channeliser_plan one = {plan->octaves, 1, 1, &plan->reference_centre, plan->passband};
    channeliser_design(&one);
    channeliser cut = {0};
    const reference_list list = {calloc(count, sizeof *list.items), count};
    cf32 *samples = malloc((size_t)count * length * sizeof *samples);
    int code = list.items && samples && channeliser_create(&cut, &one, &self->backends.host, 1)
                   ? PEAKTAG_OK
                   : fail_memory("the references");
    for (uint32_t i = 0; code == PEAKTAG_OK && i < count; i++) {
        list.items[i] = (reference){.samples = samples + (size_t)i * length, length};
        decimate(&cut, input, i, &list.items[i]);
    }
    if (code == PEAKTAG_OK)
        code = bank_make(made, &self->wanted, &list, names, &self->backends.host);
    made->is_decimated = true;
    channeliser_destroy(&cut);
    free(samples);
    free(list.items);
    return code;
}

int subbands_open_backend(subbands *self, backend *like, bank_shape *shape) {
    backend_set *all = &self->backends;
    backend *opened = all->current ? &all->spare : &all->chosen;
    all->host.banks = self->lender->banks;
    all->host.device_input = like->table->resident != NULL;
    TRY(backend_open_like(opened, like, &all->host));
    self->beside = all->current ? self->beside : like;
    self->is_lost = all->current != NULL;
    all->current = opened;
    return channel_jobs_open(&self->channels, like, shape);
}

int subbands_attach(subbands *self, source_needs needs) {
    if (self->backends.current == &self->backends.spare)
        return source_fall_back(&self->source);
    return source_create(&self->source, &self->backends, needs);
}

void subbands_share_hang(subbands *self) {
    if (self->beside && (self->beside->hung || self->backends.chosen.hung))
        self->beside->hung = self->backends.chosen.hung = true;
}

void subbands_close(subbands *self) {
    channel_jobs_close(&self->channels);
    backend_close(&self->backends.chosen);
    backend_close(&self->backends.spare);
    source_destroy(&self->source);
    self->backends.current = self->beside = NULL;
}

/* Positions carry on from the last span, as the back end may have kept what it read. */
void subbands_begin(subbands *self, const span *input, uint64_t from) {
    timeline *map = &self->source.map;
    self->readable = self->begin = max_u64(input->begin, from);
    const uint64_t first = subbands_index(self, self->begin);
    self->in = (span){map->written - first, first, first, .stretch = map->written};
}

static int start_job(subbands *self, const span *input, const search_goal *goal,
                     number_range made) {
    return channel_jobs_start(
        &self->channels, input, goal,
        (channeliser_job){.readable = {(int64_t)self->readable, (int64_t)input->end},
                          .made = made,
                          .into = self->backends.current->handle,
                          .into_origin = self->in.origin});
}

static int collect_job(subbands *self, const search_goal *goal) {
    channeliser_result result;
    const int finished = channel_jobs_poll(&self->channels, &result);
    if (finished == WORKED)
        channel_jobs_finish(&self->channels, goal, &result);
    return finished;
}

/* On the CPU, which has taken over. The ring may be too short for a reference that was added later,
 * whose whitening filter then sees silence in place of the oldest samples. */
static int make_again(subbands *self, const span *input, const search_goal *goal,
                      subband_progress now) {
    self->is_lost = false;
    self->readable =
        max_u64(self->begin, now.frontier - min_u64(now.frontier, goal->source->behind));
    if (now.oldest >= self->in.end)
        return IDLE;
    TRY(start_job(self, input, goal, (number_range){(int64_t)now.oldest, (int64_t)self->in.end}));
    return collect_job(self, goal);
}

/* A closed span has one more sample, so that the last window of the input has a whole one here. */
int subbands_advance(subbands *self, const span *input, const search_goal *goal,
                     subband_progress now) {
    if (self->is_lost)
        TRY(make_again(self, input, goal, now));
    const uint64_t reach = (uint64_t)channeliser_reach(&self->channels.plan);
    const uint64_t last =
        input->end > self->begin ? subbands_index(self, input->end) + 1 : self->in.begin;
    const uint64_t there = input->closed
                               ? UINT64_MAX
                               : (input->end - min_u64(input->end, reach)) >> self->plan.octaves;
    const uint64_t room =
        min_u64(now.oldest + self->source.ring.capacity, self->in.end + self->channels.shape.most);
    const uint64_t first = self->in.end;
    const uint64_t end = min_u64(min_u64(there, room) / CHANNELISER_HOP * CHANNELISER_HOP, last);
    const bool starts = now.wants_more && end > first && channel_jobs_have_room(&self->channels);
    if (starts) {
        self->source.map.written += end - first;
        self->in.end = end;
        TRY(start_job(self, input, goal, (number_range){(int64_t)first, (int64_t)end}));
    }
    self->in.closed = input->closed && self->in.end == last;
    const int collected = collect_job(self, goal);
    TRY(collected);
    return starts | collected;
}
