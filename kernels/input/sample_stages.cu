#include "kernels/input/sample_stages.cuh"

namespace {

constexpr unsigned THREADS = 256;

__global__ void convert(sample_ring input, stage_feed feed, float2 *out) {
    const uint32_t i = blockIdx.x * THREADS + threadIdx.x;
    if (i < feed.count * input.channels)
        with_values(input, [&](const auto *values) {
            out[i] = feed.silent
                         ? float2{}
                         : oriented(input, scaled(values[value_place(input, feed.position, i)]));
        });
}

} // namespace

sample_stages::sample_stages(gpu &device, gpu_stages &stages, const sample_ring &input,
                             uint64_t &device_bytes)
    : device(device), stages(stages), input(input), done(stages.size() + 2) {
    device.load(convert);
    for (size_t i = 0; i <= stages.size(); i++) {
        const size_t history =
            i < stages.size() ? size_t{stages[i].given.calls.history} * input.channels : 0;
        const size_t slot = history + stage_feed_limit(1);
        buffers.push_back(
            {device.device_memory.take<float2>(DEPTH * slot, device_bytes), history, slot});
    }
    for (auto &of_step : done)
        for (owned_event &event : of_step)
            event = make_event();
}

/* Before a step overwrites the slot of feed f, the next step must have finished feed f + 1, which
 * reads that slot as its history. */
template <class Work>
void sample_stages::take_step(size_t step, cudaStream_t on, Work work) {
    if (step > 0)
        wait_on(on, done[step - 1][feeds % DEPTH].get());
    if (step + 1 < done.size() && feeds >= DEPTH)
        wait_on(on, done[step + 1][(feeds + 1) % DEPTH].get());
    work();
    record(done[step][feeds % DEPTH].get(), on);
}

void sample_stages::run_stage(uint32_t number, const stage_feed &next) {
    const buffer &in = buffers[number];
    cudaStream_t on = stages[number].stream();
    float2 *history = in.of_feed(feeds) - in.history;
    const size_t bytes = in.history * sizeof(float2);
    if (bytes > 0)
        check(next.restart
                  ? cudaMemsetAsync(history, 0, bytes, on)
                  : cudaMemcpyAsync(history, in.of_feed(feeds - 1) + last_values - in.history,
                                    bytes, cudaMemcpyDeviceToDevice, on),
              "keeping a stage's history");
    peaktag_block block =
        stage_samples_block(device.host.sample_stages, number, &next, input.channels);
    block.in = &in.of_feed(feeds)->x;
    block.out = &buffers[number + 1].of_feed(feeds)->x;
    stages[number].run(block);
}

void sample_stages::feed(device_history &history, const dc_remover *dc, const stage_feed &next) {
    const size_t values = size_t{next.count} * input.channels;
    take_step(0, stream(), [&] {
        float2 *out = buffers.front().of_feed(feeds);
        if (!dc || next.silent)
            return device.launch("convert for stages", convert,
                                 {blocks_for(values, THREADS), THREADS}, stream(), input, next,
                                 out);
        dc->note_means(stream(), next);
        dc->subtract(stream(), next.stretch, {next.position, next.position + next.count},
                     ring_of(out, power_of_two_from(next.count), input.channels), next.position);
    });
    for (uint32_t i = 0; i < stages.size(); i++)
        take_step(i + 1, stages[i].stream(), [&] { run_stage(i, next); });
    take_step(stages.size() + 1, history.stream(), [&] {
        copy_into_ring(history.on_device,
                       next.position + next.skip - device.host.sample_stages->delay,
                       buffers.back().of_feed(feeds) + size_t{next.skip} * input.channels,
                       next.count - next.skip, history.stream());
    });
    last_values = values;
    feeds++;
}
