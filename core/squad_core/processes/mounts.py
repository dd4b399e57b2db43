"""What a sandboxed command sees of the machine, as bubblewrap's arguments."""

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from glob import glob
from pathlib import Path
from typing import NamedTuple

from squad_core.model.projects import Project
from squad_core.model.settings import Settings

HOME = Path("/tmp/.home")
_ROOT = Path("/")
_PRIVATE = (Path("/proc"), Path("/dev"))
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store")
_ETC = (
    *("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "localtime", "os-release"),
    *("passwd", "group", "nsswitch.conf", "hosts", "protocols", "services", "mime.types"),
    *("ssl/certs", "fonts", "terminfo", "python3*", "java-*"),
)
_VENVS = (".venv", "venv", "env", ".env")
_INSTALLATION = ("bin", "lib", "lib64", "include")


class Place(NamedTuple):
    folder: Path
    """Writable."""
    project: Project | None
    copy: Path | None
    """Mounted at `project.path`, where commands then start. Without one, they start in `folder`."""
    project_writable: bool
    readable: tuple[Path, ...]
    """Read-only, even inside `folder`. Links and absent paths are left out."""
    data: Path
    """Stays hidden, as does the home directory, whatever is bound above it."""
    settings: Settings


class _Mount(NamedTuple):
    at: Path
    source: Path | None = None
    """None for an empty private folder."""
    writable: bool = False


def venv_of(project: Project | None) -> Path | None:
    """Looked for in the operator's tree, which no agent can write."""
    found = (Path(project.path, name) for name in _VENVS) if project else ()
    return next((each for each in found if (each / "pyvenv.cfg").is_file()), None)


def read_paths(settings: Settings) -> list[Path]:
    named = [Path(os.path.abspath(os.path.expanduser(each))) for each in settings.sandbox.read_paths]
    if _ROOT in named:
        named = [*(each for each in named if each != _ROOT), *_ROOT.iterdir()]
    return [each for each in named if each not in _PRIVATE]


def arguments(place: Place) -> list[str]:
    mounts = _wanted(place)
    mounts += _covers(mounts, place.data)
    placed: dict[Path, _Mount] = {}
    listed: list[str] = []
    # Parents first, so that the most specific rule about a path is the one that holds.
    for mount in sorted({each.at: each for each in mounts}.values(), key=lambda each: len(each.at.parts)):
        above = next((placed[each] for each in mount.at.parents if each in placed), None)
        if (
            above
            and above.source == above.at
            and mount.source == mount.at
            and not (above.writable or mount.writable)
        ):
            continue
        if above and above.source and above.source == place.copy:
            point = above.source.resolve() / mount.at.relative_to(above.at)
            if not _make_room(point, mount):
                continue
        placed[mount.at] = mount
        if mount.source is None:
            listed += ["--tmpfs", str(mount.at)]
        else:
            listed += ["--bind" if mount.writable else "--ro-bind", str(mount.source), str(mount.at)]
    start = place.project.path if place.project and place.copy else str(place.folder.resolve())
    # Root may change the kernel's settings through /proc even with no capabilities.
    devices = ("--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev")
    return [*devices, *listed, "--remount-ro", "/", "--chdir", start]


def _wanted(place: Place) -> list[_Mount]:
    """Of two mounts at one path, the later counts."""
    venv = venv_of(place.project)
    shown = [
        *map(Path, _SYSTEM),
        *(Path(each) for name in _ETC for each in glob(f"/etc/{name}")),
        *_interpreter(Path(sys.prefix)),
        *(_interpreter(venv) if venv else ()),
        *(
            each
            for each in read_paths(place.settings)
            if not each.resolve().is_relative_to(place.data.resolve())
        ),
        *(each.parent.resolve() / each.name for each in place.readable if not each.is_symlink()),
    ]
    mounts = [_Mount(each, each) for each in shown if os.path.exists(each)]
    mounts += [_Mount(Path("/tmp")), _Mount(HOME)]
    mounts.append(_Mount(place.folder.resolve(), place.folder.resolve(), writable=True))
    if place.project and place.copy:
        mounts.append(_Mount(Path(place.project.path), place.copy, place.project_writable))
        if (git := place.copy / ".git").exists() and not git.is_symlink():
            mounts.append(_Mount(Path(place.project.path, ".git"), git))
    return mounts


def _interpreter(prefix: Path) -> Iterator[Path]:
    """A virtual environment whole, and only the working parts of an installation: it may be ~/.local."""
    bases = {prefix}
    if (config := prefix / "pyvenv.cfg").is_file():
        yield from (prefix, prefix.resolve())
        pairs = (line.partition("=") for line in config.read_text(errors="replace").splitlines())
        bases = {Path(value.strip()).parent for name, _, value in pairs if name.strip() == "home"}
        bases.add((prefix / "bin" / "python").resolve().parent.parent)
    yield from (base / part for base in bases if base.is_absolute() for part in _INSTALLATION)


def _covers(mounts: list[_Mount], data: Path) -> list[_Mount]:
    """Hides what a mount would show by the way: the data and home directories, and the host's sockets."""
    data, home = data.resolve(), Path(os.path.realpath(os.path.expanduser("~")))
    hidden = {data: None, home: None} | dict.fromkeys(_sockets(), Path(os.devnull))
    sources = {each.at: each.source.resolve() for each in mounts if each.source}
    named = {at for at, source in sources.items() if source == home}
    covers = [
        _Mount(at / path.relative_to(source), cover)
        for at, source in sources.items()
        for path, cover in hidden.items()
        if path.is_relative_to(source) and os.path.exists(path)
    ]
    # The home directory is shown when it is named itself, as a project or in `read_paths`.
    covers = [each for each in covers if each.at not in named or home == data]
    # Without this, the way to the step's folder would be made inside the copy.
    return [_Mount(data), *covers] if any(data.is_relative_to(at) for at in sources) else covers


def _sockets() -> Iterator[Path]:
    """A read-only mount does not stop a connection to a socket in it."""
    with suppress(OSError):
        for line in Path("/proc/net/unix").read_text(errors="surrogateescape").splitlines():
            if (path := "".join(line.split(maxsplit=7)[7:])).startswith("/") and os.path.exists(path):
                yield Path(os.path.realpath(path))


def _make_room(point: Path, mount: _Mount) -> bool:
    """Bubblewrap cannot make a mount point in a read-only copy, and must not mount through a link in one."""
    if Path(os.path.realpath(point)) != point:
        return False
    if not point.exists() and (mount.source is None or mount.source.is_dir()):
        point.mkdir(parents=True, exist_ok=True)
    return True
