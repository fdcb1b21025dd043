"""GTScript stencils for the benchmark, one for each shape that the scheduler treats differently."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from gt4py.cartesian import gtscript
from gt4py.cartesian.gtscript import (
    BACKWARD,
    FORWARD,
    PARALLEL,
    I,
    J,
    K,
    computation,
    exp,
    horizontal,
    interval,
    log,
    region,
    sqrt,
)

Field = gtscript.Field[np.float64]
Profile = gtscript.Field[K, np.float64]


@dataclass(frozen=True)
class Workload:
    """A stencil, and inputs on which it stays finite."""

    definition: Callable[..., None]
    scalars: Mapping[str, float] = field(default_factory=dict)
    #: Fields that are not listed lie in [-1, 1].
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.definition.__name__


def time_step(state: Field, tendency: Field, after: Field, *, dt: float) -> None:
    """Bound by memory bandwidth alone."""
    with computation(PARALLEL), interval(...):
        after = state + dt * tendency


def smagorinsky(u: Field, v: Field, du: Field, dv: Field, *, length: float) -> None:
    """Divergence of an eddy stress: temporaries read at horizontal offsets."""
    with computation(PARALLEL), interval(...):
        tension = 0.5 * (u[1, 0, 0] - u[-1, 0, 0] - v[0, 1, 0] + v[0, -1, 0])
        shear = 0.5 * (u[0, 1, 0] - u[0, -1, 0] + v[1, 0, 0] - v[-1, 0, 0])
        viscosity = min(length * sqrt(tension * tension + shear * shear), 0.2)
        normal = viscosity * tension
        tangent = viscosity * shear
        du = 0.5 * (normal[1, 0, 0] - normal[-1, 0, 0] + tangent[0, 1, 0] - tangent[0, -1, 0])
        dv = 0.5 * (tangent[1, 0, 0] - tangent[-1, 0, 0] - normal[0, 1, 0] + normal[0, -1, 0])


@gtscript.function
def van_leer(behind, ahead):
    product = behind * ahead
    return 2.0 * product / (behind + ahead) if product > 0.0 else 0.0


def muscl_advection(tracer: Field, u: Field, v: Field, after: Field) -> None:
    """Limited upwind transport along I, then J: a long chain of temporaries, with branches."""
    with computation(PARALLEL), interval(...):
        slope_i = van_leer(tracer - tracer[-1, 0, 0], tracer[1, 0, 0] - tracer)
        if u > 0.0:
            through_i = u * (tracer[-1, 0, 0] + 0.5 * (1.0 - u) * slope_i[-1, 0, 0])
        else:
            through_i = u * (tracer - 0.5 * (1.0 + u) * slope_i)
        half = tracer + through_i - through_i[1, 0, 0]
        slope_j = van_leer(half - half[0, -1, 0], half[0, 1, 0] - half)
        if v > 0.0:
            through_j = v * (half[0, -1, 0] + 0.5 * (1.0 - v) * slope_j[0, -1, 0])
        else:
            through_j = v * (half - 0.5 * (1.0 + v) * slope_j)
        after = half + through_j - through_j[0, 1, 0]


def implicit_mixing(heat: Field, mixing: Field, after: Field, *, dt: float) -> None:
    """Backward Euler for vertical diffusion: a sweep up each column and one back down."""
    with computation(FORWARD):
        with interval(0, 1):
            up = dt * mixing[0, 0, 1]
            scale = 1.0 / (1.0 + up)
            factor = up * scale
            reduced = heat * scale
        with interval(1, -1):
            down = dt * mixing
            up = dt * mixing[0, 0, 1]
            scale = 1.0 / (1.0 + up + down * (1.0 - factor[0, 0, -1]))
            factor = up * scale
            reduced = (heat + down * reduced[0, 0, -1]) * scale
        with interval(-1, None):
            down = dt * mixing
            scale = 1.0 / (1.0 + down * (1.0 - factor[0, 0, -1]))
            reduced = (heat + down * reduced[0, 0, -1]) * scale
    with computation(BACKWARD):
        with interval(-1, None):
            after = reduced
        with interval(0, -1):
            after = reduced + factor * after[0, 0, 1]


def pressure_gradient(density: Field, thickness: Field, along_i: Field, along_j: Field) -> None:
    """A vertical integral that is then differenced horizontally."""
    with computation(BACKWARD):
        with interval(-1, None):
            weight = 9.81 * density * thickness
        with interval(0, -1):
            weight = weight[0, 0, 1] + 9.81 * density * thickness
    with computation(PARALLEL), interval(...):
        along_i = (weight[-1, 0, 0] - weight[1, 0, 0]) / density
        along_j = (weight[0, -1, 0] - weight[0, 1, 0]) / density


def ice_growth(kelvin: Field, pascal: Field, humidity: Field, ice: Field, *, dt: float) -> None:
    """Deposition on ice, in place: pointwise, with branches around exp, log and pow."""
    with computation(PARALLEL), interval(...):
        saturation = 0.622 * exp(9.55 - 5723.0 / kelvin + 3.53 * log(kelvin) - 0.00728 * kelvin)
        surplus = humidity - saturation / pascal
        change = 0.0
        if kelvin < 273.15:
            if surplus > 0.0:
                change = min(dt * 0.02 * (ice + 1.0e-9) ** 0.4 * surplus, surplus)
            else:
                change = max(dt * 0.01 * sqrt(ice) * surplus, -ice)
        humidity = humidity - change
        ice = ice + change
        kelvin = kelvin + 2822.0 * change


def saturation(kelvin: Field, pascal: Field, humidity: Field) -> None:
    """Newton's method for the saturated state, in place: a loop whose turns differ by point."""
    with computation(PARALLEL), interval(...):
        guess = kelvin
        step = 1.0
        while abs(step) > 1.0e-7:
            saturated = 380.0 / pascal * exp(17.27 * (guess - 273.0) / (guess - 36.0))
            slope = 1.0 + 2490.0 * saturated * 4093.0 / ((guess - 36.0) * (guess - 36.0))
            step = (guess - kelvin - 2490.0 * (humidity - saturated)) / slope
            guess = guess - step
        humidity = humidity - (guess - kelvin) / 2490.0
        kelvin = guess


def hail_melting(kelvin: Field, hail: Field, *, dt: float) -> None:
    """A costly branch that few points take."""
    with computation(PARALLEL), interval(...):
        if kelvin > 280.0:
            ventilation = 0.78 * sqrt(hail) + 0.31 * hail**0.6875
            hail = hail * exp(-dt * ventilation * log(kelvin / 273.15))


def fold_corners(before: Field, after: Field, depth: Profile) -> None:
    """A few columns, inside a condition on the level: all but those must cost nothing."""
    with computation(PARALLEL), interval(...):
        if depth > -0.5:
            with horizontal(region[I[0] : I[0] + 2, J[0]]):
                after = before[0, 2, 0]
            with horizontal(region[I[-1], J[0] : J[0] + 2]):
                after = before[-2, 0, 0]
            with horizontal(region[I[0], J[-1] - 1 :]):
                after = -before[2, 0, 0]
            with horizontal(region[I[-1] - 1 :, J[-1]]):
                after = -before[0, -2, 0]


def walled_flux(level: Field, speed: Field, after: Field) -> None:
    """A wide formula that narrow ones replace along the walls."""
    with computation(PARALLEL), interval(...):
        face = (7.0 * (level + level[-1, 0, 0]) - level[1, 0, 0] - level[-2, 0, 0]) / 12.0
        with horizontal(region[I[0], :], region[I[-1] + 1, :]):
            face = 0.0
        with horizontal(region[I[0] + 1, :], region[I[-1], :]):
            face = 0.5 * (level + level[-1, 0, 0])
        after = level + speed * face - speed[1, 0, 0] * face[1, 0, 0]


def sponge(wind: Field, calm: Field, rate: Profile, *, dt: float) -> None:
    """Damping that only some levels have."""
    with computation(PARALLEL), interval(...):
        if rate > 0.0:
            wind = (wind + dt * rate * calm) / (1.0 + dt * rate)


def remap(shift: Field, tracer: Field, after: Field) -> None:
    """A search for the layer that a point has come from, then reads at the level found."""
    with computation(PARALLEL), interval(4, -4):
        layer = -3
        while layer < 2 and layer + 1.0 + 0.1 * shift[0, 0, layer + 1] < shift:
            layer = layer + 1
        part = shift - layer - 0.1 * shift[0, 0, layer]
        after = tracer[0, 0, layer] + part * (tracer[0, 0, layer + 1] - tracer[0, 0, layer])


WORKLOADS = [
    Workload(time_step, {"dt": 0.1}),
    Workload(smagorinsky, {"length": 0.3}),
    Workload(muscl_advection, ranges={"u": (-0.4, 0.4), "v": (-0.4, 0.4)}),
    Workload(implicit_mixing, {"dt": 0.5}, {"mixing": (0.1, 2.0)}),
    Workload(pressure_gradient, ranges={"density": (0.5, 1.2), "thickness": (10.0, 50.0)}),
    Workload(
        ice_growth,
        {"dt": 5.0},
        {
            "kelvin": (235.0, 280.0),
            "pascal": (3.0e4, 9.0e4),
            "humidity": (1.0e-4, 4.0e-3),
            "ice": (0.0, 5.0e-4),
        },
    ),
    Workload(
        saturation,
        ranges={"kelvin": (270.0, 300.0), "pascal": (6.0e4, 1.0e5), "humidity": (1.0e-3, 2.0e-2)},
    ),
    Workload(hail_melting, {"dt": 5.0}, {"kelvin": (235.0, 283.0), "hail": (0.0, 1.0e-3)}),
]

#: The shapes that a model on a cubed sphere is full of. They are averaged on their own.
MODEL_SHAPES = [
    Workload(fold_corners),
    Workload(walled_flux, ranges={"speed": (-0.4, 0.4)}),
    Workload(sponge, {"dt": 0.5}),
    Workload(remap, ranges={"shift": (-1.5, 1.5)}),
]
