"""Have a small language model answer questions once, and score its answers in two ways."""

import re
import sys
from functools import cache
from pathlib import Path

import onetake

MODEL = "google/flan-t5-small"
PROMPT = "Answer the question. {question}"
DECODING = {"max_new_tokens": 16, "do_sample": False}
QUESTIONS = Path(__file__).with_name("questions.csv")


@cache
def load():
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    print(f"Loading {MODEL}", file=sys.stderr)
    return AutoTokenizer.from_pretrained(MODEL), AutoModelForSeq2SeqLM.from_pretrained(MODEL)


def ask(attempts):
    tokenizer, model = load()
    prompts = [PROMPT.format_map(attempt.item.data) for attempt in attempts]
    tokens = model.generate(**tokenizer(prompts, padding=True, return_tensors="pt"), **DECODING)
    return [{"reply": reply} for reply in tokenizer.batch_decode(tokens, skip_special_tokens=True)]


def words(text):
    return re.findall(r"\w+", text.casefold())


def exact(answer):
    return words(answer.result["reply"]) == words(answer.item.data["answer"])


def mentions(answer):
    return set(words(answer.item.data["answer"])) <= set(words(answer.result["reply"]))


def main(location):
    scorers = {"exact": exact, "mentions": mentions}
    config = {"model": MODEL, "prompt": PROMPT, **DECODING}
    with onetake.Registry(location, items=QUESTIONS) as registry:
        if registry.summary(MODEL).remaining:
            load()  # now, or it would count towards the first batch's duration
        run = registry.run(ask, MODEL, batch=8, scorers=scorers, config=config, progress=True)
        if run.errors:
            sys.exit(f"{run.errors[0].item}: {run.errors[0].reason}")
        print(f"{run.completed} new answers, {run.judged} new judgements")
        for scorer in scorers:
            summary = registry.summary(MODEL, metric=scorer, by="category")
            print(f"\n{scorer}")
            for category, group in [*summary.groups.items(), ("all", summary)]:
                low, high = group.first.ci95
                print(f"  {category:<12}{group.first.mean:.2f}  ({low:.2f} to {high:.2f})")


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else "results")
