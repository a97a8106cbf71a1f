from evalkit.generation.product_reviews.generic import most_typical


def test_neither_length_nor_repetition_nor_punctuation_makes_a_review_typical():
    reviews = [
        "good good good good good good",
        "! ! ! . . .",
        "good strap , and a long story that nobody else would ever tell about the price",
        "good strap , good price",
        "good cable , good sound . . . ! ! !",
        "low price",
    ]
    assert " ".join(most_typical([review.split() for review in reviews])) == "good strap , good price"
