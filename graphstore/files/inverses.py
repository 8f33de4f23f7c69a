"""This module finds words for reading an imported relation backwards.

Questions use them, so no two directions may share one.
"""

import re
from collections.abc import Mapping

from graphstore.files.names import spoken

# Each pair is a relation and its inverse. An "is" before the relation is optional.
PAIRS = """is a/includes; isa/includes; is a kind of/includes; is an instance of/has the instance;
instance of/has the instance; subclass of/has subclass; is part of/has part; has part/is part of; hypernym/hyponym;
hyponym/hypernym; is narrower than/is broader than; instance hypernym/instance hyponym; member meronym/member holonym;
links to/is linked from; depends on/is needed by; consists of/makes up; made of/is the material of;
made from/is used to make; located in/is the location of; located at/is the location of; occurs in/is the site of;
lives in/is home to; born in/is the birthplace of; died in/is the place of death of; works for/employs;
works at/employs; works in/is the workplace of; educated at/educated; studied at/educated; belongs to/includes;
acted in/starred; starred actors/starred in; starring/starred in; starred in/starred; directed by/directed;
written by/wrote; knows/is known by; eats/is eaten by; writes/is written by; makes/is made by; builds/is built by;
binds/is bound by; teaches/is taught by; leads/is led by; feeds/is fed by; sells/is sold by; buys/is bought by;
speaks/is spoken by; holds/is held by; drives/is driven by; runs/is run by; carries out/is carried out by;
won/was won by; leads to/results from; results in/results from; derived from/gives rise to; based on/is the basis of;
used for/is a use of; capable of/can be done by; expressed in/expresses; participates in/has the participant;
involved in/involves; children/is a child of; award received/was awarded to; wrote/was written by;
named after/gave its name to; at location/is the location of; plays for/has the player;
member of sports team/has the player; position held/is held by; languages spoken/is spoken by;
notable work/is a notable work of; founded in/saw the founding of; released in/saw the release of;
headquartered in/is the headquarters of; contained in/contains; included in/includes; used in/uses;
found in/is the site of; also see/is referred to by; see also/is referred to by; motivated by goal/motivates;
causes desire/is a desire caused by; receives action/can be done to; defined as/is the definition of;
known as/is a name of; known for/made famous; has/belongs to; has a/belongs to"""
KNOWN = {a: b for pair in PAIRS.split(";") for a, b in [" ".join(pair.split()).split("/")]}
# These verbs take -ed. They are listed because no rule tells "treats" from "friends".
REGULAR = """acquire activate affect analyze block border call cause cite complicate connect contain control create
decrease define depict describe desire develop diagnose direct discover disrupt employ enable encode entail exhibit
express follow fund hate help import include increase indicate influence inhibit interconnect invent involve like love
manage measure mention offer own perform play practice precede present prevent produce provide publish receive
recommend reduce reference regulate replace require serve support surround target treat use visit"""
PASSIVE = {
    verb + ("es" if verb.endswith(("sh", "ss")) else "s"): f"{verb.removesuffix('e')}{'l' * verb.endswith('ol')}ed"
    for verb in REGULAR.split()
}
ACTIVE = {participle: verb for verb, participle in PASSIVE.items()}
# These are nouns, as are the words that NOUN_ENDINGS finds. No rule tells "genre" from "ignore".
NOUNS = """actor address album antonym area artist author award birthplace brand brother capital carrier category cause
child citizenship city class code color colour composer continent country creator currency date daughter designer
developer director editor effect employer enzyme father field form founder friend gender genre group head headquarters
husband industry ingredient keyword label language leader league location manufacturer member meronym mother name
neighbor neighbour nickname owner parent partner party performer place predecessor producer publisher rating region
religion residence role score sibling sister son sport spouse state studio subject successor symptom synonym tag target
team title topic transporter type venue website wife writer year"""
NOUN_ENDINGS = re.compile(r"\w{3,}([st]ion|ity|ship|ness|ism|ology)")
MUTUAL = re.compile(
    r"(is )?((\w+ )*(interacts?|associated|correlate[sd]|co-?occurs|coexists|collaborates|competes|works|friends|"
    r"shares borders?|connected|synergistic|affiliated|overlaps) with|(\w+ly )?(related|similar|adjacent|connected|"
    r"married|equivalent|close|next|linked|affiliated) to|(located )?near|married|"
    r"same as|(distinct|different) from|disjoint (from|with)|resembles)"
)
FALLBACKS = ("(in reverse)", "(backwards)")
PREPOSITIONS = ("of", "in", "at", "on", "to", "by", "for", "from", "with", "into", "as")


def _as_noun(phrase: str) -> str | None:
    """Return "the place of birth" or "a parent" for a noun phrase, and None for anything that may not be one."""
    words = phrase.split()
    *before, noun = phrase.partition(" of ")[0].split() or [""]
    is_noun = {*NOUNS.split()}.__contains__
    if not {*PREPOSITIONS, "is", "was", "are", "can", "not"}.isdisjoint([*before, words[-1]]):
        return None
    if (
        len(words) > 1 and re.fullmatch(r"\w+([^sui]s|ed)", words[0]) and not is_noun(words[0])
    ):  # It starts with a verb.
        return None
    if is_noun(noun) or NOUN_ENDINGS.fullmatch(noun):
        return f"the {phrase}"
    if noun == words[-1] and noun.endswith("s") and is_noun(noun[:-1]):
        return f"{'an' if phrase[0] in 'aeiou' else 'a'} {phrase[:-1]}"
    return None


def _guess(words: str) -> str:
    stem = re.sub(r"^(is|was|are) ", "", words)
    if known := KNOWN.get(words) or KNOWN.get(stem) or KNOWN.get(f"is {words}"):
        return known
    if MUTUAL.fullmatch(words):
        return f"also {stem}" if re.match(r"\S+[^ds]s\b", stem) else f"is also {stem}"
    if found := re.fullmatch(r"(\w+ly |)(\w+)", words):
        adverb, verb = found.groups()
        if verb in PASSIVE or re.fullmatch(r"\w{3,}(at|iz)es", verb):
            return f"is {adverb}{PASSIVE.get(verb, verb[:-1] + 'd')} by"
        if re.fullmatch(r"\w{2,}[^e]ed", verb):
            return f"was {words} by"
    if found := re.fullmatch(r"(\w+ed) by", stem):
        return ACTIVE.get(found[1], found[1])
    if found := re.fullmatch(r"has (?:an? |the )?(.+)", words):
        return "" if found[1].split()[-1] in PREPOSITIONS else f"is {_as_noun(found[1]) or 'the ' + found[1]} of"
    if found := re.fullmatch(r"(?:an? |the )?(?!\w*[^sui]s )(.+) of", stem):  # It does not start with a verb.
        return f"has {found[1]}"
    noun = _as_noun(words.removeprefix("in "))
    return f"is {noun} of" if noun else ""


def inverses(names: list[str], given: Mapping[str, str]) -> dict[str, str]:
    """Return each name's given wording, or else plain English where that is safe, or else "NAME (in reverse)"."""
    found = {name: given[name] for name in names if name in given}
    taken = {*names, *map(spoken, names), *found.values()}
    known = set(names)
    for name in sorted(known - set(found)):
        words = spoken(name)
        guess = _guess(words.lower()) if words.strip() else ""
        also = guess and (guess.replace("is ", "is also ", 1) if guess.startswith("is ") else f"also {guess}")
        choices = (guess, also * ("also" not in guess), f"{words if words in known else name} {FALLBACKS[0]}")
        found[name] = next((each for each in choices if each and each not in taken), f"{name} {FALLBACKS[1]}")
        taken.add(found[name])
    return found
