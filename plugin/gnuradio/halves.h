/* The correlator in two halves: a sink that gives messages, and a source of its samples and tags.
 */
#ifndef PLUGIN_GNURADIO_HALVES_H
#define PLUGIN_GNURADIO_HALVES_H

#include <gnuradio/sync_block.h>

#include "plugin/gnuradio/link.h"
#include "plugin/gnuradio/search_block.h"

namespace gr::peaktag {

class sink : public search_block {
  public:
    /* With no name, it has no source. */
    sink(setup given, const std::string &name);

    bool start() override;
    bool stop() override;

  protected:
    int hand_on(size_t room, gr_vector_void_star &outputs, int64_t timeout_us) override;

  private:
    void end();

    std::shared_ptr<link> onward;
    std::vector<char> samples;
    bool ended = false, stopping = false;
};

class source : public sync_block {
  public:
    /* An item size of 0 takes the layout from the sink, or is one channel of cf32. */
    source(const std::string &name, size_t item_bytes, size_t channels);

    bool start() override;
    bool stop() override;
    int work(int noutput_items, gr_vector_const_void_star &input_items,
             gr_vector_void_star &output_items) override;

  private:
    item_layout layout;
    std::shared_ptr<link> from;
    parcel current{};
    size_t sent = 0, tags_sent = 0; /* of the current parcel */
};

} // namespace gr::peaktag

#endif
