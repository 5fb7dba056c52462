"""Small tasks and files for tests, made in the current folder."""

import json
from pathlib import Path

import pytest

from evaluator import load_task
from schemas import InputError


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def table(answers, ids=None, header="id,label"):
    """A CSV with the ids i0, i1 and so on."""
    ids = ids or [f"i{n}" for n in range(len(answers))]
    return "".join(f"{line}\n" for line in [header, *map(",".join, zip(ids, answers, strict=True))])


def make_task(gold="xxyy", labels="xy", *, ids=None, decoys=(), test=True, **keys):
    """A task folder. Without ``test`` it has no test file."""
    fields = {"name": "t", "kind": "single-label", "labels": list(labels), "metrics": ["macro_f1"]}
    write("task.yaml", json.dumps(fields | keys))
    ids = ids or [f"i{n}" for n in range(len(gold))]
    if keys.get("layout") == ["answer"]:
        write("private/gold.csv", "".join(f"{answer}\n" for answer in gold))
    else:
        write("private/gold.csv", table(gold, ids))
        if test:
            released = [*ids, *decoys]
            write("test.csv", table(["some text"] * len(released), released, "id,text"))
    return load_task()


def refusal(function, *arguments, **keywords):
    """The message with which a call is refused."""
    with pytest.raises(InputError) as caught:
        function(*arguments, **keywords)
    return str(caught.value)
