"""A language model's proposals for the names of ``discover``'s groups."""

import json

import polars as pl
import pytest

import gallae

NAMES = ["Late parcels", "=Card <script>x</script>", "Refunds (73% of rows)"]


@pytest.fixture
def namer(serve):
    def answer(_):
        name = NAMES[next(numbers) % len(NAMES)]
        return {"name": name, "description": "Texts of\x1b one kind. They are 73% of all."}

    numbers = iter(range(1000))
    return serve(answer)


def test_proposals_wait_to_be_accepted_and_stay_text_without_figures(cli, namer, sheet, tmp_path):
    words = ["discover", sheet, "--groups", 3, *namer.flags, "-o", "groups.csv", "--overwrite"]
    groups = json.loads(cli(*words, "--json", "--report", "groups.html").out)["groups"]
    proposals = [x["proposal"] for x in groups if x["proposal"]]
    assert {x["name"] for x in proposals} == {"Late parcels", "=Card <script x</script"}
    assert {x["description"] for x in proposals} == {"Texts of one kind."}
    page = (tmp_path / "groups.html").read_text("utf-8")
    assert "Late parcels" in page and "Card &lt;script" in page and "Card <script" not in page
    assert set(pl.read_csv("groups.csv")["group"]) == {x["name"] for x in groups}
    assert "Late parcels" not in {x["name"] for x in groups}

    assert "Late parcels" in cli(*words, "--accept-names").out
    assert {"Late parcels", "'=Card <script x</script"} < set(pl.read_csv("groups.csv")["group"])
    assert len(namer.bodies) == 3


def test_only_so_many_masked_texts_are_sent(namer, tickets):
    texts = [f"{text} Call 010-2345-6789." for text in tickets.texts]
    found = gallae.discover(texts, 2, mask=False, llm_rows=6, **namer.keywords)
    assert [len(json.loads(text)["texts"]) for text in namer.texts] == [3, 3]
    assert "2345" not in str(namer.bodies) and "2345" in str(found.examples)


def test_a_dead_server_leaves_the_groups_their_own_names(namer, tickets):
    namer.stop()
    with pytest.warns(gallae.GallaeWarning, match="can't be reached"):
        found = gallae.discover(tickets.texts, 3, accept_names=True, **namer.keywords)
    assert found.names == gallae.discover(tickets.texts, 3).names
