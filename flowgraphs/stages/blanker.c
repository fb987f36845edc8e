/* An example stage in OpenACC: a pulse blanker, for radar and sparks.
 *
 *     stages = ( { library = "blanker.so"; arguments = "level=0.5 guard=4"; } );
 *
 * A sample whose I or Q is beyond the level, or is not a number, becomes 0. So do the `guard`
 * samples on each side of it. One loop serves both the GPU and the twin. */
#include <math.h>
#include <openacc.h>
#include <peaktag/cuda.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_GUARD = 4096, QUEUES = 64, FIRST_QUEUE = 100 };

typedef struct {
    float level;
    int guard;
    int queue;
} blanker;

/* OpenACC numbers its streams for the whole process, and each blanker needs one to itself. */
static atomic_bool queue_is_taken[QUEUES];

static void blank(const blanker *self, const peaktag_block *block, bool on_gpu) {
    const long stride = 2L * block->channels, guard = self->guard;
    const long values = (long)(block->count * block->channels);
    const float level = self->level, *in = block->in - guard * stride;
    float *out = block->out;
#pragma acc parallel loop gang vector vector_length(128) deviceptr(in, out) if (on_gpu)            \
    async(self->queue)
    for (long i = 0; i < values; i++) {
        int clear = 1;
#pragma acc loop seq
        for (long near = 2 * i - guard * stride; near <= 2 * i + guard * stride; near += stride)
            clear &= fabsf(in[near]) <= level && fabsf(in[near + 1]) <= level;
        out[2 * i] = clear ? in[2 * i] : 0;
        out[2 * i + 1] = clear ? in[2 * i + 1] : 0;
    }
}

static const char *run(void *state, const peaktag_block *block) {
    blank(state, block, true);
    return NULL;
}

static const char *twin(void *state, const peaktag_block *block) {
    blank(state, block, false);
    return NULL;
}

/* OpenACC destroys a stream that it is given, so peaktag is lent one of OpenACC's. */
static const char *start(void *state, struct CUstream_st **stream) {
    blanker *self = state;
    if (acc_get_num_devices(acc_device_nvidia) == 0)
        return "OpenACC finds no GPU; install libgomp-plugin-nvptx1";
    int number = 0;
    while (number < QUEUES && atomic_exchange(&queue_is_taken[number], true))
        number++;
    if (number == QUEUES)
        return "64 blankers are running already";
    self->queue = FIRST_QUEUE + number;
    blank(self, &(peaktag_block){.channels = 1}, true); /* compiles it, and makes the stream */
    *stream = acc_get_cuda_stream(self->queue);
    return NULL;
}

static void stop(void *state) {
    atomic_store(&queue_is_taken[((blanker *)state)->queue - FIRST_QUEUE], false);
}

const char *peaktag_make_stage(const peaktag_stage_setup *setup, peaktag_stage *stage) {
    double level = 0, guard = 0;
    char more = 0;
    // NOLINTNEXTLINE(cert-err34-c,bugprone-unchecked-string-to-number-conversion): checked below
    if (sscanf(setup->arguments, " level=%lf guard=%lf %c", &level, &guard, &more) != 2)
        return "write its arguments as \"level=0.5 guard=4\"";
    if (!(level > 0 && guard >= 0 && guard <= MOST_GUARD && guard == floor(guard)))
        return "level must be over 0, and guard a whole number up to 4096";
    blanker *made = malloc(sizeof *made);
    if (!made)
        return "out of memory";
    *made = (blanker){(float)level, (int)guard, acc_async_sync};

    stage->kind = PEAKTAG_STAGE_SAMPLES;
    stage->history = 2 * (uint32_t)made->guard;
    stage->delay = (uint32_t)made->guard;
    stage->state = made;
    stage->start = start;
    stage->run = run;
    stage->stop = stop;
    stage->twin = twin;
    stage->close = free;
    return NULL;
}
