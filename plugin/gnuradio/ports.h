/* GNU Radio has a port for each channel, where the core has the channels interleaved. */
#ifndef PLUGIN_GNURADIO_PORTS_H
#define PLUGIN_GNURADIO_PORTS_H

#include <cstring>

namespace gr::peaktag {

struct item_layout {
    size_t bytes, channels; /* of one item on one port */

    size_t sample_bytes() const { return bytes * channels; }

    /* Takes `count` items from item `first` of each port. */
    void interleave(const void *const *ports, size_t first, size_t count, void *samples) const {
        for (size_t channel = 0; channel < channels; channel++)
            copy(static_cast<char *>(samples) + channel * bytes, sample_bytes(),
                 static_cast<const char *>(ports[channel]) + first * bytes, bytes, count);
    }

    void separate(const void *samples, size_t count, void *const *ports) const {
        for (size_t channel = 0; channel < channels; channel++)
            copy(static_cast<char *>(ports[channel]), bytes,
                 static_cast<const char *>(samples) + channel * bytes, sample_bytes(), count);
    }

  private:
    void copy(char *to, size_t to_step, const char *from, size_t from_step, size_t count) const {
        const auto each = [&](size_t size) {
            for (size_t i = 0; i < count; i++)
                std::memcpy(to + i * to_step, from + i * from_step, size);
        };
        if (channels == 1)
            std::memcpy(to, from, count * bytes);
        else if (bytes == 8) /* a size that the compiler knows is a single move */
            each(8);
        else if (bytes == 4)
            each(4);
        else
            each(bytes);
    }
};

} // namespace gr::peaktag

#endif
