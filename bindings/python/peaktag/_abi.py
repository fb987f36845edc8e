"""libpeaktag's structs and calls, as its headers have them. Each call releases the GIL."""

import ctypes
from ctypes import c_char_p, c_double, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

NATIVE = Path(__file__).parent / "native"
COMMAND = NATIVE / "peaktag"
PACKAGES = {
    "libconfig": "libconfig-dev",
    "libfftw3f": "libfftw3-dev",
    "libjansson": "libjansson-dev",
    "libliquid": "libliquid-dev",
    "libvolk": "libvolk-dev (libvolk2-dev before Debian 13 and Ubuntu 24.04)",
}

END = 1
MARK_GAP, MARK_TIME = 1, 2
USUAL_SCAN = 1 << 22


class Error(Exception):
    """What the library refuses or fails at, with its own message."""


class SettingsError(Error, ValueError):
    """A setting, a reference or an argument is wrong."""


class BackendError(Error, RuntimeError):
    """The back end is missing or has failed, or a recording could not be read to its end."""


def fields(*groups: tuple[str, Any]) -> list[tuple[str, Any]]:
    return [("size", c_size_t), *((name, kind) for names, kind in groups for name in names.split())]


class Sized(ctypes.Structure):
    def __init__(self, **values: Any) -> None:
        super().__init__(size=ctypes.sizeof(self), **values)


class Reference(Sized):
    _fields_ = fields(("name", c_char_p), ("samples", c_void_p), ("length", c_size_t))


class Setup(Sized):
    _fields_ = fields(
        ("file", c_char_p),
        ("settings", ctypes.POINTER(c_char_p)),
        ("setting_count", c_size_t),
        ("references", ctypes.POINTER(Reference)),
        ("reference_count", c_size_t),
        ("lock_planner unlock_planner planner_context", c_void_p),
    )


class Mark(Sized):
    _fields_ = fields(("flags", c_uint32), ("lost", c_uint64), ("time_ns", c_int64))


class Event(Sized):
    """Its strings are addresses, so that NumPy can read an array of them."""

    _fields_ = fields(
        ("kind channel", c_uint32),
        ("reference", c_size_t),
        ("offset frame lost", c_uint64),
        ("score frequency fraction phase gain snr_db", c_double),
        ("time_ns", c_int64),
        ("has_time", c_uint32),
        ("cause", c_size_t),
        ("peak_snr_db", c_double),
        ("stronger has_delay", c_uint32),
        ("delay", c_double),
        ("burst_offset", c_uint64),
        ("burst_length burst_is_short", c_uint32),
        ("cn0_dbhz", c_double),
        ("has_drift", c_uint32),
        ("drift band_centre bandwidth", c_double),
        ("has_errors errors inverted", c_uint32),
    )


class Output(Sized):
    _fields_ = fields(
        ("events", c_void_p),
        ("max_events event_size", c_size_t),
        ("samples scores", c_void_p),
        ("max_samples event_count sample_count", c_size_t),
        ("offset horizon", c_uint64),
        ("margins bursts", c_void_p),
    )


class Lookback(Sized):
    _fields_ = fields(
        ("reference", ctypes.POINTER(Reference)),
        ("from count", c_uint64),
        ("events", c_void_p),
        ("max_events event_size", c_size_t),
        ("surface", c_void_p),
        ("columns max_cells", c_size_t),
        ("offset lags", c_uint64),
        ("event_count peaks", c_size_t),
        ("column_lags", c_uint64),
        ("frequencies", c_uint32),
        ("lowest step", c_double),
    )


class Info(Sized):
    _fields_ = fields(
        ("backend fallback device format report", c_char_p),
        ("sample_rate", c_double),
        ("sample_bytes", c_size_t),
        ("channels frame references", c_uint32),
        ("shortest delay history dc_samples ring host_bytes device_bytes", c_uint64),
        ("samples peaks gaps non_finite stalls", c_uint64),
        ("latency_us worst_latency_us", c_double),
        ("steady_delay", c_uint64),
        ("live_references burst_length", c_uint32),
        ("settling", c_uint64),
    )


class CudaInput(Sized):
    _fields_ = fields(
        ("samples", c_void_p), ("count", c_size_t), ("stream ready released", c_void_p)
    )


class RecordingInfo(Sized):
    _fields_ = fields(
        ("format", c_char_p),
        ("sample_rate", c_double),
        ("sample_bytes", c_size_t),
        ("channels recordings", c_uint32),
        ("samples position", c_uint64),
        ("settings", ctypes.POINTER(c_char_p)),
        ("setting_count", c_size_t),
        ("files data_path metadata_path datatype", c_char_p),
        ("header_bytes trailing_bytes", c_uint64),
    )


class Segment(Sized):
    _fields_ = fields(
        ("position count index", c_uint64),
        ("after_gap has_time", c_uint32),
        ("time_ns", c_int64),
        ("frequency", c_double),
    )


class Protocol(Sized):
    _fields_ = fields(
        ("name title standard", ctypes.c_char * 256),
        ("path", ctypes.c_char * 4096),
        ("least_sample_rate radio_frequency radio_sample_rate", c_double),
        ("is_named", c_uint32),
    )


class ScanRequest(Sized):
    _fields_ = fields(
        ("protocol", c_uint32),
        ("samples", c_void_p),
        ("count", c_size_t),
        ("events", c_void_p),
        ("max_events event_size", c_size_t),
        ("was_tried", c_uint32),
        ("matches", c_uint64),
        ("event_count", c_size_t),
        ("frequency peak_snr_db", c_double),
        ("length", c_uint64),
        ("backend", ctypes.c_char * 16),
    )


def load() -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str((NATIVE / "libpeaktag.so.0").resolve()))
    except OSError as error:
        package = PACKAGES.get(str(error).partition(".so")[0])
        remedy = f"install the system's package {package}" if package else "install peaktag again"
        raise ImportError(f"peaktag cannot load its library ({error}); {remedy}") from None


library = load()
library.peaktag_last_error.restype = library.peaktag_version.restype = c_char_p
library.peaktag_recording_warning.restype = c_char_p
library.peaktag_close.restype = library.peaktag_recording_close.restype = None


def call(name: str, *arguments: Any) -> int:
    """Calls peaktag_NAME(), and raises its error if it has one."""
    code: int = getattr(library, f"peaktag_{name}")(*arguments)
    if code >= 0:
        return code
    kind = {-3: MemoryError, -4: BackendError, -5: BackendError}.get(code, SettingsError)
    raise kind(library.peaktag_last_error().decode(errors="replace"))
