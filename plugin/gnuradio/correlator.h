/* Samples in, and the same samples out with a tag on each peak. */
#ifndef PLUGIN_GNURADIO_CORRELATOR_H
#define PLUGIN_GNURADIO_CORRELATOR_H

#include "plugin/gnuradio/search_block.h"

namespace gr::peaktag {

class correlator : public search_block {
  public:
    explicit correlator(setup given);

    /* Scores cost time, so they are kept only if their ports are connected. */
    bool check_topology(int ninputs, int noutputs) override;

  protected:
    int hand_on(size_t room, gr_vector_void_star &outputs, int64_t timeout_us) override;

  private:
    bool has_scores = false;
    std::vector<char> samples; /* interleaved, for several channels */
    std::vector<float> scores;
};

} // namespace gr::peaktag

#endif
