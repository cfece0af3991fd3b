"""The vocabulary of a step. Each word or phrase has one role, encoded as one character.

A word that is not here is `UNKNOWN`, and a claim that contains one is ignored.
"""

import re

ITEM, CITATION = "@", "\u00a7"
"""The placeholders for a mention and for a citation in a sentence's text."""

VERB, NOT, RULED_OUT, NEITHER, EITHER, BUT = "VNXEIB"
SO, ARROW, BECAUSE, AS = "SARa"
SUPPOSE, CONTRADICTION, OTHERWISE, DOUBT, MODAL, ONLY = "HKODmy"
HE_OR_SHE, IT, ONE_PERSON, TWO_PEOPLE = "PT=#"
ARTICLE, OF, FILLER, COMPARES, UNKNOWN = "tofcU"

_VERBS = """
    adopt arrive assign associate attend begin belong book born borrow bring build buy call carry
    charge choose collect come complete cook correspond cost cover depart direct do draw drink
    drive earn eat employ end enjoy enter favor feature feed fill finish fit fly get give go grow
    hail hire hold include involve keep last launch learn like link listen live locate love
    make map match measure move name occupy open order own paint pair pay perform pick place plant
    play practice prefer present produce publish purchase put raise read receive release rent
    reside ride run sail schedule score see select sell send serve set sit smoke speak spend stand
    start stay study take teach tie travel use visit watch wear weigh win work write
"""
_ROLES = {
    VERB: """is, are, was, were, be, been, being, has, have, had, having, did, must, will, shall,
        needs, has to, have to, began, bought, brought, built, came, chose, chosen, drank, drove,
        driven, ate, eaten, flew, gave, given to, got, grew, grown, held, kept, made, paid, ran,
        rode, sat, sold, sent, spoke, spoken, spent, stood, taken, took, taught, went, wore, worn,
        won, wrote, written, left with, left for, forced, =, \u2194, < - >, leftrightarrow""",
    NOT: """not, no, cannot, can not, could not, never, without, lacks, \u00ac,
        is incompatible with""",
    RULED_OUT: """rules out, rule out, ruled out, can be ruled out, exclude, excludes, excluded,
        can be excluded, eliminate, eliminates, eliminated, can be eliminated, forbids, forbidden,
        prevents, precludes, prohibits, disallows, cross out, crosses out, crossed out, false,
        untrue, not true, not the case, impossible, not possible, not an option, no way,
        not a candidate, not a possibility""",
    NEITHER: "neither, none of",
    EITHER: "either",
    BUT: "but, while, whereas",
    "&": "and, &, +, as well as",
    "|": "or, nor, /",
    "-": "-, \u2014, |, :",
    ".": "., ;, !",
    "(": "(, [",
    ")": "), ]",
    "?": "?",
    SO: """so, therefore, thus, hence, consequently, implies, implying, means, meaning, leaving,
        leaves, forcing, forces, it follows, conclusion, \u2234""",
    ARROW: "\u2192, \u21d2, \u27f9, - >, - - >, = >, rightarrow",
    BECAUSE: "because, since, given, due to, reason, justification, \u2190, < -",
    AS: "as",
    SUPPOSE: """if, suppose, supposing, supposition, assume, assuming, assumed, assumption, try,
        trying, hypothesis, hypothetically, case, unless, let ' s say, what if""",
    CONTRADICTION: """contradiction, contradicts, contradicting, contradictory, conflict, conflicts,
        conflicting, clash, clashes, violates, violating, violated, fails, fail, breaks, break,
        wrong, invalid, incorrect, inconsistent, which is impossible, this is impossible,
        that is impossible, \u2717, \u274c, \u22a5""",
    OTHERWISE: "otherwise, or else, if not, by contradiction, by cases, case analysis",
    DOUBT: """maybe, perhaps, possibly, probably, likely, unlikely, presumably, guess, guessing,
        tentative, tentatively, unsure, not sure, uncertain, unconfirmed, wait, retracted,
        a candidate, a possibility, an option""",
    MODAL: "can, could, may, might, would, should",
    ONLY: "only",
    HE_OR_SHE: "he, she, his, her",
    IT: "it, they, their, that person, this person",
    ONE_PERSON: "together, the same, the same as, the same person as, the same house as",
    TWO_PEOPLE: "different, distinct, separate, differs, differ",
    ARTICLE: "the, a, an",
    OF: "of, to, that",
    COMPARES: """left, right, next, opposite, neighbor, neighbour, before, after, later, latter,
        better, houses, lives by, live by, not only, not necessarily""",
    FILLER: """in, on, at, for, with, by, from, per, via, who, whom, whose, which, what, whoever,
        this, these, those, we, we can, i, us, ca, wo, s, mr, mrs, ms, dr,
        mr ., mrs ., ms ., dr ., about, mentions, indicates, also, too, now, then,
        again, already, still, both, all, each, any, indeed, finally, clearly, definitely,
        similarly, directly, necessarily, actually, correction, true, know, known, says, said,
        states, stated, tells, shows, confirms, confirmed, conclude, deduce, deduced, infer,
        follows, according, based, using, combining, combined, clue, clues, step, steps, earlier,
        house, is it true, only left,
        previous, above, deduction, deductions, elimination, process, exclusion, remaining, remains,
        as an option, as a candidate, as a possibility,
        option, options, possibility, choice, value, the one, only one, one left, option left,
        person, people, persons, man, woman, someone, individual, resident, fan, enthusiast, user,
        favorite, favourite, old, aged, tall, language, music, shirt, clothes,
        ', ", #, $, \\, {, }, >, \u2022, \u2713, \u2714, \u2705""",
}


def _inflect_verb(verb: str) -> tuple[list[str], list[str]]:
    """Return the inflections and the agent nouns of `verb`. Non-words among them have no effect."""
    stems = [verb, verb.removesuffix("e"), verb + verb[-1], re.sub("y$", "i", verb)]
    return (
        [verb, *(stem + ending for stem in stems for ending in ("s", "es", "ed", "ing"))],
        [stem + "er" for stem in stems],
    )


def _build_role_table() -> dict[str, str]:
    roles = {",": ","}
    for forms, agent_nouns in map(_inflect_verb, _VERBS.split()):
        roles |= dict.fromkeys(agent_nouns, FILLER) | dict.fromkeys(forms, VERB)
    for role, phrases in _ROLES.items():
        roles |= dict.fromkeys(re.split(r",\s+", phrases), role)
    return roles


ROLES = _build_role_table()
_PHRASES = sorted((phrase for phrase in ROLES if " " in phrase), key=len, reverse=True)
_PIECE = re.compile(rf"(?:{'|'.join(map(re.escape, _PHRASES))})(?!\S)|\S+")
KNOWN_WORDS = frozenset(word for phrase in ROLES for word in phrase.split())

FIRST_ITEM, FIRST_CITATION, MAX_PLACEHOLDERS = 0x1000, 0x2000, 0x1000


def encode_roles(text: str) -> str:
    """Return a role character for each word or phrase of `text`.

    Mentions and citations are numbered in order.
    """
    next_codes = {ITEM: FIRST_ITEM, CITATION: FIRST_CITATION}
    codes = []
    for piece in _PIECE.findall(text):
        if piece in next_codes:
            codes.append(chr(next_codes[piece]))
            next_codes[piece] += 1
        else:
            codes.append(ROLES.get(piece) or (DOUBT if piece.endswith("ly") else UNKNOWN))
    return "".join(codes)
