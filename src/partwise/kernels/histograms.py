"""Counting colours and textures in the patches of an image."""

import numpy as np

from partwise.kernels.vectors import length, load, positive_part, store, zeros
from partwise.runtime.jit import allocating, jit
from partwise.runtime.types import Array


@allocating
def count_colours(pixels: Array, rows: Array, columns: Array, counts: Array) -> None:
    """Add each pixel to one of 8 x 8 x 8 RGB bins. `rows` and `columns` are the edges of the patches."""
    width = pixels.shape[1]
    bins = np.empty(width, np.uint16)
    for row in range(len(rows) - 1):
        for y in range(rows[row], rows[row + 1]):
            line = pixels[y].reshape(-1)
            for x in range(width):
                bins[x] = (line[3 * x] >> 5 << 6) | (line[3 * x + 1] >> 5 << 3) | (line[3 * x + 2] >> 5)
            for column in range(len(columns) - 1):
                histogram = counts[row, column]
                for colour in bins[columns[column] : columns[column + 1]]:
                    histogram[colour] += 1


@jit
def count_words(words: Array, first: int, counts: Array) -> None:
    """Add each of `words` to the bin `first + word` of its cell. The cells of `counts` tile `words`."""
    side = len(words) // len(counts)
    for y in range(len(words)):
        for column in range(counts.shape[1]):
            histogram = counts[y // side, column, first:]
            for word in words[y, column * side : (column + 1) * side]:
                histogram[word] += 1


@allocating
def count_textons(grey: Array, gains: Array, filters: Array, stride: int, first: int, counts: Array) -> None:
    """Add the rectified responses to `filters` (25, n), at 4 x 4 places in each cell, to 2n bins from `first`.

    `grey` has a margin of 2, and `gains` has a factor for each place. n fills a pair of registers.
    """
    n_filters, width, pixels = filters.shape[1], grey.shape[1], grey.reshape(-1)
    zero = zeros(filters, 2)
    sums, threshold = np.empty((2, n_filters), np.float32), np.float32(0.5)
    found = sums.reshape(-1)
    for row in range(counts.shape[0]):
        for column in range(counts.shape[1]):
            for start in range(0, n_filters, length(zero)):
                above = below = zero
                for y in range(4 * row, 4 * row + 4):
                    a = b = c = d = zero
                    for tap in range(25):
                        weights = load(filters, tap, start, zero)
                        at = (y * stride + tap // 5) * width + 4 * column * stride + tap % 5
                        a += pixels[np.uintp(at)] * weights
                        b += pixels[np.uintp(at + stride)] * weights
                        c += pixels[np.uintp(at + 2 * stride)] * weights
                        d += pixels[np.uintp(at + 3 * stride)] * weights
                    x = 4 * column
                    for response in (
                        a * gains[y, x],
                        b * gains[y, x + 1],
                        c * gains[y, x + 2],
                        d * gains[y, x + 3],
                    ):
                        above += positive_part(response - threshold)
                        below += positive_part(zero - response - threshold)
                store(sums, 0, start, above)
                store(sums, 1, start, below)
            for index in range(len(found)):
                counts[row, column, first + index] = np.int32(np.float32(8) * found[index])


@jit
def integrate(counts: Array) -> None:
    """Replace each cell by the sum of those above and to the left of it, itself included."""
    for row in range(counts.shape[0]):
        for column in range(1, counts.shape[1]):
            here, left = counts[row, column], counts[row, column - 1]
            for index in range(len(here)):
                here[index] += left[index]
    for row in range(1, counts.shape[0]):
        here, above = counts[row].reshape(-1), counts[row - 1].reshape(-1)
        for index in range(len(here)):
            here[index] += above[index]


@jit
def pool_roots(sums: Array, cells: Array, down: int, across: int, weights: Array, out: Array) -> None:
    """The square root of the weighted mean histogram within `down` and `across` of each of `cells` (n, 2).

    `sums` is integrated, and has an extra row and column of zeros at the start.
    """
    for place in range(len(cells)):
        row, column = cells[place, 0], cells[place, 1]
        top, bottom = max(row - down, 0), min(row + down + 1, sums.shape[0] - 1)
        left, right = max(column - across, 0), min(column + across + 1, sums.shape[1] - 1)
        a, b, c, d = sums[bottom, right], sums[top, right], sums[bottom, left], sums[top, left]
        share, roots = np.float32(1 / ((bottom - top) * (right - left))), out[place]
        for index in range(len(roots)):
            count = np.float32(np.int32(a[index] - b[index] - c[index] + d[index]))
            roots[index] = np.sqrt(count * share * weights[index])
