/* Lets a kernel be launched before its samples exist, and spin until the host releases it. That
 * hides the launch, which is most of a frame's latency. The waiting kernels queue on one stream,
 * one for each length of reference, and each holds a numbered ticket.
 *
 * A kernel times out after 3 ms, so that it never blocks a device synchronisation for long. It
 * writes `timed_out` and then reads `signalled` again, while the host writes `signalled` and then
 * reads `timed_out`, so the host always knows if a release may have been missed. */
#ifndef KERNELS_INPUT_START_SIGNAL_CUH
#define KERNELS_INPUT_START_SIGNAL_CUH

#include "kernels/device/samples.cuh"
#include "kernels/runtime/gpu.cuh"

/* In mapped memory. */
struct signal_words {
    /* 2 * ticket cancels its kernel, and 2 * ticket + 1 releases it. */
    alignas(128) uint64_t signalled;
    alignas(128) uint64_t timed_out; /* the last ticket that did */
};

struct ticket {
    volatile signal_words *words; /* null if the kernel is not to wait */
    uint64_t number;
    bool is_first; /* no other kernel waits ahead of it, so it starts long before its samples */

    /* The whole block calls this. Returns whether it is to do its work. */
    DEVICE bool wait() const {
        constexpr uint64_t TIMEOUT_NS = 3000000;
        uint64_t signalled = 0;
        if (words && threadIdx.x == 0) {
            for (const uint64_t start = now_ns();
                 signalled < 2 * number && now_ns() - start < TIMEOUT_NS;)
                signalled = words->signalled;
            if (signalled < 2 * number) {
                words->timed_out = number;
                __threadfence_system();
                signalled = words->signalled;
            }
        }
        return __syncthreads_or(!words || signalled == 2 * number + 1);
    }

  private:
    static DEVICE uint64_t now_ns() {
        uint64_t now = 0;
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
        return now;
    }
};

class start_signal {
    static constexpr uint64_t MOST_WAITING = 4;

  public:
    explicit start_signal(gpu &device) {
        uint64_t bytes = 0;
        words = device.mapped_memory.take<signal_words>(MOST_WAITING, bytes);
        std::fill_n(words.get(), MOST_WAITING, signal_words{});
    }

    bool is_full() const { return issued - signalled == MOST_WAITING; }

    /* A ticket for the next kernel on the stream. Every released kernel must have finished. */
    ticket issue() {
        issued++;
        return {&words[issued % MOST_WAITING], issued, issued == signalled + 1};
    }

    /* Releases a ticket, and cancels those ahead of it. Returns true if its kernel is sure to run;
     * after false, it still may. */
    bool release(const ticket &held) {
        if (held.number <= signalled)
            return false;
        while (signalled < held.number)
            signal_next(signalled + 1 == held.number);
        return __atomic_load_n(&words[signalled % MOST_WAITING].timed_out, __ATOMIC_SEQ_CST) !=
               signalled;
    }

    void cancel_waiting() {
        while (signalled < issued)
            signal_next(false);
    }

  private:
    void signal_next(bool releases) {
        signalled++;
        __atomic_store_n(&words[signalled % MOST_WAITING].signalled, 2 * signalled + releases,
                         __ATOMIC_SEQ_CST);
    }

    gpu_array<signal_words> words;
    uint64_t issued = 0, signalled = 0;
};

#endif
