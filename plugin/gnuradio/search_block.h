/* What the correlator and the sink share: feeding the core, its messages, and changes.
 *
 * Input goes into the core's ring as it comes. The scheduler wakes a block only for new input, so
 * the block requires none while output is pending, and a timer covers a paused source. */
#ifndef PLUGIN_GNURADIO_SEARCH_BLOCK_H
#define PLUGIN_GNURADIO_SEARCH_BLOCK_H

#include <gnuradio/block.h>

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>

#include "plugin/gnuradio/ports.h"
#include "plugin/gnuradio/tags.h"

namespace gr::peaktag {

/* With no samples, it stands for removing the reference of that name. */
using named_reference = std::pair<std::string, std::vector<gr_complex>>;

struct setup {
    std::string file;
    std::vector<std::string> settings;
    std::vector<named_reference> references;
};

class search_block : public block {
  public:
    /* Each returns the index of the first sample that the change holds for. */
    uint64_t set(const std::string &assignment);
    uint64_t set_reference(const named_reference &changed);

    /* A negative delay adds no tags for the stock synchronisers. */
    void set_mark_delay(int64_t delay) { mark_delay = delay; }

    /* Throws if the search has failed, which ends the block's stream. */
    peaktag_info info();

    bool start() override;
    void forecast(int noutput_items, gr_vector_int &ninput_items_required) override;
    int general_work(int noutput_items, gr_vector_int &ninput_items,
                     gr_vector_const_void_star &input_items,
                     gr_vector_void_star &output_items) final;

  protected:
    /* `kept_back` items of input stay unconsumed until the end. */
    search_block(const std::string &name, setup wanted, uint64_t kept_back);

    /* Pulls into the buffers that `out` names, publishes the events, and returns the tags that are
     * due. Returns nothing at the end of the stream. */
    std::optional<std::vector<channel_tag>> pull(peaktag_output &out, int64_t timeout_us);

    /* Opens the instance again with one more setting. Only before it has had samples. */
    void reopen_with(const std::string &assignment);

    item_layout layout{};

  private:
    using clock = std::chrono::steady_clock;
    using change = std::function<int(::peaktag *, uint64_t *from)>;

    /* Gives out what the core has ready. Returns general_work()'s result. */
    virtual int give_output(size_t room, gr_vector_void_star &outputs, int64_t timeout_us) = 0;

    void open_core();
    size_t events_at_a_time() const;
    uint64_t apply(const change &made);
    void run_command(const pmt::pmt_t &command);
    size_t feed(size_t count, const gr_vector_const_void_star &inputs);
    size_t mark_time(size_t count);
    void keep_tags(size_t count);
    void check_rate(const tag_t &tag);
    void check_finite();
    void publish(const peaktag_event &event, const gr_complex *burst, const peaktag_output &out);
    bool input_has_ended();
    int64_t pull_timeout_us() const;

    setup wanted;
    std::mutex changing; /* guards `core`'s replacement, `early_changes` and `failure` */
    std::unique_ptr<::peaktag, void (*)(::peaktag *)> core{nullptr, peaktag_close};
    std::vector<change> early_changes;
    std::string failure;
    peaktag_info facts{};
    std::atomic<uint64_t> most_delay{0}; /* of the tags, which a change may raise */
    std::atomic<int64_t> mark_delay{-1};

    const uint64_t kept_back;
    waiting_tags tags;
    std::vector<gr_complex> bursts;   /* of one pull */
    uint64_t pushed = 0, horizon = 0; /* indices */
    uint64_t unconsumed = 0;          /* items that are pushed and still in the input */
    bool started = false, drained = false, answer_due = false;
    bool has_warned_of_rate = false, has_warned_of_nan = false;
    clock::time_point last_call, last_finite_check;
};

} // namespace gr::peaktag

#endif
