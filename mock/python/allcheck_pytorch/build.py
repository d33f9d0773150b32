"""Compiles the native part for a build of torch, once, into the cache that holds the mock's libraries."""

from __future__ import annotations

import fcntl
import hashlib
import os
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path
from types import ModuleType

# The native part relies on torch's C++ internals, so each release is tried before it is listed.
RELEASES = ("2.14", "2.15", "2.16")

SOURCES = Path(__file__).with_name("native")
# This package is in the folder "python" of the libraries.
CACHE = Path(__file__).parents[3]
FLAGS = ("-std=c++20", "-O1", "-DNDEBUG", "-fPIC", "-fvisibility-inlines-hidden", "-shared", "-pipe")
COMPILERS = ("c++", "g++", "clang++")
# How much of a compiler's output is shown.
MAX_OUTPUT = 2000


class Unavailable(Exception):
    """The mock cannot serve this torch."""

    def __init__(self, feature: str, advice: str) -> None:
        super().__init__(f"{feature}: {advice}")
        self.feature = feature
        self.advice = advice


def _folder_of(torch: ModuleType) -> Path:
    return Path(torch.__file__ or "").parent


def is_pytorch(torch: ModuleType) -> bool:
    """A test may have a stand-in of that name."""
    return (_folder_of(torch) / "version.py").exists() and (_folder_of(torch) / "lib").exists()


def native_library(torch: ModuleType) -> Path:
    """Returns the library's path, or raises Unavailable. The module need not have been run yet.

    Of the processes that come together, one compiles while the others wait. A damaged library is compiled again.
    """
    folder = _folder_of(torch)
    version = runpy.run_path(str(folder / "version.py"))
    name = f"PyTorch {version['__version__']}"
    if ".".join(version["__version__"].split(".")[:2]) not in RELEASES:
        raise Unavailable(name, f"the releases that it supports are {', '.join(RELEASES)}. --plain-torch leaves any other as it is")
    if version.get("hip") or version.get("xpu"):
        raise Unavailable(name, "it supports the builds for the CPU and for CUDA")
    try:
        library = CACHE / f"torch-{_fingerprint(folder)}.so"
        if _is_intact(library):
            return library
        with library.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not _is_intact(library):
                _compile(name, folder, library)
        return library
    except OSError as error:
        raise Unavailable(name, f"cannot build its support in {CACHE} ({error}): set XDG_CACHE_HOME to a folder that you can write") from error


def _fingerprint(torch: Path) -> str:
    """Changes with anything that would change the library."""
    built = (torch / "lib" / "libtorch_cpu.so").stat()
    digest = hashlib.sha256(repr((FLAGS, os.environ.get("CXX"), built.st_size)).encode())
    for path in (torch / "version.py", *sorted(SOURCES.iterdir())):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def _checksum(library: Path) -> bytes:
    return hashlib.sha256(library.read_bytes()).digest()


def _is_intact(library: Path) -> bool:
    try:
        return library.with_suffix(".sum").read_bytes() == _checksum(library)
    except FileNotFoundError:
        return False


def _find_compiler(name: str) -> list[str]:
    given = shlex.split(os.environ.get("CXX", ""))
    if given and not shutil.which(given[0]):
        raise Unavailable(f"{name} without a C++ compiler", f"CXX names {given[0]}, which is not installed")
    found = given or [compiler for compiler in COMPILERS if shutil.which(compiler)][:1]
    if not found:
        raise Unavailable(f"{name} without a C++ compiler", "install g++ 11 or later, or name a compiler in CXX. It is needed once")
    return found


def _compile(name: str, torch: Path, library: Path) -> None:
    compiler = _find_compiler(name)
    print(f"allcheck mock: compiling its support for {name}, which is done once", file=sys.stderr)
    # conda keeps the libraries, and the headers, in its prefix.
    libraries = (torch / "lib" / "libtorch_cpu.so").resolve().parent
    includes = [argument for folder in (torch, libraries.parent) for argument in ("-isystem", str(folder / "include"))]
    # torch's headers take most of the time, so all the sources are one unit.
    unit = "".join(f'#include "{source.name}"\n' for source in sorted(SOURCES.glob("*.cpp")))
    partial = library.with_suffix(".partial")
    # It needs no path to torch's libraries, since it is loaded after them.
    command = [*compiler, *FLAGS, *includes, "-x", "c++", "-", "-o", str(partial), f"-L{libraries}", "-lc10", "-ltorch_cpu"]
    result = subprocess.run(command, input=unit, cwd=SOURCES, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode != 0:
        raise Unavailable(f"{name} with {compiler[0]}", f"it needs a compiler of C++20, and this one failed:\n{result.stderr[:MAX_OUTPUT]}")
    partial.replace(library)
    library.with_suffix(".sum").write_bytes(_checksum(library))
