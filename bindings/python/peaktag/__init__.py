"""Finds known waveforms in IQ samples, on an NVIDIA GPU or on the CPU.

    peaktag.scan("capture.sigmf-meta")
    peaks = peaktag.detect("capture.sigmf-meta", find="adsb")
    peaks = peaktag.detect(x, reference, sample_rate=1e6, frequency={"min": -5e3, "max": 5e3})
    peaks["offset"], peaks["frequency"]

Keywords are the library's settings, with a dictionary for each group.
"""

from . import _abi
from ._abi import BackendError, Error, SettingsError
from ._calls import Surface, detect, surface, waveform
from ._scan import protocols, scan
from ._stream import Stream

__all__ = [
    "BackendError",
    "Error",
    "SettingsError",
    "Stream",
    "Surface",
    "detect",
    "protocols",
    "scan",
    "surface",
    "waveform",
]
__version__: str = _abi.library.peaktag_version().decode()
