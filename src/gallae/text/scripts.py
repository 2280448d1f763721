"""Character classes, as pieces of regular expressions."""

HANGUL = "가-힣ㄱ-ㅣ\u1100-\u11ff"
LATIN = "A-Za-zÀ-ÖØ-öø-ɏ"
MARKS = "\u0300-\u036f\u0900-\u0903\u093a-\u094f\u0e31\u0e34-\u0e3a\u0e47-\u0e4e\u3099\u309a"
PICTURES = (
    "\u231a-\u23ff\u25fb-\u25fe\u2600-\u27bf\u2b05-\u2b55\U0001f000-\U0001f1e5\U0001f200-\U0001faff"
)

_MODIFIERS = "[\ufe0e\ufe0f\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]*+"
EMOJI = (
    "[\U0001f1e6-\U0001f1ff]{2}|[0-9#*]\ufe0f?\u20e3"
    rf"|(?:[{PICTURES}]|[^\w\s](?=\ufe0f)){_MODIFIERS}(?:\u200d[{PICTURES}]{_MODIFIERS})*+"
)
