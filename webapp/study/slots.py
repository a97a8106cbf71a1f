"""Slots. Each item has `ratings_per_output` of them, for different people.

Nothing else writes `Item.taken` or `Page.holds_slot`. Whatever writes is called under `changing()`.
"""

import random
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from django.db.models import F, Max, QuerySet

from evalkit.webapp.config.schema import StudyConfig
from evalkit.webapp.study import sql
from evalkit.webapp.study.models import SURPLUS, Item, Link, Page, Reservation, State, Tie
from evalkit.webapp.study.ordering import free_turn

# Conditions on the item `i`. A count, unlike NOT EXISTS, keeps Postgres from joining whole tables;
# it takes `= 0` for rare and sorts all candidates, but walks the index for `< 1`.
UNSEEN = "(SELECT count(*) FROM study_page WHERE item_id = i.id AND person_id = %s AND state <> 'lapsed') < 1"
_WANTED = f"taken < %s AND {UNSEEN} ORDER BY taken, rank LIMIT 1"
_HELD = "state = 'open' AND holds_slot"  # of a page
_LAST_RANK = 2**31 - 1
_ALL_SLOTS = 1000  # the most that `ratings_per_output` can be


def start(items: Iterable[Item]) -> None:
    """For unsaved items."""
    for item in items:
        item.taken = item.withheld = 0 if item.is_asked else _ALL_SLOTS


def overdue_before(config: StudyConfig) -> float:
    return time.time() - 60 * config.raters.hold_minutes


def overdue_pages(config: StudyConfig) -> list[Page]:
    return sql.select(Page, f"{_HELD} AND shown_at < %s", overdue_before(config))


def has_item_for(link: Link, config: StudyConfig) -> bool:
    """Whether `next_item` would find one. Writes nothing."""
    return (
        _free_item(link, config) is not None
        or sql.exists("study_page WHERE person_id = %s AND state = 'open'", link.person_id)
        or _first_unseen(link, f"study_page WHERE {_HELD} AND shown_at < %s", overdue_before(config)) is not None
    )


def may_come_free_for(link: Link) -> bool:
    return bool(_first_unseen(link, f"study_page WHERE {_HELD}") or _first_unseen(link, "study_reservation"))


def _first_unseen(link: Link, rows: str, *values: object, order: str = "") -> int | None:
    """Among the items `i` of the rows `held`, the first that this person may have and has not seen."""
    if link.groups == []:
        return None
    groups = link.groups or ()
    known = f'AND i."group" IN ({", ".join(["%s"] * len(groups))})' if groups else ""
    found = sql.query(
        f"SELECT i.id FROM (SELECT * FROM {rows}) held JOIN study_item i ON i.id = held.item_id "
        f"WHERE {UNSEEN} {known} {order} LIMIT 1",
        *(*values, link.person_id, *groups),
    )
    return found[0][0] if found else None


def is_full(config: StudyConfig) -> bool:
    waiting = sql.exists(f"study_page WHERE {_HELD}") or sql.exists("study_reservation")
    return not (waiting or sql.exists("study_item WHERE taken < %s", config.ratings_per_output))


def next_item(link: Link, config: StudyConfig) -> int | None:
    """The least rated item that this person may have, so that coverage is even whenever the study stops."""
    if item := _free_item(link, config):
        return item
    # Slots are taken back only when they are needed, so that slow work seldom turns out to be surplus.
    abandoned = sql.select(
        Page, f"{_HELD} AND (shown_at < %s OR person_id = %s)", overdue_before(config), link.person_id
    )
    lapse(abandoned, config)
    return _free_item(link, config) if abandoned else None


def _free_item(link: Link, config: StudyConfig) -> int | None:
    if link.reserve_id:
        reserved = "study_reservation WHERE reserve_id = %s"
        if item := _first_unseen(link, reserved, link.reserve_id, order="ORDER BY held.turn, i.rank"):
            return item
    if link.groups is None:
        found = sql.query(f"SELECT id FROM study_item i WHERE {_WANTED}", config.ratings_per_output, link.person_id)
    elif not link.groups:
        return None
    else:  # one look into the index for each group; `+ 0` has the few results sorted, not all items walked
        found = sql.query(
            f"WITH known (name) AS (VALUES {', '.join(['(%s)'] * len(link.groups))}), best AS MATERIALIZED "
            f'(SELECT (SELECT id FROM study_item i WHERE "group" = known.name AND {_WANTED}) AS id FROM known) '
            "SELECT id FROM best JOIN study_item USING (id) ORDER BY taken + 0, rank LIMIT 1",
            *(*link.groups, config.ratings_per_output, link.person_id),
        )
    return found[0][0] if found else None


def take(page: Page, link: Link, config: StudyConfig) -> None:
    """Give an unsaved page a slot of the item that `next_item` found, and an order that nobody else has."""
    assert page.item_id is not None
    if link.reserve_id:
        use_reservations(link.reserve_id, [page.item_id])
    turns = [
        turn for (turn,) in sql.query("SELECT turn FROM study_page WHERE item_id = %s AND holds_slot", page.item_id)
    ]
    # A new rank each time gives each rater the items in an order of their own.
    rank = random.Random(f"{config.seed}:{page.item_id}:{len(turns)}").getrandbits(31)
    sql.query("UPDATE study_item SET taken = taken + 1, rank = %s WHERE id = %s", rank, page.item_id)
    page.turn, page.holds_slot = free_turn(turns), True


def claim(pages: Iterable[Page], config: StudyConfig) -> None:
    """Give slots to stored pages that have none, in this order and as far as there are any."""
    wanting = [(page, page.item_id) for page in pages if page.item_id is not None and not page.holds_slot]
    taken: dict[int, int] = {}
    holders: dict[tuple[int | None, int], tuple[int, str]] = {}
    for items in sql.batches(sorted({item for _, item in wanting})):
        taken.update(Item.objects.filter(pk__in=items).values_list("pk", "taken"))
        holding = Page.objects.filter(item__in=items, holds_slot=True).values_list("item", "person", "pk", "state")
        holders.update({(item, person): (pk, state) for item, person, pk, state in holding})
    granted, gains = [], Counter[int]()
    for page, item in wanting:
        if twin := holders.get((item, page.person_id)):
            if twin[1] != State.OPEN or page.state != State.DONE:
                continue
            Page.objects.filter(pk=twin[0]).update(state=State.LAPSED, holds_slot=False)  # they need not rate it again
        elif taken[item] + gains[item] < config.ratings_per_output:
            gains[item] += 1
        else:
            continue
        page.holds_slot, holders[item, page.person_id] = True, (page.pk, page.state)
        granted.append(page.pk)
    for batch in sql.batches(granted):
        Page.objects.filter(pk__in=batch).update(holds_slot=True)
    _add_to_taken(gains)


def release(pages: Iterable[Page], config: StudyConfig) -> None:
    holding = [page for page in pages if page.holds_slot]
    if not holding:
        return
    for batch in sql.batches(holding):
        Page.objects.filter(pk__in=[page.pk for page in batch]).update(holds_slot=False)
    for page in holding:
        page.holds_slot = False
    freed = Counter(page.item_id for page in holding if page.item_id is not None)
    _add_to_taken({item: -count for item, count in freed.items()})
    count_surplus(config, freed)


def lapse(pages: Iterable[Page], config: StudyConfig) -> None:
    lapsing = list(pages)
    for page in lapsing:
        page.state = State.LAPSED
        sql.update(page, "state")
    release(lapsing, config)


def count_surplus(config: StudyConfig, items: Collection[int] | None = None) -> None:
    """Work that is paid for already fills free slots before anyone new is asked."""
    waiting = Page.objects.filter(SURPLUS).only("item", "person", "state", "holds_slot").order_by("answered_at", "pk")
    if items is None:
        claim(waiting, config)
        return
    for batch in sql.batches(sorted(items)):
        claim(waiting.filter(item__in=batch), config)


def reserve(reservations: Sequence[Reservation]) -> None:
    Reservation.objects.bulk_create(reservations, batch_size=500)
    _add_to_taken(Counter(each.item_id for each in reservations))


def cancel(reservations: Sequence[Reservation], config: StudyConfig) -> None:
    _delete(reservations)
    count_surplus(config, {each.item_id for each in reservations})


def use_reservations(reserve_id: int, items: Iterable[int]) -> None:
    """Free one slot of each item for the work that it was kept for. The caller claims it at once."""
    kept = Reservation.objects.filter(reserve_id=reserve_id).order_by("turn")
    _delete([each for item in items if (each := kept.filter(item_id=item).first())])


def _delete(reservations: Sequence[Reservation]) -> None:
    for batch in sql.batches(reservations):
        Reservation.objects.filter(pk__in=[each.pk for each in batch]).delete()
    _add_to_taken({item: -count for item, count in Counter(each.item_id for each in reservations).items()})


def withhold_free_slots(items: QuerySet[Item], config: StudyConfig) -> None:
    """Items then go out in their stored, random order, and a second rating, whose rank is drawn anew, before them."""
    last, most = Item.objects.aggregate(last=Max("pk"))["last"], config.ratings_per_output
    items.filter(is_asked=True).exclude(taken=most).update(
        rank=_LAST_RANK - last + F("pk"), withheld=F("withheld") + most - F("taken"), taken=most
    )


def offer_withheld(gains: Mapping[int, int], config: StudyConfig) -> None:
    for gain, items in _by_value(gains).items():
        for batch in sql.batches(items):
            Item.objects.filter(pk__in=batch).update(withheld=F("withheld") - gain, taken=F("taken") - gain)
    if gains:
        count_surplus(config)


def clear() -> None:
    """For a study without answers or reservations: withdraw its open pages."""
    Page.objects.all().delete()
    Tie.objects.all().delete()
    Item.objects.filter(is_asked=True).update(taken=0, withheld=0)


def _add_to_taken(changes: Mapping[int, int]) -> None:
    for change, items in _by_value(changes).items():
        for batch in sql.batches(items):
            Item.objects.filter(pk__in=batch).update(taken=F("taken") + change)


def _by_value(changes: Mapping[int, int]) -> dict[int, list[int]]:
    items = defaultdict(list)
    for item, change in changes.items():
        items[change].append(item)
    return items
