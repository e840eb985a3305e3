"""The code that froze a system and the versions under it, as uv and pip take them: a wheel, and constraints."""

import hashlib
import platform
import shlex
import sys
import tomllib
from base64 import urlsafe_b64encode
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from recipes.engine.code import PACKAGES
from recipes.systems import built_in
from recipes.systems.seal import Seal
from scoring.files import read_text, write_text

FOLDER, VERSIONS = "environment", "versions.txt"
_WHEEL = "-py3-none-any.whl"
_ROOT = Path(__file__).parents[2]
_READABLE = 0o100644 << 16  # a plain file's mode, as a zip file holds it


def rebuild_command(system: Path, seal: Seal) -> str:
    """uv's command to verify a system with the Python, libraries and code that froze it. Format 1 stored no code."""
    versions = dict(seal.environment.versions)
    python, wheel = versions.pop("python", "3"), next((name for name in seal.files if name.endswith(_WHEEL)), None)
    if wheel:
        packages = ["-c", str(system / FOLDER / VERSIONS), "--from", str(system / wheel)]
    else:
        pins = (f"--with={name}=={version.partition('+')[0]}" for name, version in versions.items() if name != "hub4")
        packages = [*pins, "--from", "./SOURCE"]
    return shlex.join(["uvx", "--python", python, *packages, "hub4", "verify", str(system)])


def store_environment(system: Path) -> None:
    """Nothing here is ever imported by hub4 itself."""
    version, requirements = _project()
    pins = "".join(f"{name}=={pinned}\n" for name, pinned in sorted(_installed(requirements).items()))
    write_text(system / FOLDER / VERSIONS, f"# For Python {platform.python_version()}.\n{pins}")
    headers = ["Name: hub4", f"Version: {version}", "Requires-Python: =={}.{}.*".format(*sys.version_info)]
    headers += [f"License-Expression: {metadata.metadata('hub4')['License-Expression']}"]
    headers += [f"Requires-Dist: {needed}" for needed in requirements]
    about = {
        "METADATA": "\n".join(["Metadata-Version: 2.4", *headers, ""]),
        "WHEEL": "Wheel-Version: 1.0\nGenerator: hub4\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": "[console_scripts]\nhub4 = hub4.commands:main\n",
    }
    files = _code() | {f"hub4-{version}.dist-info/{name}": text.encode() for name, text in about.items()}
    record = f"hub4-{version}.dist-info/RECORD"
    files[record] = "".join([*(_record_line(*file) for file in files.items()), f"{record},,\n"]).encode()
    with ZipFile(system / FOLDER / f"hub4-{version}{_WHEEL}", "w") as wheel:
        for name, content in files.items():
            entry = ZipInfo(name)  # which has no date, so the same code gives the same bytes
            entry.external_attr = _READABLE
            wheel.writestr(entry, content, ZIP_DEFLATED)


def _project() -> tuple[str, list[Requirement]]:
    """Our version, and what we need: the required libraries, and those optional ones that have been used."""
    if (checkout := _ROOT / "pyproject.toml").is_file() and (_ROOT / "docs").is_dir():  # it may be newer than pip knows
        project = tomllib.loads(read_text(checkout))["project"]
        extras = [line for name, lines in project["optional-dependencies"].items() if name != "dev" for line in lines]
        version, required, optional = project["version"], project["dependencies"], extras
    else:
        lines = [line for line in metadata.requires("hub4") or () if "extra == 'dev'" not in line]
        version, required = metadata.version("hub4"), [line for line in lines if "extra ==" not in line]
        optional = [line for line in lines if line not in required]
    used = {name for line in optional if (name := Requirement(line).name).replace("-", "_") in sys.modules}
    return version, [*map(Requirement, [*required, *sorted(used)])]


def _installed(requirements: Iterable[Requirement]) -> dict[str, str]:
    """The version of each of these libraries and of all that they need. A build's label, as in +cpu, is left off."""
    waiting, seen, versions = [(needed, "") for needed in requirements], set(), {}
    while waiting:
        if (entry := waiting.pop()) in seen:
            continue
        seen.add(entry)
        needed, extra = entry
        if needed.marker is None or needed.marker.evaluate({"extra": extra}):
            with suppress(metadata.PackageNotFoundError):
                versions[str(canonicalize_name(needed.name))] = Version(metadata.version(needed.name)).public
                inner = map(Requirement, metadata.requires(needed.name) or ())
                waiting += [(library, extra) for library in inner for extra in ("", *needed.extras)]
    return versions


def _code() -> dict[str, bytes]:
    """Our packages, without the built-in systems: a frozen one has its own models."""
    systems = {file.parent for file in built_in().values()}
    files = (file for package in PACKAGES for file in sorted((_ROOT / package).rglob("*")) if file.is_file())
    names = {file.relative_to(_ROOT).as_posix(): file for file in files if systems.isdisjoint(file.parents)}
    return {name: file.read_bytes() for name, file in names.items() if "/__pycache__/" not in name and "/." not in name}


def _record_line(name: str, content: bytes) -> str:
    return f"{name},sha256={urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip('=')},{len(content)}\n"
