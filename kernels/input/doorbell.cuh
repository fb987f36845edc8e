/* Lets a kernel be launched before its samples exist, and wait for the host's word. That takes the
 * launch, which is most of a frame's latency, out of it.
 *
 * The kernel gives up after a few milliseconds, so that it never holds up a device synchronisation
 * for longer. It says so and then looks once more, while the host rings and then looks, so a ring
 * is never lost without the host knowing. */
#ifndef KERNELS_INPUT_DOORBELL_CUH
#define KERNELS_INPUT_DOORBELL_CUH

#include "kernels/device/samples.cuh"
#include "kernels/runtime/gpu.cuh"

/* In mapped memory. */
struct doorbell_words {
    alignas(
        128) uint64_t called; /* twice a ticket's number to send it away, one more to serve it */
    alignas(128) uint64_t leaving; /* the last ticket to have given up */
};

struct ticket {
    volatile doorbell_words *words; /* null if the kernel is not to wait */
    uint64_t number;

    /* The whole block calls this. Returns whether it is to do its work. */
    DEVICE bool wait() const {
        constexpr uint64_t PATIENCE_NS = 3000000;
        uint64_t called = 0;
        if (words && threadIdx.x == 0) {
            for (const uint64_t start = now_ns();
                 called < 2 * number && now_ns() - start < PATIENCE_NS;)
                called = words->called;
            if (called < 2 * number) {
                words->leaving = number;
                __threadfence_system();
                called = words->called;
            }
        }
        return __syncthreads_or(!words || called == 2 * number + 1);
    }

  private:
    static DEVICE uint64_t now_ns() {
        uint64_t now = 0;
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
        return now;
    }
};

class doorbell {
  public:
    explicit doorbell(gpu &device) {
        uint64_t bytes = 0;
        words = device.mapped_memory.take<doorbell_words>(1, bytes);
        words[0] = {};
    }

    /* For the next kernel to wait with. The one before must have finished, or been sent away. */
    ticket issue() {
        waiting = true;
        return {words.get(), ++issued};
    }

    /* Returns whether that ticket's kernel is sure to do its work. If not, it still may. */
    bool ring(const ticket &held) {
        if (!waiting || held.number != issued)
            return false;
        call(2 * issued + 1);
        return __atomic_load_n(&words[0].leaving, __ATOMIC_SEQ_CST) != issued;
    }

    void send_away() {
        if (waiting)
            call(2 * issued);
    }

  private:
    void call(uint64_t word) {
        __atomic_store_n(&words[0].called, word, __ATOMIC_SEQ_CST);
        waiting = false;
    }

    gpu_array<doorbell_words> words;
    uint64_t issued = 0;
    bool waiting = false;
};

#endif
