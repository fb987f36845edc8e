/* A SoapySDR driver that plays a file of cs16 samples, with the faults that real radios have.
 * Its arguments: file; overflow, the sample at which 1,000 are dropped; clock, to give time stamps;
 * fail, to die at the end rather than go quiet. */
#include <SoapySDR/Device.hpp>
#include <SoapySDR/Errors.h>
#include <SoapySDR/Registry.hpp>
#include <cmath>
#include <fstream>
#include <iostream>
#include <thread>
#include <utility>

namespace {

class playback : public SoapySDR::Device {
  public:
    explicit playback(const SoapySDR::Kwargs &given)
        : arguments(given), file(given.at("file"), std::ios::binary),
          overflow_at(given.count("overflow") ? std::stoll(given.at("overflow")) : -1) {}

    std::string getNativeStreamFormat(int /*direction*/, size_t /*channel*/,
                                      double &scale) const override {
        scale = 32768;
        return "CS16";
    }
    void setSampleRate(int /*direction*/, size_t /*channel*/, double asked) override {
        rate = std::round(asked);
    }
    double getSampleRate(int /*direction*/, size_t /*channel*/) const override { return rate; }
    void setFrequency(int /*direction*/, size_t /*channel*/, double hertz,
                      const SoapySDR::Kwargs & /*more*/) override {
        std::cerr << "tuned " << std::llround(hertz) << '\n';
    }
    void setGain(int /*direction*/, size_t /*channel*/, double gain) override {
        std::cerr << "gain " << gain << '\n';
    }
    void setAntenna(int /*direction*/, size_t /*channel*/, const std::string &name) override {
        std::cerr << "antenna " << name << '\n';
    }

    SoapySDR::Stream *setupStream(int /*direction*/, const std::string &format,
                                  const std::vector<size_t> & /*channels*/,
                                  const SoapySDR::Kwargs & /*more*/) override {
        if (format != "CS16")
            throw std::runtime_error("only CS16");
        return reinterpret_cast<SoapySDR::Stream *>(this);
    }
    void closeStream(SoapySDR::Stream * /*stream*/) override { std::cerr << "closed\n"; }

    int readStream(SoapySDR::Stream * /*stream*/, void *const *buffers, size_t room, int &flags,
                   long long &time_ns, long timeout_us) override {
        if (++reads % 3 == 0)
            return SOAPY_SDR_TIMEOUT;
        if (place == overflow_at) {
            place += 1000;
            return SOAPY_SDR_OVERFLOW;
        }
        file.seekg(4 * place).read(static_cast<char *>(buffers[0]),
                                   4 * std::min<long>(room, 500 - place % 500));
        const auto count = static_cast<int>(file.gcount() / 4);
        flags = arguments.count("clock") ? SOAPY_SDR_HAS_TIME : 0;
        time_ns = 7000000000 + std::llround(static_cast<double>(place) * 1e9 / rate);
        place += count;
        if (count > 0 || arguments.count("fail"))
            return count > 0 ? count : SOAPY_SDR_STREAM_ERROR;
        if (!std::exchange(has_played, true))
            std::cerr << "played\n";
        std::this_thread::sleep_for(std::chrono::microseconds(timeout_us));
        return SOAPY_SDR_TIMEOUT;
    }

  private:
    SoapySDR::Kwargs arguments;
    std::ifstream file;
    long overflow_at, place = 0, reads = 0;
    double rate = 1;
    bool has_played = false;
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization,cert-err58-cpp): how drivers register
const SoapySDR::Registry registered(
    "playback",
    [](const SoapySDR::Kwargs &given) { return SoapySDR::KwargsList(given.count("file"), given); },
    [](const SoapySDR::Kwargs &given) -> SoapySDR::Device * { return new playback(given); },
    SOAPY_SDR_ABI_VERSION);

} // namespace
