"""Sync words as data sheets write them, in IQ and in a receiver's audio."""

import numpy as np
import peaktag as package
import pytest
from conftest import peaktag

RATE, BAUD, EACH = 48e3, 4800, 10
WORD = "1acffc1d"


def bits(digits):
    return np.unpackbits(np.frombuffer(bytes.fromhex(digits), np.uint8)).astype(int)


def entry(**keys):
    return {
        "waveform": "sync-word",
        "symbol_rate": BAUD,
        "modulation": "fsk",
        "deviation": 2400,
    } | keys


def frames(word, count=5, levels=(0, 1)):
    """The symbols of a channel that never stops, and the sample on which each word starts."""
    random = np.random.default_rng(1)
    sent = np.concatenate([[*random.choice(levels, 150), *word] for _ in range(count + 1)])
    return sent[: -len(word)], EACH * (150 + (150 + len(word)) * np.arange(count))


def noisy(x):
    noise = np.random.default_rng(2).normal(0, 0.07, (len(x), 2))
    return x + (noise @ [1, 1j] if np.iscomplexobj(x) else noise[:, 0])


def fsk(levels, deviation=1900):
    hertz = deviation * np.repeat(levels, EACH) + 300
    return noisy(np.exp(2j * np.pi * (np.cumsum(hertz) - hertz) / RATE))


def audio(levels):
    return noisy(0.7 + np.repeat(levels, EACH))


def detect(x, word, **settings):
    return package.detect(
        x, word, sample_rate=RATE, frequency={"min": -1e3, "max": 1e3}, **settings
    )


def assert_found(peaks, starts, inverted=False):
    assert peaks["offset"].tolist() == pytest.approx(starts, abs=2)
    assert peaks["errors"].tolist() == [0] * len(starts)
    assert inverted is None or peaks["inverted"].tolist() == [inverted] * len(starts)


@pytest.mark.parametrize("receive", [fsk, audio])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("deviation", [2400, -2400])
def test_one_entry_serves_iq_and_audio_either_way_up(receive, sign, deviation):
    sent, starts = frames(bits(WORD))
    peaks = detect(receive(sign * (2 * sent - 1)), entry(hex=WORD, deviation=deviation))
    assert_found(peaks, starts, sign * deviation < 0)


@pytest.mark.parametrize(
    ("keys", "on_air"),
    [
        ({"hex": "8e89bed6", "lsb_first": True}, "6b7d9171"),
        ({"hex": "d6 be 89 8e", "lsb_first": True}, "6b7d9171"),
        ({"hex": "2dd4", "coding": "manchester"}, "a659599a"),
        ({"hex": "7e7e03f0", "coding": "nrzi"}, "fefea80a"),
        ({"bits": "0001 1010 xxxx xxxx 1111 1100 0001 1101"}, WORD),
    ],
)
def test_a_word_is_sent_as_its_keys_say(keys, on_air):
    sent, starts = frames(bits(on_air))
    assert_found(detect(fsk(2 * sent - 1), entry(**keys)), starts)


@pytest.mark.parametrize("receive", [fsk, audio])
def test_four_levels(receive):
    word = [3, 1, -3, 3, -1, -3, -3, 1, 3, 3, -1, 1, -3, 3, -3, -1, 3, -3, 1, -1]
    sent, starts = frames(word, levels=[-3, -1, 1, 3])
    assert_found(detect(receive(sent / 3), entry(symbols=word)), starts)


@pytest.mark.parametrize("receive", [fsk, audio])
def test_a_scrambler_is_undone_from_any_state(receive):
    sent, starts = frames(bits(WORD))
    for k in range(17, len(sent)):
        sent[k] ^= sent[k - 12] ^ sent[k - 17]
    assert_found(detect(receive(2 * sent - 1), entry(hex=WORD, scrambler=[12, 17])), starts)


@pytest.mark.parametrize("least", [4000, 4400, 4800])
def test_a_range_of_symbol_rates(least):
    sent, starts = frames(bits(WORD))
    word = entry(hex=WORD, symbol_rate={"min": least, "max": 1.2 * least})
    assert_found(detect(fsk(2 * sent - 1), word), starts)


def test_pulses_that_each_have_a_new_phase():
    sent, starts = frames(np.ravel([(1, bit, bit, 0) for bit in bits("5c93")]))
    phases = np.random.default_rng(3).random(len(sent))[np.cumsum(sent == 0)]
    x = noisy(np.repeat(sent * np.exp(2j * np.pi * phases), EACH))
    spelled = "".join(map(str, sent[150:214]))
    word = {"waveform": "sync-word", "bits": spelled, "modulation": "ook", "symbol_rate": BAUD}
    assert_found(detect(x, word), starts)
    assert len(detect(x, word | {"demodulate": False})) < len(starts)


@pytest.mark.parametrize("eb_n0_db", [3, 5, 7])
def test_a_discriminators_clicks_lose_no_word_that_the_coherent_search_has(eb_n0_db):
    sent = package.waveform(
        "sync-word",
        RATE,
        **{"hex": WORD, "symbol_rate": BAUD, "modulation": "fsk", "deviation": 2400},
    )
    x = np.tile(np.pad(sent, 2000), 100) * 10 ** (eb_n0_db / 20) / EACH**0.5
    x = x + np.random.default_rng(4).normal(0, 0.5**0.5, (len(x), 2)) @ [1, 1j]
    coherent = detect(x, sent)["offset"]
    assert len(coherent) > 90
    assert np.isin(coherent, detect(x, entry(hex=WORD))["offset"]).all()


def test_a_wrong_manchester_bit_is_another_word():
    sent, _ = frames(bits("a6595999"))
    assert len(detect(fsk(2 * sent - 1), entry(hex="2dd4", coding="manchester"))) == 0


@pytest.mark.parametrize("sign", [1, -1])
def test_the_coherent_search_takes_nrzi_from_either_level(sign):
    sent, starts = frames(bits("fefea80a"))
    word = entry(hex="7e7e03f0", coding="nrzi", demodulate=False)
    assert_found(detect(fsk(sign * (2 * sent - 1), 2400), word), starts)


def test_a_scrambled_word_needs_no_more_before_it_than_the_scramblers_memory():
    sent, _ = frames(bits(WORD), 1)
    for k in range(17, len(sent)):
        sent[k] ^= sent[k - 12] ^ sent[k - 17]
    peaks = detect(fsk(2 * sent[150 - 18 :] - 1), entry(hex=WORD, scrambler=[12, 17]))
    assert_found(peaks, [18 * EACH])


def test_a_change_to_a_threshold_and_back_stops_the_search_between():
    sent, starts = frames(bits(WORD), 9)
    x = fsk(2 * sent - 1, 1200)
    first, second = starts[[3, 6]] - 500
    with package.Stream(entry(hex=WORD), sample_rate=RATE) as stream:
        stream.push(x[:first])
        stream.set(threshold=0.999)
        stream.push(x[first:second])
        stream.set(pfa=1e-9)
        stream.push(x[second:])
        stream.drain()
        assert_found(stream.events(), np.delete(starts, [3, 4, 5]))


def test_a_word_and_its_inverse_are_told_apart():
    sent, starts = frames(bits(WORD))
    words = [entry(name="voice", hex=WORD), entry(name="data", hex="e53003e2")]
    peaks = detect(fsk(2 * sent - 1), words)
    assert_found(peaks, starts)
    assert set(peaks["reference"]) == {"voice"}


def test_a_file_that_is_trimmed_to_its_word():
    assert_found(detect(fsk(2 * bits(WORD) - 1), entry(hex=WORD)), [0])


def test_too_many_errors_are_a_payload():
    wrong = [bits(WORD) ^ np.isin(np.arange(32), [3, 11, 20, 27][:count]) for count in range(5)]
    x = fsk(2 * np.concatenate([frames(word, 1)[0] for word in wrong]) - 1)
    assert detect(x, entry(hex=WORD))["errors"].tolist() == [0, 1, 2]


def test_bpsk_counts_its_errors_and_samples_have_none():
    word = {"waveform": "sync-word", "hex": WORD * 4, "symbol_rate": BAUD}
    sent = np.pad(1 - 2 * (bits(WORD * 4) ^ (np.arange(128) == 50)), 300)
    x = noisy(np.repeat(sent, EACH) * 1j)
    assert detect(x, word)["errors"].tolist() == [1]
    samples = package.waveform("sync-word", RATE, hex=WORD * 4, symbol_rate=BAUD)
    assert detect(x, samples)["errors"].tolist() == [-1]


def on_carrier(levels, carrier, deviation=2400, each=EACH):
    hertz = deviation * np.repeat(levels, each) + carrier
    return np.exp(2j * np.pi * (np.cumsum(hertz) - hertz) / RATE)


@pytest.mark.parametrize(
    ("gain", "is_same", "carriers"),
    [(0.5, True, [-12]), (0.5, False, [-12, 12]), (0.9, True, [-12, 12])],
)
def test_an_image_has_the_same_payload_and_much_less_power(gain, is_same, carriers):
    payloads = np.random.default_rng(1).integers(0, 2, (2, 200))
    payloads[:, 100:132] = bits(WORD)
    own, other = 2 * payloads[[0, 0 if is_same else 1]] - 1
    air = noisy(on_carrier(own, -12e3) + gain * on_carrier(other, 12e3))
    peaks = package.detect(air, entry(hex=WORD), sample_rate=RATE, frequency="all")
    assert sorted(np.round(peaks["frequency"] / 1e3)) == carriers
    assert peaks["offset"] == pytest.approx(100 * EACH, abs=2)


@pytest.mark.parametrize(
    ("snr_db", "late", "apart", "shares"),
    [(17, 0, 8, (0, 0.1)), (17, 1, 8, (0.9, 1)), (25, 0, 8, (1, 1)), (25, 0, 1, (1, 1))],
)
def test_a_word_too_weak_to_read_is_an_image_if_it_has_a_stronger_ones_timing(
    snr_db, late, apart, shares
):
    """The stronger is at 32 dB. `late` is in symbols, and `apart` in symbol rates."""
    count, each, baud = 40, 20, RATE / 20
    keys = {"hex": WORD, "modulation": "gmsk", "symbol_rate": baud}
    x = np.zeros((count + 1, 4000), complex)
    payloads = np.random.default_rng(6).integers(0, 256, (count, 2, 8), np.uint8)
    senders = [(32, 0, -apart * baud), (snr_db, late * each, 0)]
    for row, pair in zip(x[1:], payloads, strict=True):
        for (level, start, hertz), payload in zip(senders, pair, strict=True):
            packet = keys | {"hex": WORD + payload.tobytes().hex()}
            sent = package.waveform("sync-word", RATE, **packet)
            turns = hertz / RATE * np.arange(len(sent)) + payload[0] / 256
            gain = 10 ** (level / 20) / (32 * each) ** 0.5
            row[start : start + len(sent)] += gain * sent * np.exp(2j * np.pi * turns)
    word, carriers = {"waveform": "sync-word"} | keys, [-apart * baud, 0.0]
    noise = np.random.default_rng(5).normal(0, 0.5**0.5, (x.size, 2)) @ [1, 1j]
    peaks = package.detect(x.ravel() + noise, word, sample_rate=RATE, carriers=carriers)
    weaker = np.sum(peaks["frequency"] > -baud / 2)
    assert len(peaks) - weaker == count
    assert shares[0] <= weaker / count <= shares[1]


@pytest.mark.parametrize("carrier", range(5000, 10_000, 600))
def test_wide_fsk_is_found_on_its_own_carrier_between_any_two_channels(carrier):
    sent, _ = frames(bits(WORD), 1)
    air = noisy(on_carrier(2 * sent - 1, carrier, 4500, 96))
    word = entry(hex=WORD, symbol_rate=500, deviation=4500, coherent=False)
    (peak,) = package.detect(air, word, sample_rate=RATE, frequency="all")
    assert peak["frequency"] == pytest.approx(carrier, abs=50) and not peak["inverted"]


@pytest.mark.parametrize("carrier", range(0, 5000, 700))
def test_one_tone_or_the_splatter_of_a_pagers_idle_words_is_not_its_sync(carrier):
    sent = bits("aaaaaaaa" + "7cd215d8" + "7a89c197" * 16)
    air = noisy(20 * on_carrier(1 - 2 * sent, carrier, 4500, 96))
    word = entry(hex="7cd215d8", symbol_rate=500, deviation=-4500, coherent=False)
    peaks = package.detect(air, word, sample_rate=RATE, frequency="all")
    assert peaks["offset"].tolist() == pytest.approx([32 * 96], abs=9)


FSK = 'modulation = "fsk"; deviation = 2400; symbol_rate = 4800;'


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (f'{FSK} hex = "2dd4"; symbols = [1, -1];', ["`symbols`", "`hex`"]),
        (f'{FSK} symbols = [1, -1]; coding = "nrzi";', ["`symbols`", "`coding`"]),
        (f"{FSK} symbols = [0, 0];", ["`symbols`", "not all 0"]),
        ('modulation = "ook"; symbols = [1, -1];', ["`symbols`", "ook"]),
        ("symbols = [3, -1, 1, -3]; deviation = 1944;", ["`deviation`", 'modulation = "fsk"']),
        ('hex = "2dd4"; modulation = "ook"; deviation = -2400;', ["`deviation`", "fsk"]),
        (f'{FSK} bits = "0101x1100"; coding = "nrzi";', ["nrzi", "an x"]),
        (f'{FSK} hex = "2dd4"; scrambler = [12, 12];', ["different delays"]),
        (f'{FSK} hex = "2dd4"; scrambler = [12, 17]; coherent = true;', ["coherent", "scrambler"]),
        (f'{FSK} hex = "2dd4"; coherent = false; demodulate = false;', ["coherent", "demodulate"]),
        (f'{FSK} hex = "d"; coherent = false;', ["coherent = false", "8 to 256"]),
        (f'{FSK} hex = "2dd4"; frame_length = 40;', ["`frame_length`", "`repeat` of 2"]),
        (f'{FSK} hex = "2dd4"; repeat = 2; frame_length = 15;', ["`frame_length`", "16 symbols"]),
        (f'{FSK} hex = "2dd4"; repeat = 2; frame_length = 300;', ["`frame_length`", "8 to 256"]),
        ('hex = "2dd4"; coherent = false;', ["coherent = false", "fsk"]),
        ('hex = "2dd4"; modulation = "ook"; symbol_rate = { min = 9; max = 99; };', ["twice"]),
        ('hex = "2dd4"; modulation = "ook"; symbol_rate = { max = 99; };', ["min = LOWER"]),
    ],
)
def test_contradictory_keys_are_named(keys, words):
    references = f'references=({{ waveform = "sync-word"; {keys} }})'
    peaktag("info", "-s", "sample_rate=48e3", "-s", references).assert_refused(*words)


@pytest.mark.parametrize("setting", ["threshold=0.5", "report=best"])
def test_these_need_the_coherent_search(setting):
    references = f'references=({{ waveform = "sync-word"; hex = "2dd4"; {FSK} coherent = false; }})'
    refused = peaktag("info", "-s", "sample_rate=48e3", "-s", references, "-s", setting)
    refused.assert_refused("coherent", setting.split("=")[0])
