/* The constants of each satellite's code. L2C and L5 have ids 1 to 63, and then QZSS's. */
#ifndef HOST_DSP_WAVEFORMS_SATELLITE_TABLES_H
#define HOST_DSP_WAVEFORMS_SATELLITE_TABLES_H

#include <stdint.h>

enum { GPS_CA_IDS = 210, GALILEO_IDS = 50, BEIDOU_IDS = 63 };
enum { LAST_GPS = 63, FIRST_QZSS = 193, LAST_QZSS = 202 };
enum { GPS_AND_QZSS_IDS = LAST_GPS + LAST_QZSS - FIRST_QZSS + 1 };

typedef struct {
    uint16_t phase_difference, truncation_point;
} weil_choice;

extern const uint16_t gps_ca_delays[GPS_CA_IDS], gps_l5_advances[GPS_AND_QZSS_IDS];
extern const uint32_t gps_l2c_starts[GPS_AND_QZSS_IDS];
extern const uint16_t galileo_e5a_starts[GALILEO_IDS];
extern const uint8_t beidou_b1i_stages[BEIDOU_IDS][3];
extern const weil_choice beidou_b1c_choices[BEIDOU_IDS];

#endif
