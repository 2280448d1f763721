import pytest

import gallae
from gallae.training import memory


@pytest.mark.parametrize(
    ("given", "size"), [("2GB", 2 * 10**9), ("1.5 gib", 3 << 29), ("800m", 8 * 10**8), (77, 77)]
)
def test_sizes(given, size):
    assert memory.parse_size(given) == size


@pytest.mark.parametrize("given", ["", "0GB", "-1GB", "2XB", "GB", True])
def test_what_is_no_size(given):
    with pytest.raises(gallae.GallaeError, match="such as 2GB"):
        memory.parse_size(given)


def test_a_large_file_is_refused_before_its_end_is_read(cli, tmp_path):
    path = tmp_path / "large.csv"
    rows = "".join(f"{'the parcel came late ' * 9}{n},c{n % 2}\n" for n in range(60_000))
    path.write_text(f'text,label\n{rows}"a quote that never closes', "utf-8")
    done = cli("train", path, "--memory", "300MB", "-o", tmp_path / "m.gallae")
    assert done.status == 2 and "--stream" in done.err and "300MB" in done.err


def test_a_container_s_limit_counts(tmp_path, monkeypatch):
    limit = tmp_path / "memory.max"
    monkeypatch.setattr(memory, "_CONTAINER_LIMITS", [limit])
    texts, labels = ["late parcel", "wrong bill", "lost parcel", "high bill"] * 5, ["a", "b"] * 10
    limit.write_text("max\n")
    assert memory.available_memory() > 50_000_000
    limit.write_text("50000000\n")
    with pytest.raises(gallae.GallaeError, match=r"room for 50MB.*--stream"):
        gallae.train(texts, labels)
    assert gallae.train(texts, labels, memory="1GB").labels == ["a", "b"]


def test_a_test_file_too_large_for_the_limit_is_refused(cli, examples, tmp_path):
    (tmp_path / "test.csv").write_text("text,label\n" + "the parcel came late,a\n" * 400_000)
    words = ["--stream", "--memory", "700MB", "--test", tmp_path / "test.csv"]
    done = cli("train", examples / "support_en.csv", "-o", tmp_path / "m.gallae", *words)
    assert done.status == 2 and "is read whole" in done.err
