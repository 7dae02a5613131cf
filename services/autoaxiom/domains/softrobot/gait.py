"""A picture of how laws move the body along the course."""

from __future__ import annotations

import io
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from autoaxiom.domains.softrobot import plant
from autoaxiom.domains.softrobot.course import LENGTH, ZONE_NAMES, Course
from autoaxiom.domains.softrobot.physics import MAX_STRAIN, VOXELS, ZONE_LENGTH, Floats
from autoaxiom.errors import InputError
from autoaxiom.language.check import check_law
from autoaxiom.language.domain import Domain, Law
from autoaxiom.simulate.loop import Loop
from autoaxiom.simulate.simulator import Simulator

_GROUND = ("#d9d9d9", "#c6e6f5", "#d2b48c")
_CORNERS = np.array([[2 * voxel + corner for corner in (0, 2, 3, 1)] for voxel in range(VOXELS)])
_SPACING = LENGTH / 4  # between poses: more than the longest that the body can be
_MARGIN = 4.0  # m


class Film:
    """One seed's run under one law: the body after each step."""

    STEP_SECONDS = plant.STEP_SECONDS

    def __init__(self, domain: Domain, law: Law, seed: int) -> None:
        if faults := check_law(domain, law, baseline=law in domain.baselines.values()):
            raise InputError(faults[0].message)
        self.positions: list[Floats] = []
        self.sides: list[Floats] = []
        failure = Simulator(domain, self).run(law, [seed]).failure
        if failure and failure.kind == "fault":
            raise InputError(failure.message)
        assert domain.horizon is not None
        self.times = domain.horizon.dt * np.arange(1, len(self.positions) + 1)
        self.distances = np.array([position[0].mean() for position in self.positions])

    def simulate(self, loop: Loop) -> dict[str, Floats]:
        return plant.simulate(loop, self._keep)

    def _keep(self, course: Course) -> None:
        self.positions.append(course.position[:, :, 0].copy())
        self.sides.append(course.side[:, 0].copy())


def draw(domain: Domain, laws: Mapping[str, Law], seed: int) -> bytes:
    """A PNG: for each law a strip of poses, with swollen voxels red, and then distance against time."""
    figure = Figure(figsize=(8, 2.7 + 0.75 * len(laws)), layout="constrained")
    *strips, race = figure.subplots(len(laws) + 1, sharex=True, height_ratios=[1] * len(laws) + [3])
    for strip, (name, law) in zip(strips, laws.items(), strict=True):
        film = Film(domain, law, seed)
        _poses(strip, film)
        strip.set_ylabel(name, rotation=0, horizontalalignment="right")
        race.plot(film.distances, film.times, label=name, linewidth=1.2)
    race.set(xlabel="distance [m]", ylabel="t [s]", xlim=(-_MARGIN, LENGTH + _MARGIN))
    zones = race.secondary_xaxis("top")
    zones.set_xticks(ZONE_LENGTH * (np.arange(len(ZONE_NAMES)) + 0.5), ZONE_NAMES)
    zones.tick_params(length=0)
    for zone, colour in enumerate(_GROUND):
        race.axvspan(zone * ZONE_LENGTH, (zone + 1) * ZONE_LENGTH, color=colour, alpha=0.35, linewidth=0)
    figure.legend(loc="outside lower center", ncols=len(laws), frameon=False)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    return picture.getvalue()


def _poses(strip: Axes, film: Film) -> None:
    marks = np.arange(0, max(film.distances.max(), 0) + 1e-9, _SPACING)
    for step in {0, *(int((film.distances >= mark).argmax()) for mark in marks[1:])}:
        voxels = PolyCollection(
            list(film.positions[step].T[_CORNERS]), cmap="coolwarm", edgecolors="black", linewidths=0.5
        )
        voxels.set(array=film.sides[step], clim=(1 - MAX_STRAIN, 1 + MAX_STRAIN))
        strip.add_collection(voxels)
        strip.text(film.distances[step], 1.9, f"{film.times[step]:.0f} s", ha="center", size=8)
    edges = [-_MARGIN, ZONE_LENGTH, 2 * ZONE_LENGTH, LENGTH + _MARGIN]
    for left, right, colour in zip(edges, edges[1:], _GROUND, strict=False):
        strip.fill_between([left, right], -0.4, 0, color=colour, linewidth=0)
    strip.set(ylim=(-0.4, 2.6), yticks=[], frame_on=False)
    strip.tick_params(bottom=False)
