/* How a call from the core runs: on which thread, on the instance's device, and with anything that
 * it throws turned into an error code. */
#ifndef KERNELS_RUNTIME_CALLS_CUH
#define KERNELS_RUNTIME_CALLS_CUH

#include <cuda.h>
#include <dlfcn.h>

#include <future>
#include <stdexcept>

#include "kernels/runtime/gpu.cuh"

/* The work may return a code of its own, such as BACKEND_BUSY. `wrong_argument` is the code for
 * std::invalid_argument. */
template <class Work>
int as_code(const backend_host &host, int wrong_argument, Work work) {
    try {
        if constexpr (std::is_void_v<decltype(work())>)
            return work(), PEAKTAG_OK;
        else
            return work();
    } catch (const std::bad_alloc &) {
        return host.fail(PEAKTAG_ERROR_MEMORY, "out of memory for the cuda back end");
    } catch (const std::invalid_argument &error) {
        return host.fail(wrong_argument, "%s", error.what());
    } catch (const std::exception &error) {
        return host.fail(PEAKTAG_ERROR_BACKEND, "%s", error.what());
    }
}

/* On a thread of our own, which leaves the application's current device and context alone. */
template <class Work>
int on_new_thread(const backend_host &host, Work work) {
    return as_code(host, PEAKTAG_ERROR_BACKEND, [&] {
        std::async(std::launch::async, [&] {
            (void)cudaSetDevice(host.device); /* if it fails, so does the work, with the reason */
            (void)cudaGetLastError();
            work();
        }).get();
    });
}

template <class Work>
int on_engine(const backend_host &host, Work work) {
    return as_code(host, PEAKTAG_ERROR_BACKEND, [&] {
        thread_local int current_device = -1;
        if (current_device != host.device)
            check(cudaSetDevice(host.device), "choosing the GPU");
        current_device = host.device;
        return work();
    });
}

/* Restores the thread's driver context, even if it had none. cudaSetDevice() cannot: it would start
 * GPU 0 on a thread that never used it. */
class saved_context {
  public:
    saved_context() { (void)driver().get(&context); }
    saved_context(const saved_context &) = delete;
    ~saved_context() { (void)driver().set(context); }

  private:
    struct calls {
        void *library = dlopen("libcuda.so.1", RTLD_NOW); /* loaded already, as a GPU is open */
        decltype(&cuCtxGetCurrent) get =
            reinterpret_cast<decltype(get)>(dlsym(library, "cuCtxGetCurrent"));
        decltype(&cuCtxSetCurrent) set =
            reinterpret_cast<decltype(set)>(dlsym(library, "cuCtxSetCurrent"));
    };

    static const calls &driver() {
        static const calls found{};
        return found;
    }

    CUcontext context = nullptr;
};

/* On the application's thread, for calls that use its streams or its OpenGL context. */
template <class Work>
int on_caller(const backend_host &host, Work work) {
    const saved_context theirs;
    return as_code(host, PEAKTAG_ERROR_USAGE, [&] {
        (void)cudaSetDevice(host.device); /* as in on_new_thread() */
        (void)cudaGetLastError();
        work();
    });
}

#endif
