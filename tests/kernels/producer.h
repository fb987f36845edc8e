/* A program whose samples are made on the GPU. */
#ifndef TESTS_KERNELS_PRODUCER_H
#define TESTS_KERNELS_PRODUCER_H

#include <stdbool.h>

#include "peaktag/cuda.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Like peaktag_push(), through one device buffer that is filled late and overwritten at once. Calls
 * alternate between passing the stream and passing events. Weak, as a build may lack CUDA. */
__attribute__((weak)) int producer_push(peaktag *instance, const void *samples, size_t count,
                                        size_t *taken);

/* While it is held, none of the producer's work runs. */
void producer_hold(bool held);
/* Whether the last push that gave events has let go of the buffer. */
bool producer_is_released(void);

void *device_allocate(size_t bytes);
bool device_equals(const void *on_device, const void *on_host, size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
