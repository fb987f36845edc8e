#include "host_dsp/waveforms/waveform.h"

#define SHAPED "symbol_rate pulse rolloff repeat "
#define MODULATED SHAPED "modulation deviation deviation.min deviation.max bt "

const waveform_kind waveform_kinds[] = {
    {"gps-ca", "GPS L1 C/A code, 1 ms; id is the PRN", "id repeat ", true, 1, 37, make_gps_ca},
    {"glonass-ca", "GLONASS L1 C/A code, 1 ms; id is the frequency channel", "id repeat ", false,
     -7, 6, make_glonass_ca},
    {"lte-pss", "LTE primary synchronisation signal; id is N_ID2", "id ", true, 0, 2, make_lte_pss},
    {"nr-pss", "5G NR primary synchronisation signal; id is N_ID2", "id subcarrier_spacing ", true,
     0, 2, make_nr_pss},
    {"wifi-ltf", "802.11a/g/n legacy long training field", "bandwidth ", false, 0, 0,
     make_wifi_ltf},
    {"adsb", "Mode S preamble, and any bits that follow it", "hex bits ", false, 0, 0, make_adsb},
    {"zadoff-chu", "Zadoff-Chu sequence; id is the root", "id length " SHAPED, true, 1, 1 << 24,
     make_zadoff_chu},
    {"barker", "Barker code", "length " MODULATED, false, 0, 0, make_barker},
    {"m-sequence", "maximal-length sequence", "degree taps " MODULATED, false, 0, 0,
     make_m_sequence},
    {"chirp", "linear sweep, LoRa's too", "bandwidth duration spreading_factor down repeat ", false,
     0, 0, make_chirp},
    {"sync-word", "bits as BPSK, QPSK, FSK, GMSK or OOK", "hex bits " MODULATED, false, 0, 0,
     make_sync_word},
    {0},
};

bool waveform_make(const waveform_kind *kind, const waveform_request *request, waveform *made) {
    *made = (waveform){0};
    return kind->make(request, made) && waveform_shift(made, request, request->shift);
}
