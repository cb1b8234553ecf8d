"""One TPU VM or slice. To use another provisioning API, replace this file."""

import json
import logging
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from experiments.tpu.errors import GcloudError, InputError, LoginError, UnavailableError

log = logging.getLogger(__name__)

# The images that Google recommends for JAX, by the first part of an accelerator type.
RUNTIMES = {
    "v2": "tpu-ubuntu2204-base",
    "v3": "tpu-ubuntu2204-base",
    "v4": "tpu-ubuntu2204-base",
    "v5litepod": "v2-alpha-tpuv5-lite",
    "v5p": "v2-alpha-tpuv5",
    "v6e": "v2-alpha-tpuv6e",
}
_LABEL, _OURS = "made-by", "zerojax"
# Without these, a connection to a worker that has vanished would hang.
_SSH_OPTIONS = ("-oConnectTimeout=15", "-oServerAliveInterval=15")
_CALL_SECONDS = 3600
# How a creation fails for want of free TPUs. A Spot one can be taken before it is ready.
_NONE_FREE = re.compile(r"(no more|insufficient( \w+)?) capacity|enough resources|preempted")


@dataclass(frozen=True)
class Hardware:
    """What to create."""

    type: str
    runtime: str
    spot: bool
    flags: tuple[str, ...]


@dataclass(frozen=True)
class Node:
    """What exists."""

    state: str
    type: str
    spot: bool
    workers: int
    ours: bool

    @property
    def dead(self) -> bool:
        """It cannot be started again, only deleted."""
        return self.state in ("PREEMPTED", "TERMINATED")

    @property
    def gone(self) -> bool:
        return self.dead or self.state == "DELETING"


@dataclass
class Tpu:
    name: str
    zone: str
    project: str

    @property
    def place(self) -> list[str]:
        return [f"--zone={self.zone}", f"--project={self.project}"]

    def node(self) -> Node | None:
        """Lists, since a failed `describe` tells absence from an outage only by its wording."""
        for found in json.loads(self._call("list", "--format=json")):
            if found["name"].rpartition("/")[2] == self.name:
                scheduling = found.get("schedulingConfig", {})
                networks = len(found.get("networkConfigs", ())) or 1
                return Node(
                    state=found.get("state", "UNKNOWN"),
                    type=found.get("acceleratorType", ""),
                    spot=bool(scheduling.get("spot") or scheduling.get("preemptible")),
                    workers=len(found.get("networkEndpoints", ())) // networks,
                    ours=found.get("labels", {}).get(_LABEL) == _OURS,
                )
        return None

    def create(self, hardware: Hardware) -> None:
        log.info("Creating %s, a %s in %s.", self.name, hardware.type, self.zone)
        flags = [f"--accelerator-type={hardware.type}", f"--version={hardware.runtime}"]
        flags += ["--spot"] * hardware.spot
        try:
            self._call("create", self.name, *hardware.flags, *flags, f"--labels={_LABEL}={_OURS}")
        except GcloudError as error:
            said = str(error).lower()
            if "quota" in said:
                raise GcloudError(
                    f"{error}\nAsk for more TPU quota in {self.zone}, or delete another TPU. "
                    "Spot and on-demand TPUs have separate quotas, and a v5e of up to 8 chips "
                    "draws on those for serving."
                ) from error
            if _NONE_FREE.search(said):
                raise UnavailableError(
                    f"{error}\n{self.zone} has no {hardware.type} free. Try later, or another zone."
                ) from error
            raise

    def delete(self) -> None:
        log.info("Deleting %s.", self.name)
        self._call("delete", self.name)

    def upload(self, *files: Path) -> None:
        """To the home folder of every worker."""
        options = [f"--scp-flag={option}" for option in _SSH_OPTIONS]
        self._call("scp", *map(str, files), f"{self.name}:", "--worker=all", *options)

    def shell(self, command: str) -> str:
        """Runs on every worker. gcloud repeats it if a connection drops, so that must be safe."""
        options = [f"--ssh-flag={option}" for option in _SSH_OPTIONS]
        return self._call("ssh", self.name, "--worker=all", *options, f"--command={command}")

    def _call(self, *arguments: str) -> str:
        return self._run("compute", "tpus", "tpu-vm", *arguments, *self.place, "--quiet")

    def _run(self, *arguments: str) -> str:
        return _gcloud(*arguments)


@dataclass
class DryTpu(Tpu):
    """Prints each call instead of making it. It has no workers, so a run ends at once."""

    hardware: Hardware | None = None
    exists: bool = True

    def node(self) -> Node | None:
        super().node()
        kind, spot = (self.hardware.type, self.hardware.spot) if self.hardware else ("", False)
        return Node("READY", kind, spot, workers=0, ours=True) if self.exists else None

    def create(self, hardware: Hardware) -> None:
        super().create(hardware)
        self.hardware, self.exists = hardware, True

    def _run(self, *arguments: str) -> str:
        print(shlex.join(["gcloud", *arguments]))
        return "[]"


def configured(setting: str, flag: str) -> str:
    """A default of gcloud's. Read it once: changing it later must not redirect a launch."""
    if value := _gcloud("config", "get", setting).strip():
        return value
    raise InputError(f"Give {flag}, or set a default with `gcloud config set {setting} ...`.")


def _gcloud(*arguments: str) -> str:
    try:
        done = subprocess.run(
            ["gcloud", *arguments],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_CALL_SECONDS,
        )
    except FileNotFoundError:
        raise InputError(
            "gcloud is not on PATH. Install it from https://cloud.google.com/sdk/docs/install."
        ) from None
    except subprocess.TimeoutExpired:
        raise GcloudError(f"gcloud did not return in {_CALL_SECONDS // 60} minutes.") from None
    if done.returncode:
        said = "\n".join(done.stderr.strip().splitlines()[-30:])
        failure = f"`gcloud {' '.join(arguments[:4])}` failed:\n{said}"
        if "gcloud auth login" in said or "Reauthentication" in said:
            raise LoginError(f"{failure}\ngcloud is not logged in. Run `gcloud auth login`.")
        raise GcloudError(failure)
    return done.stdout
