"""Files on a disk or in a `gs://` bucket, which has no folders, append, rename or lock."""

import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

import fsspec.config
from etils import epath
from etils.epath import gpath

from zerojax.errors import InputError, RunError

AnyPath: TypeAlias = Path | epath.Path

PARTIAL = ".partial"
_FORMATS = (
    *(".agent", ".safetensors", ".onnx", ".ort", ".pt", ".pth", ".ckpt", ".pb", ".tflite", ".h5"),
    *(".hdf5", ".keras", ".gguf", ".mlmodel", ".mlpackage", ".msgpack", ".nn", ".sentis", ".pkl"),
    *(".pickle", ".joblib", ".npy", ".npz", ".parquet", ".csv", ".json", ".jsonl", ".yaml", ".yml"),
    *(".sgf", ".txt", ".md", ".html", ".htm", ".pdf", ".png", ".svg", ".zip", ".tar", ".gz", ".xz"),
)
_LITTER = (
    *("lost+found", "thumbs.db", "desktop.ini", "icon\r", "@eadir"),
    *("$recycle.bin", "system volume information"),
)


def as_path(name: str | os.PathLike[str]) -> AnyPath:
    name = os.fspath(name)
    if "://" not in name:
        return Path(name).expanduser().absolute()  # Orbax refuses relative paths
    if not in_bucket(name):
        raise InputError(f"Cannot use {name}: the only URLs that work are gs://BUCKET/PATH.")
    # The libraries below would read these characters as a pattern, a query or a version.
    if not re.fullmatch(r"gs://[a-z0-9][a-z0-9._-]+(/[^*?\[\]#%]*)?", name):
        raise InputError(
            f"Cannot use {name}. Write gs://BUCKET/PATH, with the bucket in lower case "
            "and none of * ? [ ] # % in the path."
        )
    _use_gcsfs()
    return epath.Path(name)


def _use_gcsfs() -> None:
    """epath would prefer TensorFlow, which has errors of its own, wherever that is installed."""
    os.environ["EPATH_USE_TF"] = "0"
    with suppress(AttributeError):  # it remembers its choice from the first use of any path
        gpath._is_tf_installed.cache_clear()
    # Other processes write there too, so a remembered listing would be wrong.
    fsspec.config.conf.setdefault("gs", {}).setdefault("use_listings_cache", False)


def in_bucket(path: str | os.PathLike[str]) -> bool:
    return os.fspath(path).startswith("gs://")


def make_folder(folder: AnyPath) -> None:
    if not in_bucket(folder):
        folder.mkdir(parents=True, exist_ok=True)


def names_in(folder: AnyPath) -> list[str]:
    try:
        return [path.name for path in folder.iterdir() if path.name]
    except FileNotFoundError:
        return []


def is_empty(folder: AnyPath) -> bool:
    """Hidden files do not count, nor what a file system or a desktop leaves in any folder."""
    return all(name.startswith(".") or name.lower() in _LITTER for name in names_in(folder))


def write_whole(path: AnyPath, data: bytes) -> None:
    """A reader sees the old file or the new one, never a part. A link stays, and leads to it."""
    if in_bucket(path):
        path.write_bytes(data)
        return
    target = Path(os.path.realpath(path))
    partial = target.with_name(f".{os.urandom(4).hex()}{PARTIAL}")
    try:
        with partial.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())  # or a power cut could leave the name, and none of the bytes
        with suppress(FileNotFoundError, PermissionError):
            shutil.copymode(target, partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def write_new(path: AnyPath, data: bytes) -> None:
    """Of all who try to make one file, one succeeds. The others get `FileExistsError`."""
    opener = fsspec.filesystem("gs").open if in_bucket(path) else open
    with opener(os.fspath(path), "xb") as file:
        file.write(data)


def check_suffix(path: AnyPath, kind: str, *own: str) -> None:
    """Refuses an output whose name promises another format. The first of `own` is the usual."""
    if path.suffix.lower() in _FORMATS and path.suffix.lower() not in own:
        raise InputError(
            f"{kind} cannot be written as {path.suffix}. Name it {path.with_suffix(own[0])}."
        )


def check_replaceable(path: AnyPath, kind: str, is_of_kind: Callable[[AnyPath], object]) -> None:
    """An output may take the place of an empty file, or of an earlier one of its kind."""
    with writing_output(path):
        if not path.exists():
            return
        if not path.is_file():
            raise InputError(f"{path} is no ordinary file. Give the name of one to write.")
        if (in_bucket(path) or os.path.getsize(path)) and not is_of_kind(path):
            raise InputError(f"{path} exists, and is no {kind}. Choose another name.")
        if not in_bucket(path) and not os.access(path, os.W_OK):
            raise InputError(f"{path} is read-only. Choose another name.")


@contextmanager
def writing_output(path: AnyPath) -> Iterator[None]:
    """Turns a failure to write a file that the user named into an `InputError`."""
    try:
        with reaching(path):
            yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from error


def files_in(folder: AnyPath) -> Iterator[AnyPath]:
    """At any depth."""
    for name in names_in(folder):
        path = folder / name
        yield from files_in(path) if path.is_dir() else [path]


def move(source: AnyPath, target: AnyPath) -> None:
    """A file or a folder. In a bucket, nothing is deleted until all of it has been copied."""
    make_folder(target.parent)
    if not in_bucket(source):
        source.rename(target)
        return
    files = list(files_in(source)) if source.is_dir() else [source]
    for file in files:
        below = os.fspath(file).removeprefix(os.fspath(source))
        as_path(os.fspath(target) + below).write_bytes(file.read_bytes())
    for file in files:
        file.unlink()


def remove_tree(folder: AnyPath) -> None:
    with suppress(OSError):
        shutil.rmtree(folder) if isinstance(folder, Path) else folder.rmtree()


def copy_tree(source: Path, folder: AnyPath) -> None:
    for file in source.rglob("*"):
        if file.is_file():
            target = folder / file.relative_to(source).as_posix()
            make_folder(target.parent)
            write_whole(target, file.read_bytes())


@contextmanager
def on_disk(path: AnyPath) -> Iterator[Path]:
    """The file itself, or a copy for a library that cannot read a bucket."""
    if isinstance(path, Path):
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "copy")
        with reaching(path):
            copy.write_bytes(path.read_bytes())
        yield copy


@contextmanager
def reaching(path: str | os.PathLike[str]) -> Iterator[None]:
    """Turns a bucket's failure, for which its libraries have no one type, into a `bucket_error`."""
    try:
        yield
    except Exception as error:
        if isinstance(error, InputError | RunError) or not in_bucket(path):
            raise
        raise bucket_error(path, error) from error


def bucket_error(path: str | os.PathLike[str], error: Exception) -> InputError | RunError:
    """A refusal is bad input. Any other failure, such as a lost connection, may pass."""
    reason = "it does not exist" if isinstance(error, FileNotFoundError) else str(error)
    cause = f"Cannot use {os.fspath(path)}: {' '.join(reason.split()) or type(error).__name__:.300}"
    # gcsfs gives the statuses 404, 400 and 403 as plain Python errors, and the rest with a code.
    if (
        isinstance(error, FileNotFoundError | ValueError)
        or reason.startswith("Forbidden")
        or getattr(error, "code", None) in (400, 401, 403, 404)
    ):
        return InputError(
            f"{cause}. Check that the bucket exists, and that this machine's account has the "
            "Storage Object User role on it."
        )
    return RunError(f"{cause}. Check the network and your login, or try again later.")
