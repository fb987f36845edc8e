#include "kernels/runtime/stage.cuh"

#include <stdexcept>

namespace {

__global__ void set_flag(volatile uint32_t *flag, uint32_t value) {
    *flag = value;
}

} // namespace

gpu_stage::gpu_stage(gpu &device, const user_stage &given) : given(given), device(device) {
    uint64_t bytes = 0;
    busy = device.mapped_memory.take<uint32_t>(1, bytes);
    busy[0] = 0;
    device.load(set_flag);
    if (given.calls.start)
        require(given.calls.start(given.calls.state, &in_use));
}

gpu_stage::~gpu_stage() {
    (void)cudaStreamSynchronize(in_use);
    if (given.calls.stop)
        given.calls.stop(given.calls.state);
}

void gpu_stage::require(const char *cause) {
    refused = cause != nullptr;
    if (refused)
        throw std::runtime_error("stage \"" + std::string(given.name) + "\": " + cause);
}

void gpu_stage::run(peaktag_block block) {
    block.stream = in_use;
    device.step(given.name, in_use, [&] {
        set_flag<<<1, 1, 0, in_use>>>(busy.get(), 1);
        check(cudaGetLastError(), "starting a stage");
        require(given.calls.run(given.calls.state, &block));
        set_flag<<<1, 1, 0, in_use>>>(busy.get(), 0);
    });
}
