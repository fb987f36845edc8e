/* Samples in, and the same samples out with a tag on each peak. */
#ifndef PLUGIN_GNURADIO_CORRELATOR_H
#define PLUGIN_GNURADIO_CORRELATOR_H

#include <gnuradio/io_signature.h>

#include "plugin/gnuradio/search_block.h"

namespace gr::peaktag {

class correlator : public search_block {
  public:
    explicit correlator(setup given) : search_block("peaktag_correlator", std::move(given), 0) {
        const auto channels = static_cast<int>(layout.channels);
        std::vector<int> sizes(2 * layout.channels, sizeof(float));
        std::fill_n(sizes.begin(), channels, layout.bytes);
        set_output_signature(io_signature::makev(channels, 2 * channels, sizes));
        for (int port = 0; port < 2 * channels; port++)
            set_min_output_buffer(port, BUFFER_ITEMS);
        /* In a general block, the relative rate only sizes the upstream buffers. */
        set_relative_rate(1, BUFFER_ITEMS / 2);
    }

    /* Scores cost time, so they are kept only if their ports are connected. */
    bool check_topology(int ninputs, int noutputs) override {
        if (noutputs > ninputs && !has_scores) {
            reopen_with("scores=true");
            has_scores = true;
        }
        return noutputs == ninputs || noutputs == 2 * ninputs;
    }

  private:
    int give_output(size_t room, gr_vector_void_star &outputs, int64_t timeout_us) override {
        const size_t channels = layout.channels;
        const bool direct = channels == 1, gives_scores = outputs.size() > channels;
        samples.resize(std::max(samples.size(), direct ? 0 : room * layout.sample_bytes()));
        scores.resize(std::max(scores.size(), gives_scores ? room * channels : 0));
        peaktag_output out{};
        out.samples = direct ? outputs[0] : samples.data();
        out.scores = gives_scores ? scores.data() : nullptr;
        out.max_samples = room;
        auto due = pull(out, timeout_us);
        if (!due)
            return WORK_DONE;
        if (!direct)
            layout.separate(samples.data(), out.sample_count, outputs.data());
        if (gives_scores)
            item_layout{sizeof(float), channels}.separate(scores.data(), out.sample_count,
                                                          &outputs[channels]);
        for (auto &[channel, tag] : *due) {
            tag.offset += nitems_written(channel) - out.offset;
            add_item_tag(channel, tag);
        }
        return static_cast<int>(out.sample_count);
    }

    /* With the default 8,191 items, the scheduler's own time would limit the rate. */
    static constexpr uint64_t BUFFER_ITEMS = 1 << 16;

    bool has_scores = false;
    std::vector<char> samples; /* interleaved, for several channels */
    std::vector<float> scores;
};

} // namespace gr::peaktag

#endif
