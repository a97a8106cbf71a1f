"""One review for every item: the floor that a model must clear before its overlap with real reviews means anything."""

from collections import Counter
from collections.abc import Sequence


def most_typical(reviews: Sequence[Sequence[str]]) -> Sequence[str]:
    """The review whose words overlap most with those of the others, allowing for its length as F1 does."""
    numbered = [_numbered_words(review) for review in reviews]
    holders = Counter(word for words in numbered for word in words)
    mean_length = holders.total() / len(reviews)
    overlaps = [sum(holders[word] - 1 for word in words) / (len(words) + mean_length or 1) for words in numbered]
    return reviews[overlaps.index(max(overlaps))]


def _numbered_words(review: Sequence[str]) -> list[tuple[str, int]]:
    """A second "the" matches only in a review that has two."""
    counts = Counter(token for token in review if token[0].isalnum())
    return [(word, number) for word, count in counts.items() for number in range(count)]
