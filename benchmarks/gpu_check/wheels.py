"""Supplies the packages that a machine with no network lacks, and installs nothing on it."""

from importlib import metadata
from pathlib import Path
from zipfile import ZipFile


def unpack_missing(wheels: Path, site: Path) -> list[str]:
    """Unpacks each wheel whose package this Python lacks, and returns their files' names.

    The wheels are pure Python, so `site` only has to be on the path.
    """
    missing = [wheel for wheel in sorted(wheels.glob("*.whl")) if not _is_installed(wheel)]
    for wheel in missing:
        with ZipFile(wheel) as archive:
            archive.extractall(site)
    return [wheel.name for wheel in missing]


def _is_installed(wheel: Path) -> bool:
    return any(metadata.distributions(name=wheel.name.partition("-")[0]))
