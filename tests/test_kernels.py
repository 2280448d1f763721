import subprocess
import sys

HEAD = "from gallae.runtime.kernels import kernel\n"


def test_a_kernel_is_compiled_again_when_anything_in_it_changes(tmp_path):
    package = tmp_path / "toy"
    package.mkdir()

    def answer(step, factor):
        (package / "sizes.py").write_text(f"FACTOR = {factor}\n")
        (package / "helper.py").write_text(f"{HEAD}@kernel\ndef add(x):\n    return x + {step}\n")
        (package / "caller.py").write_text(
            f"{HEAD}from toy.helper import add\nfrom toy.sizes import FACTOR\n"
            "@kernel\ndef run(x):\n    return add(x) * FACTOR\n"
        )
        code = "from toy.caller import run; print(run(1), len(run.compiled.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-Bc", code], cwd=tmp_path).split()

    assert answer(1, 1) == [b"2", b"0"]
    assert answer(1, 1) == [b"2", b"1"]
    assert answer(2, 1) == [b"3", b"0"]
    assert answer(2, 5) == [b"15", b"0"]
