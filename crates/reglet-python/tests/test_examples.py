import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[3] / "examples"


def test_the_channel_flow_finds_the_parabola(tmp_path):
    picture = tmp_path / "profile.png"
    error = runpy.run_path(str(EXAMPLES / "channel_flow.py"))["main"]([str(picture)])
    assert error < 1e-6
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_the_diffusing_wave_decays_at_the_exact_rate():
    assert runpy.run_path(str(EXAMPLES / "gt4py_diffusion.py"))["main"]() < 1e-12
