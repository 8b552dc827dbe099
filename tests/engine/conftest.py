from contextlib import contextmanager

import brian2
import numpy as np
import pytest

from trifactor.engine import compiler, runtime


@pytest.fixture(autouse=True)
def _build_networks_without_a_cpp_compiler():
    before = brian2.prefs.codegen.target
    brian2.prefs.codegen.target = "numpy"
    yield
    brian2.prefs.codegen.target = before


class Fenced:
    """An array that refuses every index outside it, negative ones included."""

    def __init__(self, values):
        self.values = values

    def __getitem__(self, index):
        assert 0 <= index < len(self.values)
        value = self.values[index]
        return np.int64(value) if self.values.dtype.kind in "iu" else value

    def __setitem__(self, index, value):
        assert 0 <= index < len(self.values)
        self.values[index] = value


def _interpret(source, dtypes):
    names = vars(runtime) | {"kernel": lambda function: function}
    exec(source, names)
    run_period = np.errstate(all="ignore")(names["run_period"])
    return lambda arrays: lambda: run_period(*map(Fenced, arrays))


@pytest.fixture
def interpreting():
    """Within this context, new steppers run their generated code as plain Python, with bounds checks."""

    @contextmanager
    def context():
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(compiler, "load", _interpret)
            yield

    return context


@pytest.fixture
def interpreted(interpreting):
    """The same for a whole test. For a tiny network this is much quicker than compiling."""
    with interpreting():
        yield
