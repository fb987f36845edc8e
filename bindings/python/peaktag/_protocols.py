"""Reads any library's array, by NumPy's protocols, __cuda_array_interface__ or DLPack."""

import ctypes
import sys
from ctypes import POINTER, c_char_p, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from dataclasses import replace
from typing import Any

import numpy as np

from . import _cuda
from ._abi import SettingsError
from ._gpu_array import TYPES, GpuArray, contiguous_strides

DLPACK_CUDA, DLPACK_MANAGED = 2, 13
DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex", 6: "bool"}
DLPACK_HEADER_BYTES = 32  # before the tensor, since version 1


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


_capsule_name = ctypes.PYFUNCTYPE(c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_address = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _view(address: int, shape: Any, strides: Any, kind: str, **rest: Any) -> GpuArray:
    if kind not in TYPES:
        raise BufferError(f"its type is {kind}; convert it to complex64 or float32")
    strides = tuple(strides or contiguous_strides(tuple(shape), kind))
    part_bytes = TYPES[kind][0] // (2 if "complex" in kind else 1)
    if any(each % part_bytes for each in (address, *strides)):
        raise BufferError("its values are not aligned in memory; give a copy")
    return GpuArray(address, tuple(shape), strides, kind, **rest)


def _from_dlpack(x: Any, device: int, producers_stream: int | None = None) -> GpuArray:
    """The producer makes our stream wait for the array. The capsule frees it when it is dropped."""
    stream = producers_stream or _cuda.LEGACY_STREAM
    with _cuda.using(device):
        try:
            capsule = x.__dlpack__(stream=stream, max_version=(1, 0))
        except TypeError:  # the producer is older than DLPack 1
            capsule = x.__dlpack__(stream=stream)
    name = _capsule_name(capsule)
    header = DLPACK_HEADER_BYTES if name == b"dltensor_versioned" else 0
    tensor = DLTensor.from_address(_capsule_address(capsule, name) + header)
    kind = DLPACK_KINDS.get(tensor.code, f"DLPack's code {tensor.code} of ") + str(tensor.bits)
    strides = tensor.strides[: tensor.ndim] if tensor.strides else []
    return _view(
        (tensor.data or 0) + tensor.byte_offset,
        tensor.shape[: tensor.ndim],
        [each * tensor.bits // 8 for each in strides],
        kind.replace("bool8", "bool") if tensor.lanes == 1 else f"{tensor.lanes} x {kind}",
        device=device,
        stream=stream,
        is_producers_stream=producers_stream is not None,
        owner=(x, capsule),
    )


def _from_interface(x: Any, interface: dict[str, Any]) -> GpuArray:
    if interface.get("mask") is not None:
        raise BufferError("it has a mask; fill the masked values with 0")
    address, dtype = interface["data"][0] or 0, np.dtype(interface["typestr"])
    layout = (interface["shape"], interface.get("strides"))
    kind = dtype.name if dtype.isnative else f"big-endian {dtype.name}"
    unplaced = {"device": 0, "stream": 0, "is_producers_stream": False, "owner": x}
    array = _view(address, *layout, kind, **unplaced)
    if 0 in array.shape:
        return array
    device = _cuda.device_of(address)
    with _cuda.using(device):  # CuPy names the current stream of the current GPU
        stream = x.__cuda_array_interface__.get("stream")
    return replace(
        array, device=device, stream=stream or _cuda.LEGACY_STREAM, is_producers_stream=bool(stream)
    )


def _read(x: Any) -> Any:
    torch = sys.modules.get("torch")
    if torch and isinstance(x, torch.Tensor):  # it exports neither gradients nor lazy signs
        x = x.detach().resolve_conj().resolve_neg()
        if not x.is_cuda:
            return np.asarray(x.cpu())
        stream = torch.cuda.current_stream(x.device).cuda_stream
        return _from_dlpack(x, x.device.index, stream or _cuda.LEGACY_STREAM)

    place, device = x.__dlpack_device__() if hasattr(x, "__dlpack_device__") else (None, 0)
    try:
        interface = getattr(x, "__cuda_array_interface__", None)
    except (RuntimeError, TypeError):  # such as for bfloat16, which only DLPack can describe
        if place is None:
            raise
        interface = None
    # An interface that names no stream may describe an array that is still being computed.
    if interface and (interface.get("stream") or place != DLPACK_CUDA):
        return _from_interface(x, interface)
    if place in (DLPACK_CUDA, DLPACK_MANAGED):
        return _from_dlpack(x, device)
    is_dlpack_only = place and not (hasattr(x, "__array__") or hasattr(x, "__array_interface__"))
    return np.from_dlpack(x) if is_dlpack_only else np.asarray(x)


def read_array(x: Any, what: str) -> Any:
    """A view of `x`, as a GpuArray or a NumPy array of numbers. An empty one is NumPy's."""
    try:
        array = _read(x)
    except BufferError as error:
        raise SettingsError(f"{what} cannot be read: {error}") from None
    if array.ndim == 0:
        raise SettingsError(f"{what} must be an array of numbers, not {type(x).__name__}")
    if isinstance(array, GpuArray):
        kind = {"bfloat16": "float32", "complex32": "complex64"}.get(array.kind, array.kind)
        return np.empty(array.shape, kind) if 0 in array.shape else array
    if array.dtype.kind not in "biufc":
        raise SettingsError(f"{what} must be an array of numbers, not one of {array.dtype}")
    return array
