/* Lets kernels be launched before their samples exist, and wait for the host's word. That takes the
 * launch, which is most of a frame's latency, out of it. They queue on one stream, one for each
 * length of reference, and each holds a numbered ticket.
 *
 * A kernel gives up after a few milliseconds, so that it never holds up a device synchronisation
 * for long. It says so and then looks once more, while the host rings and then looks, so a ring is
 * never lost without the host knowing. */
#ifndef KERNELS_INPUT_DOORBELL_CUH
#define KERNELS_INPUT_DOORBELL_CUH

#include "kernels/device/samples.cuh"
#include "kernels/runtime/gpu.cuh"

/* In mapped memory. */
struct doorbell_words {
    /* Twice a ticket's number to send it away, and one more to serve it. */
    alignas(128) uint64_t called;
    alignas(128) uint64_t leaving; /* the last ticket to have given up */
};

struct ticket {
    volatile doorbell_words *words; /* null if the kernel is not to wait */
    uint64_t number;
    bool is_first; /* no other kernel waits ahead of it, so it starts long before its samples */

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
    static constexpr uint64_t MOST_WAITING = 4;

  public:
    explicit doorbell(gpu &device) {
        uint64_t bytes = 0;
        words = device.mapped_memory.take<doorbell_words>(MOST_WAITING, bytes);
        std::fill_n(words.get(), MOST_WAITING, doorbell_words{});
    }

    bool is_full() const { return issued - called == MOST_WAITING; }

    /* For the next kernel on the stream. Any that was served must have answered. */
    ticket issue() {
        issued++;
        return {&words[issued % MOST_WAITING], issued, issued == called + 1};
    }

    /* Sends away those ahead of a ticket. Returns whether its own kernel is sure to do its work: if
     * not, it still may. */
    bool ring(const ticket &held) {
        if (held.number <= called)
            return false;
        while (called < held.number)
            call_next(called + 1 == held.number);
        return __atomic_load_n(&words[called % MOST_WAITING].leaving, __ATOMIC_SEQ_CST) != called;
    }

    void send_away() {
        while (called < issued)
            call_next(false);
    }

  private:
    void call_next(bool serve) {
        called++;
        __atomic_store_n(&words[called % MOST_WAITING].called, 2 * called + serve,
                         __ATOMIC_SEQ_CST);
    }

    gpu_array<doorbell_words> words;
    uint64_t issued = 0, called = 0;
};

#endif
