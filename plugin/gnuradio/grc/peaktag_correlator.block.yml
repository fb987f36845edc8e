id: peaktag_correlator
label: peaktag Correlator
category: '[peaktag]'
flags: [python]

parameters:
-   id: find
    label: Protocol
    dtype: string
    default: ''
    options: ['', adsb, ais, beidou, ble, ccsds, dmr, droneid, dstar, ert, galileo, glonass, gps, gsm, lora,
        lte, nr, nxdn, p25, pocsag, rs41, wifi, wmbus, zigbee]
    option_labels: [(none), adsb, ais, beidou, ble, ccsds, dmr, droneid, dstar, ert, galileo, glonass, gps,
        gsm, lora, lte, nr, nxdn, p25, pocsag, rs41, wifi, wmbus, zigbee]
-   id: conf
    label: Settings file
    dtype: file_open
    default: ''
    hide: ${ 'none' if conf else 'part' }
-   id: format
    label: Type
    dtype: enum
    options: [cf32, ci16, ci8, cu8]
    option_labels: [Complex float, Complex 16-bit, Complex 8-bit, Complex 8-bit unsigned]
    option_attributes:
        port: [complex, sc16, sc8, sc8]
    hide: part
-   id: channels
    label: Channels
    dtype: int
    default: '1'
    hide: ${ 'part' if channels == 1 else 'none' }
-   id: sample_rate
    label: Sample rate
    dtype: raw
    default: None
    hide: ${ 'part' if sample_rate is None else 'none' }
-   id: reference
    label: Reference
    dtype: raw
    default: None
    hide: ${ 'part' if reference is None else 'none' }
-   id: frequency
    label: Carrier range (Hz)
    dtype: raw
    default: None
    hide: ${ 'part' if frequency is None else 'none' }
-   id: threshold
    label: Threshold
    dtype: raw
    default: None
    hide: ${ 'part' if threshold is None else 'none' }
-   id: pfa
    label: False peak rate
    dtype: raw
    default: None
    hide: ${ 'part' if pfa is None else 'none' }
-   id: mark_delay
    label: Sync tag delay
    dtype: raw
    default: None
    hide: ${ 'part' if mark_delay is None else 'none' }
-   id: settings
    label: Other settings
    dtype: raw
    default: '{}'
    hide: ${ 'none' if settings else 'part' }

inputs:
-   domain: stream
    dtype: ${ format.port }
    multiplicity: ${ channels }
-   domain: message
    id: command
    optional: true

outputs:
-   domain: stream
    dtype: ${ format.port }
    multiplicity: ${ channels }
-   domain: stream
    label: score
    dtype: float
    multiplicity: ${ channels }
    optional: true
-   domain: message
    id: peaks
    optional: true
-   domain: message
    id: gaps
    optional: true
-   domain: message
    id: bursts
    optional: true

asserts:
- ${ 1 <= channels <= 64 }
- ${ threshold is None or pfa is None }
- ${ frequency in (None, 'all') or len(frequency) in (2, 3) }

templates:
    imports: from gnuradio import peaktag
    make: |-
        peaktag.correlator(${conf}, ${reference}, ${mark_delay}, ${settings},
            find=${find} or None, format='${format}', channels=${channels}, sample_rate=${sample_rate},
            frequency='all' if ${frequency} == 'all' else dict(zip(('min', 'max', 'step'), ${frequency} or ())),
            threshold=${threshold}, pfa=${pfa})
    callbacks:
    - set_threshold(${threshold})
    - set_pfa(${pfa})
    - set_reference(${reference})
    - set_mark_delay(${mark_delay})

documentation: |-
    Hands its samples on unchanged, with a `peaktag` tag on the first sample of each reference that it finds.

    A field left as None takes its value from the settings file.

    Protocol: one that `peaktag protocols` lists. You may type several, with commas between. It needs the sample rate.
    Reference: a vector of samples, or None for the file's references.
    Carrier range: (lowest, highest), or (lowest, highest, step).
    Threshold: a fixed least score, from 0 to 1. Most streams need none.
    False peak rate: for each sample and reference; by default 1e-9.
    Sync tag delay: also add corr_start, corr_est, phase_est, time_est, amp_est and freq_est, this many samples after each peak.
    Other settings: a dictionary, such as {'backend': 'cpu', 'spacing': 2000}.

file_format: 1
