"""Reads back what --plot and the scope draw."""

import ctypes

import numpy as np

BLUE, GREEN, GREY = (51, 102, 166), (0, 140, 64), (191, 191, 191)


def read_png(path):
    """Rows of pixels, each as blue, green and red."""
    cairo = ctypes.CDLL("libcairo.so.2")
    cairo.cairo_image_surface_create_from_png.restype = ctypes.c_void_p
    cairo.cairo_image_surface_get_data.restype = ctypes.POINTER(ctypes.c_uint8)
    image = ctypes.c_void_p(cairo.cairo_image_surface_create_from_png(bytes(path)))
    size = cairo.cairo_image_surface_get_height(image), cairo.cairo_image_surface_get_width(image)
    return np.ctypeslib.as_array(cairo.cairo_image_surface_get_data(image), (*size, 4))[..., :3]


def runs_of(marked):
    """The columns of each run of marked ones."""
    columns = np.flatnonzero(marked)
    return np.split(columns, np.flatnonzero(np.diff(columns) > 1) + 1) if len(columns) else []


class Trace:
    """The inside of a trace's axes. Places are shares across, and heights are in pixels."""

    def __init__(self, pixels):
        self.rgb = pixels[..., 2::-1].astype(int)
        self.width = pixels.shape[1]
        line = np.flatnonzero(self.has(GREEN).mean(axis=1) > 0.7)
        self.threshold = line[-1] if len(line) else None
        self.filled = self.has(BLUE).any(axis=0)

    def has(self, colour):
        return (abs(self.rgb - colour) <= 1).all(axis=2)

    def place_of(self, columns):
        return (columns.mean() + 0.5) / self.width

    @property
    def heights(self):
        """Of each column, over the threshold."""
        return np.where(self.filled, self.threshold - self.has(BLUE).argmax(axis=0), -np.inf)

    @property
    def passing(self):
        return [self.place_of(run) for run in runs_of(self.heights > 1)]

    @property
    def passing_heights(self):
        return np.array([self.heights[run].max() for run in runs_of(self.heights > 1)])

    @property
    def rings(self):
        """The place and the height of each that is in the peaks' colour."""
        red = self.rgb[..., 0] - self.rgb[..., 2] > 60
        rows = [(run, np.flatnonzero(red[:, run].any(axis=1))) for run in runs_of(red.any(axis=0))]
        return [(self.place_of(run), self.threshold - (at[0] + at[-1]) / 2) for run, at in rows]

    @property
    def gaps(self):
        shaded = runs_of(self.has(GREY)[0])
        return [(run[0] / self.width, (run[-1] + 1) / self.width) for run in shaded]

    def assert_peaks(self, places):
        """Only these pass the threshold, and each has a ring on its top."""
        assert len(self.passing) == len(self.rings) == len(places)
        for wanted, found, top, (place, height) in zip(
            places, self.passing, self.passing_heights, self.rings, strict=True
        ):
            assert max(abs(found - wanted), abs(place - wanted)) < 0.006
            assert abs(height - top) <= 2

    def assert_decibels(self, margins_db):
        """The heights of what passes are in proportion to these."""
        scale = self.passing_heights.max() / max(margins_db)
        assert abs(self.passing_heights - scale * np.array(margins_db)).max() <= 2


def make_air(bench, count, bursts, tone=0):
    """Writes air.cf32: noise of power 1, and the sync word at each offset with its amplitude."""
    air = np.random.default_rng(5).normal(0, 0.5**0.5, 2 * count).view(complex)
    air += tone * np.exp(0.3j * np.arange(count))
    for offset, amplitude in bursts.items():
        air[offset : offset + 128] += amplitude * bench.sync
    air = air.astype(np.complex64)
    air.tofile(bench.folder / "air.cf32")
    return air
