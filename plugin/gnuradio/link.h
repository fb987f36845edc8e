/* The queue from a named sink to its source. Either may be made first. */
#ifndef PLUGIN_GNURADIO_LINK_H
#define PLUGIN_GNURADIO_LINK_H

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>

#include "plugin/gnuradio/ports.h"
#include "plugin/gnuradio/tags.h"

namespace gr::peaktag {

/* One with no samples ends the stream. */
struct parcel {
    uint64_t index; /* of its first sample */
    std::vector<char> samples;
    std::vector<channel_tag> tags;
};

class link {
  public:
    enum class end { sink, source };

    /* Throws if the name has such an end already, or the other end's items differ. The end is free
     * again when the last copy of the result goes. */
    static std::shared_ptr<link> join(const std::string &name, end which, item_layout layout);

    /* The layout of the sink of that name, if there is one. */
    static std::optional<item_layout> layout_of(const std::string &name);

    /* Each waits a moment at the most. A full queue holds the sink back, unless there is no source
     * to lose the oldest samples. */
    bool wait_for_room();
    void put(parcel added);
    std::optional<parcel> take();

    /* A source that has finished, unlike one that is only paused, holds nothing back. */
    void set_finished(bool finished);

  private:
    std::mutex lock;
    std::condition_variable changed;
    std::deque<parcel> parcels;
    size_t bytes = 0;
    bool has_sink = false, has_source = false, source_finished = false;
    item_layout layout{};
};

} // namespace gr::peaktag

#endif
