#!/usr/bin/env python3
"""A toy solver with old habits: a deck of fixed columns in, Fortran's numbers out."""

import sys

MODULI = {"steel": (210e9, 7850), "aluminium": (70e9, 2700)}  # Pa, kg/m³
LOAD, WIDTH = 1000, 0.04  # N at the tip of a beam 1 m long, and m

with open(sys.argv[1]) as deck:
    metal, columns = deck.read().splitlines()
modulus, density = MODULI[metal]
heights = [float(columns[start : start + 8]) / 1000 for start in range(0, len(columns), 8)]
if max(heights) > 5 * min(heights):
    sys.exit("SOLVER DIVERGED: the mesh is too distorted")

count = len(heights)
deflection = sum(
    4 * LOAD * ((count - n) ** 3 - (count - n - 1) ** 3) / (count**3 * modulus * WIDTH * height**3)
    for n, height in enumerate(heights)
)
for label, value in {
    "TIP DEFLECTION (MM)": 1000 * deflection,
    "TOTAL MASS (KG)": density * WIDTH * sum(heights) / count,
}.items():
    print(f" {label:<22}", f"{value:.6E}".replace("E", "D"))
