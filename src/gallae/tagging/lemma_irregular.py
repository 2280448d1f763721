"""Irregular English forms. No treebank of modest size holds them all."""

# Each group is a lemma, then its irregular forms.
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
