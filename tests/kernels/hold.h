/* What else a host program may do to the GPU. Each returns whether it worked. */
#ifndef TESTS_KERNELS_HOLD_H
#define TESTS_KERNELS_HOLD_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Runs a kernel until gpu_release(): on every multiprocessor, or on the default stream. */
bool gpu_hold(bool whole_device);
bool gpu_release(void);

/* Runs a kernel that traps, which ends the process's use of the GPU. */
bool gpu_kill(void);

#ifdef __cplusplus
}
#endif

#endif
