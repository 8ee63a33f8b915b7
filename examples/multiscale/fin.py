"""The heat that a cooling fin sheds, by finite volumes on a mesh of so many `cells`."""

import numpy as np

LENGTH, CONDUCTIVITY, CONVECTION = 0.1, 200.0, 50.0  # m, W/m/K, W/m²/K


def score(thickness, cells):
    """`thickness` is in millimetres, at even steps from the root to the tip."""
    width = LENGTH / cells
    faces = np.interp(np.arange(cells) / cells, np.linspace(0, 1, len(thickness)), thickness)
    links = CONDUCTIVITY * faces / 1000 / width
    links[0] *= 2  # the root is half a cell away
    onward = 0.0  # the conductance to the air of all that lies beyond a face
    for link in links[::-1]:
        onward = 1 / (1 / link + 1 / (onward + 2 * CONVECTION * width))
    return {"heat": onward, "metal": np.trapezoid(thickness, dx=1 / (len(thickness) - 1))}
