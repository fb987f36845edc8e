#include "plugin/gnuradio/tags.h"

#include <cmath>

namespace gr::peaktag {

pmt::pmt_t event_dictionary(const peaktag_event &event) {
    const bool peak = event.kind == PEAKTAG_EVENT_PEAK, best = event.kind == PEAKTAG_EVENT_BEST;
    pmt::pmt_t fields = pmt::make_dict();
    const auto add = [&](const char *key, const pmt::pmt_t &value) {
        fields = pmt::dict_add(fields, pmt::intern(key), value);
    };
    add("event", pmt::intern(peak ? "peak" : best ? "best" : "gap"));
    add("offset", pmt::from_uint64(event.offset));
    if (event.reference) {
        add("channel", pmt::from_long(event.channel));
        add("reference", pmt::intern(event.reference));
        add("frequency", pmt::from_double(event.frequency));
        add("score", pmt::from_double(event.score));
    }
    if (best)
        add("frame", pmt::from_uint64(event.frame));
    if (peak) {
        add("fraction", pmt::from_double(event.fraction));
        add("phase", pmt::from_double(event.phase));
        add("gain", pmt::from_double(event.gain));
        add("snr_db", pmt::from_double(event.snr_db));
        add("peak_snr_db", pmt::from_double(event.peak_snr_db));
        add("cn0_dbhz", pmt::from_double(event.cn0_dbhz));
        add("stronger", pmt::from_long(event.stronger));
    }
    if (event.has_delay)
        add("delay", pmt::from_double(event.delay));
    if (event.has_drift)
        add("drift", pmt::from_double(event.drift));
    if (event.has_errors) {
        add("errors", pmt::from_long(event.errors));
        add("inverted", pmt::from_bool(event.inverted));
    }
    if (event.burst_length > 0) {
        add("burst_offset", pmt::from_uint64(event.burst_offset));
        add("burst_length", pmt::from_long(event.burst_length));
        add("burst_is_short", pmt::from_bool(event.burst_is_short));
    }
    if (event.has_time)
        add("time_ns", pmt::from_long(event.time_ns));
    return fields;
}

std::optional<int64_t> time_of(const pmt::pmt_t &value) {
    constexpr int64_t NS_PER_SECOND = 1000000000;
    const bool tuple = pmt::is_tuple(value) && pmt::length(value) >= 2;
    if (!tuple && !pmt::is_pair(value))
        return std::nullopt;
    const pmt::pmt_t whole = tuple ? pmt::tuple_ref(value, 0) : pmt::car(value);
    const pmt::pmt_t part = tuple ? pmt::tuple_ref(value, 1) : pmt::cdr(value);
    const bool counts =
        pmt::is_uint64(whole) || (pmt::is_integer(whole) && pmt::to_long(whole) >= 0);
    if (!counts || !(pmt::is_real(part) || pmt::is_integer(part)) ||
        pmt::to_uint64(whole) > INT64_MAX / NS_PER_SECOND - 2 ||
        !(std::abs(pmt::to_double(part)) <= 1))
        return std::nullopt;
    return static_cast<int64_t>(pmt::to_uint64(whole)) * NS_PER_SECOND +
           std::llround(pmt::to_double(part) * NS_PER_SECOND);
}

void waiting_tags::add(uint32_t channel, const tag_t &tag) {
    tags.emplace(tag.offset, channel_tag{channel, tag});
}

void waiting_tags::add(uint32_t channel, uint64_t index, const char *key, const pmt::pmt_t &value) {
    tag_t tag;
    tag.offset = index;
    tag.key = pmt::intern(key);
    tag.value = value;
    tag.srcid = pmt::intern("peaktag");
    add(channel, tag);
}

void waiting_tags::add_estimates(const peaktag_event &peak, uint64_t delay, double sample_rate) {
    peaktag_event &kept = estimates[{peak.offset + delay, peak.channel}];
    if (peak.score < kept.score)
        return;
    kept = peak;
    kept.frequency = 2 * M_PI * peak.frequency / sample_rate;
    kept.phase = std::remainder(peak.phase + kept.frequency * static_cast<double>(delay), 2 * M_PI);
}

std::vector<channel_tag> waiting_tags::take_before(uint64_t index) {
    for (; !estimates.empty() && estimates.begin()->first.first < index;
         estimates.erase(estimates.begin())) {
        const auto &[place, peak] = *estimates.begin();
        for (const auto &[key, value] : {std::pair{"corr_start", peak.score},
                                         {"corr_est", peak.score},
                                         {"phase_est", peak.phase},
                                         {"time_est", peak.fraction},
                                         {"amp_est", peak.gain > 0 ? 1 / peak.gain : 1},
                                         {"freq_est", peak.frequency}})
            add(place.second, place.first, key, pmt::from_double(value));
    }
    std::vector<channel_tag> taken;
    for (; !tags.empty() && tags.begin()->first < index; tags.erase(tags.begin()))
        taken.push_back(tags.begin()->second);
    return taken;
}

} // namespace gr::peaktag
