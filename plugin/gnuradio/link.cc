#include "plugin/gnuradio/link.h"

namespace gr::peaktag {

namespace {

constexpr size_t MOST_BYTES = 64 << 20;
constexpr std::chrono::milliseconds MOMENT{20};

std::shared_ptr<link> named(const std::string &name) {
    static std::mutex naming;
    static std::map<std::string, std::weak_ptr<link>> links;
    const std::lock_guard<std::mutex> held(naming);
    for (auto each = links.begin(); each != links.end();)
        each = each->second.expired() ? links.erase(each) : std::next(each);
    std::shared_ptr<link> found = links[name].lock();
    if (!found)
        links[name] = found = std::make_shared<link>();
    return found;
}

} // namespace

std::shared_ptr<link> link::join(const std::string &name, end which, item_layout layout) {
    const std::shared_ptr<link> whole = named(name);
    const std::lock_guard<std::mutex> held(whole->lock);
    bool *taken = which == end::sink ? &whole->has_sink : &whole->has_source;
    if (*taken)
        throw std::invalid_argument("there is a " +
                                    std::string(which == end::sink ? "sink" : "source") +
                                    " named \"" + name + "\" already; choose another name");
    if ((whole->has_sink || whole->has_source) &&
        (layout.bytes != whole->layout.bytes || layout.channels != whole->layout.channels))
        throw std::invalid_argument("the sink and the source named \"" + name +
                                    "\" differ; give them the same format and channels");
    *taken = true;
    whole->layout = layout;
    return {whole.get(), [whole, taken](link *) {
                const std::lock_guard<std::mutex> leaving(whole->lock);
                *taken = false;
            }};
}

std::optional<item_layout> link::layout_of(const std::string &name) {
    const std::shared_ptr<link> whole = named(name);
    const std::lock_guard<std::mutex> held(whole->lock);
    return whole->has_sink ? std::optional(whole->layout) : std::nullopt;
}

bool link::wait_for_room() {
    std::unique_lock<std::mutex> held(lock);
    for (; (!has_source || source_finished) && bytes >= MOST_BYTES; parcels.pop_front())
        bytes -= parcels.front().samples.size();
    return changed.wait_for(held, MOMENT, [this] { return bytes < MOST_BYTES; });
}

void link::set_finished(bool finished) {
    const std::lock_guard<std::mutex> held(lock);
    source_finished = finished;
}

void link::put(parcel added) {
    const std::lock_guard<std::mutex> held(lock);
    bytes += added.samples.size();
    parcels.push_back(std::move(added));
    changed.notify_all();
}

std::optional<parcel> link::take() {
    std::unique_lock<std::mutex> held(lock);
    if (!changed.wait_for(held, MOMENT, [this] { return !parcels.empty(); }))
        return std::nullopt;
    parcel oldest = std::move(parcels.front());
    parcels.pop_front();
    bytes -= oldest.samples.size();
    changed.notify_all();
    return oldest;
}

} // namespace gr::peaktag
