"""Hands out pages, and finds them again. Whatever writes is called under `changing()`."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evalkit.webapp.study import checks, people, slots, sql
from evalkit.webapp.study.models import Link, Page, Stage, State
from evalkit.webapp.study.ordering import in_turn
from evalkit.webapp.study.state import Snapshot, Wording


@dataclass(frozen=True)
class Part:
    """What is on the screen at once: all of a page's outputs, or one of them."""

    page: Page
    wording: Wording
    start: int
    context: Mapping[str, Any]
    texts: Sequence[str]

    @property
    def id(self) -> str:
        return f"{self.page.key}-{self.start}"

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + len(self.texts))

    @property
    def is_answered(self) -> bool:
        return self.start < len(self.page.answers) or self.page.state == State.SKIPPED


def _parts(page: Page, study: Snapshot) -> list[Part]:
    wording = study.wording(page.edition_id)
    context, texts = checks.content_of(page, study)
    if wording.layout != "one-at-a-time":
        return [Part(page, wording, 0, context, texts)]
    return [Part(page, wording, place, context, [text]) for place, text in enumerate(texts)]


def _open_pages(link: Link) -> list[Page]:
    return sql.select(Page, "person_id = %s AND state = 'open'", link.person_id)


def _first_shown(link: Link, rest: str) -> Page | None:
    """Of `link.pages`, the first under further conditions or an order."""
    where = f"person_id = %s AND link_id = %s AND edition_id IS NOT NULL {rest} LIMIT 1"
    return next(iter(sql.select(Page, where, link.person_id, link.pk)), None)


def has_worked(link: Link) -> bool:
    return _first_shown(link, "AND state = 'done'") is not None


def open_part(link: Link, study: Snapshot) -> Part | None:
    page = next((page for page in _open_pages(link) if page.link_id == link.pk), None)
    return _parts(page, study)[len(page.answers)] if page else None


def find_part(link: Link, part_id: str, study: Snapshot) -> Part | None:
    """The only way from a browser's id to work, and it looks among this person's own."""
    key, _, _ = part_id.partition("-")
    found = [page for page in _open_pages(link) if page.key == key]
    for page in found or Page.objects.filter(person_id=link.person_id, key=key):
        reached = _parts(page, study)[: len(page.answers) + 1]
        return next((part for part in reached if part.id == part_id), None)
    return None


def last_part(link: Link, study: Snapshot) -> Part | None:
    """The one that can still be corrected."""
    if link.exclusion or people.is_shut_out(link, study.config):
        return None
    page = _first_shown(link, "AND answered_at IS NOT NULL AND state <> 'skipped' ORDER BY answered_at DESC")
    return _parts(page, study)[: len(page.answers)][-1] if page else None


def is_overdue(part: Part, study: Snapshot) -> bool:
    return part.page.shown_at < slots.overdue_before(study.config)


def resume(link: Link, study: Snapshot) -> Part | None:
    """The person's open page with a fresh hold on it; else the one they left, if it is still free; else a new one."""
    part = open_part(link, study)
    page = part.page if part else None
    if page is None and _may_work(link, study):
        page = _from_another_link(link, study) or _left_earlier(link, study)
    if page:
        page.link, page.state, page.shown_at = link, State.OPEN, time.time()
        page.save(update_fields=["link", "state", "shown_at"])
    else:
        hand_out(link, study)
    return open_part(link, study)


def _from_another_link(link: Link, study: Snapshot) -> Page | None:
    """A person has one open page, which follows them from browser to browser. Each paid visit has its own."""
    if link.quota is not None:
        return None
    pages = [page for page in _open_pages(link) if page.link.quota is None]
    # One with answers stays behind, as the new link could read those by correcting them.
    unanswered = [page for page in pages if not page.answers and _is_known(page, link, study)]
    slots.lapse([page for page in pages if page not in unanswered[:1]], study.config)
    return unanswered[0] if unanswered else None


def _is_known(page: Page, link: Link, study: Snapshot) -> bool:
    return link.groups is None or page.item_id is None or study.item(page.item_id).group in link.groups


def _left_earlier(link: Link, study: Snapshot) -> Page | None:
    page = _first_shown(link, "ORDER BY id + 0 DESC")  # `+ 0` has their few pages sorted, not all pages walked
    if page is None or page.state != State.LAPSED:
        return None
    slots.claim([page], study.config)
    return page if page.holds_slot or page.item_id is None else None


def hand_out(link: Link, study: Snapshot) -> None:
    """For a link with nothing open."""
    item = slots.next_item(link, study.config) if _may_work(link, study) else None
    if item is None:
        return
    pay = study.edition.pay if link.quota is None else 0
    given = {"person_id": link.person_id, "link_id": link.pk, "edition_id": study.edition.id, "pay": pay}
    content = study.item(item)
    if check := checks.due_for(link, pages_left(link, study), study, content.round):
        page = Page(kind=check.kind, context=check.context, outputs=check.outputs, shown_at=time.time(), **given)
    else:
        page = Page(item_id=item, shown_at=time.time(), **given)
        slots.take(page, link, study.config)
        page.outputs = in_turn(study.shown(content), page.turn)
    page.round = content.round
    sql.insert([page])


def pages_left(link: Link, study: Snapshot) -> float:
    """As far as the person's cap and the visit's quota go."""
    left = (study.config.raters.max_items or math.inf) - link.person.done
    return left if link.quota is None else min(left, link.quota - link.pages.filter(state=State.DONE).count())


def is_over_for(link: Link, study: Snapshot) -> bool:
    if link.exclusion or link.stage == Stage.TURNED_AWAY or people.is_shut_out(link, study.config):
        return True
    # A platform's visitor goes on in a finished study, being paid for the whole visit in any case.
    return (study.finished and not link.reserve_id) or pages_left(link, study) <= 0


def _may_work(link: Link, study: Snapshot) -> bool:
    return link.stage == Stage.RATING and not (study.paused or is_over_for(link, study))


def has_work_for(link: Link, study: Snapshot) -> bool:
    """Whether it is worth going through consent and practice. Writes nothing."""
    return not is_over_for(link, study) and slots.has_item_for(link, study.config)


def expected_total(link: Link, study: Snapshot) -> int:
    """The most items, checks included, that this person will have had when the link ends."""
    sizes, person = study.group_sizes, link.person
    items = sum(sizes.values() if link.groups is None else (sizes.get(group, 0) for group in link.groups))
    items -= person.skips
    total = items + study.config.checks.on_top_of(items)
    return max(int(min(total, person.done + pages_left(link, study))), person.done + 1)
