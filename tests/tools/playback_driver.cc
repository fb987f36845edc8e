/* A SoapySDR driver that plays a file of cs16 samples, with the habits that real drivers have. It
 * says on stderr what it is told. Its arguments, of which only `file` is needed:
 *
 *   key            what it calls itself
 *   channels       that lie interleaved in the file
 *   buffer         samples in each of its buffers; no read spans two
 *   clock          its stamps: samples, bytes (from buffer to buffer), stuck, or host (jittery)
 *   drift          how much its stamps gain on its samples, as a fraction
 *   reset          the sample at which its clock is put back by 5 s
 *   drop, lost     the sample at which some are dropped, and how many
 *   report         how it tells of that: overflow, burst (END_BURST first), abrupt or none
 *   end            what it does after the last sample: quiet, fail, zero or burst
 *   pace           samples a second that its link carries
 *   rate_error     how far its rate is from the one asked for, as a fraction
 *   rates          those that it lists, with spaces between
 *   scale          its full scale
 *   lowest, step   of its tuner, in Hz
 *   log_tune       to log an error when it is tuned
 *   power          its bias tee's state as it opens, which the argument `biastee` overrides
 *   mute           if it cannot read its settings back
 *   streams        that it has, for one channel each. `drop` is then the last one's alone, and
 *                  streams that are set up again all start after the furthest.
 *   late           samples that the last of those starts after the others */
#include <SoapySDR/Device.hpp>
#include <SoapySDR/Errors.h>
#include <SoapySDR/Logger.hpp>
#include <SoapySDR/Registry.hpp>
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <sstream>
#include <thread>

namespace {

/* One write for each line, as a setting may be restored by one thread while another tunes. */
template <typename... Parts>
void tell(const Parts &...parts) {
    std::ostringstream line;
    (line << ... << parts) << '\n';
    std::cerr << line.str();
}

SoapySDR::ArgInfoList one_setting(const char *key, SoapySDR::ArgInfo::Type type,
                                  const char *usual) {
    SoapySDR::ArgInfo info;
    info.key = key;
    info.type = type;
    info.value = usual;
    return {info};
}

class playback : public SoapySDR::Device {
  public:
    explicit playback(const SoapySDR::Kwargs &given)
        : arguments(given), file(given.at("file"), std::ios::binary),
          channels(std::lround(number("channels", 1))),
          length(static_cast<long>(std::filesystem::file_size(given.at("file")) / 4) / channels),
          buffer(std::lround(number("buffer", 500))), drop_at(std::lround(number("drop", -1))),
          places(channels) {
        values["biastee"] =
            word("biastee", word("power", "false").c_str()) == "false" ? "false" : "true";
        places.back() = std::lround(number("late", 0));
    }

    size_t getNumChannels(int /*direction*/) const override { return channels; }
    std::string getDriverKey() const override { return word("key", "playback"); }
    std::string getNativeStreamFormat(int /*direction*/, size_t /*channel*/,
                                      double &scale) const override {
        scale = number("scale", 32768);
        return "CS16";
    }

    void setSampleRate(int /*direction*/, size_t /*channel*/, double asked) override {
        rate = std::round(asked) * (1 + number("rate_error", 0));
    }
    double getSampleRate(int /*direction*/, size_t /*channel*/) const override { return rate; }
    std::vector<double> listSampleRates(int /*direction*/, size_t /*channel*/) const override {
        std::istringstream listed(word("rates", ""));
        return {std::istream_iterator<double>(listed), std::istream_iterator<double>()};
    }

    void setFrequency(int /*direction*/, size_t /*channel*/, double hertz,
                      const SoapySDR::Kwargs & /*more*/) override {
        const double step = number("step", 1);
        frequency = std::fmax(step * std::round(hertz / step), number("lowest", 0));
        if (arguments.count("log_tune"))
            SoapySDR::log(SOAPY_SDR_ERROR, "the synthesiser is unlocked");
        tell("tuned ", std::llround(frequency));
    }
    double getFrequency(int /*direction*/, size_t /*channel*/) const override { return frequency; }
    SoapySDR::RangeList getFrequencyRange(int /*direction*/, size_t /*channel*/) const override {
        return {{number("lowest", 0), 6e9}};
    }

    void setGain(int /*direction*/, size_t /*channel*/, double gain) override {
        tell("gain ", gain);
    }
    SoapySDR::Range getGainRange(int /*direction*/, size_t /*channel*/) const override {
        return {0, 76};
    }
    void setAntenna(int /*direction*/, size_t /*channel*/, const std::string &name) override {
        tell("antenna ", name);
    }

    SoapySDR::ArgInfoList getSettingInfo() const override {
        return one_setting("biastee", SoapySDR::ArgInfo::BOOL, "true");
    }
    SoapySDR::ArgInfoList getSettingInfo(int /*direction*/, size_t /*channel*/) const override {
        return one_setting("filter", SoapySDR::ArgInfo::STRING, "auto");
    }
    void writeSetting(const std::string &key, const std::string &value) override {
        values[key] = value;
        tell("set ", key, '=', value);
    }
    std::string readSetting(const std::string &key) const override {
        return values.count(key) && !arguments.count("mute") ? values.at(key) : "";
    }
    void writeSetting(int /*direction*/, size_t /*channel*/, const std::string &key,
                      const std::string &value) override {
        if (value != "wide" && value != "auto")
            throw std::runtime_error("no such filter");
        tell("set the channel's ", key, '=', value);
    }

    SoapySDR::Stream *setupStream(int /*direction*/, const std::string &format,
                                  const std::vector<size_t> &wanted,
                                  const SoapySDR::Kwargs & /*more*/) override {
        if (format != "CS16")
            throw std::runtime_error("only CS16");
        if (is_apart() && (wanted.size() > 1 || wanted.at(0) >= std::stoul(word("streams", ""))))
            throw std::runtime_error("invalid channel selection");
        return reinterpret_cast<SoapySDR::Stream *>(&places.at(wanted.at(0)));
    }
    void closeStream(SoapySDR::Stream * /*stream*/) override {
        std::fill(places.begin(), places.end(), *std::max_element(places.begin(), places.end()));
        tell("closed after ", idle_reads, " idle reads");
    }

    int readStream(SoapySDR::Stream *stream, void *const *buffers, size_t room, int &flags,
                   long long &time_ns, long timeout_us) override {
        long &place = *reinterpret_cast<long *>(stream);
        const long own = &place - places.data();
        const long drop = !is_apart() || own == channels - 1 ? drop_at : -1;
        if (place >= length)
            return idle(timeout_us);
        if (++reads % 3 == 0)
            return SOAPY_SDR_TIMEOUT;
        if (place == drop) {
            place += std::lround(number("lost", 1000));
            if (report() == "overflow" || report() == "burst")
                return SOAPY_SDR_OVERFLOW;
        }
        const long size = buffer >> own; /* so that the streams' reads differ */
        const long count = std::min({static_cast<long>(room), size - place % size, length - place});
        file.seekg(4 * place * channels);
        for (long i = 0; i < count * channels; i++) {
            if (is_apart() && i % channels != own)
                file.ignore(4);
            else
                file.read(static_cast<char *>(buffers[i % channels - own]) + 4 * (i / channels), 4);
        }
        std::this_thread::sleep_for(
            std::chrono::duration<double>(static_cast<double>(count) / number("pace", INFINITY)));
        time_ns = stamp(place);
        place += count;
        flags = flags_up_to(place, drop);
        return static_cast<int>(count);
    }

  private:
    std::string word(const char *key, const char *usual) const {
        const auto found = arguments.find(key);
        return found == arguments.end() ? usual : found->second;
    }
    double number(const char *key, double usual) const {
        return arguments.count(key) ? std::stod(arguments.at(key)) : usual;
    }
    bool is_apart() const { return arguments.count("streams") > 0; }
    std::string report() const { return word("report", "overflow"); }

    long long stamp(long place) const {
        const std::string clock = word("clock", "");
        long ticks = clock == "stuck" ? 0 : place;
        if (clock == "bytes")
            ticks += place / buffer * buffer;
        if (clock == "host")
            ticks -= place / buffer % 2 * 40;
        const double start = static_cast<double>(place) < number("reset", INFINITY) ? 7 : 2;
        return std::llround(1e9 *
                            (start + static_cast<double>(ticks) / rate * (1 + number("drift", 0))));
    }

    int flags_up_to(long place, long drop) const {
        int flags = arguments.count("clock") ? SOAPY_SDR_HAS_TIME : 0;
        if ((place == drop && report() == "burst") ||
            (place == length && word("end", "") == "burst"))
            flags |= SOAPY_SDR_END_BURST;
        if (place == drop && report() == "abrupt")
            flags |= SOAPY_SDR_END_ABRUPT;
        return flags;
    }

    int idle(long timeout_us) {
        const std::string end = word("end", "quiet");
        if (end == "fail")
            return SOAPY_SDR_STREAM_ERROR;
        if (idle_reads++ == 0)
            tell("played");
        if (end == "zero")
            return 0;
        std::this_thread::sleep_for(std::chrono::microseconds(timeout_us));
        return SOAPY_SDR_TIMEOUT;
    }

    SoapySDR::Kwargs arguments, values;
    std::ifstream file;
    long channels, length, buffer, drop_at, reads = 0, idle_reads = 0;
    std::vector<long> places; /* of the streams */
    double rate = 1, frequency = 0;
};

/* With no file, it finds a radio for each path in PLAYBACK_FILES. Each ends with its file. */
SoapySDR::KwargsList find_radios(const SoapySDR::Kwargs &given) {
    if (given.count("file"))
        return {given};
    const char *listed = secure_getenv("PLAYBACK_FILES");
    std::istringstream paths(listed ? listed : "");
    SoapySDR::KwargsList found;
    for (std::string path; paths >> path;)
        found.push_back({{"file", path}, {"end", "burst"}});
    return found;
}

// NOLINTNEXTLINE(bugprone-throwing-static-initialization,cert-err58-cpp): how drivers register
const SoapySDR::Registry registered(
    "playback", find_radios,
    [](const SoapySDR::Kwargs &given) -> SoapySDR::Device * { return new playback(given); },
    SOAPY_SDR_ABI_VERSION);

} // namespace
