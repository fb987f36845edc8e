/* Packs tasks, and all that they point to, for one copy to the device. */
#ifndef KERNELS_CONFIRM_PARCEL_CUH
#define KERNELS_CONFIRM_PARCEL_CUH

#include <map>

#include "kernels/confirm/kernel.cuh"

class task_parcel {
  public:
    /* Lists what a task needs, unless that would take the parcel past `most` bytes. No more may be
     * added after that. */
    bool add(const peak_task &task, size_t most);

    size_t bytes() const { return size; }

    /* Writes the parcel to `staged`, with the pointers that it will have at `on_device`. The tasks
     * that were added come first in it. */
    void pack(const peak_task *tasks, size_t count, char *staged, char *on_device);

  private:
    struct listed_blocks {
        size_t first, end;
        const whitened_block_list *packed;
    };
    struct listed_models {
        const signal_model *const *packed;
        size_t count;
    };
    using dwell_of_channel = std::pair<uint64_t, uint32_t>;

    size_t list_blocks(const peak_task &task, listed_blocks &part) const;

    template <class T>
    T *put(const T *items, size_t count);
    const reference_traits *put_reference(const peak_window &window);
    const whitened_block_list *put_blocks(const peak_window &window, const listed_blocks &part);
    listed_models put_known(const peak_task &task);

    /* Each is packed when the first task that needs it is. */
    std::map<const bank_plan *, const bank_plan *> plans;
    std::map<const reference_traits *, const reference_traits *> references;
    std::map<const whitened_block_list *, listed_blocks> lists;
    std::map<dwell_of_channel, listed_models> known;

    size_t size = 0, used = 0;
    char *staged = nullptr, *on_device = nullptr;
};

#endif
