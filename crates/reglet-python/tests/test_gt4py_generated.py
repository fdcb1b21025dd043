import random

import pytest
from gt4py.cartesian.stencil_builder import StencilBuilder

import fuzz_gtscript
from reglet.gt4py._front_end import read
from reglet.gt4py._translate import translate

ROUNDS = 40
TYPES = ["bool_", "int8", "int32", "int64", "float32", "float64"]
FORMS = ["({} + {})", "({} / {})", "({} % {})", "({} ** {})", "min({}, {})", "({} < {})"]
FORMS += ["({} if f_bool_ else {})", "sqrt({})", "floor({})", "abs({})", "(-{})", "isnan({})"]


@pytest.mark.parametrize("seed", range(6))
def test_a_generated_program_gives_the_same_bits_as_gt4py(seed, tmp_path):
    fuzz_gtscript.check(seed, tmp_path)


def mixed_expression(rng, depth):
    if depth == 0:
        return rng.choice([*(f"f_{name}" for name in TYPES), "2", "0.5"])
    operands = (mixed_expression(rng, rng.choice([0, depth - 1])) for _ in range(2))
    return rng.choice(FORMS).format(*operands)


def outcome(translation, definition):
    try:
        return translation(definition)
    except ValueError:
        return None


def test_our_casts_are_those_of_gt4pys_passes(tmp_path):
    def ours(definition):
        return translate(read(StencilBuilder(definition, backend="reglet")))[0].text.render()

    rng, accepted = random.Random(0), 0
    for number in range(ROUNDS):
        source = f"""
import numpy as np
from gt4py.cartesian.gtscript import *
def generated({", ".join(f"f_{name}: Field[np.{name}]" for name in TYPES)}):
    with computation(PARALLEL), interval(...):
        t = {mixed_expression(rng, 3)}
        f_{rng.choice(TYPES)} = t + {mixed_expression(rng, 2)}
"""
        definition = fuzz_gtscript.load_definition(source, tmp_path / f"mixed_{number}.py")
        expected = outcome(fuzz_gtscript.rir_by_way_of_gt4pys_passes, definition)
        if expected is not None:
            assert outcome(ours, definition) == expected, source
            accepted += 1
    assert accepted > ROUNDS // 4
