"""Transmissions of the protocols in noise, as recordings."""

import json

import numpy as np
from transmissions import TRANSMISSIONS

# The band in which a scene's SNR holds, and how far off its carrier is. The rest are narrow.
BANDS = {
    "adsb": (2e6, 80e3),
    "ble": (1.5e6, -90e3),
    "droneid": (9e6, 30e3),
    "ert": (65e3, 40e3),
    "gsm": (200e3, -210e3),
    "lora": (125e3, 22e3),
    "lte": (1.1e6, -31e3),
    "nr": (3.6e6, 0.9e6),
    "wifi": (17e6, 70e3),
    "wmbus": (200e3, 280e3),
    "zigbee": (3e6, 60e3),
}
NARROW = (12.5e3, -8.7e3)


def noise(count, seed=1):
    return np.random.default_rng(seed).normal(0, 0.5**0.5, 2 * count).view(complex)


def shifted(samples, hertz, rate):
    return samples * np.exp(2j * np.pi * hertz / rate * np.arange(len(samples)))


class Scene:
    def __init__(self, name, rate=None, carrier=None, snr_db=25, **variant):
        make, usual = TRANSMISSIONS[name]
        band, error = BANDS.get(name, NARROW)
        self.rate, self.carrier = rate or usual, error if carrier is None else carrier
        sent = make(self.rate, np.random.default_rng(3), **variant)
        self.starts, self.symbol = np.array(sent.starts), sent.symbol
        level = (self.rate / band) ** 0.5 * 10 ** (-snr_db / 20)
        self.samples = shifted(sent.samples, self.carrier, self.rate)
        self.samples += level * noise(len(self.samples))

    def demodulated(self):
        """As a receiver's audio."""
        self.samples = np.angle(self.samples[1:] * self.samples[:-1].conj())
        return self

    def saved(self, folder):
        return save(folder, self.samples, self.rate)


def save(folder, samples, rate):
    """Returns the command's arguments for it."""
    np.save(folder / "x.npy", samples.astype(np.complex64 if np.iscomplexobj(samples) else "f4"))
    return ["-s", f"sample_rate={rate}", folder / "x.npy"]


def sigmf(folder, samples, rate, tuning=0, name="x"):
    """The same, as a recording that says its rate and tuning."""
    is_iq = np.iscomplexobj(samples)
    samples.astype("<c8" if is_iq else "<f4").tofile(folder / f"{name}.sigmf-data")
    about = {"core:datatype": "cf32_le" if is_iq else "rf32_le", "core:sample_rate": rate}
    captures = [{"core:sample_start": 0, "core:frequency": tuning}]
    metadata = {"global": about | {"core:version": "1.0.0"}, "captures": captures}
    (folder / f"{name}.sigmf-meta").write_text(json.dumps(metadata))
    return [folder / f"{name}.sigmf-meta"]
