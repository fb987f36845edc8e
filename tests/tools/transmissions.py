"""Generates a transmission of each protocol, with no help from peaktag's own waveforms.

The framing and line codes are real. Payloads, CRCs and FEC are random bits. Time is counted in
symbols (or chips), and a burst is a function of time, so any sample rate will do.
"""

from collections import namedtuple

import numpy as np

# samples: complex baseband, of unit power while on. starts: where the tags belong, in samples.
# symbol: the samples in a symbol or chip; for OFDM, in the inverse of the word's bandwidth.
Transmission = namedtuple("Transmission", "samples starts symbol")
# wave: gives the signal at an array of evenly spaced times from 0 to length.
Burst = namedtuple("Burst", "wave length")

FINE = 32  # Points to a symbol: enough to interpolate linearly between them.


def bits(text):
    return np.array([int(digit) for digit in text])


def msb_first(value, count):
    return bits(f"{value:0{count}b}")


def lsb_first(value, count):
    return msb_first(value, count)[::-1]


def payload(rng, count):
    return rng.integers(0, 2, count)


def manchester(data):
    """A 1 is 10, and a 0 is 01."""
    return np.column_stack([data, 1 - data]).ravel()


def two_levels(*fields):
    return 2 * np.concatenate(fields) - 1


def four_levels(*fields):
    """The dibits of DMR, P25 and NXDN, as fractions of the outer deviation."""
    data = np.concatenate(fields)
    return np.array([1, 3, -1, -3])[2 * data[::2] + data[1::2]] / 3


def gaussian(bt):
    return lambda f: np.exp(-np.log(2) / 2 * (f / bt) ** 2)


def nyquist(roll_off, power, sincs):
    """A pulse whose spectrum is a raised cosine to a power, times a power of sinc."""

    def response(f):
        edge = np.clip((f - (1 - roll_off) / 2) / roll_off, 0, 1)
        # The levels reach the filter as rectangles, which bring one sinc of their own.
        held = np.sinc(np.minimum(f, (1 + roll_off) / 2))
        return ((1 + np.cos(np.pi * edge)) / 2) ** power * held ** (sincs - 1)

    return response


def shape(levels, response):
    """Holds each level for FINE points, and filters them without delay."""
    held = np.repeat(levels, FINE).astype(float)
    if response is None:
        return held
    size = 1 << (len(held) + 32 * FINE).bit_length()
    spectrum = np.fft.rfft(held, size) * response(np.fft.rfftfreq(size, 1 / FINE))
    return np.fft.irfft(spectrum)[: len(held)]


def fsk(levels, symbol_rate, deviation, response=None):
    cycles = np.r_[0, np.cumsum(shape(levels, response))] * deviation / symbol_rate / FINE
    times = np.arange(len(cycles)) / FINE
    return Burst(lambda t: np.exp(2j * np.pi * np.interp(t, times, cycles)), len(levels))


def bpsk(levels, response):
    values = shape(levels, response)
    values /= np.sqrt(np.mean(values**2))
    times = (np.arange(len(values)) + 0.5) / FINE
    return Burst(lambda t: np.interp(t, times, values), len(levels))


def ook(chips):
    """Each sample is the mean over its own width, so an edge between samples keeps its place."""
    times, area = np.arange(len(chips) + 1), np.r_[0, np.cumsum(chips)]

    def wave(t):
        step = t[1] - t[0]
        return (np.interp(t + step / 2, times, area) - np.interp(t - step / 2, times, area)) / step

    return Burst(wave, len(chips))


def ofdm(rows, carriers, prefixes, size):
    """A symbol for each row of values on the carriers: its cyclic prefix, then `size` chips."""
    edges = np.r_[0, np.cumsum(np.add(prefixes, size))]
    points = FINE << len(carriers).bit_length()

    def wave(t):
        # A receiver's filter would stop the subcarriers that the sample rate cannot hold.
        kept = abs(carriers) * (t[1] - t[0]) < size / 2
        cuts = np.searchsorted(t, edges[1:-1])
        pieces = []
        for row, end, times in zip(rows, edges[1:], np.split(t, cuts), strict=True):
            spectrum = np.zeros(points, complex)
            spectrum[carriers[kept]] = row[kept]
            body = np.fft.ifft(spectrum) * points / np.sqrt(kept.sum())
            places = (times - end) / size % 1 * points
            pieces.append(np.interp(places, np.arange(points + 1), np.r_[body, body[0]]))
        return np.concatenate(pieces)

    return Burst(wave, edges[-1])


def qpsk(rng, *dimensions):
    return np.exp(0.5j * np.pi * (rng.integers(0, 4, dimensions) + 0.5))


def zadoff_chu(root, length):
    """Without its middle element, which would fall on the carrier."""
    n = np.arange(length)
    return np.delete(np.exp(-1j * np.pi * root * n * (n + 1) / length), length // 2)


def either_side(count):
    return np.r_[-count:0, 1 : count + 1]


def transmit(rate, rng, symbol_rate, bursts, marks, word, period=None):
    """Samples the bursts, each at a random phase, and starting between samples.

    marks: the tags' times within a burst; a list of such lists where the bursts differ.
    word: the length of the sync word; 0 for a continuous signal, which gets no silence.
    period: from one burst to the next; without it, the gaps are irregular.
    """
    symbol = rate / symbol_rate
    if not isinstance(marks[0], list):
        marks = [marks] * len(bursts)
    steps = [period or burst.length + word * rng.uniform(10, 12) for burst in bursts[:-1]]
    origins = (10 * word + np.r_[0, np.cumsum(steps)]) * symbol + rng.random()
    origins += 1 if word else -1
    samples = np.zeros(int(origins[-1] + (bursts[-1].length + 10 * word) * symbol), np.complex64)
    starts = []
    for burst, origin, times in zip(bursts, origins, marks, strict=True):
        first, last = max(round(origin), 0), round(origin + burst.length * symbol)
        n = np.arange(first, min(last, len(samples)))
        samples[n] = burst.wave((n - origin) / symbol) * np.exp(2j * np.pi * rng.random())
        starts += [origin + time * symbol for time in times]
    return Transmission(samples, np.array(starts), symbol)


def adsb(rate, rng):
    def squitter():
        message = np.r_[msb_first(17, 5), msb_first(5, 3), payload(rng, 104)]
        return ook(np.r_[bits("1010000101000000"), manchester(message)])

    return transmit(rate, rng, 2e6, [squitter() for _ in range(3)], [0], 32)


def wifi(rate, rng):
    carriers = either_side(26)
    short = np.zeros(52, complex)
    short[carriers % 4 == 0] = two_levels(bits("101001001111")) * (1 + 1j) * np.sqrt(13 / 6)
    long = two_levels(bits("11001101011111100110101111"), bits("10011010100000110010101111"))

    def packet():
        # SIGNAL, then an acknowledgement at 12 Mbit/s.
        rows = np.vstack([two_levels(payload(rng, 52)), qpsk(rng, 3, 52)])
        rows[:, np.isin(carriers, [-21, -7, 7, 21])] = [1, 1, 1, -1]
        # Each training field is periodic, so it is one symbol with a long prefix.
        return ofdm([short, long, *rows], carriers, [96, 96, 16, 16, 16, 16], 64)

    return transmit(rate, rng, 20e6, [packet() for _ in range(3)], [160], 160)


def ble(rate, rng):
    def packet():
        # The PDU is whitened, so even its header looks random.
        levels = two_levels(lsb_first(0xAA, 8), lsb_first(0x8E89BED6, 32), payload(rng, 8 * 20))
        return fsk(levels, 1e6, 250e3, gaussian(0.5))

    return transmit(rate, rng, 1e6, [packet() for _ in range(3)], [8], 40)


def zigbee(rate, rng):
    """O-QPSK. A chip starts where its half sine does, and that lasts for two chip periods."""
    table = [np.roll(bits("11011001110000110101001000101110"), 4 * n) for n in range(8)]
    table += [row ^ np.arange(32) % 2 for row in table]

    def packet():
        octets = [0, 0, 0, 0, 0xA7, 12, *rng.integers(0, 256, 12)]
        levels = two_levels(*(table[half] for octet in octets for half in (octet & 15, octet >> 4)))
        # The half sines' peaks, on I and Q in turn. The last two entries are the silence.
        peaks = np.r_[levels * np.resize([1, 1j], len(levels)), 0, 0]

        def wave(t):
            chip, angle = np.floor(t).astype(int), t % 1 * np.pi / 2
            return peaks[chip] * np.sin(angle) + peaks[chip - 1] * np.cos(angle)

        return Burst(wave, len(levels) + 1)

    return transmit(rate, rng, 2e6, [packet() for _ in range(3)], [0], 320)


def lora(rate, rng, spreading_factor=7):
    size = 1 << spreading_factor

    def packet():
        # The preamble, LoRaWAN's sync word (0x34), 2.25 down-chirps, the header and one block.
        shifts = np.r_[[0] * 8, 24, 32, 0, 0, 0, rng.integers(0, size, 13)]
        slopes = np.r_[[1] * 10, [-1] * 3, [1] * 13]
        edges = size * np.r_[0:13, 12.25:26]

        def wave(t):
            n = np.searchsorted(edges[1:-1], t, "right")
            t, shift = t - edges[n], shifts[n]
            cycles = t * ((t / 2 + shift) / size - 0.5) - np.maximum(t + shift - size, 0)
            return np.exp(2j * np.pi * slopes[n] * cycles)

        return Burst(wave, edges[-1])

    return transmit(rate, rng, 125e3, [packet() for _ in range(3)], [10 * size], 4.25 * size)


def downlink(rate, rng, carriers, spacing, pss, width, symbols):
    """Normal cyclic prefixes and random QPSK, with the row `pss` as each of the given symbols."""
    rows = qpsk(rng, symbols[-1] + 15, len(carriers))
    rows[symbols] = pss
    scale = round(spacing / 15e3)
    # The first prefix in each half millisecond is longer.
    prefixes = (144 + 16 * scale * (np.arange(len(rows)) % (7 * scale) == 0)) / 2048 * width
    marks = (np.cumsum(prefixes + width) - width)[symbols]
    return transmit(rate, rng, spacing * width, [ofdm(rows, carriers, prefixes, width)], marks, 0)


def lte(rate, rng, identity=None):
    """An FDD cell of six resource blocks. identity: N_ID(2), random unless given."""
    root = (25, 29, 34)[rng.integers(3) if identity is None else identity]
    pss = np.pad(zadoff_chu(root, 63), 5)
    return downlink(rate, rng, either_side(36), 15e3, pss, 63, [6, 76, 146])


def nr(rate, rng, spacing=15e3, identity=None):
    """0 Hz is the block's subcarrier 120, as on the raster, so the PSS is on -64 to 62."""
    x = [0, 1, 1, 0, 1, 1, 1]
    while len(x) < 127:
        x.append(x[-7] ^ x[-3])
    shift = 43 * (rng.integers(3) if identity is None else identity)
    pss = np.pad(1 - 2 * np.roll(x, -shift), (56, 57))
    symbols = [2 + n * 280 * round(spacing / 15e3) for n in range(3)]
    return downlink(rate, rng, np.arange(-120, 120), spacing, pss, 127, symbols)


def gsm(rate, rng):
    symbol_rate, tail = 1625e3 / 6, bits("000")
    normal, extended = bits("00100101110000100010010111"), msb_first(0xB962040F2D45761B, 64)
    slots = []
    for frame in range(22):
        for slot in range(8):
            if slot == 0 and frame % 10 == 0:
                body = np.zeros(142, int)
            elif slot == 0 and frame % 10 == 1:
                body = np.r_[payload(rng, 39), extended, payload(rng, 39)]
            else:
                body = np.r_[payload(rng, 58), normal, payload(rng, 58)]
            # A base station may gather the guards' quarter bits into timeslots 0 and 4.
            slots += [tail, body, tail, np.ones(8 + (slot % 4 == 0), int)]
    data = np.concatenate(slots)
    # A bit that equals the one before it is sent as the higher tone.
    carrier = fsk(1 - 2 * (data ^ np.roll(data, 1)), symbol_rate, symbol_rate / 4, gaussian(0.3))
    return transmit(rate, rng, symbol_rate, [carrier], [1250 * n + 42 for n in (1, 11, 21)], 0)


def droneid(rate, rng):
    """Real bursts are some 600 ms apart, which is too many samples for a test."""
    prefixes = np.array([80, *[72] * 7, 80]) / 1024 * 601

    def burst():
        rows = qpsk(rng, 9, 600)
        rows[3], rows[5] = zadoff_chu(600, 601), zadoff_chu(147, 601)
        return ofdm(rows, either_side(300), prefixes, 601)

    mark = prefixes[:4].sum() + 3 * 601
    return transmit(rate, rng, 601 * 15e3, [burst() for _ in range(3)], [mark], 3 * 601)


def ais(rate, rng):
    """Position reports in adjacent slots. NRZI leaves the polarity open, so it alternates."""

    def packet(polarity):
        stuffed = "".join(map(str, payload(rng, 168 + 16))).replace("11111", "111110")
        data = bits("01" * 12 + "01111110" + stuffed + "01111110")
        levels = polarity * two_levels(np.cumsum(1 - data) % 2)
        # The transmitter has eight bits in which to reach its power.
        return fsk(np.r_[np.zeros(8), levels], 9600, 2400, gaussian(0.4))

    return transmit(rate, rng, 9600, [packet(sign) for sign in (1, -1, 1)], [16], 24, 256)


def dmr(rate, rng, kind="bs"):
    """A call: its header twice, a voice superframe and a terminator."""
    voice, data = {
        "bs": (0x755FD7DF75F7, 0xDFF57D75DF5D),
        "ms": (0x7F7D5DD57DFD, 0xD5D7F77FD757),
        "direct1": (0x5D577F7757FF, 0xF7FDD5DDFD55),
        "direct2": (0x7DFFD5F55D5F, 0xD7557F5FF7F5),
    }[kind]
    # Voice bursts B to F have embedded signalling in place of a sync.
    call = [data, data, voice, *[None] * 5, data]

    def burst(sync):
        centre = msb_first(sync, 48) if sync else payload(rng, 48)
        return four_levels(payload(rng, 108), centre, payload(rng, 108))

    def modulate(levels):
        return fsk(levels, 4800, 1944, nyquist(0.2, 0.5, 0))

    if kind != "bs":
        bursts = [modulate(burst(sync)) for sync in call]
        return transmit(rate, rng, 4800, bursts, [[54] if sync else [] for sync in call], 24, 288)
    # A base station fills the other slot with idle bursts, and each gap with the CACH.
    slots = [sync for first in call for sync in (first, data)]
    levels = np.concatenate([np.r_[four_levels(payload(rng, 24)), burst(sync)] for sync in slots])
    marks = [144 * n + 66 for n, sync in enumerate(slots) if sync]
    return transmit(rate, rng, 4800, [modulate(levels)], marks, 24)


def dstar(rate, rng):
    fields = [bits("10" * 32 + "111011001010000"), payload(rng, 660)]
    for _ in range(3):
        fields += [payload(rng, 72), bits("1010101010" + "1101000" * 2), payload(rng, 20 * 96)]
    fields += [payload(rng, 72), bits("10" * 16 + "0001001101011110")]
    marks = [64 - 9, *(64 + 15 + 660 + 72 + 21 * 96 * n for n in range(3))]
    burst = fsk(two_levels(*fields), 4800, 1200, gaussian(0.5))
    return transmit(rate, rng, 4800, [burst], marks, 24)


def p25(rate, rng):
    """Three logical link data units in C4FM, after a moment of bare carrier."""
    units = [four_levels(msb_first(0x5575F5FF77FF, 48), payload(rng, 1680)) for _ in range(3)]
    burst = fsk(np.concatenate([np.zeros(8), *units]), 4800, 1800, nyquist(0.2, 1, -1))
    return transmit(rate, rng, 4800, [burst], [8 + 864 * n for n in range(3)], 24)


def nxdn(rate, rng, symbol_rate=2400):
    frames = [np.r_[msb_first(0xCDF59, 20), payload(rng, 364)] for _ in range(3)]
    levels = four_levels(msb_first(0x5775FD, 24), *frames)
    burst = fsk(levels, symbol_rate, {2400: 1050, 4800: 2400}[symbol_rate], nyquist(0.2, 0.5, 1))
    return transmit(rate, rng, symbol_rate, [burst], [12 + 192 * n for n in range(3)], 10)


def pocsag(rate, rng, baud=1200):
    def batch():
        # Messages seldom fill a batch, and the idle codeword takes up the rest.
        return np.r_[msb_first(0x7CD215D8, 32), payload(rng, 12 * 32), np.tile(idle, 4)]

    idle = msb_first(0x7A89C197, 32)
    # A 1 is the lower tone.
    burst = fsk(-two_levels(bits("10" * 288), batch(), batch(), batch()), baud, 4500)
    return transmit(rate, rng, baud, [burst], [576 + 544 * n for n in range(3)], 32)


def rs41(rate, rng):
    header = [lsb_first(octet, 8) for octet in bytes.fromhex("10B6CA11229612F8")]

    def frame():
        levels = two_levels(bits("01" * 160), *header, payload(rng, 8 * 312))
        return fsk(levels, 4800, 2400, gaussian(0.5))

    return transmit(rate, rng, 4800, [frame() for _ in range(3)], [320], 64, 4800)


def wmbus(rate, rng, mode="t"):
    """Frames of format A, with two blocks."""
    three_of_six = bytes.fromhex("160D0E0B1C191A132C25262334313229")
    chip_rate, deviation, lead, mark, word = {
        "t": (100e3, 50e3, "01" * 19 + "0000111101", 32, 16),
        "c": (100e3, 45e3, "01" * 16 + "0000111101" + "0101010011001101", 26, 16),
        "s": (32768, 50e3, "01" * 15 + "000111011010010110", 16, 32),
    }[mode]

    def frame():
        octets = np.r_[25, 0x44, rng.integers(0, 256, 28)]
        chips = np.unpackbits(octets.astype(np.uint8)).astype(int)
        if mode == "t":
            nibbles = chips.reshape(-1, 4) @ [8, 4, 2, 1]
            chips = np.concatenate([msb_first(three_of_six[n], 6) for n in nibbles])
        elif mode == "s":
            chips = manchester(1 - chips)
        postamble = [] if mode == "c" else [bits("10" if chips[-1] == 0 else "01")]
        return fsk(two_levels(bits(lead), chips, *postamble), chip_rate, deviation)

    return transmit(rate, rng, chip_rate, [frame() for _ in range(3)], [mark], word)


def ert(rate, rng, kind="scm"):
    # The preamble, with the protocol's ID where it has one, and the length of a packet.
    lead, length = {
        "scm": (msb_first(0x1F2A60, 21), 96),
        "scm+": (msb_first(0x16A31E, 24), 128),
        "idm": (msb_first(0x555516A31C, 40), 736),
    }[kind]
    packets = [ook(manchester(np.r_[lead, payload(rng, length - len(lead))])) for _ in range(3)]
    return transmit(rate, rng, 32768, packets, [0], 2 * len(lead))


def ccsds(rate, rng, symbol_rate=9600, modulation="gmsk"):
    """Reed-Solomon codeblocks, with no convolutional code and no precoding."""
    frames = [np.r_[msb_first(0x1ACFFC1D, 32), payload(rng, 8 * 255)] for _ in range(3)]
    levels = two_levels(bits("01" * 32), *frames)
    burst = {
        "gmsk": lambda: fsk(levels, symbol_rate, symbol_rate / 4, gaussian(0.5)),
        "bpsk": lambda: bpsk(levels, nyquist(0.35, 0.5, 0)),
    }[modulation]()
    return transmit(rate, rng, symbol_rate, [burst], [64 + 2072 * n for n in range(3)], 32)


# Each protocol's generator, and a sample rate at which it is commonly received.
TRANSMISSIONS = {
    "adsb": (adsb, 2.4e6),
    "wifi": (wifi, 20e6),
    "ble": (ble, 4e6),
    "zigbee": (zigbee, 4e6),
    "lora": (lora, 250e3),
    "lte": (lte, 1.92e6),
    "nr": (nr, 7.68e6),
    "gsm": (gsm, 1e6),
    "droneid": (droneid, 15.36e6),
    "ais": (ais, 48e3),
    "dmr": (dmr, 48e3),
    "dstar": (dstar, 48e3),
    "p25": (p25, 48e3),
    "nxdn": (nxdn, 48e3),
    "pocsag": (pocsag, 48e3),
    "rs41": (rs41, 48e3),
    "wmbus": (wmbus, 1.2e6),
    "ert": (ert, 262144),
    "ccsds": (ccsds, 48e3),
}
