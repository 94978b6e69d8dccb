"""What `promptfoo eval --output` writes as JSON or JSON Lines."""

from collections import defaultdict
from typing import Any

from onetake.importing.tools.files import File
from onetake.importing.tools.reader import Figure, Found, Reader, Sample, at, has, picked, total
from onetake.sources import digest_data

_ERROR = 2  # as a `failureReason`; 1 is an assertion that failed
_KEPT = ("testIdx", "vars", "success", "latencyMs", "cost", "namedScores")


def _recognises(start: Any) -> bool:
    first = at(start, "results", "results", 0) or at(start, "results", 0)
    is_summary = has(start, "version") or has(at(start, "results"), "version")
    return (is_summary and has(first, "testIdx", "success")) or _is_line(start)


def _is_line(start: Any) -> bool:
    return has(start, "testIdx", "promptIdx", "testCase")


def _read(file: File) -> Found:
    if _is_line(file.outline()):
        summary, found = {}, [(row.where, row.data) for row in file.rows()]
    else:
        document = file.document(without=("table", "config"))
        summary = document["results"] if has(document["results"]) else document
        found = [(f"{file.name} entry {n}", each) for n, each in enumerate(summary["results"], 1)]
    found.sort(key=lambda pair: pair[1]["testIdx"])
    # Each repeat of a test has a `testIdx` of its own, so tests are told apart by their content.
    questions = {result["testIdx"]: _question(result) for _, result in found}
    tests = {question: number for number, question in enumerate(dict.fromkeys(questions.values()))}
    repeated = None not in tests and len(tests) < len(questions)
    prompts = defaultdict(set)
    for _, result in found:
        prompts[_provider(result)].add(result.get("promptIdx", 0))
    for where, result in found:
        index, model = result["testIdx"], _provider(result)
        if len(prompts[model]) > 1:
            model = f"{model or 'provider'}/prompt-{result.get('promptIdx', 0)}"
        told = {
            "weighted_score": result.get("score"),
            "description": at(result, "testCase", "description"),
            "prompt_label": at(result, "prompt", "label"),
            "completion": at(result, "response", "output"),
            "tokenUsage": result.get("tokenUsage") or at(result, "response", "tokenUsage"),
            "message": result.get("error"),
        }
        yield Sample(
            where,
            file.name,
            tests[questions[index]] if repeated else index,
            "error" if result.get("failureReason") == _ERROR else "completed",
            result["success"],
            picked(result, *_KEPT) | picked(told, *told),
            score_name="success",
            model=model,
            key=result.get("id"),
            question=questions[index],
            failure_is_zero=True,
        )
    if count := total(stats := summary.get("stats"), "successes", "failures", "errors"):
        yield Figure(file.name, file.name, "pass rate", total(stats, "successes") / count, count)


def _question(result: dict[str, Any]) -> str | None:
    test = picked(result.get("testCase") or {}, "vars", "assert") | picked(result, "vars")
    return digest_data(test) if test else None


def _provider(result: dict[str, Any]) -> str | None:
    name: str | None = at(result, "provider", "label") or at(result, "provider", "id")
    return name


READER = Reader("promptfoo", _recognises, _read, id_name="testIdx", patterns=("*.json", "*.jsonl"))
