"""Stop words: a list for English, one for Korean, or the user's own."""

from collections.abc import Iterable

from gallae.runtime.errors import GallaeValueError
from gallae.text.normalize import normalize_text

# Negations are in neither list, since they often decide a label.
_ENGLISH = """
a about above after again all also am an and any are as at be because been before being below
between both but by can could d did do does doing down during each for from further had has have
having he her here hers herself him himself his how i if in into is it its itself just ll m may me
might must my myself of off on once or other our ours ourselves out over own re s same shall she
should so some such than that the their theirs them themselves then there these they this those
through to under until up us ve was we were what when where which while who whom whose why will
with would you your yours yourself yourselves
"""
_KOREAN = """
이 가 은 는 을 를 의 에 에서 에게 께 께서 한테 로 으로 와 과 랑 이랑 도 만 부터 까지 보다
처럼 이나 나 요 그 저 것 거 수 등 및 들 때 중 데 바 뿐 이것 그것 저것 이거 그거 저거 여기
거기 저기 이런 그런 저런 어떤 내 내가 나는 제 제가 저는 저희 우리 너 그리고 그러나 그런데 근데
그래서 그러면 그럼 하지만 또 또는 또한 혹은 즉 좀 하다 한다 하는 하고 해서 했다 합니다 있다
있는 있습니다 이다 입니다 되다 된다 되는 대한 대해 위해
"""
LISTS = {"english": _ENGLISH, "korean": _KOREAN, "both": _ENGLISH + _KOREAN}


def stop_word_list(setting: str | Iterable[str] | None, lowercase: bool = True) -> tuple[str, ...]:
    """The words that a setting names, normalised like the texts."""
    if setting is None:
        return ()
    if isinstance(setting, str) and setting.lower() in LISTS:
        words = LISTS[setting.lower()].split()
    else:
        words = list(setting) if isinstance(setting, Iterable) else []
        if (
            isinstance(setting, str)
            or not isinstance(setting, Iterable)
            or {*map(type, words)} - {str}
        ):
            raise GallaeValueError(
                f"stop_words is {setting!r:.80}. Give english, korean, both, or a list of words."
            )
    return tuple(sorted({normalize_text(word, lowercase) for word in words} - {""}))
