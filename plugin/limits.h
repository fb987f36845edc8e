/* The limits on what an instance takes. docs/settings.md lists them for users. */
#ifndef PLUGIN_LIMITS_H
#define PLUGIN_LIMITS_H

enum {
    MIN_LENGTH = 8, /* of a reference, in samples */
    MAX_LENGTH = 1 << 24,
    MAX_REFERENCES = 4096,
    MAX_TOTAL_LENGTH = 1 << 27,
    MAX_NAME = 200,          /* bytes */
    MAX_FREQUENCIES = 65535, /* a candidate's bin is 16 bits */
    MAX_CHANNELS = 64,
    MAX_VARIANTS = 256,      /* of one reference */
    MAX_SUBBANDS = 4096,     /* of one bank, over all channels */
    MAX_CARRIER_BANKS = 256, /* where each carrier is searched at the full rate */
    MAX_OVERLAP = 64,
    MIN_FRAME = 16,
    MAX_FRAME = 65536,     /* a candidate's lag is 16 bits */
    MAX_HISTORY = 1 << 27, /* in samples, as are the next three */
    MAX_SPACING = 1 << 27,
    MAX_DWELL = 1 << 27,
    MIN_PERIOD = 4,
    MAX_PERIODS = 65536,
    MIN_BLOCK = 64, /* of a live reference */
    MAX_BLOCKS_AT_ONCE = 64,
    MAX_LAG = 1 << 20,
    MAX_CLUTTER_WEIGHTS = 4096,
    MAX_SHOWN_CELLS = 1 << 24,
    MAX_THREADS = 1024,
    MAX_STAGE_HISTORY = 1 << 20,  /* in samples; its delay too */
    MAX_SETTINGS_BYTES = 4 << 20, /* with all that they include */
    MAX_NESTING = 8,
};

/* Of the ring, and of a bank. */
#define MAX_BYTES 0x1p35

/* Of a live reference's map, and the transforms that make it. */
#define MAX_MAP_BYTES 0x1p33

/* Dwells are placed in doubles, which count exactly up to here. */
#define MAX_INDEX (1ULL << 53)

#endif
