#include "plugin/gnuradio/instance.h"

#include <gnuradio/fft/fft.h>

#include <stdexcept>

namespace gr::peaktag {

namespace {

peaktag_reference as_given(const named_reference &named) {
    const auto &[name, samples] = named;
    return {sizeof(peaktag_reference), name.c_str(),
            samples.empty() ? nullptr : reinterpret_cast<const float *>(samples.data()),
            samples.size()};
}

} // namespace

int check(int code) {
    if (code == PEAKTAG_ERROR_SETTINGS || code == PEAKTAG_ERROR_USAGE)
        throw std::invalid_argument(peaktag_last_error());
    if (code < 0)
        throw std::runtime_error(peaktag_last_error());
    return code;
}

instance::instance(const setup &wanted) {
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
    handle.reset(opened);
}

peaktag_info instance::info() const {
    peaktag_info facts{};
    facts.size = sizeof facts;
    check(peaktag_get_info(get(), &facts));
    return facts;
}

uint64_t instance::set(const std::string &assignment) const {
    uint64_t from = 0;
    check(peaktag_set(get(), assignment.c_str(), &from));
    return from;
}

uint64_t instance::set_reference(const named_reference &changed) const {
    const peaktag_reference given = as_given(changed);
    uint64_t from = 0;
    check(peaktag_set_reference(get(), &given, &from));
    return from;
}

} // namespace gr::peaktag
