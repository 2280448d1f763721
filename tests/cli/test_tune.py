import json

import gallae


def test_a_grid_from_a_file_is_listed_saved_and_resumed(cli, examples, tmp_path):
    data, model = examples / "support_ko.csv", tmp_path / "best.gallae"
    words = "tune", data, "--space", examples / "space.toml", "-o", model, "--search", "grid"
    first = cli(*words, "--trials", 5)
    assert first.status == 0 and "5 of the 20 trials" in first.err
    assert "trial  training  validation  settings" in first.out and "never saw" in first.out

    second = cli(*words, "--json", "--test", data)
    result = json.loads(second.out)
    assert (len(result["trials"]), result["search"]["resumed"]) == (20, 5)
    assert result["validation"]["rows"] + result["search"]["rows"] == result["rows"] == 420
    assert result["test"]["rows"] == 420
    options = gallae.load(model).info()["options"]
    assert {"method": options["method"]} | options["settings"] == result["trials"][0]["settings"]


def test_a_leaderboard_line_repeats_with_set(cli, examples, tmp_path):
    data, space = examples / "support_en.csv", tmp_path / "space.toml"
    space.write_text(
        '[[trial]]\nmethod = "svm"\nanalyzer = ["word", "char"]\nngram_range = [1, 3]\n'
        'class_weight = { billing = 2 }\nstop_words = "none"\nbinary = true\n'
        '[[trial]]\nmethod = "knn"\nk = 1\n'
    )
    done = cli("tune", data, "--space", space, "-o", tmp_path / "tuned.gallae", "--folds", 2)
    method, *settings = done.out.splitlines()[4].split()[3:]
    flags = [word for setting in settings for word in ("--set", setting)]
    assert cli("train", data, "--method", method, *flags, "-o", tmp_path / "m.gallae").status == 0
    texts = gallae.read_documents(examples / "support_en.csv").texts
    asked = [text[:15] for text in texts]
    tuned, trained = (gallae.load(tmp_path / name) for name in ("tuned.gallae", "m.gallae"))
    assert method == "svm" and tuned.predict(asked) == trained.predict(asked)


def test_a_broken_space_file_is_named_with_its_line(cli, examples, tmp_path):
    (space := tmp_path / "space.toml").write_text("k = [1, 3]\nC = = 2\n")
    done = cli("tune", examples / "support_en.csv", "--space", space, "-o", tmp_path / "m.gallae")
    assert done.status == 2 and "space.toml" in done.err and "line 2" in done.err
    assert list(tmp_path.iterdir()) == [space]
