"""English words that take a full stop, in lower case and without it."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TITLES = _words(
    "mr mrs ms messrs mme mlle dr prof rev hon gov sen rep pres gen col maj capt lt sgt cpl pvt "
    "adm cmdr supt insp mt"
)
# These always have something after them, so they never end a sentence.
LEADING = TITLES | _words("e.g i.e cf vs viz approx attn")
# These are abbreviations before a number, and ordinary words elsewhere.
NUMBERED = _words("no nos n° p pp pg fig figs art ch sec vol op ex eq para ver ext tel mar apr")
# These may end a sentence, and then the same full stop serves twice.
TRAILING = _words(
    "etc al inc ltd co corp llc bros jr sr esq st ave blvd rd hwy apt ste dept univ assn govt "
    "jan feb jun jul aug sep sept oct nov dec mon tue tues thu thur thurs fri "
    "ft lb lbs oz hr hrs mins yr yrs sq est misc acct qty ph.d calif fla"
)
# Words that are capitalised only because they open a sentence.
OPENERS = _words(
    "a an the this that these those there here i you he she it we they my your his her its our "
    "their what when where which who why how is are was were do does did can could would should "
    "have has had but and or so yet if as in on at for from with by to after before although "
    "because while since however then now also still some many most all both each every no not "
    "please thanks thank let yes one"
)
