"""Rebuild the bundled English lemmatiser: python tools/build_lemmatizer.py TRAIN.conllu"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

from gallae.tagging.lemmatizer import learn

TARGET = Path(__file__).parent.parent / "src/gallae/tagging/lemmas/en.json"


def triples(treebank: Path) -> Iterator[tuple[str, str, str]]:
    for line in treebank.read_text(encoding="utf-8").splitlines():
        fields = line.split("\t")
        if not fields[0].isdigit() or fields[2] == "_":
            continue
        # A misspelt word has the lemma of the word that was meant, which would teach false
        # rules. Endings that only lack their apostrophe (dont, Im) are worth knowing.
        if "Typo=Yes" not in fields[5] or fields[3] in ("AUX", "PART"):
            yield fields[1].replace("’", "'"), fields[4], fields[2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebank", type=Path, help="the training file of UD English EWT")
    tables = learn(triples(parser.parse_args().treebank))
    text = json.dumps(tables, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    TARGET.write_text(text + "\n", encoding="utf-8", newline="\n")
    print(f"Wrote {TARGET.name}, {TARGET.stat().st_size:,} bytes.")


if __name__ == "__main__":
    main()
