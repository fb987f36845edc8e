#include "kernels/confirm/parcel.cuh"

#include <algorithm>
#include <utility>
#include <vector>

namespace {

template <class T>
constexpr size_t room_for(size_t count = 1) {
    return (count * sizeof(T) + 15) / 16 * 16;
}

size_t room_for_block(const whitened_block &block, uint32_t bins) {
    return room_for<whitened_block>() +
           (block.device_samples
                ? 0
                : room_for<cf32>(range_count(block.indices)) + room_for<float>(bins));
}

std::vector<signal_model> known_to(const peak_task &task) {
    std::vector<signal_model> models;
    for (size_t i = 0; i < task.known_count; i++)
        if (model_shares_dwell(task.known[i], &task.window))
            models.push_back(*task.known[i]);
    return models;
}

size_t room_for_known(const peak_task &task) {
    size_t bytes = 0;
    for (const signal_model &each : known_to(task))
        bytes += room_for<signal_model *>() + room_for<signal_model>() +
                 room_for<cf32>(each.periods) + room_for<cf32>(each.length + 2 * each.pad);
    return bytes;
}

} // namespace

/* Widens a part of the task's list to hold every block that it reads. Returns the bytes added. */
size_t task_parcel::list_blocks(const peak_task &task, listed_blocks &part) const {
    const whitened_block_list &list = *task.window.whitened;
    const uint32_t bins = task.window.plan->whitening.bins;
    const number_range read = task_extent(&task);
    const size_t first = whitened_blocks_before(&list, read.first);
    const auto listed = lists.find(&list);
    part = listed != lists.end() ? listed->second : listed_blocks{first, first, nullptr};
    size_t more = listed != lists.end() ? 0 : room_for<whitened_block_list>();
    while (part.first > first)
        more += room_for_block(list.items[--part.first], bins);
    while (part.end < list.count && list.items[part.end].latest_end - list.most_overlap < read.end)
        more += room_for_block(list.items[part.end++], bins);
    return more;
}

bool task_parcel::add(const peak_task &task, size_t most) {
    const peak_window &window = task.window;
    size_t more = room_for<peak_task>();
    if (plans.try_emplace(window.plan).second)
        more += room_for<bank_plan>();
    if (references.try_emplace(window.reference).second)
        more += room_for<reference_traits>() + room_for<cf32>(window.length) +
                room_for<float>(window.size);
    if (task.known_count > 0 && known.try_emplace({window.dwell, window.channel}).second)
        more += room_for_known(task);
    listed_blocks part = {};
    if (window.whitened)
        more += list_blocks(task, part);
    if (size + more > most)
        return false;
    size += more;
    if (window.whitened)
        lists[window.whitened] = part;
    return true;
}

/* Returns where they will lie on the device. */
template <class T>
T *task_parcel::put(const T *items, size_t count) {
    const size_t place = std::exchange(used, used + room_for<T>(count));
    std::copy_n(items, count, reinterpret_cast<T *>(staged + place));
    return reinterpret_cast<T *>(on_device + place);
}

const reference_traits *task_parcel::put_reference(const peak_window &window) {
    reference_traits copy = *window.reference;
    copy.waveform = put(copy.waveform, window.length);
    copy.spectrum.smooth = put(copy.spectrum.smooth, window.size);
    return put(&copy, 1);
}

const whitened_block_list *task_parcel::put_blocks(const peak_window &window,
                                                   const listed_blocks &part) {
    const whitened_block_list &list = *window.whitened;
    std::vector<whitened_block> blocks(list.items + part.first, list.items + part.end);
    for (whitened_block &each : blocks) {
        const bool is_lent = each.device_samples != nullptr;
        each.samples = is_lent ? each.device_samples : put(each.samples, range_count(each.indices));
        each.gains = is_lent ? each.device_gains : put(each.gains, window.plan->whitening.bins);
    }
    const whitened_block_list made = {put(blocks.data(), blocks.size()), blocks.size(), 0,
                                      list.most_overlap};
    return put(&made, 1);
}

/* They are only cancelled, which needs no filter. */
task_parcel::listed_models task_parcel::put_known(const peak_task &task) {
    std::vector<const signal_model *> places;
    for (signal_model &each : known_to(task)) {
        each.correlations = put(each.correlations, each.periods);
        each.arrival = put(each.arrival, each.length + 2 * each.pad);
        places.push_back(put(&each, 1));
    }
    return {put(places.data(), places.size()), places.size()};
}

void task_parcel::pack(const peak_task *tasks, size_t count, char *staged, char *on_device) {
    this->staged = staged;
    this->on_device = on_device;
    put(tasks, count);
    auto *copies = reinterpret_cast<peak_task *>(staged);
    for (size_t i = 0; i < count; i++) {
        const peak_window &window = tasks[i].window;
        const bank_plan *&plan = plans[window.plan];
        copies[i].window.plan = plan = plan ? plan : put(window.plan, 1);
        const reference_traits *&reference = references[window.reference];
        copies[i].window.reference = reference = reference ? reference : put_reference(window);
        if (window.whitened) {
            listed_blocks &part = lists[window.whitened];
            copies[i].window.whitened = part.packed =
                part.packed ? part.packed : put_blocks(window, part);
        }
        if (tasks[i].known_count > 0) {
            listed_models &models = known[{window.dwell, window.channel}];
            models = models.packed ? models : put_known(tasks[i]);
            copies[i].known = models.packed;
            copies[i].known_count = models.count;
        }
    }
}
