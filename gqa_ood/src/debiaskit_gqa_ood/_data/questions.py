"""GQA's question files. Of a record we keep six fields: the rest can give the answer away."""

import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from debiaskit.harness import UserError, log
from debiaskit.harness.files import (
    Source,
    as_text,
    read_json,
    read_user_json,
    replacing,
    writable_place,
)

_CACHED_FROM = 50e6  # bytes


class Question(NamedTuple):
    """Ids are text, and may start with 0. A group of None and one of "" are two groups."""

    id: str
    image: str
    text: str
    answer: str | None = None
    global_group: str | None = None
    local_group: str | None = None
    balanced: bool = True


def read_questions(source: Source | Path, answered: bool = True) -> list[Question]:
    """In the file's order. Unless `answered`, they may lack answers, as GQA's test set does."""
    return questions_in(read_user_json(source, compact), source, answered)


def compact(record: dict[str, Any]) -> Any:
    """A question's record as a `Question` without its id. Any other object stays as it is."""
    groups = record.get("groups") or {}
    if not (isinstance(record.get("question"), str) and isinstance(groups, dict)):
        return record
    if not (image := as_text(record.get("imageId"))):
        return record
    labels = map(as_text, (record.get("answer"), groups.get("global"), groups.get("local")))
    answer, wide, narrow = labels
    balanced = record.get("isBalanced") not in (False, "false", "False")
    return Question("", image, record["question"], answer, wide, narrow, balanced)


def questions_in(content: Any, source: object, answered: bool) -> list[Question]:
    """From a file's content, once `compact` has had its records."""
    if not isinstance(content, dict) or not content:
        raise UserError(
            f"{source} is no file of GQA questions: an object with a record for each id"
        )
    if odd := [key for key, value in content.items() if not isinstance(value, Question)]:
        raise UserError(
            f"{source}: {len(odd)} of its {len(content)} records lack a question or an imageId; "
            f"the first is {odd[0]}"
        )
    if answered and (odd := [key for key, value in content.items() if value.answer is None]):
        raise UserError(f"{source}: {len(odd)} question(s) have no answer; the first is {odd[0]}")
    return [Question(key, *value[1:]) for key, value in content.items()]


def cached_questions(source: Source, data: Path) -> list[Question]:
    """`read_questions`, through a small copy: parsing GQA's training file takes gigabytes."""
    if source.size < _CACHED_FROM:
        return read_questions(source)
    status = source.path.stat()
    stamp = hashlib.sha256(repr((source.name, status.st_size, status.st_mtime_ns)).encode())
    name = f"gqa_ood/prepared/questions-{stamp.hexdigest()[:16]}.json"
    for path in (data / name, place := writable_place(data, name)):
        with suppress(UserError):  # missing or damaged: it is made again
            return list(
                map(Question._make, zip(*read_json(path, "columns")["columns"], strict=True))
            )
    log(f"reading {source}, and keeping a compact copy in {place.parent}")
    questions = read_questions(source)
    place.parent.mkdir(parents=True, exist_ok=True)
    with replacing(place) as scratch:
        content = {"format": 1, "columns": list(zip(*questions, strict=True))}
        scratch.write_text(json.dumps(content), encoding="utf-8")
    return questions
