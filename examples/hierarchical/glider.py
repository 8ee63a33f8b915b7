"""A toy glider. Wing and tail can each be judged alone, but only together do they balance."""

import math


def wing(design):
    """Drag for each unit of lift."""
    span, chord = design["span"], design["chord"]
    lift = (300 + 0.6 * span**2) / (span * chord) / 40
    return 0.012 / lift + lift * chord / (math.pi * span) + 0.05 * max(0, lift - 1.1)


def tail(design):
    """Drag of a tail that must give enough leverage."""
    area, arm = design["area"], design["arm"]
    return 0.001 * area + 0.0002 * arm**2 + 0.01 * max(0, 6 - area * arm)


def glider(design):
    """The glide ratio, with a `balance` that neither part has."""
    volume = design["area"] * design["arm"] / (design["span"] * design["chord"] ** 2)
    margin = 0.25 + 0.4 * volume - design["balance"]
    return 1 / (wing(design) + tail(design) + (margin - 0.1) ** 2)
