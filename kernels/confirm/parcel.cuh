/* Packs tasks, and all that they point to, for one copy to the device. */
#ifndef KERNELS_CONFIRM_PARCEL_CUH
#define KERNELS_CONFIRM_PARCEL_CUH

#include <map>

#include "kernels/confirm/kernel.cuh"

class task_parcel {
  public:
    /* Lists what a task needs, unless that would take the parcel past `most` bytes. Tasks come in
     * the order of their samples. */
    bool add(const peak_task &task, size_t most);

    size_t bytes() const { return size; }

    /* Writes the parcel to `staged`, with the pointers that it will have at `on_device`. The tasks
     * that were added come first in it. */
    void pack(const peak_task *tasks, size_t count, char *staged, char *on_device);

  private:
    struct listed_reference {
        uint32_t length, size;
        const reference_traits *packed;
    };
    struct listed_blocks {
        uint32_t bins;
        size_t first, end;
        const whitened_block_list *packed;
    };

    template <class T>
    T *put(const T *items, size_t count);
    const whitened_block_list *put_blocks(const whitened_block_list &list,
                                          const listed_blocks &part);

    std::map<const bank_plan *, const bank_plan *> plans;
    std::map<const reference_traits *, listed_reference> references;
    std::map<const whitened_block_list *, listed_blocks> lists;
    size_t size = 0, used = 0;
    char *staged = nullptr, *on_device = nullptr;
};

#endif
