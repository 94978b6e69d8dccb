"""What `promptfoo eval --output` writes as JSON or JSON Lines."""

from collections import Counter, defaultdict
from typing import Any

from onetake.importing.tools.files import File
from onetake.importing.tools.reader import Figure, Found, Reader, Sample, at, picked, total
from onetake.sources.row import digest_data
from onetake.text import counted

_ERROR = 2  # as a `failureReason`; 1 is an assertion that failed
_KEPT = ("testIdx", "vars", "success", "latencyMs", "cost", "namedScores")


def _read(file: File) -> Found:
    document: Any = {}
    summary: Any = {}
    if at(file.outline(), "testIdx") is not None:
        found = [(row.where, row.data) for row in file.rows()]
    else:
        document = file.document(without=("table", "config"))
        summary = document["results"] if isinstance(document["results"], dict) else document
        found = [(f"{file.name} entry {n}", each) for n, each in enumerate(summary["results"], 1)]
    found.sort(key=lambda pair: pair[1]["testIdx"])
    ids = _ids([result for _, result in found], at(document, "runtimeOptions.repeat"))
    prompts, repeats = defaultdict(set), defaultdict(list)
    for where, result in found:
        provider = at(result, "provider.label") or at(result, "provider.id")
        prompts[provider].add(prompt := result.get("promptIdx", 0))
        repeats[ids[result["testIdx"]], provider, prompt].append((where, result))
    # Newer versions cache each repeat apart. Then cached answers differ, and each is a trial.
    cached = (
        {_answer(r) for _, r in each if at(r, "response.cached")} for each in repeats.values()
    )
    is_one_cache, copies = all(len(answers) < 2 for answers in cached), 0
    for (test, provider, prompt), results in repeats.items():
        model = (
            f"{provider or 'provider'}/prompt-{prompt}" if prompts[provider] - {prompt} else None
        )
        answers = set()
        for where, result in results:
            if is_one_cache and at(result, "response.cached") and _answer(result) in answers:
                copies += 1
            else:
                answers.add(_answer(result))
                yield _sample(where, test, model or provider, result)
    if copies:
        yield f"left out {counted(copies, 'repeat')} in {file.name}: the cache gave the same answer"
    if count := total(stats := summary.get("stats"), "successes", "failures", "errors"):
        method = "it counts each answer from the cache again" if copies else None
        yield Figure("pass rate", total(stats, "successes") / count, count - copies, method)


def _ids(results: list[dict[str, Any]], repeat: int | None) -> dict[int, int]:
    """The test of each `testIdx`, since each repeat has one of its own.

    Newer versions name its group. Otherwise equal tests are repeats, up to the number asked for.
    """
    groups: dict[int, Any] = {}
    seen = Counter[str]()
    for index, result in sorted({each["testIdx"]: each for each in results[::-1]}.items()):
        test = picked(result.get("testCase"), "providerOutput", "description", "provider")
        size = at(result, "testCase.options.repeat") or repeat
        if not size and (not result.get("vars") or "[REDACTED]" in str(result["vars"])):
            test["prompt"] = at(result, "prompt.raw")  # which may show the hidden variables
            size = 1 if test["prompt"] in (None, "[prompt stripped]") else None
        seen[content := digest_data([_question(result), test])] += 1
        batch = (seen[content] - 1) // size if size else 0
        groups[index] = result.get("repeatGroupId") or (content, batch)
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups.values()))}
    return {i: numbers[group] if len(numbers) < len(groups) else i for i, group in groups.items()}


def _sample(where: str, test: int, model: str | None, result: dict[str, Any]) -> Sample:
    told = {
        "weighted_score": result.get("score"),
        "description": at(result, "testCase.description"),
        "prompt_label": at(result, "prompt.label"),
        "completion": at(result, "response.output"),
        "tokenUsage": result.get("tokenUsage") or at(result, "response.tokenUsage"),
        "message": result.get("error"),
    }
    return Sample(
        where,
        test,
        "error" if result.get("failureReason") == _ERROR else "completed",
        result["success"],
        picked(result, *_KEPT) | picked(told),
        score_name="success",
        model=model,
        key=result.get("id"),
        question=_question(result),
        failure_is_zero=True,
    )


def _answer(result: dict[str, Any]) -> str:
    return str(at(result, "response.output"))


def _question(result: dict[str, Any]) -> str | None:
    test = picked(result.get("testCase"), "vars", "assert") | picked(result, "vars")
    return digest_data(test) if test else None


_SIGNS = (
    "results.version results.results.0.testIdx results.results.0.success",
    "version results.0.testIdx results.0.success",
    "testIdx promptIdx testCase",
)
READER = Reader("promptfoo", _read, "testIdx", _SIGNS, ("*.json", "*.jsonl"))
