"""A shield of layers, in a model simple enough to take microseconds."""

import math

# Grams a cubic centimetre, and the attenuation of neutrons and of gamma rays a centimetre.
MATERIALS = {
    "air": (0.0, 0.0, 0.0),
    "water": (1.0, 0.10, 0.04),
    "concrete": (2.3, 0.09, 0.09),
    "steel": (7.9, 0.16, 0.28),
    "lead": (11.3, 0.11, 0.48),
}
LAYER = 3.0  # centimetres


def mass(layers):
    return {"mass": sum(10 * LAYER * MATERIALS[name][0] for name in layers)}


def dose(layers):
    """Captured neutrons give off gamma rays, so the order of the layers matters."""
    neutrons, gammas = 1.0, 0.2
    for name in layers:
        _, stops_neutrons, stops_gammas = MATERIALS[name]
        captured = neutrons * (1 - math.exp(-LAYER * stops_neutrons))
        neutrons, gammas = (
            neutrons - captured,
            gammas * math.exp(-LAYER * stops_gammas) + captured / 2,
        )
    return {"dose": neutrons + gammas}


def both(layers):
    return mass(layers) | dose(layers)
