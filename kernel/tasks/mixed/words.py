"""English word forms, from lemminflect's dictionary."""

from functools import cache

PREPOSITIONS = frozenset(
    "about after against as at before beside by for from in into near of on onto over through to under with".split()  # noqa: SIM905
)


@cache
def lemma(word: str, part: str) -> str | None:
    """Return the word's dictionary form as a "NOUN" or a "VERB", or None if it is not one."""
    import lemminflect  # a second to load

    prefix, hyphen, own = word.rpartition("-")
    return next((prefix + hyphen + each for each in lemminflect.getAllLemmas(own).get(part, ())), None)


@cache
def is_known(word: str) -> bool:
    import lemminflect

    return bool(lemminflect.getAllLemmas(word))


@cache
def form(word: str, tag: str) -> str:
    """Inflect a dictionary form. The tags are the Penn Treebank's, such as NNS, VBZ, VBD and VBN."""
    import lemminflect

    prefix, hyphen, own = word.rpartition("-")
    return prefix + hyphen + str(next(iter(lemminflect.getInflection(own, tag) if own else ()), own))


def has_form(word: str, *tags: str) -> bool:
    return (verb := lemma(word, "VERB")) is not None and any(form(verb, tag) == word for tag in tags)


def is_noun(word: str) -> bool:
    """A word that no dictionary has, such as an abbreviation, is taken for a noun."""
    return word not in PREPOSITIONS and (lemma(word, "NOUN") is not None or not is_known(word))


def _with_head(noun: str, change: object) -> str:
    """The head of "place of birth" is "place", and that of "release year" is "year"."""
    before, of, after = noun.partition(" of ")
    *first, head = before.split()
    single = lemma(head, "NOUN") or head
    return " ".join([*first, form(single, "NNS") if change and single.isalpha() else single]) + of + after


def singular(noun: str) -> str:
    return _with_head(noun, False)


def plural(noun: str) -> str:
    return _with_head(noun, True)


def with_article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"


def doer_of(verb: str) -> str | None:
    """Return the noun for one who does it, such as "director" for "direct", if the dictionary has one."""
    stem = form(verb, "VBG").removesuffix("ing")
    return next((each for each in (stem + "or", stem + "er") if lemma(each, "NOUN") == each), None)


def deed_of(doer: str) -> str | None:
    """Return the verb behind such a noun."""
    stems = [doer[:-2], doer[:-1], doer[:-3]] if doer.endswith(("er", "or")) else []
    return next(
        (each for each in stems if len(each) > 2 and lemma(each, "VERB") == each and doer_of(each) == doer), None
    )
