"""Reglet's kernels among pystencils' own machinery."""

import lbmpy
import numpy as np
import pystencils as ps
import pytest
from lbmpy.scenarios import create_lid_driven_cavity
from pystencils.jit import CpuJit
from pystencils.jit.error import JitError

import reglet.pystencils
from reglet.pystencils import Kernel

x, y = ps.fields("x, y: float64[1D]")


@pytest.fixture
def installed():
    reglet.pystencils.install()
    yield
    reglet.pystencils.uninstall()


@pytest.fixture
def left_to_pystencils(monkeypatch):
    """Its compiler takes seconds, so this one only notes what it is given."""
    kernels = []
    monkeypatch.setattr(CpuJit, "compile", lambda _, kernel: kernels.append(kernel))
    return kernels


def test_a_kernel_serves_data_handling_and_inspection(capsys):
    data = ps.create_data_handling((3, 3))
    heat = data.add_array("heat")
    data.fill("heat", 2.0, ghost_layers=True)
    kernel = reglet.pystencils.compile(ps.Assignment(heat.center, heat.center**2))
    data.run_kernel(kernel)
    assert (data.gather_array("heat") == 4).all()
    assert {field for each in kernel.parameters for field in each.fields} == {heat}
    assert kernel.ast is kernel.kernel
    ps.inspect(kernel)
    assert "heat" in capsys.readouterr().out


def test_a_scenario_runs_on_our_kernels_alone(installed, left_to_pystencils):
    config = lbmpy.LBMConfig(relaxation_rate=1.5, continuous_equilibrium=False)
    cavity = create_lid_driven_cavity((8, 8), lid_velocity=0.01, lbm_config=config)
    cavity.run(400)
    assert not left_to_pystencils
    along = np.ma.filled(cavity.velocity[:, :, 0], 0)
    # The lid drags the top along, and as much flows back below.
    assert 0.005 < along[4, -1] < 0.01
    assert along[4, 3] < -0.001
    assert abs(along[4].sum()) < 1e-4


def test_a_flow_operator_and_assignments_that_change_later(installed):
    field = ps.grids.TensorField("field", 1)

    @ps.flow.operator
    def double(let):
        let.store[field()] = 2 * field()

    double(field=(values := np.ones(4)))
    assert isinstance(double.func, Kernel)

    update = [ps.Assignment(y.center, 3 * x.center)]
    created = ps.create_kernel(update)
    update[0] = ps.Assignment(y.center, 0)
    kernel = created.compile()
    kernel(x=values, y=(result := np.zeros(4)))
    assert kernel.kernel is created
    assert (result == 6).all()


def test_what_cannot_be_translated_goes_to_pystencils(installed, left_to_pystencils):
    address = ps.TypedSymbol("address", "const double *")
    update = [ps.Assignment(address, ps.sympyextensions.pointers.AddressOf(x.center))]
    created = ps.create_kernel(update, function_name="pointing")
    with pytest.warns(RuntimeWarning, match="'pointing', since Reglet cannot: .*not supported"):
        created.compile()
    assert left_to_pystencils == [created]


def test_a_compiler_of_the_users_choice_stays(installed):
    with pytest.raises(JitError):
        ps.create_kernel(ps.Assignment(y.center, x.center), jit=ps.no_jit).compile()


def test_uninstall_undoes_any_number_of_installs(installed, left_to_pystencils):
    reglet.pystencils.install()
    earlier = ps.create_kernel(ps.Assignment(y.center, x.center))
    reglet.pystencils.uninstall()
    later = ps.create_kernel(ps.Assignment(y.center, x.center))
    earlier.compile()
    later.compile()
    assert left_to_pystencils == [earlier, later]
