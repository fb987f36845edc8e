"""The few calls to NVIDIA's driver that reading another library's GPU array needs."""

import contextlib
import ctypes
import functools
from collections.abc import Iterator
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint64, c_void_p
from typing import Any

from ._abi import BackendError

LEGACY_STREAM = 1  # the default stream, in the driver and in both array protocols
NOT_INITIALISED, DEVICE_ORDINAL = 3, 9
AFTER_FORK = (
    "CUDA does not work in a process that was forked after its parent used it; start workers with "
    'multiprocessing.get_context("spawn")'
)


@functools.cache
def _driver() -> ctypes.CDLL:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise BackendError(f"an array on a GPU needs NVIDIA's driver ({error})") from None
    driver.cuInit(0)  # if this fails, so does the next call
    return driver


def call(name: str, *arguments: Any) -> None:
    if code := getattr(_driver(), name)(*arguments):
        text = c_char_p()
        _driver().cuGetErrorString(code, byref(text))
        cause = (text.value or b"unknown error").decode()
        advice = f". {AFTER_FORK}" if code == NOT_INITIALISED else ""
        raise BackendError(f"the array on the GPU cannot be read: {cause} in {name}{advice}")


def device_of(address: int) -> int:
    device = c_int()
    call("cuPointerGetAttribute", byref(device), DEVICE_ORDINAL, c_uint64(address))
    return device.value


@functools.cache
def _primary_context(device: int) -> c_void_p:
    handle, context = c_int(), c_void_p()
    call("cuDeviceGet", byref(handle), device)
    call("cuDevicePrimaryCtxRetain", byref(context), handle)
    return context


@contextlib.contextmanager
def using(device: int) -> Iterator[None]:
    """Makes a GPU current for this thread. The calls below need that."""
    call("cuCtxPushCurrent_v2", _primary_context(device))
    try:
        yield
    finally:
        call("cuCtxPopCurrent_v2", byref(c_void_p()))


@contextlib.contextmanager
def scratch(size: int, stream: int) -> Iterator[int]:
    """The address of memory that lasts until the work queued on the stream is done."""
    address = c_uint64()
    call("cuMemAllocAsync", byref(address), c_size_t(size), c_void_p(stream))
    try:
        yield address.value
    finally:
        call("cuMemFreeAsync", address, c_void_p(stream))


@functools.cache
def _kernel(ptx: str, _device: int) -> c_void_p:
    module, kernel = c_void_p(), c_void_p()
    call("cuModuleLoadData", byref(module), ptx.encode())
    call("cuModuleGetFunction", byref(kernel), module, b"run")
    return kernel


def launch(ptx: str, device: int, threads: int, stream: int, *arguments: int) -> None:
    """Queues the kernel `run`, whose arguments are all 64-bit, on at least so many threads."""
    values = [c_uint64(each) for each in arguments]
    pointers = (c_void_p * len(values))(*map(ctypes.addressof, values))
    grid, block = (-(-threads // 256), 1, 1), (256, 1, 1)
    call("cuLaunchKernel", _kernel(ptx, device), *grid, *block, 0, c_void_p(stream), pointers, None)


def copy_to_host(to: int, address: int, size: int, stream: int) -> None:
    call("cuMemcpyDtoHAsync_v2", c_void_p(to), c_uint64(address), c_size_t(size), c_void_p(stream))
    synchronise(stream)


def synchronise(stream: int) -> None:
    call("cuStreamSynchronize", c_void_p(stream))
