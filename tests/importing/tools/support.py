"""Small files in the tools' shapes, and what a registry makes of them."""

import json
from pathlib import Path

import onetake
from tests.sources.support import write

WRITTEN = Path(__file__).parent / "written"
DATE = "2025-01-02T03-04-05.678901"


def bring(source, *, format=None, **options):
    return onetake.import_results("r", source, layout=onetake.Layout(format=format), **options)


def summary(*participant, **options):
    with onetake.Registry("r") as registry:
        return registry.summary(*participant, **options)


def attempts(participant="default"):
    with onetake.Registry("r") as registry:
        return [(a.item, a.status, a.score) for a in registry.history(participant)]


def items(participant="default"):
    return sorted({item for item, _, _ in attempts(participant)})


def said(done, *words):
    return any(all(word in notice for word in words) for notice in done.notices)


def write_json(name, document):
    return write(name, json.dumps(document))


def write_lines(name, lines):
    return write(name, "".join(json.dumps(line) + "\n" for line in lines))


def lm_eval_lines(task, scores, **more):
    return [
        {"doc_id": n, "filtered_resps": ["x"], "doc_hash": f"{task}{n}", "acc": score, **more}
        for n, score in enumerate(scores)
    ]


def lm_eval_file(task, scores, folder="out", date=DATE):
    return write_lines(f"{folder}/samples_{task}_{date}.jsonl", lm_eval_lines(task, scores))


def inspect_log(name, values, *, task="toy", model="mock/a", question="q", planned=(), **more):
    """A sample whose value is None failed."""
    samples = [
        {"id": n, "epoch": 1, "input": f"{question}{n}", "uuid": f"{name}{n}"}
        | ({"error": {"message": "502"}} if v is None else {"scores": {"match": {"value": v}}})
        for n, v in enumerate(values, 1)
    ]
    head = {"task": task, "model": model, "dataset": {"sample_ids": [*planned]}}
    return write_json(name, {"status": "success", "eval": head, "samples": samples} | more)
