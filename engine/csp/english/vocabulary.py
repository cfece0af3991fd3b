"""The names and categories of generated puzzles, with the phrase templates of each category.

No word occurs in two categories, so a reply never needs to qualify a value.
"""

from typing import NamedTuple

NAMES = (
    *("Alice", "Bob", "Carol", "David", "Elena", "Farid", "Grace", "Hugo", "Irene", "Jamal"),
    *("Keiko", "Liam", "Maya", "Nikhil", "Olga", "Pablo", "Quinn", "Rosa", "Samir", "Tara"),
    *("Umar", "Vera", "Wendy", "Xavier", "Yusuf", "Zoe"),
)


class Category(NamedTuple):
    """A category's values, and templates for a predicate, its negation and a noun phrase."""

    values: tuple[str, ...]
    does: str
    does_not: str
    who: str


def _create_category(values: str, does: str, does_not: str, who: str = "") -> Category:
    return Category(tuple(values.split(", ")), does, does_not, f"the person {who or 'who ' + does}")


CATEGORIES = {
    "Color": _create_category(
        "red, blue, green, yellow, purple, white, black, pink, brown, gray",
        "wears {}",
        "does not wear {}",
    ),
    "Pet": _create_category(
        "cat, dog, rabbit, hamster, parrot, turtle, goldfish, ferret, lizard, pony",
        "has the {}",
        "does not have the {}",
        "with the {}",
    ),
    "Drink": _create_category(
        "tea, coffee, milk, water, juice, lemonade, cocoa, cider, soda, kefir",
        "drinks {}",
        "does not drink {}",
    ),
    "Food": _create_category(
        "pizza, sushi, curry, pasta, soup, salad, tacos, dumplings, risotto, falafel",
        "eats {}",
        "does not eat {}",
    ),
    "Job": _create_category(
        "doctor, teacher, pilot, chef, lawyer, nurse, farmer, architect, plumber, dentist",
        "is the {}",
        "is not the {}",
    )._replace(who="the {}"),
    "Sport": _create_category(
        "tennis, golf, soccer, hockey, rugby, cricket, baseball, volleyball, squash, badminton",
        "plays {}",
        "does not play {}",
    ),
    "Instrument": _create_category(
        "piano, violin, guitar, flute, cello, trumpet, harp, banjo, clarinet, accordion",
        "plays the {}",
        "does not play the {}",
    ),
    "City": _create_category(
        "Paris, Tokyo, Cairo, Lima, Oslo, Delhi, Sydney, Toronto, Nairobi, Madrid",
        "comes from {}",
        "does not come from {}",
        "from {}",
    ),
    "Hobby": _create_category(
        "chess, knitting, pottery, hiking, baking, fishing, origami, juggling, painting, archery",
        "enjoys {}",
        "does not enjoy {}",
    ),
    "Vehicle": _create_category(
        "van, truck, jeep, sedan, scooter, tractor, taxi, bus, limousine, convertible",
        "drives the {}",
        "does not drive the {}",
    ),
    "Flower": _create_category(
        "tulips, daisies, lilies, orchids, poppies, asters, dahlias, peonies, sunflowers, lilacs",
        "grows {}",
        "does not grow {}",
    ),
    "Language": _create_category(
        "French, Spanish, Arabic, Swahili, Korean, Greek, Hindi, Dutch, Turkish, Finnish",
        "speaks {}",
        "does not speak {}",
    ),
    "Music": _create_category(
        "jazz, rock, opera, reggae, techno, folk, salsa, gospel, disco, punk",
        "listens to {}",
        "does not listen to {}",
    ),
    "Subject": _create_category(
        "history, physics, biology, geology, chemistry, algebra, economics, philosophy, "
        "astronomy, poetry",
        "studies {}",
        "does not study {}",
    ),
}


class Comparatives(NamedTuple):
    """Predicates that compare two people's numbers. `{}` is replaced by the difference."""

    lower: str
    higher: str
    lower_by: str
    higher_by: str


class Scale(NamedTuple):
    """An ordered category. A puzzle takes evenly spaced numbers from `span`."""

    span: range
    spacings: tuple[int, ...]
    grammar: Category
    comparatives: Comparatives


def _create_scale(
    span: range, spacings: tuple[int, ...], grammar: tuple[str, ...], *comparatives: str
) -> Scale:
    values = ", ".join(map(str, span))
    return Scale(span, spacings, _create_category(values, *grammar), Comparatives(*comparatives))


SCALES = {
    "Age": _create_scale(
        range(20, 76),
        (1, 2, 3, 4, 5),
        ("is {} years old", "is not {} years old"),
        "is younger than",
        "is older than",
        "is exactly {} year(s) younger than",
        "is exactly {} year(s) older than",
    ),
    "Score": _create_scale(
        range(80, 141),
        (2, 3, 4, 5),
        ("scored {} points", "did not score {} points"),
        "scored fewer points than",
        "scored more points than",
        "scored exactly {} point(s) less than",
        "scored exactly {} point(s) more than",
    ),
    "Height": _create_scale(
        range(150, 200),
        (2, 3, 4, 5),
        ("is {} cm tall", "is not {} cm tall"),
        "is shorter than",
        "is taller than",
        "is exactly {} cm shorter than",
        "is exactly {} cm taller than",
    ),
    "Price": _create_scale(
        range(300, 1000, 10),
        (10, 20, 30, 50),
        ("paid ${}", "did not pay ${}"),
        "paid less than",
        "paid more than",
        "paid exactly ${} less than",
        "paid exactly ${} more than",
    ),
    "Year": _create_scale(
        range(1985, 2025),
        (1, 2, 3, 4),
        ("moved to town in {}", "did not move to town in {}"),
        "moved to town before",
        "moved to town after",
        "moved to town exactly {} year(s) before",
        "moved to town exactly {} year(s) after",
    ),
}

GRAMMARS = CATEGORIES | {name: scale.grammar for name, scale in SCALES.items()}

_TRAITS = {
    "owns": "a telescope, a kite, a hammock, a typewriter, a canoe, a sundial, a trampoline, "
    "a gramophone, an hourglass, an umbrella",
    "collects": "stamps, coins, postcards, seashells, fossils, teapots, maps, marbles, buttons, "
    "autographs",
    "is afraid of": "heights, thunder, spiders, clowns, elevators, wasps, tunnels, ghosts, "
    "mirrors, crowds",
    "once visited": "a volcano, a lighthouse, a glacier, a windmill, a desert, a monastery, "
    "a vineyard, a canyon, an observatory, an aquarium",
    "often loses": "keys, gloves, pens, tickets, socks, scarves, receipts, bets, arguments, "
    "bookmarks",
}
TRAITS_BY_VERB = tuple(
    tuple(f"{verb} {noun}" for noun in nouns.split(", ")) for verb, nouns in _TRAITS.items()
)
TRAITS = tuple(trait for verb_traits in TRAITS_BY_VERB for trait in verb_traits)
"""The predicates of distractor sentences. None mentions a category's value."""
