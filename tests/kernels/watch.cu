#include <cuda_runtime.h>

#include <cstring>

#include "tests/kernels/watch.h"

namespace {

cudaEvent_t time_zero;

const char *start(void *state, cudaStream_t *stream) {
    watch &self = *static_cast<watch *>(state);
    for (auto &pair : self.events)
        for (cudaEvent_t &event : pair)
            cudaEventCreate(&event);
    if (!time_zero && cudaEventCreate(&time_zero) == cudaSuccess)
        cudaEventRecord(time_zero, *stream);
    return self.inner.start(self.inner.state, stream);
}

const char *run(void *state, const peaktag_block *block) {
    watch &self = *static_cast<watch *>(state);
    if (self.blocks == WATCHED_BLOCKS)
        return "too many blocks to watch";
    cudaEventRecord(self.events[self.blocks][0], block->stream);
    const char *cause = self.inner.run(self.inner.state, block);
    cudaEventRecord(self.events[self.blocks++][1], block->stream);
    if (self.outputs)
        cudaMemcpyAsync(self.outputs + 2 * self.count, block->out, block->count * sizeof(float2),
                        cudaMemcpyDeviceToHost, block->stream);
    self.count += block->count;
    return cause;
}

void stop(void *state) {
    watch &self = *static_cast<watch *>(state);
    for (size_t block = 0; block < self.blocks; block++)
        for (int end = 0; end < 2; end++)
            cudaEventElapsedTime(&self.times[block][end], time_zero, self.events[block][end]);
    if (self.inner.stop)
        self.inner.stop(self.inner.state);
}

const char *twin(void *state, const peaktag_block *block) {
    watch &self = *static_cast<watch *>(state);
    const char *cause = self.inner.twin(self.inner.state, block);
    if (self.outputs)
        memcpy(self.outputs + 2 * self.count, block->out, block->count * sizeof(float2));
    self.count += block->count;
    return cause;
}

const char *make(const peaktag_stage_setup *setup, peaktag_stage *stage) {
    watch &self = *static_cast<watch *>(setup->context);
    const char *cause = self.make(setup, stage);
    self.inner = *stage;
    stage->state = &self;
    stage->start = start;
    stage->run = run;
    stage->stop = stop;
    stage->twin = twin;
    stage->close = [](void *state) {
        const peaktag_stage &inner = static_cast<watch *>(state)->inner;
        inner.close(inner.state);
    };
    return cause;
}

} // namespace

peaktag_stage_entry watch_entry(const char *name, const char *arguments, watch *state) {
    return {sizeof(peaktag_stage_entry), name, make, arguments, state};
}
