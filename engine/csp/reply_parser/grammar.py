"""A regular grammar over word roles for the sentences that state a step. It uses no puzzle.

A line is split into *parts* at full stops and at words such as "so". A part that matches one of
the patterns below makes *claims*, and any other makes none.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from engine.csp.reply_parser import word_roles
from engine.csp.reply_parser.word_roles import (
    FIRST_CITATION,
    FIRST_ITEM,
    MAX_PLACEHOLDERS,
    encode_roles,
)

HE_OR_SHE, IT = -1, -2
"""Mention indices that stand for a subject named earlier in the line."""
MAX_PART_WORDS, MAX_COMMAS_TRIED = 400, 4


class Claim(NamedTuple):
    """A claim that each subject is, or is not, paired with each object. Mentions count from 0."""

    subjects: tuple[int, ...]
    objects: tuple[int, ...]
    same: bool
    of_one_category: bool = False
    """Whether its objects must share a category, as in "does not have the cat and dog"."""


class Part(NamedTuple):
    claims: tuple[Claim, ...]
    citations: tuple[int, ...]
    concludes: bool
    assumes: bool
    refutes: bool


def _compile_pattern(pattern: str) -> re.Pattern[str]:
    """Compile `pattern`, where M is a mention, C a citation, and other letters are roles."""
    for letter, first in (("M", FIRST_ITEM), ("C", FIRST_CITATION)):
        pattern = pattern.replace(letter, f"[{chr(first)}-{chr(first + MAX_PLACEHOLDERS - 1)}]")
    return re.compile(pattern)


_MENTION, _CITATION = _compile_pattern("M"), _compile_pattern("C")
_ASIDE = re.compile(r"\(([^()]*+)(?:\)|$)")
_RETRACTION = _compile_pattern(r"[ftoV]*+(?:[NX]$|\|[ftoV]*+M)")
_BREAK = re.compile(r"(?=[.SA])")
_OPENS_WITH_REASON = re.compile(r"[ftoVB,&-]*+[Ra]")
_REASON = re.compile("[RO]")
_DASH = re.compile("[-a]")
# An unknown word is safe where it can only be a noun: "the diplomat", "the red scarf".
_NOUN = _compile_pattern(r"(?<=t)U(?!o)|(?<=tM)U(?=[VN]|$)")
# As in "..., and the tall one has the dog", whose subject is no item and not the last one.
_UNNAMED_SUBJECT = _compile_pattern(r"&f*+t[ftU]*+[VN][ftoVN]*+Mf*+(?=$|[,&B])")
_ONLY_ONE_CAN = re.compile(r"^([^Ny]*+y[^Nm]*+)m")
_SIMPLIFICATIONS = [
    (re.compile(r"[ftoya]++|(?<=.)P"), ""),
    (re.compile(r"^[-A,&B]++|[-,&]++$"), ""),
    (re.compile(r"[-AV]++"), "V"),
    (re.compile(r",++"), ","),
    (re.compile(r"V?([NXE=#])V?"), r"\1"),
    (re.compile(r"(?<=N)I|I$"), ""),
    (_compile_pattern(r"^T(?=X|V?MV?M)"), ""),
    (_compile_pattern(r"(?<=M)=(?=M)"), "V"),
    (_compile_pattern(r"(?:(?<=M)#|(?<=N)=)(?=M)"), "N"),
    (_compile_pattern(r"NN(?=M)"), "N"),
]

_GROUP = r"M(?:(?:,M)*+,?[&|]M(?:\|M)*+)?"
_LISTED = r"M(?:,M)*+(?:,?[&|]M(?:\|M)*+)?"
_RULED_OUT = [
    _compile_pattern(rf"X({_GROUP})V?({_LISTED})"),
    _compile_pattern(rf"({_GROUP})X({_LISTED})"),
    _compile_pattern(rf"({_GROUP})V?({_LISTED})X"),
    _compile_pattern(r"E(M(?:,?[,|&]M)++)V(M)"),
    _compile_pattern(rf"(M(?:,M)*+,?&M)N({_LISTED})"),
]
_ONE_PERSON = _compile_pattern(r"(M)&(M)(N?)=")
_ALL_DIFFERENT = _compile_pattern(r"M(?:,M)*+,?&M#")
_ENDS = r"(?=$|[,&B])"
_SUBJECT = _compile_pattern(r"V?(M|[PT])(?=[VNE]|M)")
_HAS = _compile_pattern(rf"V?(M)(?:V$|{_ENDS})")
_HAS_NOT = _compile_pattern(rf"[NE](M(?:,V?M)*(?:,?\|[VN]?M)+|M(?:,M)*(?:,?&M)?){_ENDS}")
_JOIN = re.compile(r",?[&B]|,")


@lru_cache(maxsize=4096)  # with placeholders for items, most lines of a proof are identical
def parse_parts(text: str) -> tuple[Part, ...]:
    """Return the parts of the line `text`, in which mentions and citations are placeholders."""
    roles = encode_roles(text)
    for _ in range(2):  # an aside may hold another
        roles = _ASIDE.sub(_reduce_aside, roles)
    parts = []
    for piece in _split_parts(roles):
        body, mentions = _CITATION.sub("", piece.lstrip(".SA")), _get_mention_indices(piece)
        concludes = piece[0] in (word_roles.SO, word_roles.ARROW)
        parts.append(
            Part(
                _parse_part(body, concludes) if mentions and len(body) <= MAX_PART_WORDS else (),
                tuple(ord(code) - FIRST_CITATION for code in _CITATION.findall(piece)),
                concludes,
                assumes=word_roles.SUPPOSE in body,
                refutes=word_roles.CONTRADICTION in body
                or body.strip("fVT,") == word_roles.RULED_OUT,
            )
        )
    return tuple(parts)


def _reduce_aside(aside: re.Match[str]) -> str:
    return "".join(_CITATION.findall(aside[1])) + word_roles.DOUBT * _is_hedge(aside[1])


def _is_hedge(remark: str) -> bool:
    """Return whether `remark` retracts the claim before it, as opposed to giving its reason."""
    if word_roles.DOUBT in remark or "?" in remark or _RETRACTION.match(remark):
        return True
    assumes, refutes = word_roles.SUPPOSE in remark, word_roles.CONTRADICTION in remark
    if word_roles.OTHERWISE in remark or assumes == refutes:
        return False
    return not (_MENTION.search(remark) and (refutes or _CITATION.search(remark)))


def _split_parts(roles: str) -> list[str]:
    """Split `roles` into parts. An arrow splits only between claims: `Ann -> cat` is one claim."""
    pieces: list[str] = []
    for piece in filter(None, _BREAK.split(roles)):
        if pieces and piece[0] == word_roles.ARROW and len(_MENTION.findall(pieces[-1][-20:])) == 1:
            pieces[-1] += piece
        else:
            pieces.append(piece)
    return pieces


def _get_mention_indices(roles: str) -> tuple[int, ...]:
    return tuple(ord(code) - FIRST_ITEM for code in _MENTION.findall(roles))


def _parse_part(part: str, concludes: bool) -> tuple[Claim, ...]:
    """Return the claims of `part`, without the reasons that precede or follow them."""
    if _OPENS_WITH_REASON.match(part):
        endings = [part[comma.end() :] for comma in re.finditer(",(?![&|])", part)]
        suffixes = reversed(endings[-MAX_COMMAS_TRIED:]) if word_roles.SUPPOSE not in part else ()
        return next(filter(None, map(_parse_assertion, suffixes)), ())
    claim = _REASON.split(part, maxsplit=1)[0]
    if (
        concludes
        and len(_get_mention_indices(claim)) == 1
        and claim.lstrip("fo,")[:1] in ("V", "N")
    ):
        claim = word_roles.HE_OR_SHE + claim
    if claims := _parse_assertion(claim):
        return claims
    items = list(_MENTION.finditer(claim))
    dash = _DASH.search(claim, items[1].end()) if len(items) > 1 else None
    return (
        _parse_assertion(claim[: dash.start()])
        if dash and not _is_hedge(claim[dash.end() :])
        else ()
    )


def _parse_assertion(roles: str) -> tuple[Claim, ...]:
    if _UNNAMED_SUBJECT.search(roles):
        return ()
    roles = _ONLY_ONE_CAN.sub(r"\1", _NOUN.sub("", roles)).lstrip("fto,-")
    if word_roles.UNKNOWN in roles or word_roles.DOUBT in roles:
        return ()
    for pattern, replacement in _SIMPLIFICATIONS:
        roles = pattern.sub(replacement, roles)
    if claims := _parse_clauses(roles):
        return claims
    roles = roles.lstrip("V,")
    for pattern in _RULED_OUT:
        if match := pattern.fullmatch(roles):
            return (
                Claim(
                    _get_mention_indices(match[1]),
                    _get_mention_indices(match[2]),
                    False,
                    "&" in match[2],
                ),
            )
    if match := _ONE_PERSON.fullmatch(roles):
        return (
            Claim(_get_mention_indices(match[1]), _get_mention_indices(match[2]), not match[3]),
        )
    items = _get_mention_indices(roles) if _ALL_DIFFERENT.fullmatch(roles) else ()
    return tuple(Claim((item,), items[n + 1 :], False) for n, item in enumerate(items[:-1]))


def _parse_clauses(roles: str) -> tuple[Claim, ...]:
    """Parse the clauses of `roles`, joined by commas, "and" or "but".

    An omitted subject is inherited.
    """
    claims: list[Claim] = []
    subject: tuple[int, ...] = ()
    index, may_affirm = 0, True
    while True:
        if named := _SUBJECT.match(roles, index):
            pronouns = {word_roles.HE_OR_SHE: (HE_OR_SHE,), word_roles.IT: (IT,)}
            subject, index, may_affirm = (
                pronouns.get(named[1], _get_mention_indices(named[1])),
                named.end(),
                True,
            )
        negated = _HAS_NOT.match(roles, index)
        match = negated or (may_affirm and _HAS.match(roles, index))
        if not (subject and match):
            return ()
        claims.append(Claim(subject, _get_mention_indices(match[1]), not negated, "&" in match[1]))
        if match.end() == len(roles):
            return tuple(claims)
        if not (join := _JOIN.match(roles, match.end())):
            return ()
        index = join.end()
        # After a denial, a bare value may be one more that is negated.
        may_affirm = (
            not negated or join[0][-1] == word_roles.BUT or roles.startswith("&V", index - 1)
        )
