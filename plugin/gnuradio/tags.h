/* Events as GNU Radio's tags and messages, and the tags that wait for their samples to go out. */
#ifndef PLUGIN_GNURADIO_TAGS_H
#define PLUGIN_GNURADIO_TAGS_H

#include <gnuradio/tags.h>

#include <map>
#include <optional>

#include "peaktag/peaktag.h"

namespace gr::peaktag {

pmt::pmt_t event_dictionary(const peaktag_event &event);

/* An rx_time tag's value in nanoseconds, or nothing if it is not (seconds, fraction). */
std::optional<int64_t> time_of(const pmt::pmt_t &value);

/* Its offset is an index of the core's stream. */
struct channel_tag {
    uint32_t channel;
    tag_t tag;
};

class waiting_tags {
  public:
    void add(uint32_t channel, const tag_t &tag);
    void add(uint32_t channel, uint64_t index, const char *key, const pmt::pmt_t &value);

    /* Adds the stock synchronisers' tags for a peak, `delay` samples on. Two sets on one sample
     * would confuse them, so the higher score's is kept. */
    void add_estimates(const peaktag_event &peak, uint64_t delay, double sample_rate);

    std::vector<channel_tag> take_before(uint64_t index);

  private:
    std::multimap<uint64_t, channel_tag> tags;
    std::map<std::pair<uint64_t, uint32_t>, peaktag_event> estimates; /* by index and channel */
};

} // namespace gr::peaktag

#endif
