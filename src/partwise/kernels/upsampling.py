"""From the class probabilities of cells to the classes of pixels, along the picture's edges."""

import numpy as np

from partwise.runtime.jit import allocating
from partwise.runtime.types import Array

_SIMILAR = 20  # the distance between two colours at which a cell's vote falls to a quarter


@allocating
def vote_pixels(
    pixels: Array, side: int, row: int, colours: Array, probabilities: Array, labels: Array, confidence: Array
) -> None:
    """Label the pixels of one `row` of cells of `side` pixels, by joint bilateral upsampling.

    The nine cells round a pixel vote, each by its nearness and by how alike its colour is. Only classes
    that win one of those cells stand. `colours` and `probabilities` have a margin of one cell.
    """
    width, one = pixels.shape[1], np.float32(1)
    nearness, weights = np.empty((3, side), np.float32), np.empty(9, np.float32)
    for near in range(3):
        for offset in range(side):
            nearness[near, offset] = 1.5 - abs((offset + 0.5) / side + 0.5 - near)
    candidates, votes, shades = (
        np.empty(9, np.intp),
        np.empty((9, 9), np.float32),
        np.empty((3, 9), np.float32),
    )
    for column in range(colours.shape[1] - 2):
        count = 0
        for cell in range(9):
            own, winner = probabilities[row + cell // 3, column + cell % 3], 0
            for code in range(len(own)):
                winner = code if own[code] > own[winner] else winner
            candidates[count], earlier = winner, 0
            while candidates[earlier] != winner:
                earlier += 1
            count += earlier == count
        for cell in range(9):
            for place in range(count):
                votes[place, cell] = probabilities[row + cell // 3, column + cell % 3, candidates[place]]
            for channel in range(3):
                shades[channel, cell] = colours[row + cell // 3, column + cell % 3, channel]
        for y in range(row * side, min((row + 1) * side, len(pixels))):
            for x in range(column * side, min((column + 1) * side, width)):
                total = np.float32(0)
                for cell in range(9):
                    weight = nearness[cell // 3, y - row * side] * nearness[cell % 3, x - column * side]
                    if count > 1:
                        unlike = np.float32(_SIMILAR**2)
                        for channel in range(3):
                            unlike += (np.float32(pixels[y, x, channel]) - shades[channel, cell]) ** 2
                        weight /= unlike * unlike
                    weights[cell] = weight
                    total += weight
                best, winner = -one, 0
                for place in range(count):
                    support = np.float32(0)
                    for cell in range(9):
                        support += weights[cell] * votes[place, cell]
                    if support > best:
                        best, winner = support, candidates[place]
                labels[y, x], confidence[y, x] = winner, best / total
