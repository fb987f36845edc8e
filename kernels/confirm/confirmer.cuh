/* Confirms a batch of candidates on the device, while the search's next jobs run beside it. */
#ifndef KERNELS_CONFIRM_CONFIRMER_CUH
#define KERNELS_CONFIRM_CONFIRMER_CUH

#include "kernels/input/searched_input.cuh"

/* Memory that is taken when it is first needed, and again when more is. */
class growing_array {
  public:
    explicit growing_array(memory_store &store) : store(store) {}

    template <class T>
    T *reserve(size_t count) {
        if (count * sizeof(T) > capacity) {
            uint64_t taken = 0;
            bytes = store.take<char>(power_of_two_from(count * sizeof(T)), taken);
            capacity = taken;
        }
        return reinterpret_cast<T *>(bytes.get());
    }

  private:
    memory_store &store;
    gpu_array<char> bytes;
    size_t capacity = 0;
};

class task_parcel;

class gpu_confirmer {
  public:
    explicit gpu_confirmer(gpu &device);

    /* As in confirmer_table. */
    int start(searched_input &input, const peak_task *tasks, size_t count);
    int collect(const peak_result **out) const;

  private:
    struct batch_size {
        size_t tasks = 0, model_bytes = 0;
        size_t scratch_each = 0; /* the most that any task needs, as with `points` */
        uint32_t points = 0;
    };

    void warm_up();
    sample_ring ring_for(searched_input &input, const peak_task *tasks, size_t count);
    void launch(searched_input &input, const peak_task *tasks, task_parcel &parcel,
                const batch_size &size);

    gpu &device;
    growing_array staged{device.mapped_memory}, returned{device.mapped_memory};
    growing_array uploaded{device.device_memory}, scratch{device.device_memory};
    growing_array less_dc{device.device_memory};
    const peak_result *results = nullptr;
    owned_event finished = make_event();
    owned_stream stream = make_stream(true);
};

#endif
