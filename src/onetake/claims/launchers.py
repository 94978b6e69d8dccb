"""Programs that start another command, and where in their arguments that command begins."""

import re
from collections.abc import Sequence


class UnknownOption(Exception):
    """There is no telling whether the word after this option is its value or the command."""


class _Syntax:
    """`options` lists them as typed, and those that take a value end in `=`."""

    def __init__(self, options: str = "", *, verb: str = "", operands: int = 0) -> None:
        self.options, self.verb, self.operands = options, verb, operands


_UV = (
    "-q -v -n -U -s -m -p= -w= -i= -f= -P= -C= --quiet --verbose --offline --frozen --locked "
    "--isolated --active --exact --script --module --upgrade --refresh --reinstall --dev "
    "--all-extras --all-groups --all-packages --only-dev --native-tls --managed-python "
    "--python= --with= --with-editable= --with-requirements= --from= --extra= --no-extra= "
    "--group= --no-group= --only-group= --package= --project= --directory= --env-file= --index= "
    "--index-url= --default-index= --extra-index-url= --find-links= --cache-dir= --config-file= "
    "--color= --no-build-package= --no-binary-package= --no-build-isolation-package="
)
_CONDA = _Syntax(
    "-v -n= -p= -r= --verbose --live-stream --name= --prefix= --root-prefix= --cwd=", verb="run"
)
_TIMEOUT = _Syntax(
    "-f -p -v -k= -s= --foreground --preserve-status --verbose --kill-after= --signal=", operands=1
)
_MPI = _Syntax("-n= -np= -H= -x= --np= --host= --hostfile= --bind-to= --map-by= --oversubscribe")

LAUNCHERS = {
    "accelerate": _Syntax(
        "-m --module --cpu --multi_gpu --config_file= --num_processes= --num_machines= "
        "--mixed_precision= --gpu_ids= --main_process_port=",
        verb="launch",
    ),
    "bundle": _Syntax(verb="exec"),
    "caffeinate": _Syntax("-d -i -m -s -u -t= -w="),
    "chronic": _Syntax("-e -v"),
    "chrt": _Syntax("-b -f -i -o -r -R -v --batch --fifo --idle --other --rr", operands=1),
    "conda": _CONDA,
    "coverage": _Syntax(
        "-a -p -m --append --branch --parallel-mode --source= --rcfile= --omit= --data-file=",
        verb="run",
    ),
    "cprofile": _Syntax("-m -o= -s="),
    "doas": _Syntax("-n -u="),
    "env": _Syntax("- -i -v -u= -C= -P= --ignore-environment --unset= --chdir="),
    "exec": _Syntax(),
    "flock": _Syntax(
        "-s -x -e -n -o -F -w= -E= --shared --exclusive --nonblock --nb --close --verbose "
        "--wait= --timeout= --conflict-exit-code=",
        operands=1,
    ),
    "gtimeout": _TIMEOUT,
    "hatch": _Syntax("-q -v -e= --env=", verb="run"),
    "ionice": _Syntax("-t -c= -n= --ignore --class= --classdata="),
    "mamba": _CONDA,
    "micromamba": _CONDA,
    "mpiexec": _MPI,
    "mpirun": _MPI,
    "nice": _Syntax("-n= --adjustment= -0 -1 -2 -3 -4 -5 -6 -7 -8 -9"),
    "nohup": _Syntax(),
    "npx": _Syntax("-y -p= --yes --package="),
    "numactl": _Syntax(
        "-a -l -i= -m= -p= -C= -N= --all --localalloc --interleave= --membind= --preferred= "
        "--physcpubind= --cpunodebind="
    ),
    "pdb": _Syntax("-m -c="),
    "pdm": _Syntax("-q -v -p= --project= --venv=", verb="run"),
    "pipenv": _Syntax(verb="run"),
    "pipx": _Syntax("-q -v --spec= --python=", verb="run"),
    "pixi": _Syntax("-q -v -e= --frozen --locked --environment= --manifest-path=", verb="run"),
    "poetry": _Syntax("-n -q -v -C= -P= --quiet --directory= --project=", verb="run"),
    "setsid": _Syntax("-c -f -w --ctty --fork --wait"),
    "srun": _Syntax(
        "-l -u -v -A= -c= -C= -D= -e= -G= -J= -n= -N= -o= -p= -q= -t= -w= --exact --exclusive "
        "--label --overlap --pty --unbuffered --account= --cpus-per-task= --gpus= --gres= "
        "--job-name= --mem= --nodes= --ntasks= --output= --partition= --time="
    ),
    "stdbuf": _Syntax("-i= -o= -e= --input= --output= --error="),
    "sudo": _Syntax(
        "-A -b -E -H -i -k -n -P -s -S -C= -D= -g= -p= -T= -u= --login --non-interactive "
        "--preserve-env --set-home --chdir= --group= --user="
    ),
    "taskset": _Syntax("-a -c --all-tasks --cpu-list", operands=1),
    "time": _Syntax("-a -l -p -q -v -f= -o= --append --portability --verbose --format= --output="),
    "timeout": _TIMEOUT,
    "torchrun": _Syntax(
        "-m --module --standalone --nnodes= --nproc_per_node= --nproc-per-node= --node_rank= "
        "--node-rank= --master_addr= --master-addr= --master_port= --master-port="
    ),
    "unbuffer": _Syntax("-p"),
    "uv": _Syntax(_UV, verb="run"),
    "uvx": _Syntax(_UV),
    "xvfb-run": _Syntax(
        "-a -d -l -e= -f= -n= -p= -s= -w= --auto-servernum --auto-display --listen-tcp "
        "--error-file= --auth-file= --server-num= --server-args= --wait="
    ),
}


def launched(launcher: str, arguments: Sequence[str]) -> list[str]:
    """The command that the launcher starts, which is empty if it starts none."""
    syntax, words = LAUNCHERS[launcher], list(arguments)
    known, verb, operands = set(syntax.options.split()), syntax.verb, syntax.operands
    is_module = False
    while words:
        word = words.pop(0)
        if word.startswith("-"):
            is_module |= word in ("-m", "--module") and word in known and launcher != "caffeinate"
            if _takes_next_word(word, known):
                del words[:1]
        elif verb:
            if word != verb:
                break
            verb = ""
        elif operands:
            operands -= 1
        elif not re.match(r"\w+=", word):  # a variable for the command
            if launcher in ("uvx", "pipx", "npx"):
                word = re.sub(r"(?<=\w)(@|==)[^/]*$", "", word)  # a package's version
            return ["python", "-m", word, *words] if is_module else [word, *words]
    return []


def _takes_next_word(option: str, known: set[str]) -> bool:
    if f"{option}=" in known:
        return True
    if option in known or re.match(r"--(no-|$|[^=]+=)", option):
        return False
    for at, letter in enumerate(option[1:], start=2):  # as in `-Eu ana` and `-n5`
        if f"-{letter}=" in known:
            return at == len(option)
        if f"-{letter}" not in known:
            raise UnknownOption(option if letter == "-" else f"-{letter}")
    return False
