"""Compares Reglet with GT4Py on generated GTScript: `python fuzz_gtscript.py --count 500`."""

import argparse
import gc
import importlib.util
import os
import sys
import tempfile
import traceback
import warnings
from pathlib import Path

import numpy as np

import gtscript_generator


class ReferenceFailedError(Exception):
    """GT4Py cannot build or run the program, so there is nothing to compare with."""


def check(seed, folder):
    """Raise `AssertionError` if the backends differ on the program of this seed."""
    from gt4py_support import build, make_fields, run

    program = gtscript_generator.generate(seed)
    definition = load_definition(program.source, Path(folder) / f"generated_{seed}.py")
    # `numpy` does not clip a region to a domain that is narrower than it.
    domains = [(11, 4, 7), (3, 3, 6) if program.has_regions else (1, 1, 6)]
    scalars = {"scale": 0.25 * (seed % 4), "flag": seed % 3 > 0, "level": seed % 3}
    try:
        theirs = build(definition, program.reference)
        cases = [make_fields(theirs, d, gtscript_generator.RANGES, seed) for d in domains]
        answers = [run(theirs, *case, d, scalars) for case, d in zip(cases, domains, strict=True)]
    except Exception as error:
        raise ReferenceFailedError(f"{type(error).__name__}: {error}") from error

    ours = build(definition)
    assert ours.field_info == theirs.field_info
    if seed % 4 == 1:
        assert ours.rir == rir_by_way_of_gt4pys_passes(definition)
    # One program in four also gets the version for arbitrary strides.
    orders = ["F", "C" if seed % 4 == 0 else "F"]
    for case, domain, expected, order in zip(cases, domains, answers, orders, strict=True):
        got = run(ours, *case, domain, scalars, order)
        for name in expected:
            np.testing.assert_array_equal(got[name], expected[name], f"{name} on {domain}")


def load_definition(source, path):
    path.write_text(source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.generated


def rir_by_way_of_gt4pys_passes(definition):
    from gt4py.cartesian.gtc.gtir_to_oir import GTIRToOIR
    from gt4py.cartesian.stencil_builder import StencilBuilder

    from reglet.gt4py._front_end import Source
    from reglet.gt4py._translate import translate

    builder = StencilBuilder(definition, backend="reglet")
    source = Source(builder.gtir_pipeline.gtir, GTIRToOIR().visit(builder.gtir))
    return translate(source)[0].text.render()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=500, help="how many programs to compare")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    seed, agreed, differed, skipped = arguments.seed, 0, 0, 0
    with tempfile.TemporaryDirectory() as folder:
        os.environ["GT_CACHE_ROOT"] = os.environ["XDG_CACHE_HOME"] = folder
        # The collector would otherwise spend a third of the time on GT4Py's many modules.
        gc.set_threshold(100_000)
        while agreed + differed < arguments.count and skipped <= arguments.count:
            try:
                check(seed, folder)
                agreed += 1
            except ReferenceFailedError as error:
                skipped += 1
                print(f"seed {seed} skipped: {str(error).splitlines()[0][:120]}", flush=True)
            except Exception:
                differed += 1
                source = gtscript_generator.generate(seed).source
                print(f"seed {seed} DIFFERS\n{source}\n{traceback.format_exc()}", flush=True)
            seed += 1
            if seed % 25 == 0:
                print(f"before seed {seed}: {agreed} agreed, {differed} differed", flush=True)
    print(f"{agreed} agreed, {differed} differed, {skipped} that GT4Py could not run")
    return 0 if agreed == arguments.count else 1


if __name__ == "__main__":
    sys.exit(main())
