#include "tests/support/probes.h"

#include <string.h>

static const char *count_block(probe *self) {
    return ++self->blocks > 3 && self->fault == PROBE_REFUSES ? "told to refuse" : NULL;
}

static const char *samples_on_gpu(void *state, const peaktag_block *block) {
    const char *cause = count_block(state);
    return cause ? cause : probe_samples_on_gpu(state, block);
}

static const char *scores_on_gpu(void *state, const peaktag_block *block) {
    const char *cause = count_block(state);
    return cause ? cause : probe_scores_on_gpu(state, block);
}

/* Once it has run on the GPU, its fault is the GPU's alone. */
static const char *twin_result(probe *self) {
    return self->starts > 0 ? NULL : count_block(self);
}

static const char *samples_twin(void *state, const peaktag_block *block) {
    for (size_t i = 0; i < 2 * block->count * block->channels; i++)
        block->out[i] = probe_echo(state, block, i);
    return twin_result(state);
}

static const char *scores_twin(void *state, const peaktag_block *block) {
    for (size_t row = 0; row < (size_t)block->channels * block->references; row++) {
        const bool is_r0 = strcmp(block->names[row % block->references], "r0") == 0;
        for (size_t n = 0; n < block->count; n++)
            block->out[row * block->pitch + n] =
                block->in[row * block->pitch + n] *
                probe_weight(state, is_r0, block->index + (int64_t)n);
    }
    return twin_result(state);
}

static const char *count_start(void *state, struct CUstream_st **stream) {
    ((probe *)state)->starts++;
    return *stream ? NULL : "it was given no stream";
}

static void count_stop(void *state) {
    ((probe *)state)->stops++;
}

static void count_close(void *state) {
    ((probe *)state)->closes++;
}

static const char *make_on_scores(const peaktag_stage_setup *setup, peaktag_stage *stage) {
    const probe *self = setup->context;
    *stage = (peaktag_stage){.size = sizeof *stage,
                             .kind = PEAKTAG_STAGE_SCORES,
                             .state = setup->context,
                             .start = count_start,
                             .run = scores_on_gpu,
                             .stop = count_stop,
                             .twin = self->no_twin ? NULL : scores_twin,
                             .close = count_close};
    return NULL;
}

static const char *make_on_samples(const peaktag_stage_setup *setup, peaktag_stage *stage) {
    const probe *self = setup->context;
    make_on_scores(setup, stage);
    stage->kind = PEAKTAG_STAGE_SAMPLES;
    stage->history = self->back + self->ahead;
    stage->delay = self->ahead;
    stage->run = samples_on_gpu;
    stage->twin = self->no_twin ? NULL : samples_twin;
    return NULL;
}

peaktag_stage_entry probe_on_samples(const char *name, probe *state) {
    return (peaktag_stage_entry){sizeof(peaktag_stage_entry), name, make_on_samples, NULL, state};
}

peaktag_stage_entry probe_on_scores(const char *name, probe *state) {
    return (peaktag_stage_entry){sizeof(peaktag_stage_entry), name, make_on_scores, NULL, state};
}
