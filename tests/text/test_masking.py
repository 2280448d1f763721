import pytest

from gallae.text.masking import FILLER, mask

HIDDEN = {
    "tel": [
        *("010-1234-5678", "01012345678", "010 1234 5678", "010.1234.5678", "010 - 1234 - 5678"),
        *("02-123-4567", "(02) 123-4567", "031)123-4567", "0505-123-4567", "1588-0000"),
        *("+82-10-1234-5678", "+82 (0)10 1234 5678", "+1 (202) 555-0143", "+442079460000"),
        *("(202) 555-0143", "202-555-0143", "202.555.0143", "1-202-555-0143", "2025550143"),
        *("０１０－１２３４－５６７８", "010–1234–5678"),
    ],
    "card": ["4111 1111 1111 1111", "4111-1111-1111-1111", "4111111111111111", "3782 822463 10005"],
    "rrn": ["900101-1234567", "9001011234567", "900101 - 1234567", "900101-1******"],
    "mail": ["a.b+c@example.com", "X_Y@mail.example.co.kr"],
}


@pytest.mark.parametrize(("kind", "secret"), [(k, s) for k, all in HIDDEN.items() for s in all])
@pytest.mark.parametrize("frame", ["{}", "연락처는{}입니다.", "Use {}, please."])
def test_private_strings_become_placeholders_of_the_same_length(kind, secret, frame):
    masked = mask(frame.format(secret))
    assert masked.replace(FILLER, "") == frame.format(f"<{kind}>")
    assert len(masked) == len(frame.format(secret))
    assert mask(masked) == masked


@pytest.mark.parametrize("text", ["2024-03-15 14:30", "39,000원 12개", "v1.2.3 @home", "1,250,000"])
def test_dates_and_amounts_stay(text):
    assert mask(text) == text


@pytest.mark.parametrize("unit", ["1", "a", "a@", "1 ", "+1", "a.", "0-"])
def test_long_repeats_finish(unit):
    assert len(mask(unit * 200_000)) == 200_000 * len(unit)
