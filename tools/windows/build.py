"""Build the Windows installer and the portable ZIP into dist/: ``make windows``.

It needs Linux, uv, micromamba, makensis and 7z. Every download is checked against the checksums in
python.lock and packages.lock, which ``--update`` writes afresh from pyproject.toml.
"""

import argparse
import hashlib
import io
import json
import re
import shutil
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import Distribution
from pathlib import Path

HERE = Path(__file__).resolve().parent
PROJECT = HERE.parent.parent
WORK, DIST = PROJECT / "build" / "windows", PROJECT / "dist"
PYTHON = "3.12"
EXTRAS = ("onnx", "llm", "serve")
# Unlike pip, uv judges a dependency's markers by the platform that it is told.
FOR_WINDOWS = ["--python-platform", "x86_64-pc-windows-msvc", "--python-version", PYTHON]
LEFT_OUT = ["--excludes", HERE / "left_out.txt"]
# This one holds only data and Python, so its source archive needs no compiler.
WHEELS_ONLY = ["--only-binary", ":all:", "--no-binary", "kiwipiepy-model"]
# distlib only lends its launchers. A later Polars would take the ZIP past 300 MB.
ALSO_WANTED = "distlib\npolars<1.38\n"
# conda-forge's Python comes with these, and gallae uses none of them.
UNUSED_WITH_PYTHON = {"pip", "setuptools", "wheel", "packaging", "tk", "tzdata", "ca-certificates"}

# With _wmi, `platform` can crash or hang Python 3.12 on a busy PC. It has other ways to its facts.
_UNUSED_IN_PYTHON = """
conda-meta include libs share etc bin Scripts Tools Library *.pdb DLLs/_test* DLLs/_tkinter.pyd
DLLs/_ctypes_test.pyd Lib/test Lib/idlelib Lib/tkinter Lib/turtledemo Lib/ensurepip Lib/lib2to3
lib Lib/site-packages/* DLLs/_wmi.pyd Lib/venv Lib/pydoc_data
"""
_UNUSED_IN_PACKAGES = """
bin share distlib* **/tests **/*.pyi **/*.pxd **/*.pyx **/*.lib **/*.a **/*.h **/*.hpp **/*.cpp
plotly/labextension plotly/package_data/widgetbundle.js plotly/package_data/datasets
onnxruntime/transformers onnxruntime/quantization onnxruntime/tools *.dist-info/direct_url.json
*.dist-info/uv_*.json onnxruntime/capi/onnxruntime.dll hwp2md/web scipy/**/_test*.pyd
plotly/graph_objs plotly/validators plotly/express plotly/figure_factory plotly/matplotlylib
scipy/signal scipy/odr sklearn/datasets/images lxml/objectify* lxml/html
**/*.pxi **/*.tp *.whl joblib/test scipy/stats/_unuran scipy/stats/*.npz scipy/fftpack
"""
_LAUNCHERS = {
    "gallae.exe": ("t64.exe", "python.exe", "gallae.cli.main"),
    "gallae-workbench.exe": ("w64.exe", "pythonw.exe", "gallae.cli.desktop"),
}
_LICENCE_FILE = re.compile(r"licen[sc]e|copying|notice|authors", re.IGNORECASE)


def run(*words: object) -> None:
    subprocess.run(list(map(str, words)), check=True, cwd=PROJECT)


def uv(*words: object) -> None:
    run(sys.executable, "-m", "uv", "--quiet", *words)


def version() -> str:
    source = (PROJECT / "src/gallae/runtime/version.py").read_text("utf-8")
    return source.split('"')[-2]


def create_python(folder: Path, *wanted: str) -> list[dict]:
    """Unpack conda-forge's Python for Windows, and return what it records of each package."""
    shutil.rmtree(folder, ignore_errors=True)
    place = ["--prefix", folder, "--platform", "win-64", "--override-channels", "-c", "conda-forge"]
    run("micromamba", "create", "--yes", "--quiet", "--always-copy", *place, *wanted)
    packages = [json.loads(path.read_bytes()) for path in sorted(folder.glob("conda-meta/*.json"))]
    return [package for package in packages if package["name"] not in UNUSED_WITH_PYTHON]


def pin(package: dict) -> str:
    return "{name}={version}={build} sha256:{sha256}".format(**package)


def update_locks() -> None:
    pins = map(pin, create_python(WORK / "newest", f"python={PYTHON}"))
    (HERE / "python.lock").write_text("\n".join(pins) + "\n")
    plain = ["--generate-hashes", "--no-header", "--no-annotate", "--upgrade", *WHEELS_ONLY]
    (more := WORK / "more.txt").write_text(ALSO_WANTED)
    wanted = ["pyproject.toml", more, *(f"--extra={x}" for x in EXTRAS), *LEFT_OUT]
    uv("pip", "compile", *wanted, *FOR_WINDOWS, *plain, "-o", HERE / "packages.lock")


def remove(folder: Path, patterns: str) -> None:
    for path in [path for pattern in patterns.split() for path in folder.glob(pattern)]:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


def add_python(root: Path) -> list[str]:
    """Returns a line for each package, for the list of licences."""
    pins, folder = (HERE / "python.lock").read_text().splitlines(), root / "python"
    packages = create_python(folder, "--no-deps", *(line.split()[0] for line in pins))
    if differing := set(map(pin, packages)) ^ set(pins):
        sys.exit(f"These don't match python.lock: {sorted(differing)}")
    for package in packages:
        texts = Path(package["extracted_package_dir"], "info", "licenses")
        if texts.is_dir():
            shutil.copytree(texts, root / "licences" / package["name"])
    # Outside conda, Windows looks for a module's libraries only beside it and beside Python.
    for library in folder.glob("Library/bin/*.dll"):
        if not (folder / library.name).exists():
            shutil.copy(library, folder / "DLLs")
    remove(folder, _UNUSED_IN_PYTHON)
    # With this file, Python ignores the variables and the packages of any other Python on the PC.
    paths = ["DLLs", "Lib", ".", "Lib\\site-packages", "import site"]
    (folder / f"python{PYTHON.replace('.', '')}._pth").write_text("\r\n".join(paths) + "\r\n")
    return ["{name} {version}: {license}".format(**package) for package in packages]


def add_packages(root: Path) -> list[str]:
    folder = root / "python" / "Lib" / "site-packages"
    install = ["pip", "install", "--target", folder, "--no-deps", "--link-mode=copy", *FOR_WINDOWS]
    uv(*install, "--require-hashes", *WHEELS_ONLY, "-r", HERE / "packages.lock")
    uv(*install, "--reinstall-package", "gallae", PROJECT)
    lines = []
    for package in Distribution.discover(path=[str(folder)]):
        texts = [x for x in package.files or () if _LICENCE_FILE.search(str(x))]
        for file in (x for x in texts if not x.name.endswith((".py", ".pyi"))):
            target = root / "licences" / package.name / Path(*file.parts[1:])
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file.locate(), target)
        about = package.metadata
        listed = [x for x in about.get_all("Classifier", []) if x.startswith("License ::")]
        licence = about.get("License-Expression") or "; ".join(x.split(":: ")[-1] for x in listed)
        licence = licence or about.get("License", "see its folder").splitlines()[0]
        lines.append(f"{package.name} {package.version}: {licence}")
    for card in (folder / "gallae").rglob("*.md"):
        shutil.copy(card, root / "licences" / "gallae" / f"{card.parent.name}-{card.name}")
    add_launchers(root, folder / "distlib")
    remove(folder, _UNUSED_IN_PACKAGES)
    remove(root, "**/__pycache__")
    return lines


def add_launchers(root: Path, distlib: Path) -> None:
    """Each is distlib's launcher, followed by a relative path to Python and a zipped script."""
    for name, (launcher, python, module) in _LAUNCHERS.items():
        script = io.BytesIO()
        with zipfile.ZipFile(script, "w") as archive:
            source = f"if __name__ == '__main__':\n    from {module} import main\n    main()\n"
            archive.writestr(zipfile.ZipInfo("__main__.py"), source)
        line = f"#!<launcher_dir>\\python\\{python}\n".encode()
        (root / name).write_bytes((distlib / launcher).read_bytes() + line + script.getvalue())


def add_installer_licence(root: Path) -> str:
    (folder := root / "licences" / "NSIS").mkdir()
    (folder / "LICENSE.txt").write_bytes(subprocess.check_output(["makensis", "-LICENSE"]))
    return "NSIS (the installer itself): Zlib, and CPL-1.0 with a linking exception"


def assemble(root: Path) -> None:
    shutil.rmtree(root, ignore_errors=True)
    (root / "licences").mkdir(parents=True)
    lines = [*add_python(root), *add_packages(root), add_installer_licence(root)]
    heading = "This download holds the software below. The folders here have the licences' texts."
    listing = "\r\n".join([heading, "", *sorted(lines, key=str.lower), ""])
    (root / "licences" / "README.txt").write_text(listing, "utf-8", newline="")
    for name in ("gallae.ico", "user_path.py"):
        shutil.copy(HERE / name, root / "python")


def write_zip(root: Path, portable: Path) -> None:
    portable.unlink(missing_ok=True)
    # 7-Zip's Deflate makes the file 6 MB smaller than zlib's, and Explorer reads both.
    run("7z", "a", "-tzip", "-mm=Deflate", "-mx=7", "-bso0", "-bsp0", portable, root)
    with zipfile.ZipFile(portable, "a") as archive:
        # Notepad needs the mark and these line breaks on an older Windows.
        guide = (HERE / "portable.txt").read_text("utf-8").replace("\n", "\r\n")
        archive.writestr(f"{root.name}/README.txt", guide.encode("utf-8-sig"))


def pack(root: Path) -> list[Path]:
    DIST.mkdir(exist_ok=True)
    stem = f"gallae-{version()}-windows-x64"
    portable, installer = DIST / f"{stem}.zip", DIST / f"{stem}-setup.exe"
    size = sum(path.stat().st_size for path in root.rglob("*")) >> 10
    values = {"VERSION": version(), "SOURCE": root, "OUTPUT": installer, "KILOBYTES": size}
    defined = [f"-D{name}={value}" for name, value in values.items()]
    with ThreadPoolExecutor() as pool:
        compressing = pool.submit(run, "makensis", "-V2", "-WX", *defined, HERE / "installer.nsi")
        write_zip(root, portable)
        compressing.result()
    return [installer, portable]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--update", action="store_true", help="pin the newest versions, and stop")
    given = parser.parse_args()
    if missing := [name for name in ("micromamba", "makensis", "7z") if not shutil.which(name)]:
        sys.exit(f"Install {' and '.join(missing)} first. docs/windows.md says how.")
    if given.update:
        return update_locks()
    assemble(WORK / "gallae")
    sums = []
    for path in pack(WORK / "gallae"):
        with path.open("rb") as file:
            sums.append(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {path.name}\n")
        print(f"{path.relative_to(PROJECT)}: {path.stat().st_size / 1e6:.0f} MB")
    (DIST / "SHA256SUMS").write_text("".join(sums))


if __name__ == "__main__":
    main()
