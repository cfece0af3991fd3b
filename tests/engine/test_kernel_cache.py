import os
import shutil
import subprocess
import sys

import pytest

import engine
from engine.kernel_cache import hash_dependencies
from engine.kernels import in_place_kernel, scalar_kernel

CALLER = """
import constants
from callee import add_offset
from engine.kernels import kernel

@kernel
def scale(value):
    return add_offset(value) * constants.FACTOR

print(scale(1), sum(scale.stats.cache_hits.values()))
"""
CALLEE = """
from engine.kernels import kernel

@kernel
def add_offset(value):
    return value + {offset}
"""


def run_caller(directory, offset, factor):
    """Return the kernel's result and its number of cache hits, from a new process."""
    (directory / "caller.py").write_text(CALLER)
    (directory / "callee.py").write_text(CALLEE.format(offset=offset))
    (directory / "constants.py").write_text(f"FACTOR = {factor}")
    environment = os.environ | {"NUMBA_CACHE_DIR": str(directory / "cache")}
    command = [sys.executable, "-B", directory / "caller.py"]
    return tuple(map(int, subprocess.check_output(command, env=environment).split()))


@pytest.mark.slow
def test_cache_is_reused_until_a_callee_or_constant_in_another_file_changes(tmp_path):
    assert run_caller(tmp_path, offset=1, factor=10) == (20, 0)
    assert run_caller(tmp_path, offset=1, factor=10) == (20, 1)
    assert run_caller(tmp_path, offset=2, factor=10) == (30, 0)
    assert run_caller(tmp_path, offset=2, factor=100) == (300, 0)


@pytest.mark.slow
def test_cache_is_not_reused_after_the_lowering_of_structs_changes(tmp_path):
    shutil.copytree(engine.__path__[0], tmp_path / "engine")
    assert run_caller(tmp_path, offset=1, factor=10) == (20, 0)
    with open(tmp_path / "engine/kernel_structs.py", "a") as source:
        source.write("REVISION = 2\n")
    assert run_caller(tmp_path, offset=1, factor=10) == (20, 0)


def test_cache_key_depends_on_the_pipeline():
    def double_number(number):
        return 2 * number

    decorators = in_place_kernel, in_place_kernel, scalar_kernel
    first, second, scalar = (hash_dependencies(decorate(double_number)) for decorate in decorators)
    assert first == second != scalar
