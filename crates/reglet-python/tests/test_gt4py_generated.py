import pytest

import fuzz_gtscript


@pytest.mark.parametrize("seed", range(8))
def test_a_generated_program_gives_the_same_bits_as_gt4py(seed, tmp_path):
    fuzz_gtscript.check(seed, tmp_path)
