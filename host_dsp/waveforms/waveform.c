#include "host_dsp/waveforms/waveform.h"

#include <strings.h>

#include "host_dsp/waveforms/satellite_tables.h"

#define CODE "id repeat "
#define SHAPED "symbol_rate pulse rolloff repeat "
#define SEARCHED "coherent demodulate "
#define MODULATED                                                                                  \
    SHAPED "symbol_rate.min symbol_rate.max modulation deviation deviation.min deviation.max "     \
           "bt " SEARCHED

const waveform_kind waveform_kinds[] = {
    {"gps-ca", "GPS, SBAS and QZSS L1 C/A code, 1 ms; id is the PRN", CODE, true, 1, GPS_CA_IDS,
     make_gps_ca, 1},
    {"gps-l2c", "GPS and QZSS L2 CM code, 20 ms", CODE, true, 1, LAST_QZSS, make_gps_l2c, 20},
    {"gps-l5", "GPS and QZSS L5 pilot, 1 ms", CODE, true, 1, LAST_QZSS, make_gps_l5, 1},
    {"glonass-ca", "GLONASS L1 C/A code, 1 ms; id is the frequency channel", CODE, false, -7, 6,
     make_glonass_ca, 1},
    {"galileo-e1", "Galileo E1 pilot, 4 ms", CODE, true, 1, GALILEO_IDS, make_galileo_e1, 4},
    {"galileo-e5a", "Galileo E5a pilot, 1 ms", CODE, true, 1, GALILEO_IDS, make_galileo_e5a, 1},
    {"beidou-b1i", "BeiDou B1I code, 1 ms", CODE, true, 1, BEIDOU_IDS, make_beidou_b1i, 1},
    {"beidou-b1c", "BeiDou B1C pilot, 10 ms", CODE, true, 1, BEIDOU_IDS, make_beidou_b1c, 10},
    {"lte-pss", "LTE primary synchronisation signal; id is N_ID2", "id ", true, 0, 2, make_lte_pss},
    {"nr-pss", "5G NR primary synchronisation signal; id is N_ID2", "id subcarrier_spacing ", true,
     0, 2, make_nr_pss},
    {"wifi-ltf", "802.11a/g/n legacy long training field", "bandwidth ", false, 0, 0,
     make_wifi_ltf},
    {"adsb", "Mode S preamble, and any bits that follow it", "hex bits " SEARCHED, false, 0, 0,
     make_adsb},
    {"zadoff-chu", "Zadoff-Chu sequence; id is the root", "id length subcarrier_spacing " SHAPED,
     true, 1, 1 << 24, make_zadoff_chu},
    {"barker", "Barker code", "length " MODULATED, false, 0, 0, make_barker},
    {"m-sequence", "maximal-length sequence", "degree taps " MODULATED, false, 0, 0,
     make_m_sequence},
    {"chirp", "linear sweep, LoRa's too", "bandwidth duration spreading_factor down repeat ", false,
     0, 0, make_chirp},
    {"sync-word", "bits as BPSK, QPSK, FSK, GMSK or OOK",
     "hex bits symbols lsb_first coding scrambler frame_length " MODULATED, false, 0, 0,
     make_sync_word},
    {0},
};

const waveform_kind *waveform_named(const char *name) {
    for (const waveform_kind *kind = waveform_kinds; kind->name; kind++)
        if (strcasecmp(kind->name, name) == 0)
            return kind;
    return NULL;
}

bool waveform_has_symbols(const waveform_kind *kind) {
    return strstr(kind->keys, SEARCHED) != NULL;
}

bool waveform_make(const waveform_kind *kind, const waveform_request *request, waveform *made) {
    *made = (waveform){0};
    waveform_request settled = *request;
    return waveform_settle_rate(&settled, made) && kind->make(&settled, made) &&
           waveform_shift(made, request, request->shift);
}
