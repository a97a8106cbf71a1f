"""The page for each point on a rater's way."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import urlsplit

from django.http import HttpResponse

from evalkit.hit_templates.pages import DEFAULT_WORDING, Card, expected_note, fill, render_page
from evalkit.hit_templates.rubric import Example
from evalkit.webapp.config.schema import StudyConfig
from evalkit.webapp.rating import endings
from evalkit.webapp.rating.forms import LONGEST_COMMENT
from evalkit.webapp.study import answers, onboarding, pages, people
from evalkit.webapp.study.answers import Scores
from evalkit.webapp.study.models import Ending, Link, Origin, Stage, State
from evalkit.webapp.study.pages import Part
from evalkit.webapp.study.state import Snapshot, Wording

T = TypeVar("T")


def respond(template: str, config: StudyConfig | None, status: int = 200, **values: object) -> HttpResponse:
    """Without `config`, the page says nothing about the study."""
    frame = {"title": "evalkit", "language": "en", "direction": "ltr", "words": DEFAULT_WORDING}
    if config:
        page = config.page
        frame = {"title": config.title, "language": page.language, "direction": page.direction, "words": config.words}
    return HttpResponse(render_page(template, **frame, **values), status=status)


def message(config: StudyConfig | None, heading: str, text: str, status: int = 200, retry: str = "") -> HttpResponse:
    """`retry` is the path that is worth opening again."""
    words = config.words if config else DEFAULT_WORDING
    way_back = {"back": retry, "back_text": words["retry"]}
    return respond("message", config, status, heading=words[heading], message=words[text], **way_back)


def entry_path(study: Snapshot) -> str:
    return f"/start/{study.entry_key}/"


def group_key(group: str) -> str:
    """Safe in a form whatever the group is called, and the same after groups are added."""
    return hashlib.sha256(group.encode()).hexdigest()[:12]


def practice_page_id(link: Link) -> str:
    return f"practice-{link.practice_passed}-{len(link.practice_attempts)}"


@dataclass(frozen=True)
class Screens:
    link: Link
    study: Snapshot

    def _respond(self, template: str, status: int = 200, **values: object) -> HttpResponse:
        link, config = self.link, self.study.config
        # The entry link leads this browser here, so whoever sits at it next needs a way to say that they are another.
        if link.origin == Origin.ENTRY and config.asks_names and people.has_name(link.person):
            values |= {"rating_as": link.person.name, "not_you": f"{entry_path(self.study)}?another"}
        return respond(template, config, status, action=self.link.path, **values)

    def before_rating(self) -> HttpResponse:
        config = self.study.config
        match self.link.stage:
            case Stage.CONSENT:
                return self._respond(
                    "consent", consent=config.page.consent, decline=self.link.exits.get(Ending.DECLINED)
                )
            case Stage.SCREENING:
                return self.screening()
            case Stage.QUIZ:
                quiz = onboarding.quiz(self.link, config).items()
                return self._respond("quiz", questions=[(f"quiz-{n}", q.question, q.choices) for n, q in quiz])
            case Stage.PRACTICE if example := onboarding.practice_item(self.link, config):
                return self.practice(example)
        minutes = self.link.exits.get(Ending.FINISHED, {}).get("minutes")
        return self._respond(
            "instructions", minutes=minutes, instructions=config.page.instructions, criteria=config.criteria
        )

    def screening(self, *, again: bool = False) -> HttpResponse:
        titles = sorted(self.study.group_titles.items(), key=lambda pair: pair[1].casefold())
        groups = [(group_key(group), title) for group, title in titles]
        return self._respond("screening", 400 if again else 200, groups=groups, again=again)

    def paused(self) -> HttpResponse:
        return message(self.study.config, "paused_heading", "paused", retry=self.link.path)

    def practice(self, example: Example, sent: Scores | None = None) -> HttpResponse:
        config, words = self.study.config, self.study.config.words
        attempt = self.link.practice_attempts[-1] if self.link.practice_attempts else []
        criteria = {criterion.name: criterion for criterion in config.criteria}
        missed = onboarding.misses(example, attempt, config)
        cards = []
        for place, output in enumerate(example.outputs):
            notes = [expected_note(criteria[name], output.expect[name], words) for name in _at(missed, place) or ()]
            feedback = [output.feedback, *notes] if notes else []
            cards.append(Card(place + 1, output.text, _at(sent or attempt, place) or {}, feedback))
        return self._item(
            "practice",
            practice_page_id(self.link),
            fill(words["practice"], number=self.link.practice_passed + 1, total=len(config.practice)),
            self.study.edition,
            example.context,
            cards,
            fault="unanswered" if sent else "",
            notice="practice_retry" if attempt else "",
        )

    def rating(
        self, part: Part, sent: Scores = (), comment: str = "", *, fault: str = "", notice: str = ""
    ) -> HttpResponse:
        done, total = self.link.person.done, pages.expected_total(self.link, self.study)
        if self.link.quota is not None:  # a visit counts its own pages
            earlier = done - self.link.pages.filter(state=State.DONE).count()
            done, total = done - earlier, total - earlier
        return self._item(
            "rating",
            part.id,
            fill(self.study.config.words["progress"], number=done + 1, total=total),
            part.wording,
            part.context,
            _cards(part, sent),
            fault=fault,
            notice=notice,
            comment=comment,
            progress=(done, total),
            link=f"{self.link.path}?correct" if done or part.start else "",
            can_skip=answers.may_skip(self.link, self.study),
        )

    def correction(self, part: Part, sent: Scores | None = None) -> HttpResponse:
        return self._item(
            "correction",
            part.id,
            self.study.config.words["correcting"],
            part.wording,
            part.context,
            _cards(part, sent or part.page.scores[part.span]),
            fault="unanswered" if sent else "",
            comment=part.page.answers[part.start]["comment"],
            link=self.link.path,
        )

    def done(self, notice: str = "") -> HttpResponse:
        worked = pages.has_worked(self.link)
        reason = endings.reason(self.link, self.study)
        if reason == "invited_only" and not worked:
            return message(self.study.config, "unknown_heading", reason, 403)
        idle = Ending.TURNED_AWAY if self.link.stage == Stage.TURNED_AWAY else Ending.NO_WORK
        ending, words = Ending.FINISHED if worked else idle, self.study.config.words
        endings.remember(self.link, ending)
        way_out: dict[str, Any] = {"code": self.link.code, "url": "", "fields": None, "pay": "", "button": "hand_in"}
        way_out |= self.link.exits.get(ending, {})
        button = words[way_out["button"]]
        response = self._respond(
            "done",
            **{name: way_out[name] for name in ("code", "url", "fields")},
            button=button,
            pay=fill(words.get(way_out.get("text", ""), ""), pay=way_out["pay"], button=button),
            worked=worked,
            reason=self.study.config.words[reason],
            notice=self.study.config.words.get(notice, ""),
            link=self.link.path + "?correct" if pages.last_part(self.link, self.study) else "",
        )
        if way_out["fields"] is not None:
            platform = urlsplit(way_out["url"])
            response.forms_go_to = f"{platform.scheme}://{platform.netloc}"  # type: ignore[attr-defined]
        return response

    def _item(
        self,
        step: str,
        page: str,
        heading: str,
        wording: Wording,
        context: Mapping[str, object],
        cards: Sequence[Card],
        *,
        fault: str = "",
        notice: str = "",
        **extras: object,
    ) -> HttpResponse:
        config = self.study.config
        values: dict[str, object] = {
            "step": step,
            "page": page,
            "heading": heading,
            "context": context,
            "display": config.page.display,
            "cards": cards,
            "criteria": wording.criteria,
            "instructions": wording.instructions,
            "layout": wording.layout,
            "notice": config.words.get(fault or notice, ""),
            "mark_open": fault == "unanswered",
            "longest_comment": LONGEST_COMMENT,
        }
        defaults = {"comment": "", "progress": None, "link": "", "can_skip": False}
        return self._respond("item", 400 if fault else 200, **(values | defaults | extras))


def _cards(part: Part, scores: Scores) -> list[Card]:
    out_of = len(part.page.outputs) if part.wording.layout == "one-at-a-time" else 0
    return [Card(part.start + n + 1, text, _at(scores, n) or {}, (), out_of) for n, text in enumerate(part.texts)]


def _at(things: Sequence[T], place: int) -> T | None:
    return things[place] if place < len(things) else None
