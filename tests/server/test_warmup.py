import json
import subprocess
import sys

import pytest

# Runs in a new process, where a kernel has a signature only once something has called it.
SCRIPT = """
import gc, json, sys
from pathlib import Path
from importlib import import_module
import gallae
from gallae.cli.main import main
from gallae.runtime.kernels import Kernel

def run(*words):
    try:
        main(list(words))
    except SystemExit as stop:
        assert not stop.code
    found = (each for each in gc.get_objects() if type(each) is Kernel)
    return {k: len(k.compiled.signatures) for k in found}

root = Path(gallae.__file__).parent
for file in root.rglob("*.py"):
    if "@kernel" in file.read_text("utf-8"):
        import_module(".".join(["gallae", *file.relative_to(root).with_suffix("").parts]))
warmed, *later = [run(*words) for words in json.loads(sys.argv[1])]
helpers = {name for kernel in warmed for name in kernel.py_func.__code__.co_names}
print(json.dumps({
    "unused": [k.__name__ for k, n in warmed.items() if not n and k.__name__ not in helpers],
    "late": [k.__name__ for k, n in later[-1].items() if n > warmed[k]],
}))
"""


def kernels_after(folder, *commands):
    words = json.dumps([list(map(str, command)) for command in commands])
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, words], cwd=folder, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def test_warmup_leaves_no_kernel_for_real_jobs_to_compile(examples, tmp_path):
    jobs = [["warmup"]]
    for language, method in [("en", "auto"), ("ko", "auto"), ("ko", "knn"), ("en", "logistic")]:
        jobs += [
            ["train", examples / f"support_{language}.csv", "--method", method, "-o", "model"],
            ["predict", "model", examples / f"new_{language}.csv", "--explain"],
        ]
    jobs += [
        ["tagger", "train", examples / "entities_ko.iob2", "--method", "crf", "-o", "tagger"],
        ["tagger", "train", examples / "entities_ko.iob2", "--method", "brill", "-o", "tagger"],
        ["analyze", examples / "new_en.csv"],
    ]
    assert kernels_after(tmp_path, *jobs) == {"unused": [], "late": []}


def test_warmup_of_a_model_compiles_only_what_it_needs(examples, model_files, tmp_path):
    model = model_files["plain"]
    predict = ["predict", model, examples / "new_ko.csv", "--explain"]
    found = kernels_after(tmp_path, ["warmup", model], predict)
    assert found["late"] == []
    assert {"sweep", "grow"} <= set(found["unused"])


@pytest.mark.parametrize("words", [["--download"], ["absent.gallae"]])
def test_warmup_needs_a_model_that_exists(cli, words):
    done = cli("warmup", *words)
    assert (done.status, "model's" in done.err) == (2, True)
