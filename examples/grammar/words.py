import re

METALS = ["sodium", "lithium", "cadmium", "uranium", "lead", "gold", "tin"]
OTHERS = ["neon", "argon", "radon", "iodine", "sulfur", "nitrogen", "bromine"]


def mistakes(pattern: str) -> float:
    missed = sum(not re.search(pattern, word) for word in METALS)
    wrong = sum(bool(re.search(pattern, word)) for word in OTHERS)
    return missed + wrong + len(pattern) / 100
