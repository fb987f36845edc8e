/* The correlator in two halves: a sink that gives messages, and a source of samples and tags. */
#ifndef PLUGIN_GNURADIO_HALVES_H
#define PLUGIN_GNURADIO_HALVES_H

#include <gnuradio/block_detail.h>
#include <gnuradio/io_signature.h>
#include <gnuradio/sync_block.h>

#include <condition_variable>
#include <deque>

#include "plugin/gnuradio/search_block.h"

namespace gr::peaktag {

/* Samples with their tags. A chunk with no samples ends the stream. */
struct chunk {
    uint64_t index; /* of its first sample */
    std::vector<char> samples;
    std::vector<channel_tag> tags;
};

/* The queue from a named sink to its source. Either may be made first. */
class link {
  public:
    enum class end { sink, source };

    /* Throws if the name has such an end already, or the other end's items differ. The end is free
     * again when the last copy of the result goes. */
    static std::shared_ptr<link> join(const std::string &name, end which, item_layout layout) {
        const std::shared_ptr<link> whole = named(name);
        const std::lock_guard<std::mutex> held(whole->lock);
        bool *taken = which == end::sink ? &whole->has_sink : &whole->has_source;
        if (*taken)
            throw std::invalid_argument("there is a " +
                                        std::string(which == end::sink ? "sink" : "source") +
                                        " named \"" + name + "\" already; choose another name");
        if ((whole->has_sink || whole->has_source) &&
            (layout.bytes != whole->layout.bytes || layout.channels != whole->layout.channels))
            throw std::invalid_argument("the sink and the source named \"" + name +
                                        "\" differ; give them the same format and channels");
        *taken = true;
        whole->layout = layout;
        return {whole.get(), [whole, taken](link *) {
                    const std::lock_guard<std::mutex> leaving(whole->lock);
                    *taken = false;
                }};
    }

    /* The layout of the sink of that name, if there is one. */
    static std::optional<item_layout> layout_of(const std::string &name) {
        const std::shared_ptr<link> whole = named(name);
        const std::lock_guard<std::mutex> held(whole->lock);
        return whole->has_sink ? std::optional(whole->layout) : std::nullopt;
    }

    /* Waits up to MAX_WAIT. A full queue holds the sink back or, if no source is reading it, drops
     * its oldest samples. */
    bool wait_for_room() {
        std::unique_lock<std::mutex> held(lock);
        for (; (!has_source || source_finished) && bytes >= MOST_BYTES; chunks.pop_front())
            bytes -= chunks.front().samples.size();
        return changed.wait_for(held, MAX_WAIT, [this] { return bytes < MOST_BYTES; });
    }

    void put(chunk added) {
        const std::lock_guard<std::mutex> held(lock);
        bytes += added.samples.size();
        chunks.push_back(std::move(added));
        changed.notify_all();
    }

    /* Waits up to MAX_WAIT. */
    std::optional<chunk> take() {
        std::unique_lock<std::mutex> held(lock);
        if (!changed.wait_for(held, MAX_WAIT, [this] { return !chunks.empty(); }))
            return std::nullopt;
        chunk oldest = std::move(chunks.front());
        chunks.pop_front();
        bytes -= oldest.samples.size();
        changed.notify_all();
        return oldest;
    }

    /* A source that has finished, unlike one that is only paused, holds nothing back. */
    void set_finished(bool finished) {
        const std::lock_guard<std::mutex> held(lock);
        source_finished = finished;
    }

  private:
    static std::shared_ptr<link> named(const std::string &name) {
        static std::mutex naming;
        static std::map<std::string, std::weak_ptr<link>> links;
        const std::lock_guard<std::mutex> held(naming);
        for (auto each = links.begin(); each != links.end();)
            each = each->second.expired() ? links.erase(each) : std::next(each);
        std::shared_ptr<link> found = links[name].lock();
        if (!found)
            links[name] = found = std::make_shared<link>();
        return found;
    }

    static constexpr size_t MOST_BYTES = 64 << 20;
    static constexpr std::chrono::milliseconds MAX_WAIT{20};

    std::mutex lock;
    std::condition_variable changed;
    std::deque<chunk> chunks;
    size_t bytes = 0;
    bool has_sink = false, has_source = false, source_finished = false;
    item_layout layout{};
};

class sink : public search_block {
  public:
    /* A sink with no name has no source. The scheduler ends a sink whose input is empty and done
     * without a last call, so one item is left unconsumed. */
    sink(setup given, const std::string &name) : search_block("peaktag_sink", std::move(given), 1) {
        if (name.empty())
            return;
        to_source = link::join(name, link::end::sink, layout);
        samples.resize(CHUNK_SAMPLES * layout.sample_bytes());
    }

    bool start() override {
        ended = stopping = false;
        return search_block::start();
    }

    /* If no item has come since the start, none was left unconsumed, so the scheduler makes no last
     * call. This makes it instead. */
    bool stop() override {
        stopping = true;
        gr_vector_int no_items(layout.channels);
        gr_vector_const_void_star inputs;
        gr_vector_void_star outputs;
        while (!ended && detail()->done())
            ended = general_work(0, no_items, inputs, outputs) == WORK_DONE;
        return true;
    }

  private:
    void end() {
        ended = true;
        if (to_source)
            to_source->put({});
    }

    int give_output(size_t /*room*/, gr_vector_void_star & /*outputs*/,
                    int64_t timeout_us) override {
        if (to_source && !stopping && !to_source->wait_for_room())
            return 0;
        peaktag_output out{};
        out.samples = to_source ? samples.data() : nullptr;
        out.max_samples = CHUNK_SAMPLES;
        std::optional<std::vector<channel_tag>> due;
        try {
            due = pull(out, timeout_us);
        } catch (const std::exception &) {
            end();
            throw;
        }
        if (!due)
            end();
        else if (to_source && out.sample_count > 0)
            to_source->put(
                {out.offset,
                 {samples.data(), samples.data() + out.sample_count * layout.sample_bytes()},
                 std::move(*due)});
        return due ? 0 : WORK_DONE;
    }

    static constexpr size_t CHUNK_SAMPLES = 1 << 15;

    std::shared_ptr<link> to_source;
    std::vector<char> samples;
    bool ended = false, stopping = false;
};

class source : public sync_block {
  public:
    /* An item size of 0 takes the layout from the sink, or is one channel of cf32. */
    source(const std::string &name, size_t item_bytes, size_t channels)
        : sync_block("peaktag_source", io_signature::make(0, 0, 0), io_signature::make(0, 0, 0)),
          layout(item_bytes
                     ? item_layout{item_bytes, channels}
                     : link::layout_of(name).value_or(item_layout{sizeof(gr_complex), channels})),
          from(link::join(name, link::end::source, layout)) {
        const auto ports = static_cast<int>(layout.channels);
        set_output_signature(io_signature::make(ports, ports, static_cast<int>(layout.bytes)));
    }

    bool start() override {
        from->set_finished(false);
        return true;
    }

    bool stop() override {
        from->set_finished(detail()->done());
        return true;
    }

    int work(int noutput_items, gr_vector_const_void_star & /*input_items*/,
             gr_vector_void_star &output_items) override {
        if (sent * layout.sample_bytes() == current.samples.size()) {
            std::optional<chunk> next = from->take();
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
        for (;
             tags_sent < current.tags.size() && current.tags[tags_sent].tag.offset < first + count;
             tags_sent++) {
            auto &[channel, tag] = current.tags[tags_sent];
            tag.offset += nitems_written(channel) - first;
            add_item_tag(channel, tag);
        }
        sent += count;
        return static_cast<int>(count);
    }

  private:
    item_layout layout;
    std::shared_ptr<link> from;
    chunk current{};
    size_t sent = 0, tags_sent = 0; /* of the current chunk */
};

} // namespace gr::peaktag

#endif
