/* A radio's channels as one interleaved stream. Where the driver refuses to put them in one stream,
 * as an RSPduo's does, each has its own, and they are kept aligned here. */
#ifndef TOOLS_INPUT_RADIO_STREAMS_H
#define TOOLS_INPUT_RADIO_STREAMS_H

#include <SoapySDR/Device.h>

enum { READ_TIMEOUT_US = 10000 };

typedef struct radio_streams radio_streams;

/* Returns NULL if the driver refuses the format even for one channel, and SoapySDR's last error
 * says why. Exits if it refuses the other channels. */
radio_streams *streams_open(SoapySDRDevice *device, const char *format, size_t channels,
                            double rate);

/* As SoapySDR's readStream(). The radio starts at the first call, so that it does not overflow
 * while the instance opens. */
int streams_read(radio_streams *self, void *space, size_t room, int *flags, long long *time_ns);

void streams_close(radio_streams *self);

#endif
