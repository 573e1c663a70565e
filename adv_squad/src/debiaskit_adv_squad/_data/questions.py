"""Reads SQuAD's two formats: questions, and predictions."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from debiaskit.harness import UserError, log
from debiaskit.harness.files import Source, as_text, read_user_json


class Answer(NamedTuple):
    text: str
    start: int | None
    """Its offset in the passage, in code points."""


class Question(NamedTuple):
    id: str
    text: str
    passage: str
    answers: tuple[Answer, ...] = ()
    article: str = ""

    @property
    def original_id(self) -> str:
        """A variant with a distracting sentence is called ORIGINAL-high-conf-turkK."""
        return self.id.partition("-")[0]

    @property
    def placed_answer(self) -> tuple[int, int] | None:
        """The offsets of the last answer that really stands where it says."""
        for text, start in reversed(self.answers):
            end = (start or 0) + len(text)
            if (
                start is not None
                and start >= 0
                and text.strip()
                and self.passage[start:end] == text
            ):
                return start, end
        return None


def read_questions(source: Source | Path, need_answers: bool = True) -> list[Question]:
    entries = list(_entries(read_user_json(source), source))
    if not entries:
        raise UserError(f"{source} has no questions")
    if unanswerable := sum(impossible for _, impossible in entries):
        cause = (
            f"{source} has {unanswerable} unanswerable question(s), as SQuAD 2.0 does, but this "
            "model and metric are SQuAD 1.1's, where every question has an answer"
        )
        if need_answers:
            raise UserError(f"{cause}; use a v1.1 file, or remove those questions")
        log(f"warning: {cause}; they are answered all the same")
    questions = [question for question, _ in entries]
    if need_answers and (bare := [question.id for question in questions if not question.answers]):
        raise UserError(
            f"{source}: {len(bare)} question(s) have no answers, such as {bare[0]}. If these are "
            "SQuAD 2.0's unanswerable ones, use a v1.1 file, or remove them"
        )
    return questions


def read_predictions(path: Path) -> dict[str, str]:
    found = read_user_json(path)
    if not isinstance(found, dict) or isinstance(found.get("data"), list):
        raise UserError(f'{path} is no predictions file, which is one object: {{"id": "answer"}}')
    return {name: _text(found, name, f"{path}: the object") for name in found}


def _entries(found: Any, source: Source | Path) -> Iterator[tuple[Question, bool]]:
    """Each question, and whether it is marked as unanswerable."""
    for number, article in enumerate(_list(found, "data", f"{source}"), start=1):
        for paragraph in _list(article, "paragraphs", where := f"{source}: article {number}"):
            title = as_text(article.get("title")) or f"article {number}"
            passage = _text(paragraph, "context", f"{where}: a paragraph")
            for entry in _list(paragraph, "qas", f"{where}: a paragraph"):
                name = _text(entry, "id", f"{where}: a question")
                here = f"{source}: question {name}"
                listed = _list(entry, "answers", here) if entry.get("answers") else []
                answers = tuple(_answer(answer, f"{here}: an answer") for answer in listed)
                question = Question(name, _text(entry, "question", here), passage, answers, title)
                yield question, bool(entry.get("is_impossible"))


def _answer(entry: Any, where: str) -> Answer:
    text, start = _text(entry, "text", where), as_text(entry.get("answer_start")) or ""
    return Answer(text, int(start) if start.isdecimal() else None)


def _list(entry: Any, key: str, where: str) -> list[Any]:
    if not isinstance(entry, dict) or not isinstance(entry.get(key), list):
        raise UserError(f'{where} has no list "{key}"; it must be in the format of dev-v1.1.json')
    return entry[key]


def _text(entry: Any, key: str, where: str) -> str:
    if not isinstance(entry, dict) or (text := as_text(entry.get(key))) is None:
        raise UserError(f'{where} has no text under "{key}"')
    return text
