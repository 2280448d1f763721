"""English lemmas from a word and its tag: exceptions, then rules keyed by suffix, both learnt."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

# No treebank of modest size holds every irregular form. Each group is a lemma, then its forms.
_VERBS = """
arise arose arisen, awake awoke awoken, bear bore borne, beat beaten, become became,
begin began begun, bend bent, bind bound, bite bit bitten, bleed bled, blow blew blown,
break broke broken, breed bred, bring brought, build built, burn burnt, buy bought, catch caught,
choose chose chosen, cling clung, come came, creep crept, deal dealt, dig dug, dive dove,
do did done, draw drew drawn, dream dreamt, drink drank drunk, drive drove driven, dwell dwelt,
eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought, find found, flee fled,
fling flung, fly flew flown, forbid forbade forbidden, forget forgot forgotten,
forsake forsook forsaken, freeze froze frozen, get got gotten, give gave given, go went gone,
grind ground, grow grew grown, hang hung, hear heard, hide hid hidden, hold held, keep kept,
kneel knelt, know knew known, lay laid, lead led, leap leapt, learn learnt, leave left, lend lent,
lie lay lain, light lit, lose lost, make made, mean meant, meet met, pay paid, prove proven,
ride rode ridden, ring rang rung, rise rose risen, run ran, say said, see saw seen, seek sought,
sell sold, send sent, sew sewn, shake shook shaken, shine shone, shoot shot, show shown,
shrink shrank shrunk, sing sang sung, sink sank sunk, sit sat, slay slew slain, sleep slept,
slide slid, sling slung, sneak snuck, sow sown, speak spoke spoken, speed sped, spell spelt,
spend spent, spill spilt, spin spun, spit spat, spring sprang sprung, stand stood,
steal stole stolen, stick stuck, sting stung, stink stank stunk, stride strode,
strike struck stricken, string strung, strive strove striven, swear swore sworn, sweep swept,
swell swollen, swim swam swum, swing swung, take took taken, teach taught, tear tore torn,
tell told, think thought, throw threw thrown, tread trod trodden, wake woke woken, wear wore worn,
weave wove woven, weep wept, win won, wind wound, wring wrung, write wrote written,
bet bet, bid bid, burst burst, cast cast, cost cost, cut cut, hit hit, hurt hurt, let let, put put,
quit quit, read read, set set, shed shed, shut shut, split split, spread spread, thrust thrust
"""
_NOUNS = """
alumnus alumni, appendix appendices, axis axes, bacterium bacteria, cactus cacti, calf calves,
child children, corpus corpora, criterion criteria, diagnosis diagnoses, elf elves, foot feet,
fungus fungi, goose geese, half halves, hoof hooves, hypothesis hypotheses, index indices,
knife knives, leaf leaves, life lives, loaf loaves, louse lice, matrix matrices, mouse mice,
nucleus nuclei, ox oxen, phenomenon phenomena, quiz quizzes, radius radii, scarf scarves,
self selves, shelf shelves, stimulus stimuli, thesis theses, thief thieves, tooth teeth,
vertex vertices, wife wives, wolf wolves, analysis analyses, crisis crises, series series,
species species
"""
_PREFIXES = ("re", "un", "up", "for", "mis", "out", "pre", "fore", "over", "with", "under")


def _table(groups: str) -> dict[str, str]:
    return {form: lemma for lemma, *forms in map(str.split, groups.split(",")) for form in forms}


_PAST, _PLURAL = _table(_VERBS), _table(_NOUNS)


# Forms that are no other word, so that their lemma is the same whatever tag they were given.
_AMBIGUOUS = """
bent bit bore bound broke burnt dove drunk fell felt found ground hung lay led left lent lit lost
rose saw shot slew spat spoke spelt stole sworn thought wound won rung met fed paid lives leaves
axes analyses halves shelves calves diagnoses
"""
_CERTAIN = {form: base for form, base in _PLURAL.items() if form not in _AMBIGUOUS.split()}
_CERTAIN |= {"children": "child", "men": "man", "women": "woman"}
_CERTAIN_PAST = {form: base for form, base in _PAST.items() if form not in _AMBIGUOUS.split()}


def irregular_lemma(word: str, tag: str) -> str | None:
    """The lemma of an irregular plural or past form, also after a prefix, as in overpaid."""
    if tag in ("NNS", "NNPS"):
        return _PLURAL.get(word)
    if tag not in ("VBD", "VBN"):
        return None
    for prefix in ("", *_PREFIXES):
        if word.startswith(prefix) and (base := _PAST.get(word[len(prefix) :])):
            return prefix + base
    return None


LONGEST_SUFFIX = 5
INFLECTED = ("NNS", "NNPS", "VBD", "VBG", "VBN", "VBZ", "JJR", "JJS", "RBR", "RBS")


def family(tag: str) -> str:
    """Tags that inflect alike share their rules."""
    return {"VBN": "VBD", "NNPS": "NNS", "RBR": "JJR", "RBS": "JJS"}.get(tag, tag)


def undo(word: str, edit: str) -> str:
    """Apply an edit such as ``3y``: drop three letters, then add y."""
    return word[: len(word) - int(edit[0])] + edit[1:]


class Lemmatizer:
    """The tables are plain data, as :func:`learn` makes them."""

    def __init__(self, tables: dict[str, Any]) -> None:
        self._exceptions: dict[str, dict[str, str]] = tables["exceptions"]
        self._edits: dict[str, dict[str, list[str]]] = tables["edits"]
        self._verbs = frozenset(tables["verbs"])
        self._known = self._verbs.union(tables["others"])

    def lemma(self, word: str, pos: str, tag: str) -> str:
        lower = word.lower()
        if tag in ("NNP", "NNPS"):
            if tag != "NNPS" or len(lower) != len(word):
                return word
            single = self._base(lower, "NNS")
            return word[: len(single)] if lower.startswith(single) else single.capitalize()
        if tag == "ADD" or pos in ("SYM", "PUNCT"):
            return word
        return self._base(lower, tag)

    def _base(self, word: str, tag: str) -> str:
        if listed := self._exceptions.get(tag, {}).get(word):
            return listed
        return self.by_rule(word, tag)

    def by_rule(self, word: str, tag: str) -> str:
        """The likeliest edit that gives a known lemma, or else the likeliest of all."""
        if tag not in INFLECTED:
            return word
        if irregular := irregular_lemma(word, tag):
            return irregular
        edits = self._edits.get(family(tag), {})
        suffixes = [word[-n:] for n in range(min(LONGEST_SUFFIX, len(word) - 1), 0, -1)]
        likely = [undo(word, edit) for suffix in suffixes for edit in edits.get(suffix, ())]
        likely = [stem.rstrip("'") for stem in likely if len(stem) > 1]
        verbs = [stem for stem in likely if stem != word and stem in self._verbs]
        # English turns nouns into verbs freely, so a lemma of another class is evidence too.
        akin = [stem for stem in likely if stem != word and stem in self._known]
        return ((verbs if tag.startswith("VB") else []) or akin or likely or [word])[0]


@cache
def _bundled() -> Lemmatizer:
    return Lemmatizer(json.loads((files("gallae.tagging") / "lemmas/en.json").read_bytes()))


@lru_cache(maxsize=1 << 16)
def lemma(word: str, pos: str, tag: str, trust_tag: bool = False) -> str:
    """The dictionary form of an English word, given its universal and Penn Treebank tags.

    A tagger that never saw "geese" takes it for a singular, so unless ``trust_tag``, an irregular
    form overrules its tag. Adjectives (a frozen lake) and names keep their form.
    """
    if not trust_tag:
        lower = word.lower()
        if lower in _CERTAIN and (word == lower or not tag.startswith("NNP")):
            return _CERTAIN[lower]
        if word in _CERTAIN_PAST and not tag.startswith(("JJ", "RB")):
            return _CERTAIN_PAST[word]
    return _bundled().lemma(word, pos, tag)


# An edit that fewer distinct words share is an irregularity, and goes among the exceptions.
_FEWEST_WORDS = 4


def _suffix_edits(lemmas: dict[tuple[str, str], str]) -> dict[str, dict[str, list[str]]]:
    """For each family of tags and each suffix, the edits seen with it, commonest first."""
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    inflected = {
        (family(tag), word, lemma.lower())
        for (tag, word), lemma in lemmas.items()
        if tag in INFLECTED and word.isalpha() and not irregular_lemma(word, tag)
    }
    uses: Counter[tuple[str, str]] = Counter()
    for name, word, lemma in sorted(inflected):
        shared = next(n for n in range(len(word), -1, -1) if lemma.startswith(word[:n]))
        dropped = len(word) - shared
        edit = f"{dropped}{lemma[shared:]}"
        uses[name, edit] += 1
        for length in range(max(dropped, 1), min(LONGEST_SUFFIX, len(word)) + 1):
            counts[name, word[-length:]][edit] += 1
    edits: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for (name, suffix), seen in counts.items():
        if regular := [edit for edit, _ in seen.most_common() if uses[name, edit] >= _FEWEST_WORDS]:
            edits[name][suffix] = regular
    return dict(edits)


def learn(words: Iterable[tuple[str, str, str]]) -> dict[str, Any]:
    """Tables for :class:`Lemmatizer` from (word, Penn Treebank tag, lemma) triples."""
    votes: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for word, tag, lemma in words:
        if tag not in ("NNP", "NNPS", "ADD"):
            votes[tag, word.lower()][lemma] += 1
    lemmas = {key: seen.most_common(1)[0][0] for key, seen in votes.items()}
    known: dict[str, set[str]] = defaultdict(set)
    for (tag, _), lemma in lemmas.items():
        if tag[:2] in ("NN", "VB", "JJ") and lemma.isalpha() and len(lemma) > 2:
            known[tag[:2]].add(lemma.lower())
    # Whether -ed or -ing swallowed an e shows in every known verb, inflected in the corpus or not.
    regular: dict[tuple[str, str], str] = {}
    for verb in sorted(known["VB"]):
        if re.search("[^aeiouy]e$|[^aeiouy]{2}$", verb):
            stem = verb.removesuffix("e")
            regular |= {("VBD", stem + "ed"): verb, ("VBG", stem + "ing"): verb}
    tables: dict[str, Any] = {
        "edits": _suffix_edits(regular | lemmas),
        "verbs": sorted(known["VB"]),
        "others": sorted((known["NN"] | known["JJ"]) - known["VB"]),
        "exceptions": {},
    }
    rules = Lemmatizer(tables)
    for (tag, word), lemma in lemmas.items():
        if lemma != rules.by_rule(word, tag):
            tables["exceptions"].setdefault(tag, {})[word] = lemma
    return tables
