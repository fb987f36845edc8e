#include "plugin/gnuradio/search_block.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/buffer.h>
#include <gnuradio/buffer_reader.h>
#include <gnuradio/fft/fft.h>
#include <gnuradio/io_signature.h>

#include <algorithm>

namespace gr::peaktag {

namespace {

constexpr unsigned IDLE_TIMER_MS = 10;
constexpr int64_t SURE_WAIT_US = 20000; /* for output that is certain; short, so stop() is seen */
constexpr int64_t LIKELY_WAIT_US = 300; /* for the answer to a frame that has just gone in */
constexpr uint64_t BACKLOG = 1 << 18;   /* samples taken ahead of the output, beyond the delay */
constexpr size_t EVENTS_AT_A_TIME = 256, BURST_SAMPLES_AT_A_TIME = 1 << 20;

/* Throws std::invalid_argument for what the caller can correct, or else std::runtime_error. */
int check(int code) {
    if (code == PEAKTAG_ERROR_SETTINGS || code == PEAKTAG_ERROR_USAGE)
        throw std::invalid_argument(peaktag_last_error());
    if (code < 0)
        throw std::runtime_error(peaktag_last_error());
    return code;
}

peaktag_reference as_given(const named_reference &named) {
    const auto &[name, samples] = named;
    return {sizeof(peaktag_reference), name.c_str(),
            samples.empty() ? nullptr : reinterpret_cast<const float *>(samples.data()),
            samples.size()};
}

peaktag_info info_of(::peaktag *core) {
    peaktag_info facts{};
    facts.size = sizeof facts;
    check(peaktag_get_info(core, &facts));
    return facts;
}

} // namespace

size_t search_block::events_at_a_time() const {
    return std::clamp<size_t>(BURST_SAMPLES_AT_A_TIME / std::max(facts.burst_length, 1U), 1,
                              EVENTS_AT_A_TIME);
}

/* FFTW's planner is shared with GNU Radio, so the core takes GNU Radio's lock for it. */
void search_block::open_core() {
    std::vector<const char *> settings;
    settings.reserve(wanted.settings.size());
    for (const std::string &each : wanted.settings)
        settings.push_back(each.c_str());
    std::vector<peaktag_reference> references;
    references.reserve(wanted.references.size());
    for (const named_reference &each : wanted.references)
        references.push_back(as_given(each));

    peaktag_setup given{};
    given.size = sizeof given;
    given.file = wanted.file.empty() ? nullptr : wanted.file.c_str();
    given.settings = settings.data();
    given.setting_count = settings.size();
    given.references = references.data();
    given.reference_count = references.size();
    given.lock_planner = [](void *) { fft::planner::mutex().lock(); };
    given.unlock_planner = [](void *) { fft::planner::mutex().unlock(); };
    ::peaktag *opened = nullptr;
    check(peaktag_open(&given, &opened));
    core.reset(opened);
    facts = info_of(opened);
    most_delay = std::max<uint64_t>(most_delay, facts.delay);
    bursts.resize(facts.burst_length * events_at_a_time());
}

search_block::search_block(const std::string &name, setup wanted_setup, uint64_t kept)
    : block(name, io_signature::make(0, 0, 0), io_signature::make(0, 0, 0)),
      wanted(std::move(wanted_setup)), kept_back(kept) {
    open_core();
    void *space = nullptr;
    size_t room = 0;
    check(peaktag_reserve(core.get(), &space, &room)); /* refused for input from the device */
    layout = {facts.sample_bytes / facts.channels, facts.channels};
    const auto ports = static_cast<int>(facts.channels);
    set_input_signature(io_signature::make(ports, ports, static_cast<int>(layout.bytes)));
    set_tag_propagation_policy(TPP_DONT);
    set_blkd_input_timer_value(IDLE_TIMER_MS);
    message_port_register_out(pmt::intern("peaks"));
    message_port_register_out(pmt::intern("gaps"));
    message_port_register_out(pmt::intern("bursts"));
    message_port_register_in(pmt::intern("command"));
    set_msg_handler(pmt::intern("command"), [this](const pmt::pmt_t &command) {
        try {
            run_command(command);
        } catch (const std::exception &error) {
            d_logger->error("command ignored: {}", error.what());
        }
    });
    if (*facts.fallback)
        d_logger->warn("using the {} back end: {}", facts.backend, facts.fallback);
    else
        d_logger->info("using the {} back end on {}", facts.backend, facts.device);
}

uint64_t search_block::apply(const change &made) {
    const std::lock_guard<std::mutex> held(changing);
    uint64_t from = 0;
    check(made(core.get(), &from));
    most_delay = std::max<uint64_t>(most_delay, info_of(core.get()).delay);
    if (!started)
        early_changes.push_back(made);
    return from;
}

uint64_t search_block::set(const std::string &assignment) {
    return apply([assignment](::peaktag *on, uint64_t *from) {
        return peaktag_set(on, assignment.c_str(), from);
    });
}

uint64_t search_block::set_reference(const named_reference &changed) {
    return apply([changed](::peaktag *on, uint64_t *from) {
        const peaktag_reference given = as_given(changed);
        return peaktag_set_reference(on, &given, from);
    });
}

void search_block::reopen_with(const std::string &assignment) {
    const std::lock_guard<std::mutex> held(changing);
    if (started)
        throw std::invalid_argument("this block has run already; make it with " + assignment);
    wanted.settings.push_back(assignment);
    open_core();
    for (const change &made : early_changes)
        check(made(core.get(), nullptr));
}

peaktag_info search_block::info() {
    const std::lock_guard<std::mutex> held(changing);
    if (!failure.empty())
        throw std::runtime_error(failure);
    return info_of(core.get());
}

/* A command is a dictionary or one pair: threshold, pfa, reference (with a name), or remove. */
void search_block::run_command(const pmt::pmt_t &command) {
    const bool one_pair = pmt::is_pair(command) && pmt::is_symbol(pmt::car(command));
    const pmt::pmt_t items = one_pair ? pmt::list1(command) : pmt::dict_items(command);
    const pmt::pmt_t name = pmt::dict_ref(items, pmt::intern("name"), pmt::intern("reference"));
    if (pmt::dict_has_key(items, pmt::intern("threshold")) &&
        pmt::dict_has_key(items, pmt::intern("pfa")))
        throw std::invalid_argument("threshold and pfa are both set; keep one");
    for (size_t i = 0; i < pmt::length(items); i++) {
        const std::string key = pmt::symbol_to_string(pmt::car(pmt::nth(i, items)));
        const pmt::pmt_t value = pmt::cdr(pmt::nth(i, items));
        if (key == "reference" && pmt::length(value) == 0)
            throw std::invalid_argument("the reference is empty; send `remove` to remove one");
        if (key == "reference")
            set_reference({pmt::symbol_to_string(name), pmt::c32vector_elements(value)});
        else if (key == "remove")
            set_reference({pmt::symbol_to_string(value), {}});
        else if (key != "name")
            set(fmt::format("{}={}", key, pmt::to_double(value)));
    }
}

/* GNU Radio makes new buffers at each start, also after unlock(), and drops the old ones' items.
 * The core's ring keeps its samples, so the core is reset only if its stream has ended. */
bool search_block::start() {
    const std::lock_guard<std::mutex> held(changing);
    if (drained && horizon == pushed) {
        if (peaktag_reset(core.get()) < 0)
            failure = peaktag_last_error();
        tags = {};
        pushed = horizon = 0;
    }
    if (nitems_read(0) == 0)
        unconsumed = 0;
    started = true;
    drained = false;
    early_changes.clear();
    return true;
}

bool search_block::input_has_ended() {
    for (int port = 0; port < detail()->ninputs(); port++) {
        const buffer_reader_sptr input = detail()->input(port);
        const thread::scoped_lock held(*input->mutex());
        if (input->done() && static_cast<uint64_t>(input->items_available()) <= unconsumed)
            return true;
    }
    return false;
}

int64_t search_block::pull_timeout_us() const {
    if (drained || pushed - horizon > most_delay)
        return SURE_WAIT_US;
    const bool caught_up =
        pushed - horizon < pushed % facts.frame + (facts.report[0] == 'b' ? 1 : facts.shortest);
    return answer_due && !caught_up ? LIKELY_WAIT_US : 0;
}

void search_block::forecast(int /*noutput_items*/, gr_vector_int &ninput_items_required) {
    const bool timer_expired =
        clock::now() - last_call > std::chrono::milliseconds(IDLE_TIMER_MS / 2);
    const bool call_anyway =
        pull_timeout_us() > 0 || (pushed > horizon && timer_expired) || input_has_ended();
    for (int &required : ninput_items_required)
        required = call_anyway ? 0 : static_cast<int>(unconsumed) + 1;
}

void search_block::check_rate(const tag_t &tag) {
    static const pmt::pmt_t rx_rate = pmt::intern("rx_rate");
    if (pmt::eq(tag.key, rx_rate) && (pmt::is_real(tag.value) || pmt::is_integer(tag.value)) &&
        !has_warned_of_rate && std::abs(pmt::to_double(tag.value) / facts.sample_rate - 1) > 1e-6) {
        has_warned_of_rate = true;
        d_logger->warn(
            "an rx_rate tag says {} samples a second, but sample_rate is {}; correct the setting",
            pmt::to_double(tag.value), facts.sample_rate);
    }
}

void search_block::check_finite() {
    last_finite_check = last_call;
    const uint64_t count = has_warned_of_nan ? 0 : info_of(core.get()).non_finite;
    has_warned_of_nan |= count > 0;
    if (count > 0)
        d_logger->warn("the input has {} NaN or infinite samples, searched as 0", count);
}

/* A time stamp must reach the core just before its sample, so this stops short of a later one, and
 * returns how many items may go in. Giving the same stamp again changes nothing. */
size_t search_block::mark_time(size_t count) {
    static const pmt::pmt_t rx_time = pmt::intern("rx_time");
    const uint64_t first = nitems_read(0) + unconsumed;
    std::vector<tag_t> stamps;
    get_tags_in_range(stamps, 0, first, first + count, rx_time);
    for (const tag_t &stamp : stamps) {
        if (stamp.offset > first) {
            count = std::min<size_t>(count, stamp.offset - first);
        } else if (const std::optional<int64_t> time = time_of(stamp.value)) {
            const peaktag_mark mark = {sizeof mark, PEAKTAG_MARK_TIME, 0, *time};
            check(peaktag_mark_next(core.get(), &mark));
        }
    }
    return count;
}

void search_block::keep_tags(size_t count) {
    std::vector<tag_t> found;
    for (uint32_t port = 0; port < facts.channels; port++) {
        const uint64_t first = nitems_read(port) + unconsumed;
        get_tags_in_range(found, port, first, first + count);
        for (tag_t &tag : found) {
            check_rate(tag);
            tag.offset += pushed - first;
            tags.add(port, tag);
        }
    }
}

size_t search_block::feed(size_t count, const gr_vector_const_void_star &inputs) {
    const uint64_t most_held = most_delay + std::max(BACKLOG, 4 * facts.shortest);
    count = mark_time(count);
    void *space = nullptr;
    size_t room = 0;
    if (peaktag_reserve(core.get(), &space, &room) < 0)
        return 0; /* the pull reports it, after all that came before */
    count = std::min<size_t>({count, room, most_held - std::min(most_held, pushed - horizon)});
    if (count == 0)
        return 0;
    keep_tags(count);
    layout.interleave(inputs.data(), unconsumed, count, space);
    check(peaktag_commit(core.get(), count));
    pushed += count;
    const uint64_t used = unconsumed + count;
    unconsumed = std::min(used, kept_back);
    consume_each(static_cast<int>(used - unconsumed));
    return count;
}

void search_block::publish(const peaktag_event &event, const gr_complex *burst,
                           const peaktag_output &out) {
    const bool gap = event.kind == PEAKTAG_EVENT_GAP;
    if (event.kind == PEAKTAG_EVENT_FAULT)
        d_logger->warn("going on with the CPU, as {}", event.cause);
    if (!gap && !event.reference)
        return;
    const pmt::pmt_t fields = event_dictionary(event);
    message_port_pub(pmt::intern(gap ? "gaps" : "peaks"), fields);
    if (event.burst_length > 0)
        message_port_pub(pmt::intern("bursts"),
                         pmt::cons(fields, pmt::init_c32vector(event.burst_length, burst)));
    const uint64_t last_out = std::max(out.horizon, out.offset + 1) - 1;
    const uint64_t index = event.kind == PEAKTAG_EVENT_BEST
                               ? std::min((event.frame + 1) * facts.frame - 1, last_out)
                               : event.offset;
    for (uint32_t channel = 0; channel < facts.channels; channel++)
        if (gap || channel == event.channel)
            tags.add(channel, index, gap ? "peaktag_gap" : "peaktag", fields);
    if (const int64_t delay = mark_delay;
        delay >= 0 && event.kind == PEAKTAG_EVENT_PEAK && event.stronger == 0)
        tags.add_estimates(event, delay, facts.sample_rate);
}

std::optional<std::vector<channel_tag>> search_block::pull(peaktag_output &out,
                                                           int64_t timeout_us) {
    std::array<peaktag_event, EVENTS_AT_A_TIME> events; // NOLINT(*-member-init): the core fills it
    out.size = sizeof out;
    out.events = events.data();
    out.max_events = events_at_a_time();
    out.bursts = bursts.empty() ? nullptr : reinterpret_cast<float *>(bursts.data());
    out.event_size = sizeof(peaktag_event);
    const bool ended = check(peaktag_pull(core.get(), &out, timeout_us)) == PEAKTAG_END;
    out.events = nullptr;
    if (ended && drained)
        return std::nullopt;
    for (size_t i = 0; i < out.event_count; i++)
        publish(events[i], bursts.data() + i * facts.burst_length, out);
    if (timeout_us > 0 && out.sample_count == 0)
        answer_due = false;
    horizon = out.horizon;
    return tags.take_before(horizon);
}

int search_block::general_work(int noutput_items, gr_vector_int &ninput_items,
                               gr_vector_const_void_star &input_items,
                               gr_vector_void_star &output_items) {
    try {
        const auto available =
            static_cast<size_t>(*std::min_element(ninput_items.begin(), ninput_items.end()));
        const size_t offered = available - std::min<size_t>(available, unconsumed);
        const size_t fed = offered > 0 ? feed(offered, input_items) : 0;
        answer_due |= fed > 0;
        if (!drained && offered == 0 && input_has_ended()) {
            check(peaktag_drain(core.get()));
            drained = true;
        }
        const int64_t timeout_us = offered > 0 ? SURE_WAIT_US : pull_timeout_us();
        const int result = give_output(noutput_items, output_items, fed > 0 ? 0 : timeout_us);
        last_call = clock::now();
        if (result == WORK_DONE || last_call - last_finite_check > std::chrono::seconds(1))
            check_finite();
        return result;
    } catch (const std::exception &error) {
        d_logger->error("{}", error.what());
        const std::lock_guard<std::mutex> held(changing);
        failure = error.what();
        return WORK_DONE;
    }
}

} // namespace gr::peaktag
