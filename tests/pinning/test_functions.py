"""Which edits to a program are refused, and which meet no refusal and no notice."""

import ast
import linecache
import subprocess
import sys
from pathlib import Path

import pytest

from onetake import InputError, Registry
from onetake.pinning.syntax import digest
from tests.pinning.support import edit, write

KEY = "sk-" + "a1B2" * 10
PROJECT = {
    "main.py": f'''
        """An evaluation."""
        import functools, json, os, sys, time, uuid
        from pathlib import Path
        import onetake
        import bench.text
        from bench import scorers
        from prompts import SYSTEM

        API_KEY = "{KEY}"
        PROMPT = "Answer: {{}}"
        PROMPT += "."
        EXAMPLES = Path("examples.txt").read_text()
        SETTINGS = {{"model": "large", "temperature": 0}}
        SETTINGS["top_p"] = 1
        MODELS = {{"model": "v1"}}
        STOPS = ["END"]
        STOPS.append("STOP")
        RUN = uuid.uuid4().hex, time.ctime()
        UNUSED = 1
        SIZE = "small"
        FLOOR = 7
        calls = 0

        def load(name):
            return json.loads(Path(f"{{name}}.json").read_text())

        TEXTS, CACHE = load("texts"), None
        CACHE = load("cache")

        class Api:
            def chat(self):
                return 'hello'

        def weather(city):
            """The weather in a city."""

        def logged(function):
            def wrapper(*arguments):
                return function(*arguments)  # as it is
            return wrapper

        @functools.cache
        def client():
            return "client", API_KEY

        def ask(attempt, suffix="!"):
            """Ask the model."""
            from late import RETRIES
            global calls
            calls += 1
            assert TEXTS and CACHE
            result = [client(), SYSTEM, EXAMPLES, RUN, RETRIES, STOPS, SETTINGS, [weather], SIZE]
            return {{"reply": PROMPT.format(MODELS[attempt.participant]) + suffix, "n": result[4]}}

        def containing(text):
            def scorer(answer):
                return text in bench.text.tidy(answer.result["reply"])
            return scorer

        def rubric(answer, prompt, **settings):
            return len(prompt) > 3

        class Judge:
            LIMIT = 10
            def __init__(self, instruction):
                self.instruction, self.weight, self.last = instruction, 2, f"pid {{os.getpid()}}"
            def __call__(self, answer):
                return self.size() * self.weight < self.LIMIT + len(self.instruction + self.last)
            def size(self):
                return 1
            def show(self):
                print("a judge")

        judges = {{
            "exact": scorers.exact, "closure": containing("it is v"), "judge": Judge("Be fair."),
            "long": lambda each: len(each.result) > 1, "short": lambda answer: answer.number < 9,
            "partial": functools.partial(
                rubric, prompt="Grade this.", cut=0.5, floor=FLOOR, api=Api(), pid=os.getpid(),
                start=[{{"role": "system", "content": "You judge."}}], at=f"run {{time.time()}}",
            ),
            "wrapped": logged(scorers.empty),
        }}
        with onetake.Registry("results", items=["a", "b", "c"]) as registry:
            result = registry.run(ask, "model", scorers=judges, item=sys.argv[1])
            # more
    ''',
    "prompts.py": 'TONE = "brief"\nSYSTEM = f"Be {TONE}."\nOTHER = 1\n',
    "texts.json": '{"steps": ["Think it over."]}',
    "cache.json": '{"a": "An answer."}',
    "late.py": "RETRIES = 3\n",
    "examples.txt": "One plus one is two.\n",
    "bench/__init__.py": "",
    "bench/text.py": "def tidy(text):\n    return text.lower()\n",
    "bench/scorers.py": """
        from .text import tidy

        def exact(answer):
            return tidy(answer.result["reply"]) == "yes"

        def empty(answer):
            return not answer.result

        def unused(answer):
            return 0
    """,
}

# The file, the edit, and what the refusal names.
CHANGES = {
    "the function": ("main.py", "+ suffix", "+ suffix * 2", "'model' has attempts"),
    "a default": ("main.py", 'suffix="!"', 'suffix="?"', "'the function'"),
    "a prompt": ("main.py", "Answer: ", "Reply: ", "'PROMPT'"),
    "an addition to it": ("main.py", '+= "."', '+= "?"', "'PROMPT'"),
    "a prompt's file": ("examples.txt", "two", "three", "'the value of EXAMPLES'"),
    "a file that a helper loads": ("texts.json", "Think", "Guess", "'the value of TEXTS'"),
    "a threshold": ("main.py", "cut=0.5", "cut=0.7", "scorer 'partial'"),
    "one that is a constant": ("main.py", "FLOOR = 7", "FLOOR = 6", "scorer 'partial'"),
    "messages": ("main.py", "You judge", "You mark", "scorer 'partial'"),
    "the class of an argument": ("main.py", "return 'hello'", "return 'hi'", "'Api'"),
    "an imported prompt's part": ("prompts.py", "brief", "kind", "'TONE'"),
    "a setting": ("main.py", '"temperature": 0', '"temperature": 1', "'SETTINGS'"),
    "a setting made later": ("main.py", '["top_p"] = 1', '["top_p"] = 2', "'SETTINGS'"),
    "an appended value": ("main.py", '"STOP"', '"HALT"', "'STOPS'"),
    "the participant's own entry": ("main.py", '"v1"', '"v2"', "'MODELS'"),
    "a decorated helper": ("main.py", 'return "client"', 'return "other"', "'client'"),
    "a tool's description": ("main.py", "in a city", "today", "'weather'"),
    "a module imported in the call": ("late.py", "3", "4", "'RETRIES'"),
    "an imported scorer": ("bench/scorers.py", '"])', '"]).strip()', "scorer 'exact'"),
    "its helper": ("bench/text.py", ".lower()", ".lower().strip()", "'tidy'"),
    "a closure": ("main.py", "text in bench", "text not in bench", "scorer 'closure'"),
    "a closure's text": ("main.py", "is v", "is w", "scorer 'closure'"),
    "the first lambda of a line": ("main.py", "> 1,", "> 2,", "scorer 'long'"),
    "the second": ("main.py", "< 9", "< 8", "scorer 'short'"),
    "a partial's function": ("main.py", "> 3", "> 4", "scorer 'partial'"),
    "a partial's prompt": ("main.py", "Grade this", "Mark this", "scorer 'partial'"),
    "a decorator": ("main.py", "function(*arguments) ", "not function(*arguments) ", "'wrapped'"),
    "what it wraps": ("bench/scorers.py", "not answer.result", "answer.score", "scorer 'wrapped'"),
    "a method that is called": ("main.py", "return 1\n", "return 2\n", "'size'"),
    "a class's constant": ("main.py", "LIMIT = 10", "LIMIT = 11", "'LIMIT'"),
    "an attribute": ("main.py", "instruction, 2", "instruction, 3", "'__init__'"),
    "an object's prompt": ("main.py", "Be fair", "Be harsh", "scorer 'judge'"),
}

NEW_PARTICIPANT = (
    'SIZE = "big"\n    result = registry.run(ask, "other", scorers=judges, item="a")\n'
)
ORDINARY = {
    "nothing": [],
    "comments": [("main.py", "calls += 1", "calls += 1  # count"), ("late.py", "RE", "# How?\nRE")],
    "docstrings": [("main.py", "Ask the model.", "Ask it."), ("main.py", "An eval", "The eval")],
    "layout": [("main.py", "\ndef ", "\n\n\ndef "), ("main.py", '["END"]', "[\n    'END',\n]")],
    "line ends": [(name, "\n", "\r\n") for name, text in PROJECT.items() if "\n" in text],
    "a new participant": [
        ("main.py", "# more\n", NEW_PARTICIPANT),
        ("main.py", '"v1"}', '"v1", "other": "v2"}'),
    ],
    "code that is not named": [
        ("main.py", "UNUSED = 1", "UNUSED = 2"),
        ("main.py", '"a judge"', '"the judge"'),
        ("prompts.py", "OTHER = 1", "OTHER = 2"),
        ("bench/scorers.py", "return 0", "return 1"),
    ],
    "a new name for the function": [("main.py", "def ask", "def go"), ("main.py", "(ask", "(go")],
    "a constant moved to a module": [
        ("main.py", "from prompts import SYSTEM", 'TONE = "brief"\nSYSTEM = f"Be {TONE}."')
    ],
    "a cache": [("cache.json", "An answer", "Another answer")],
    "a rotated key": [("main.py", "a1B2", "c3D4")],
}


def main(item):
    return subprocess.run([sys.executable, "-B", "main.py", item], capture_output=True, text=True)


@pytest.fixture
def begun():
    write(PROJECT)
    assert (done := main("a")).returncode == 0, done.stderr
    with Registry("results") as registry:
        assert [each.status for each in registry.judgements()] == ["completed"] * 7
        yield registry


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_refused_before_anything_is_spent(begun, change):
    *how, named = CHANGES[change]
    seal = begun.verify().seal
    edit(*how)
    refusal = main("b").stderr.rpartition("InputError: ")[2]
    assert named in refusal
    assert "with other code" in refusal
    assert begun.verify().seal == seal


@pytest.mark.parametrize("edits", ORDINARY)
def test_an_ordinary_edit_meets_no_refusal_and_no_notice(begun, edits):
    for how in ORDINARY[edits]:
        edit(*how)
    endings = [(done.returncode, done.stderr[-300:]) for done in map(main, "bc")]
    assert endings == [(0, "")] * 2
    summary = begun.summary("model", metric="exact")
    assert (summary.first.count, summary.config_changes, summary.condition_changes) == (3, 0, 0)


def test_what_a_program_has_loaded_counts_and_not_what_its_files_say_later():
    program = """
        import importlib, onetake, pathlib, judge
        with onetake.Registry("results", items=["a", "b", "c"]) as registry:
            registry.run(judge.half, item="a")
            pathlib.Path("judge.py").write_text("\\n\\ndef half(attempt): return 0.25")
            registry.run(judge.half, item="b")
            print(registry.summary().first.mean)
            registry.run(importlib.reload(judge).half, item="c")
    """
    write({"main.py": program, "judge.py": "def half(attempt): return 0.5"})
    done = main("")
    assert (done.stdout, "edited: 'the function'" in done.stderr) == ("0.5\n", True)


def test_a_module_that_is_edited_while_another_participant_runs_is_pinned_as_it_was_loaded():
    program = """
        import onetake, pathlib, sys, judge
        with onetake.Registry("results", items=["a", "b"]) as registry:
            registry.run(lambda attempt: 1, "first")
            pathlib.Path("judge.py").write_text("def half(attempt): return 0.25")
            registry.run(judge.half, item=sys.argv[1])
    """
    write({"main.py": program, "judge.py": "def half(attempt): return 0.5"})
    assert main("a").stderr == ""
    assert "edited: 'the function'" in main("b").stderr


def test_a_module_that_was_edited_before_any_run_must_be_loaded_again(monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    program = """
        import importlib, onetake, pathlib, judge
        pathlib.Path("judge.py").write_text("def half(attempt): return 0.25")
        with onetake.Registry("results", items=["a"]) as registry:
            try:
                registry.run(judge.half)
            except onetake.InputError as refusal:
                print(refusal)
            registry.run(importlib.reload(judge).half)
            print(registry.summary().first.mean)
    """
    write({"main.py": program, "judge.py": "def half(attempt): return 0.5"})
    said = subprocess.check_output([sys.executable, "main.py"], text=True)
    assert said.endswith("or reload the module.\n0.25\n")


def test_a_functions_variables_count_as_far_as_it_has_run():
    program = """
        import onetake, sys
        def main():
            bonus = 1
            def ask(attempt):
                return bonus
            with onetake.Registry("results", items=["a", "b", "c"]) as registry:
                registry.run(ask, "one", item=sys.argv[1])
                # more
        main()
    """
    write({"main.py": program})
    main("a")
    edit("main.py", "# more", 'bonus = 2; registry.run(ask, "two")')
    assert main("b").stderr == ""
    edit("main.py", "bonus = 1", "bonus = 3")
    assert "edited: 'bonus'" in main("c").stderr


class Notebook:
    """It keeps its cells as IPython does."""

    def __init__(self, registry, monkeypatch):
        self.names = {"__name__": "__main__", "_ih": [""], "registry": registry}
        self._monkeypatch = monkeypatch

    def run(self, *cells):
        for cell in cells:
            self.names["_ih"].append(cell)
            name = f"<cell-{id(self)}-{len(self.names['_ih'])}>"
            entry = len(cell), None, cell.splitlines(keepends=True), name
            self._monkeypatch.setitem(linecache.cache, name, entry)
            exec(compile(cell, name, "exec"), self.names)


def test_a_notebooks_cells_count_as_they_were_last_run(registry, monkeypatch):
    function = "def ask(attempt):\n    return LIMIT\n"
    notebook = Notebook(registry, monkeypatch)
    notebook.run("LIMIT = 0", function, "LIMIT = 1", "registry.run(ask, item='a')\nLIMIT = 5")
    with pytest.raises(InputError, match="edited: 'LIMIT'"):
        notebook.run("registry.run(ask, item='b')")
    Notebook(registry, monkeypatch).run("LIMIT = 1", function, "registry.run(ask)")
    assert registry.summary().first.mean == 1


def test_what_has_no_source_is_never_refused_and_is_pinned_once_it_has(registry):
    registry.run(eval("lambda attempt: 0"), item="a")
    registry.run(lambda attempt: 1, item="b")
    with pytest.raises(InputError, match="edited"):
        registry.run(lambda attempt: 2)
    assert registry.run(eval("lambda attempt: 3")).completed == 1


def test_a_loop_of_ones_own_can_name_its_code(registry):
    registry.reserve(code=write).complete(1)
    registry.reserve().complete(1)
    with pytest.raises(InputError, match="edited: 'the function'"):
        next(registry.reserve_each(code=edit))
    with pytest.raises(InputError, match="code is a function"):
        registry.reserve(code="solve.py")


def test_a_digest_is_the_same_on_every_python():
    source = """
@cache
async def f(a, /, b: int = 0, *c, d=b"", **e) -> None:
    import os.path as p
    class C(D, x=0.0): y: int = 1j
    match a:
        case [0, *rest] | {"k": None}: yield from (x for x in a[1:, ...] if x)
    try: return f"{a!r:>{b}} {'é🫠'} {a=}", u"", lambda: (z := False)
    except* E as e: raise
"""
    assert digest(ast.parse(source))[:16] == "4e1b2614acdfb1a4"


def test_a_long_chain_of_operators_is_read(registry):
    Path("main.py").write_text(
        "import onetake\n"
        f"def ask(attempt): return {' + '.join(['1'] * 900)}\n"
        "print(onetake.Registry('long', items=['a']).run(ask).completed)"
    )
    assert main("").stdout == "1\n"
