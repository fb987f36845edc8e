/* An example stage in OpenACC: a pulse blanker, for radar and sparks.
 *
 *     stages = ( { library = "blanker.so"; arguments = "level=0.5 guard=4"; } );
 *
 * A sample whose I or Q is beyond the level, or is not a number, becomes 0. So do the `guard`
 * samples on each side of it. One routine serves both the GPU and the twin. */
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
    int device, queue;
} blanker;

/* OpenACC numbers its streams for the whole process, and each blanker needs one to itself. */
static atomic_bool queue_is_taken[QUEUES];

/* `in` and `out` are one channel's I and Q, and the samples around them are `stride` apart. */
#pragma acc routine seq
static void blank(const float *in, float *out, long stride, long guard, float level) {
    int clear = 1;
    for (long near = -guard * stride; near <= guard * stride; near += stride)
        clear &= fabsf(in[near]) <= level && fabsf(in[near + 1]) <= level;
    out[0] = clear ? in[0] : 0;
    out[1] = clear ? in[1] : 0;
}

static const char *run(void *state, const peaktag_block *block) {
    const blanker *self = state;
    const long stride = 2L * block->channels, guard = self->guard;
    const long values = (long)(block->count * block->channels);
    const float level = self->level, *in = block->in;
    float *out = block->out;
    acc_set_device_num(self->device, acc_device_nvidia);
#pragma acc parallel loop gang vector vector_length(128) deviceptr(in, out) async(self->queue)
    for (long i = 0; i < values; i++)
        blank(in - guard * stride + 2 * i, out + 2 * i, stride, guard, level);
    return NULL;
}

static const char *twin(void *state, const peaktag_block *block) {
    const blanker *self = state;
    const long stride = 2L * block->channels;
    for (size_t i = 0; i < block->count * block->channels; i++)
        blank(block->in - self->guard * stride + 2 * i, block->out + 2 * i, stride, self->guard,
              self->level);
    return NULL;
}

/* OpenACC destroys a stream that it is given, so peaktag is lent one of OpenACC's. */
static const char *start(void *state, struct CUstream_st **stream) {
    blanker *self = state;
    if (acc_get_num_devices(acc_device_nvidia) <= self->device)
        return "OpenACC finds no GPU; install libgomp-plugin-nvptx1";
    int number = 0;
    while (number < QUEUES && atomic_exchange(&queue_is_taken[number], true))
        number++;
    if (number == QUEUES)
        return "64 blankers are running already";
    self->queue = FIRST_QUEUE + number;
    run(self, &(peaktag_block){.channels = 1}); /* compiles it, and makes the stream */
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
        return "write its arguments as \"level=0.5 guard=4\", in that order";
    if (!(level > 0 && guard >= 0 && guard <= MOST_GUARD && guard == floor(guard)))
        return "level must be over 0, and guard a whole number up to 4096";
    blanker *made = malloc(sizeof *made);
    if (!made)
        return "out of memory";
    *made = (blanker){(float)level, (int)guard, (int)setup->device, 0};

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
