#include "host_dsp/common/host_stages.h"

#include <string.h>

#include "host_dsp/math/dc.h"
#include "host_dsp/math/energy.h"
#include "host_dsp/math/samples.h"

static size_t history_of(const stage_chain *chain, uint32_t number, uint32_t channels) {
    return number < chain->count ? (size_t)chain->items[number].calls.history * channels : 0;
}

bool host_stages_create(host_stages *self, const stage_chain *chain, uint32_t channels) {
    for (uint32_t i = 0; chain->count > 0 && i <= chain->count; i++) {
        const size_t values = history_of(chain, i, channels) + stage_feed_limit(1);
        self->buffers[i] = vector_allocate(values, sizeof(cf32));
        if (!self->buffers[i])
            return false;
    }
    return true;
}

void host_stages_destroy(host_stages *self) {
    for (size_t i = 0; i <= MAX_STAGES; i++)
        free(self->buffers[i]);
}

static int run_stage(const backend_host *host, const user_stage *stage,
                     const peaktag_block *block) {
    const char *cause = stage->calls.twin(stage->calls.state, block);
    return cause ? host->fail(PEAKTAG_ERROR_BACKEND, "stage \"%s\": %s", stage->name, cause)
                 : PEAKTAG_OK;
}

/* Converts a feed's samples, swaps I and Q and removes DC. NaN and infinity pass unchanged. */
static void read_input(const ring_pair *rings, const stage_feed *feed, cf32 *out) {
    const sample_ring *ring = &rings->input;
    samples_scale(ring_at(ring, feed->position), ring->format, 1,
                  (size_t)feed->count * ring->channels, (float *)out);
    if (!ring->swapped && rings->dc_samples == 0)
        return;
    cf32 changed[DC_BLOCK];
    for (uint32_t channel = 0; channel < ring->channels; channel++) {
        for (size_t done = 0, part; done < feed->count; done += part) {
            part = min_u64(DC_BLOCK - (feed->position + done) % DC_BLOCK, feed->count - done);
            input_read(rings, feed->stretch, channel, feed->position + done, part, changed);
            cf32 *at = out + done * ring->channels + channel;
            for (size_t i = 0; i < part; i++, at += ring->channels)
                *at = sample_is_finite(*at) ? changed[i] : *at;
        }
    }
}

int host_stages_feed(const host_stages *self, const backend_host *host, const ring_pair *rings,
                     const stage_feed *feed) {
    const stage_chain *chain = host->sample_stages;
    const uint32_t channels = rings->input.channels;
    const size_t values = (size_t)feed->count * channels;
    cf32 *in = self->buffers[0] + history_of(chain, 0, channels);
    if (feed->silent)
        memset(in, 0, values * sizeof *in);
    else
        read_input(rings, feed, in);
    for (uint32_t i = 0; i < chain->count; i++) {
        const size_t history = history_of(chain, i, channels);
        cf32 *out = self->buffers[i + 1] + history_of(chain, i + 1, channels);
        peaktag_block block = stage_samples_block(chain, i, feed, channels);
        block.in = (const float *)in;
        block.out = (float *)out;
        if (feed->restart)
            memset(self->buffers[i], 0, history * sizeof *in);
        if (run_stage(host, &chain->items[i], &block) < 0)
            return PEAKTAG_ERROR_BACKEND;
        memmove(self->buffers[i], self->buffers[i] + values, history * sizeof *in);
        in = out;
    }
    const sample_ring *ring = &rings->searched;
    for (size_t done = feed->skip, part; done < feed->count; done += part) {
        const uint64_t position = feed->position + done - chain->delay;
        part = ring_straight(ring, position, feed->count - done);
        memcpy(ring_at(ring, position), in + done * channels, part * ring_sample_bytes(ring));
    }
    return PEAKTAG_OK;
}

int host_stages_score(const backend_host *host, const bank_plan *plan, const search_job *job,
                      float *scores, float *spare) {
    const size_t count = (size_t)plan_rows(plan) * job->runs * job->lags;
    for (uint32_t i = 0; i < host->score_stages->count; i++) {
        for (uint32_t run = 0; run < job->runs; run++) {
            const peaktag_block block = stage_scores_block(plan, job, run, scores, spare);
            if (run_stage(host, &host->score_stages->items[i], &block) < 0)
                return PEAKTAG_ERROR_BACKEND;
        }
        memcpy(scores, spare, count * sizeof *scores);
    }
    for (size_t i = 0; i < count; i++)
        scores[i] = score_in_range(scores[i]);
    return PEAKTAG_OK;
}
