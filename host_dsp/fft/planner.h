/* Making or destroying an FFTW plan or a liquid-dsp filter happens between these two calls. */
#ifndef HOST_DSP_FFT_PLANNER_H
#define HOST_DSP_FFT_PLANNER_H

#include "backend/backend.h"

void planner_lock(const backend_host *host);
void planner_unlock(const backend_host *host);

#endif
