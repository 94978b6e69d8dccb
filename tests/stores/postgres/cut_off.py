"""Two machines, and a cable that is pulled. Run inside a network namespace of its own."""

import subprocess

from onetake import Registry
from tests.support.processes import Child, python
from tests.support.servers import Server
from tests.support.workers import once_free, rows

FAR_WORKER = """
    import onetake
    print("booted")
    with onetake.Registry(input()) as registry:
        attempt = registry.reserve("p")
        print("reserved")
        input()
        try:
            attempt.complete(99)
        except onetake.AttemptEnded as ended:
            print(ended)
"""


def run(*lines):
    for line in lines:
        subprocess.run(line.split(), check=True)


def main():
    with Child(["unshare", "--net", *python(FAR_WORKER)]) as far:
        far.hear()
        there = f"nsenter --net --target {far.pid}"
        run(
            "ip link set lo up",
            f"ip link add near type veth peer name far netns {far.pid}",
            "ip address add 192.0.2.1/24 dev near",
            f"{there} ip address add 192.0.2.2/24 dev far",
            f"{there} ip link set far up",
            "ip link set near up",
        )
        with Server("192.0.2.1") as server:
            url = f"{server.url()}?cutoff=2&grace=0.5"
            with Registry(url, items=["a"]) as registry:
                far.say(url)
                far.hear()
                run(f"{there} ip link set far down")  # no FIN and no RST: it simply falls silent
                once_free(lambda: registry.reserve("p")).complete(1)
                run(f"{there} ip link set far up")
                far.say()
                assert "kept as a `late` event" in far.hear()
                assert rows(registry, "status", "score") == [("abandoned", None), ("completed", 1)]
                assert [e.data["score"] for e in registry.events() if e.kind == "late"] == [99]
                assert registry.verify().ok
    print("as expected")
