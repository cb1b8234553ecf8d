"""A stand-in for `gcloud`, whose workers are local processes with a home folder each.

$CLOUD is its folder: `tpus/NAME/` holds a TPU's `node.json` and its workers' homes, `bin/` the
programs of their image, and `calls` every call. The first line of `fail-VERB`, if there is one,
is used up as the error of the next such call. With `repeat`, each command runs twice, as it does
when gcloud retries after a dropped connection.
"""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path

# The synopses of `gcloud compute tpus tpu-vm VERB --help`, version 588.0.0. A value follows `=`.
EVERYWHERE = "zone= project= format= quiet"
CONNECTING = (
    "dry-run force-key-file-overwrite internal-ip plain ssh-key-file= strict-host-key-checking= "
    "worker= ssh-key-expiration= ssh-key-expire-after="
)
FLAGS = {
    "create": "version= async boot-disk= data-disk= description= internal-ips labels= metadata= "
    "metadata-from-file= network= preemptible queue-count= range= reserved scopes= "
    "service-account= shielded-secure-boot spot subnetwork= tags= accelerator-type= topology= "
    "type=",
    "delete": "async",
    "list": "filter= limit= page-size= sort-by= uri",
    "ssh": f"{CONNECTING} ssh-flag= command= output-directory=",
    "scp": f"{CONNECTING} compress recurse scp-flag=",
}
DEFAULTS = {"project": "lab", "compute/zone": "us-west4-a"}
SIGKILL = 9


def fail(message):
    sys.exit(f"ERROR: (gcloud) {message}")


def write(path, text):
    """Whole, because a test and the launcher use the cloud at the same time."""
    draft = path.with_name(f".{os.getpid()}")
    draft.write_text(text)
    draft.replace(path)


def set_state(tpu, state):
    node = json.loads((tpu / "node.json").read_text())
    write(tpu / "node.json", json.dumps(node | {"state": state}))


def power_off(tpu):
    """Kills the sessions that the workers' `setsid` noted, unless the id has been reused."""
    for sessions in tpu.glob("*/sessions"):
        for leader in sessions.read_text().split():
            with suppress(OSError):
                if Path(f"/proc/{leader}/cwd").readlink().is_relative_to(tpu.resolve()):
                    os.killpg(int(leader), SIGKILL)


def create(tpu, flags):
    if tpu.exists():
        fail("ALREADY_EXISTS")
    if "version" not in flags:
        fail("argument --version: Must be specified.")
    workers = max(1, int(flags["accelerator-type"].rpartition("-")[2]) // 8)
    for worker in range(workers):
        (tpu / str(worker)).mkdir(parents=True)
    node = {
        "name": f"projects/{flags['project']}/locations/{flags['zone']}/nodes/{tpu.name}",
        "state": "READY",
        "acceleratorType": flags["accelerator-type"],
        "schedulingConfig": {"spot": True} if "spot" in flags else {},
        "networkEndpoints": [{}] * workers,
    }
    if "labels" in flags:
        node["labels"] = dict(pair.split("=") for pair in flags["labels"].split(","))
    write(tpu / "node.json", json.dumps(node))


def homes(tpu, flags):
    if (state := json.loads((tpu / "node.json").read_text())["state"]) != "READY":
        fail(f"This TPU is in state {state}.")
    return sorted(tpu.glob("[0-9]*")) if flags.get("worker") == "all" else [tpu / "0"]


def ssh(cloud, home, command):
    path = f"{cloud / 'bin'}:{os.environ['PATH']}"
    env = os.environ | {"HOME": str(home), "WORKER": home.name, "PATH": path}
    os.chdir(home)
    return os.posix_spawnp("bash", ["bash", "-c", command], env)


def main(cloud, words):
    with open(cloud / "calls", "a") as calls:
        calls.write(json.dumps(words) + "\n")
    if words[:2] == ["config", "get"]:
        return print(DEFAULTS[words[2]])
    if words[:3] != ["compute", "tpus", "tpu-vm"] or words[3] not in FLAGS:
        fail(f"Invalid choice: {words[:4]}")
    verb, names, flags = words[3], [], {}
    for word in words[4:]:
        flag, equals, value = word.removeprefix("--").partition("=")
        if not word.startswith("-"):
            names.append(word)
        elif flag + equals in f"{FLAGS[verb]} {EVERYWHERE}".split():
            flags[flag] = value
        else:
            fail(f"unrecognized arguments: {word}")
    if (errors := cloud / f"fail-{verb}").exists() and (lines := errors.read_text().splitlines()):
        write(errors, "\n".join(lines[1:]))
        fail(lines[0])

    if verb == "list":
        assert flags["format"] == "json"
        nodes = [json.loads(path.read_text()) for path in cloud.glob("tpus/*/node.json")]
        place = f"projects/{flags['project']}/locations/{flags['zone']}/"
        return print(json.dumps([node for node in nodes if node["name"].startswith(place)]))
    tpu = cloud / "tpus" / names.pop().removesuffix(":")
    if verb == "create":
        return create(tpu, flags)
    if not tpu.exists():
        fail("NOT_FOUND")
    if verb == "delete":
        if "quiet" not in flags:
            fail("This prompt could not be answered.")
        # It leaves the list first, or the launcher could start a run on it in between.
        power_off(tpu.rename(cloud / f"deleted-{os.getpid()}"))
        return None
    if verb == "scp":
        for home in homes(tpu, flags):
            for name in names:
                (home / Path(name).name).write_bytes(Path(name).read_bytes())
        return None
    for _ in range(1 + (cloud / "repeat").exists()):
        shells = [ssh(cloud, home, flags["command"]) for home in homes(tpu, flags)]
        code = max(os.waitstatus_to_exitcode(os.waitpid(shell, 0)[1]) for shell in shells)
    return code


if __name__ == "__main__":
    sys.exit(main(Path(os.environ["CLOUD"]), sys.argv[1:]))
