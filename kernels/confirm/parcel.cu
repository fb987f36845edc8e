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
    return room_for<whitened_block>() + room_for<cf32>(range_count(block.indices)) +
           room_for<float>(bins);
}

/* The part of a list that holds every block under those indices. */
number_range blocks_about(const whitened_block_list &list, number_range indices) {
    const size_t first = whitened_blocks_before(&list, indices.first);
    size_t end = first;
    while (end < list.count && list.items[end].latest_end - list.most_overlap < indices.end)
        end++;
    return {static_cast<int64_t>(first), static_cast<int64_t>(end)};
}

} // namespace

bool task_parcel::add(const peak_task &task, size_t most) {
    const peak_window &window = task.window;
    size_t more = room_for<peak_task>();
    if (plans.count(window.plan) == 0)
        more += room_for<bank_plan>();
    if (references.count(window.reference) == 0)
        more += room_for<reference_traits>() + room_for<cf32>(window.length) +
                room_for<float>(window.size);

    listed_blocks part = {};
    if (window.whitened) {
        /* A copy that takes its place reads no whitened samples. */
        const number_range needed = blocks_about(*window.whitened, task_extent(&task));
        const auto known = lists.find(window.whitened);
        const size_t first = needed.first;
        part = known != lists.end()
                   ? known->second
                   : listed_blocks{window.plan->whitening.bins, first, first, nullptr};
        more += known != lists.end() ? 0 : room_for<whitened_block_list>();
        while (part.first > first)
            more += room_for_block(window.whitened->items[--part.first], part.bins);
        while (part.end < static_cast<size_t>(needed.end))
            more += room_for_block(window.whitened->items[part.end++], part.bins);
    }
    if (size + more > most)
        return false;
    size += more;
    plans[window.plan] = nullptr;
    references[window.reference] = {window.length, window.size, nullptr};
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

const whitened_block_list *task_parcel::put_blocks(const whitened_block_list &list,
                                                   const listed_blocks &part) {
    std::vector<whitened_block> blocks(list.items + part.first, list.items + part.end);
    for (whitened_block &each : blocks) {
        each.samples = put(each.samples, range_count(each.indices));
        each.gains = put(each.gains, part.bins);
    }
    const whitened_block_list made = {put(blocks.data(), blocks.size()), blocks.size(), 0,
                                      list.most_overlap};
    return put(&made, 1);
}

void task_parcel::pack(const peak_task *tasks, size_t count, char *staged, char *on_device) {
    this->staged = staged;
    this->on_device = on_device;
    put(tasks, count);
    for (auto &[plan, packed] : plans)
        packed = put(plan, 1);
    for (auto &[reference, listed] : references) {
        reference_traits copy = *reference;
        copy.waveform = put(copy.waveform, listed.length);
        copy.spectrum.smooth = put(copy.spectrum.smooth, listed.size);
        listed.packed = put(&copy, 1);
    }
    for (auto &[list, listed] : lists)
        listed.packed = put_blocks(*list, listed);

    auto *copies = reinterpret_cast<peak_task *>(staged);
    for (peak_task *task = copies; task < copies + count; task++) {
        peak_window &window = task->window;
        window.plan = plans[window.plan];
        window.reference = references[window.reference].packed;
        window.whitened = window.whitened ? lists[window.whitened].packed : nullptr;
        task->known_count = 0;
    }
}
