import pytest

import autoaxiom
from autoaxiom.system.regions import region_of

DISC = autoaxiom.parse(
    "param r = 1\nstate x = 0.5 in -2..2\nstate y = 0 in -2..2\nstate z = 0.6\ncontrol u in 0..1\nu = 0"
).domain


def test_a_slice_through_a_ball_is_a_disc():
    region = region_of(DISC, DISC.law, ["x^2 + y^2 + z^2 <= r"])
    assert (region.names, region.start, region.held) == (("x", "y"), (0.5, 0), {"z": 0.6})
    assert len(region.stretches) == 40
    for x, low, high in region.stretches:
        assert (-low, high) == pytest.approx([(0.64 - x**2) ** 0.5] * 2, abs=0.021)


@pytest.mark.parametrize("invariant", ["x <= 1", "x + y <= u", "x + y >= 9", "x @@"])
def test_what_a_plane_cannot_show_is_not_drawn(invariant):
    assert region_of(DISC, DISC.law, [invariant]) is None
