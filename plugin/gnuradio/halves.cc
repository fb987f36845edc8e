#include "plugin/gnuradio/halves.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/io_signature.h>

namespace gr::peaktag {

namespace {

constexpr size_t PARCEL_SAMPLES = 1 << 15;

} // namespace

/* The scheduler ends a sink whose input is empty and done, with no last call. So one item stays. */
sink::sink(setup given, const std::string &name)
    : search_block("peaktag_sink", std::move(given), 1) {
    if (name.empty())
        return;
    onward = link::join(name, link::end::sink, layout);
    samples.resize(PARCEL_SAMPLES * layout.sample_bytes());
}

bool sink::start() {
    ended = stopping = false;
    return search_block::start();
}

/* If no item has come since the start, there was none to keep, and the last calls are made here. */
bool sink::stop() {
    stopping = true;
    gr_vector_int no_items(layout.channels);
    gr_vector_const_void_star inputs;
    gr_vector_void_star outputs;
    while (!ended && detail()->done())
        ended = general_work(0, no_items, inputs, outputs) == WORK_DONE;
    return true;
}

void sink::end() {
    ended = true;
    if (onward)
        onward->put({});
}

int sink::hand_on(size_t /*room*/, gr_vector_void_star & /*outputs*/, int64_t timeout_us) {
    if (onward && !stopping && !onward->wait_for_room())
        return 0;
    peaktag_output out{};
    out.samples = onward ? samples.data() : nullptr;
    out.max_samples = PARCEL_SAMPLES;
    std::optional<std::vector<channel_tag>> due;
    try {
        due = pull(out, timeout_us);
    } catch (const std::exception &) {
        end();
        throw;
    }
    if (!due)
        end();
    else if (onward && out.sample_count > 0)
        onward->put({out.offset,
                     {samples.data(), samples.data() + out.sample_count * layout.sample_bytes()},
                     std::move(*due)});
    return due ? 0 : WORK_DONE;
}

source::source(const std::string &name, size_t item_bytes, size_t channels)
    : sync_block("peaktag_source", io_signature::make(0, 0, 0), io_signature::make(0, 0, 0)),
      layout(item_bytes
                 ? item_layout{item_bytes, channels}
                 : link::layout_of(name).value_or(item_layout{sizeof(gr_complex), channels})),
      from(link::join(name, link::end::source, layout)) {
    const auto ports = static_cast<int>(layout.channels);
    set_output_signature(io_signature::make(ports, ports, static_cast<int>(layout.bytes)));
}

bool source::start() {
    from->set_finished(false);
    return true;
}

bool source::stop() {
    from->set_finished(detail()->done());
    return true;
}

int source::work(int noutput_items, gr_vector_const_void_star & /*input_items*/,
                 gr_vector_void_star &output_items) {
    if (sent * layout.sample_bytes() == current.samples.size()) {
        std::optional<parcel> next = from->take();
        if (!next)
            return 0;
        current = std::move(*next);
        sent = tags_sent = 0;
        if (current.samples.empty())
            return WORK_DONE;
    }
    const size_t count =
        std::min<size_t>(noutput_items, current.samples.size() / layout.sample_bytes() - sent);
    layout.separate(&current.samples[sent * layout.sample_bytes()], count, output_items.data());
    const uint64_t first = current.index + sent;
    for (; tags_sent < current.tags.size() && current.tags[tags_sent].tag.offset < first + count;
         tags_sent++) {
        auto &[channel, tag] = current.tags[tags_sent];
        tag.offset += nitems_written(channel) - first;
        add_item_tag(channel, tag);
    }
    sent += count;
    return static_cast<int>(count);
}

} // namespace gr::peaktag
