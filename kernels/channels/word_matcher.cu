/* Each step is a kernel with a thread for each value. Thread blocks are (part of a row, row). */
#include "kernels/channels/word_matcher.cuh"

#include <utility>

#include "kernels/device/samples.cuh"
#include "rules/soft_symbols.h"

namespace {

constexpr uint32_t THREADS = 256;
constexpr uint32_t SENT_TILES = WARP; /* for each thread block */
static_assert(TEMPLATE_TILE == WARP, "a warp marks a tile");

/* The values of each row that a step makes. */
struct row_part {
    size_t apart;
    uint32_t first, end;

    DEVICE uint32_t own() const { return first + blockIdx.x * blockDim.x + threadIdx.x; }
    DEVICE bool has_own() const { return own() < end; }
    DEVICE size_t place() const { return blockIdx.y * apart + own(); }
};

__global__ void __launch_bounds__(THREADS)
    demodulate_rows(row_part part, demodulator kind, const float2 *samples, float *out) {
    if (!part.has_own())
        return;
    const float2 *own = samples + part.place();
    if (kind == DEMODULATOR_DISCRIMINATOR) {
        const float pair[] = {own[0].x, own[0].y, own[1].x, own[1].y};
        out[part.place()] = discriminated(pair);
    } else {
        out[part.place()] = kind == DEMODULATOR_ENVELOPE ? sqrtf(power_of(*own)) : own->x;
    }
}

__global__ void __launch_bounds__(THREADS)
    average_rows(row_part part, uint32_t width, const float *__restrict__ values, float *out) {
    if (!part.has_own())
        return;
    const float *own = values + part.place();
    float sum = 0;
    for (uint32_t i = 1; i < width; i++)
        sum += own[i] - *own;
    out[part.place()] = *own + sum / static_cast<float>(width);
}

__global__ void __launch_bounds__(THREADS)
    slice_rows(row_part part, uint32_t span, const float *__restrict__ values, float *out) {
    if (!part.has_own())
        return;
    const float *own = values + part.place();
    const uint32_t count = min(span, part.end - part.own());
    float sum = 0, squares = 0;
    for (uint32_t i = 1; i < count; i++) {
        const float value = own[i] - *own;
        sum += value;
        squares += value * value;
    }
    const float mean = sum / static_cast<float>(count);
    out[part.place()] = sliced(-mean, squares / static_cast<float>(count) - mean * mean);
}

struct scrambler_taps {
    uint32_t delays[MOST_SCRAMBLER_TAPS]; /* in samples, and then zeros */
    float one;
};

__global__ void __launch_bounds__(THREADS)
    descramble_rows(row_part part, scrambler_taps taps, const float *__restrict__ decisions,
                    float *out) {
    if (!part.has_own())
        return;
    float product = decisions[part.place()];
#pragma unroll
    for (const uint32_t delay : taps.delays)
        if (delay > 0 && part.own() >= part.first + delay)
            product *= -taps.one * decisions[part.place() - delay];
    out[part.place()] = product;
}

struct rate_templates {
    const word_template *shapes;
    uint32_t count;
    bool is_first; /* of the rates, which starts the marks */
};

/* The part is the lags, which are whole tiles. */
__global__ void __launch_bounds__(THREADS)
    match_rows(row_part part, rate_templates rate, float least, const float *__restrict__ soft,
               uint8_t *marks) {
    if (!part.has_own())
        return;
    const float *own = soft + part.place();
    bool has_match = false;
    for (uint32_t number = 0; number < rate.count; number++) {
        const word_template shape = rate.shapes[number];
        const float base = own[shape.taps->offset];
        float sum = 0, squares = 0, dot = 0;
#pragma unroll 8
        for (uint32_t i = 1; i < shape.count; i++) {
            const template_tap tap = shape.taps[i];
            const float value = own[tap.offset] - base;
            sum += value;
            squares += value * value;
            dot += value * (tap.level - shape.mean);
        }
        has_match |= is_match(&shape, match_of(&shape, sum, squares, dot), least);
    }
    const bool any = __ballot_sync(WHOLE_WARP, has_match) != 0;
    const size_t lag = size_t{blockIdx.y} * (part.end - part.first) + part.own() - part.first;
    if (threadIdx.x % WARP == 0 && (any || rate.is_first))
        marks[lag / TEMPLATE_TILE] = any;
}

struct marked_rows {
    uint8_t *marks;
    float2 *samples;
};

/* Each thread block sends some tiles' marks, and all that is read from the first marked one to the
 * last. Every warp reads the same marks. */
__global__ void __launch_bounds__(THREADS)
    send_marked(size_t apart, uint32_t tiles, uint32_t kept, marked_rows from, marked_rows to) {
    const uint32_t first = blockIdx.x * SENT_TILES, tile = first + threadIdx.x % WARP;
    const size_t place = size_t{blockIdx.y} * tiles + tile;
    const uint8_t mark = tile < tiles ? from.marks[place] : 0;
    if (threadIdx.x < WARP && tile < tiles)
        to.marks[place] = mark;
    const int lanes = static_cast<int>(__ballot_sync(WHOLE_WARP, mark));
    if (lanes == 0)
        return;
    const size_t row = blockIdx.y * apart;
    const uint32_t end = (first + WARP - __clz(lanes)) * TEMPLATE_TILE + kept;
    for (uint32_t n = (first + __ffs(lanes) - 1) * TEMPLATE_TILE + threadIdx.x; n < end;
         n += THREADS)
        to.samples[row + n] = from.samples[row + n];
}

} // namespace

word_matcher::word_matcher(gpu &device, const channeliser_plan &cut, channeliser_shape &shape,
                           cudaStream_t stream)
    : apart(channeliser_kept(&cut) + size_t{shape.most}), device(device), plan(*cut.words),
      rows(channeliser_rows(&cut)), arrays(device.device_memory, shape.device_bytes),
      mapped(device.mapped_memory, shape.host_bytes) {
    device.load(demodulate_rows);
    device.load(average_rows);
    device.load(slice_rows);
    device.load(descramble_rows);
    device.load(match_rows);
    device.load(send_marked);
    const size_t values = rows * apart, tiles = size_t{rows} * shape.most / TEMPLATE_TILE;
    samples = arrays.take<float2>(values);
    demodulated = arrays.take<float>(values);
    means = arrays.take<float>(values);
    decisions = plan.scrambler[0] ? arrays.take<float>(values) : nullptr;
    marks = arrays.take<uint8_t>(tiles);
    for (auto &slot : sent)
        slot = {mapped.take<uint8_t>(tiles), mapped.take<float2>(values)};

    std::vector<word_template> shapes(plan.templates,
                                      plan.templates + size_t{plan.rates} * plan.each);
    std::vector<template_tap> taps;
    for (const word_template &each : shapes)
        taps.insert(taps.end(), each.taps, each.taps + each.count);
    template_tap *next = arrays.take<template_tap>(taps.size());
    queue_copy(next, taps.data(), taps.size() * sizeof *next, stream);
    for (word_template &each : shapes)
        each.taps = std::exchange(next, next + each.count);
    templates = arrays.take<word_template>(shapes.size());
    queue_copy(templates, shapes.data(), shapes.size() * sizeof *templates, stream);
    check(cudaStreamSynchronize(stream), "uploading the templates");
}

void word_matcher::run(cudaStream_t stream, uint32_t slot, const channeliser_job &job) const {
    const auto lags = static_cast<uint32_t>(range_count(job.made));
    const auto launch = [&](const char *name, auto kernel, row_part part,
                            const auto &...arguments) {
        device.launch(name, kernel, {{blocks_for(part.end - part.first, THREADS), rows}, THREADS},
                      stream, part, arguments...);
    };
    const row_part all = {apart, plan.history - plan.before, plan.history + lags + plan.ahead - 1};
    launch("demodulate", demodulate_rows, all, plan.kind, samples, demodulated);
    for (uint32_t rate = 0; rate < plan.rates; rate++) {
        const word_template *shape = plan.templates + size_t{rate} * plan.each;
        const row_part whole = {apart, all.first, all.end - shape->width + 1};
        launch("moving mean", average_rows, whole, shape->width, demodulated, means);
        if (decisions) {
            scrambler_taps taps = {{}, plan.one};
            for (int tap = 0; tap < MOST_SCRAMBLER_TAPS; tap++)
                taps.delays[tap] = scrambler_delay(&plan, shape, tap);
            launch("slice", slice_rows, whole, slicer_span(shape), means, decisions);
            launch("descramble", descramble_rows, whole, taps, decisions, means);
        }
        launch("match words", match_rows, {apart, plan.history, plan.history + lags},
               rate_templates{templates + size_t{rate} * plan.each, plan.each, rate == 0},
               job.least_match, means, marks);
    }
    const uint32_t tiles = lags / TEMPLATE_TILE;
    device.launch("send marked lags", send_marked, {{blocks_for(tiles, SENT_TILES), rows}, THREADS},
                  stream, apart, tiles, plan.history + plan.ahead, marked_rows{marks, samples},
                  marked_rows{sent[slot].marks, sent[slot].samples});
}

void word_matcher::show(uint32_t slot, channeliser_result &result) const {
    result.marks = sent[slot].marks;
    result.samples = &sent[slot].samples->x;
    result.apart = apart;
}
