"""Write mgxs.h5: four-group neutron cross sections in OpenMC's format.

The figures are made up to behave like the materials that they are named after: metals slow fast
neutrons, hydrogen moderates them, and boron absorbs slow ones. Design no real shield with them.
"""

from pathlib import Path

import h5py
import numpy as np

EDGES = [0.0, 1.0, 1e5, 2e6, 2e7]  # eV; groups below run from fast to thermal

# For each group, in 1/cm: absorption, scattering within the group, and down to the next.
MATERIALS = {
    "air": ([0, 0, 0, 0], [1e-4] * 4, [0, 0, 0, 0]),
    "polyethylene": ([0, 0, 0.002, 0.03], [0.08, 0.2, 1.1, 2.5], [0.07, 0.2, 0.25, 0]),
    "borated": ([0, 0.002, 0.1, 2.0], [0.07, 0.17, 0.9, 2.0], [0.055, 0.15, 0.2, 0]),
    "steel": ([0.001, 0.001, 0.01, 0.2], [0.13, 0.25, 0.8, 0.9], [0.16, 0.015, 0.005, 0]),
    "tungsten": ([0.003, 0.01, 0.3, 1.1], [0.15, 0.4, 0.7, 0.3], [0.26, 0.03, 0.003, 0]),
    # A thin detector whose absorption weighs each group by the harm that it does.
    "detector": ([0.01, 0.007, 0.001, 0.0003], [1e-4] * 4, [0, 0, 0, 0]),
}


def main() -> None:
    with h5py.File(Path(__file__).with_name("mgxs.h5"), "w") as file:
        file.attrs.update(
            filetype=np.bytes_("mgxs"), version=[1, 0], energy_groups=4, delayed_groups=0
        )
        file.attrs["group structure"] = EDGES
        for name, (absorption, within, down) in MATERIALS.items():
            material = file.create_group(name)
            material.attrs.update(
                fissionable=False,
                order=0,
                representation=np.bytes_("isotropic"),
                scatter_format=np.bytes_("legendre"),
                scatter_shape=np.bytes_("[G][G'][Order]"),
            )
            material["kTs/294K"] = 0.0253
            material["294K/absorption"] = np.array(absorption, float)
            material["294K/total"] = np.sum([absorption, within, down], axis=0)
            material["294K/scatter_data/g_min"] = [1, 2, 3, 4]
            material["294K/scatter_data/g_max"] = [2, 3, 4, 4]
            material["294K/scatter_data/scatter_matrix"] = np.column_stack((within, down)).ravel()[
                :-1
            ]


if __name__ == "__main__":
    main()
