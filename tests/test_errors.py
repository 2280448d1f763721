import pytest

import gallae


def test_a_warning_names_the_line_of_the_caller():
    with pytest.warns(gallae.GallaeWarning, match="no label") as caught:
        gallae.train(["late parcel", "my refund", "lost"] * 6, ["parcel", "refund", ""] * 6)
    assert {warning.filename for warning in caught} == {__file__}
