"""A trend's findings in sentences, for the page, the workbook and the terminal alike."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gallae.exploration.contrasts import FEWEST_ROWS
from gallae.exploration.findings import Findings, SegmentDifference, ShareChange
from gallae.exploration.periods import period_name
from gallae.exploration.theme_findings import ThemePair
from gallae.runtime.messages import Message, joined, listed
from gallae.sheets.levels import PATH_SEPARATOR

_LARGEST, _MOST_OF_A_KIND = 3, 3


class Statement(NamedTuple):
    """``kind`` is a key of ``headings()``."""

    kind: str
    text: Message


def headings() -> dict[str, Message]:
    return {
        "size": Message("Volume"),
        "largest": Message("Largest"),
        "rose": Message("Rose"),
        "fell": Message("Fell"),
        "steady": Message("Movement"),
        "new": Message("New topic"),
        "differs": Message("Differs"),
        "tone": Message("Tone"),
        "together": Message("Together"),
        "score": Message("Low scores"),
        "trust": Message("Reliability"),
    }


def rounded(share: float) -> str:
    """A share with the digits that an estimate deserves. Only all and none are 100% and 0%."""
    if 0.0995 <= share < 0.995 or share in (0, 1):
        return f"{share:.0%}"
    return f"{min(max(share, 0.001), 0.999):.1%}"


class TrendWording:
    """``mark`` sets a user's words apart within a sentence.

    ``link`` gives a number the key with which ``Findings.positions`` finds the rows behind it.
    """

    def __init__(
        self,
        findings: Findings,
        mark: Callable[[str], str] = str,
        link: Callable[[str, str], str] = lambda figure, _: figure,
    ) -> None:
        self.findings, self.mark, self._link = findings, mark, link
        self.latest = len(findings.table.rows) - 1

    def summary(self) -> list[Statement]:
        """The statements that open the report, for a reader who goes no further."""
        return [self._size(), self._largest(), *self.leading(), *self.trust()]

    def leading(self) -> Iterator[Statement]:
        found = self.findings
        explained = [change for change in found.changes if change.explained]
        changes = explained or found.distinct_changes()
        for rose in (True, False):
            yield from map(self.change, [x for x in changes if x.rose == rose][:_MOST_OF_A_KIND])
        if not changes and found.periods.unit:
            yield Statement("steady", self.no_change())
        # A topic that is new in an earlier period is old news, unless there is no other.
        latest = [n for n, topic in enumerate(found.topics) if topic.period == self.latest]
        yield from map(self.topic, (latest or range(len(found.topics)))[:_MOST_OF_A_KIND])
        differences = found.distinct_differences()
        higher = [each for each in differences if each.score > 0] or differences
        yield from map(self.difference, higher[:_MOST_OF_A_KIND])
        if found.breakdowns and not differences:
            names = listed([breakdown.name for breakdown in found.breakdowns])
            text = Message("No class differs by {names} beyond chance.", names=self.mark(names))
            yield Statement("differs", text)
        yield from self.tones()
        yield from map(self.pair, found.themes.pairs[:1] if found.themes else ())
        yield from self.low_scores()

    def tones(self) -> Iterator[Statement]:
        """The theme with the most complaints, and the one with the most praise."""
        found = self.findings
        counts = found.table.count.sum(axis=0)
        for sign in (-1, 1):
            themes = found.themes.themes if found.themes else []
            tones = [(x, theme) for theme in themes for x in theme.tones if x.sign == sign]
            if tones := [each for each in tones if counts[each[0].column]]:
                tone, theme = max(tones, key=lambda each: counts[each[0].column])
                said = {"label": self.label(theme.column)}
                said["share"] = self._link(
                    rounded(counts[tone.column] / counts[theme.column]), f"c{tone.column}"
                )
                text = Message("{label} draws the most praise, in {share} of its mentions.", **said)
                if sign < 0:
                    text = Message(
                        "{label} draws the most complaints, in {share} of its mentions.", **said
                    )
                yield Statement("tone", text)

    def pair(self, pair: ThemePair) -> Statement:
        text = Message(
            "{first} and {second} come together in {rows} rows, where chance would give "
            "{expected:,}.",
            first=self.label(pair.first),
            second=self.label(pair.second),
            rows=self._link(f"{pair.rows:,}", f"c{pair.first}.c{pair.second}"),
            expected=round(pair.expected),
        )
        return Statement("together", text)

    def low_scores(self) -> Iterator[Statement]:
        if (scores := self.findings.scores) is None:
            return
        low = [gap for gap in scores.gaps if gap.clear and gap.gap < 0]
        for gap in low[:_MOST_OF_A_KIND]:
            text = Message(
                "Rows with {label} average {mean} in {name}, which is {gap:.1f} below the "
                "others (95% interval {low:.1f} to {high:.1f}).",
                label=self.label(gap.column),
                name=self.mark(scores.name),
                mean=self._link(f"{gap.mean:.1f}", f"c{gap.column}"),
                gap=-gap.gap,
                low=-gap.high,
                high=-gap.low,
            )
            yield Statement("score", text)
        name = self.mark(scores.name)
        text = Message("No class goes with a lower {name} beyond chance.", name=name)
        if low:
            text = Message("This shows what goes with low scores, and not what causes them.")
        yield Statement("score", text)

    def headline(self) -> Message:
        """The report's title: the latest period's largest news, or else a plainer finding."""
        found, news = self.findings, []
        for change in found.distinct_changes():
            if change.period == self.latest:
                before, after = (found.share(at, change.column) for at in change.periods)
                values = {"label": self._short(change.column), "period": self.period(change.period)}
                values |= self._ends(change)
                text = Message("{label} fell from {before} to {after} in {period}", **values)
                if change.rose:
                    text = Message("{label} rose from {before} to {after} in {period}", **values)
                if change.steady:
                    text = self._moved(change)
                news.append((change.rose, abs(after - before), text))
        for number, topic in enumerate(found.topics):
            if topic.period == self.latest:
                values = {"name": self.mark(topic.name), "period": self.period(topic.period)}
                share = len(topic.rows) / found.table.rows[topic.period]
                values["share"] = self._link(rounded(share), f"t{number}")
                text = Message("A new topic, {name}, is {share} of {period}", **values)
                news.append((True, share, text))
        if news:
            return max(news)[2]
        if not found.periods.unit and (differences := found.distinct_differences()):
            return self.difference(differences[0]).text
        column = self._largest_columns()[0]
        share = self._share(self.latest, column)
        return Message(
            "{label} is the largest class, at {share}", label=self.label(column), share=share
        )

    def label(self, column: int) -> str:
        return self.mark(str(self.findings.classes.names[column]))

    def period(self, number: int, with_year: bool = False) -> str:
        """The year goes without saying if all the periods are of one."""
        unit, names = self.findings.periods.unit, self.findings.periods.names
        if unit is None:
            return Message("all the rows")
        with_year |= str(names[0])[:4] != str(names[-1])[:4]
        return period_name(str(names[number]), unit, with_year)

    def span(self) -> str:
        first, last = (self.period(number, with_year=True) for number in (0, self.latest))
        return Message("{first} to {last}", first=first, last=last) if self.latest else first

    def segment(self, breakdown: int, segment: int) -> str:
        value = self.findings.breakdowns[breakdown].values[segment]
        return Message("(blank)") if value is None else value

    def key_titles(self) -> dict[str, str]:
        """What each part of a key of ``Findings.positions`` stands for."""
        found, titles = self.findings, dict[str, str]()
        titles["all"], titles["labelled"] = Message("All rows"), Message("Labelled by people")
        titles["guessed"] = Message("Labelled by the model")
        titles |= {f"p{n}": self.period(n, with_year=True) for n in range(self.latest + 1)}
        titles |= {f"c{n}": self.label(n) for n in range(len(found.classes.names))}
        titles |= {f"t{n}": topic.name for n, topic in enumerate(found.topics)}
        for n, change in enumerate(found.changes):
            titles |= {f"d{n}-{at}": f"“{x.phrase}”" for at, x in enumerate(change.drivers)}
        for n, (name, values, _) in enumerate(found.breakdowns):
            for at in range(len(values)):
                said = {"name": name, "value": self.segment(n, at)}
                titles[f"s{n}-{at}"] = Message("{name} is {value}", **said)
                titles[f"o{n}-{at}"] = Message("{name} is not {value}", **said)
        return titles

    def no_change(self) -> Message:
        if np.count_nonzero(self.findings.table.rows >= FEWEST_ROWS) >= 2:
            return Message("No class rose or fell beyond chance.")
        return Message(
            "Changes can't be judged without two periods of {rows} rows or more.", rows=FEWEST_ROWS
        )

    def change(self, change: ShareChange) -> Statement:
        parts = [self._moved(change)]
        phrases = ", ".join(f"“{self.mark(driver.phrase)}”" for driver in change.drivers)
        if phrases and change.rose:
            parts.append(Message("More of its rows mention {phrases}.", phrases=phrases))
        elif phrases:
            parts.append(Message("Fewer of its rows mention {phrases}.", phrases=phrases))
        elif cause := self.cause(change):
            parts.append(cause.text)
        elif self.findings.ends_rise(change):
            parts.append(Message("It had risen the period before."))
        elif self.findings.is_diluted(change):
            parts.append(Message("It has about as many rows as before, while the total grew."))
        return Statement("rose" if change.rose else "fell", joined(parts))

    def _moved(self, change: ShareChange) -> Message:
        values = {"label": self.label(change.column)} | self._ends(change)
        values |= {"since": self.period(change.since), "period": self.period(change.period)}
        if change.rose:
            return Message(
                "{label} rose from {before} in {since} to {after} in {period}.", **values
            )
        return Message("{label} fell from {before} in {since} to {after} in {period}.", **values)

    def _ends(self, change: ShareChange) -> dict[str, str]:
        before, after = (self._share(at, change.column) for at in change.periods)
        return {"before": before, "after": after}

    def _share(self, period: int, column: int) -> str:
        return self._link(rounded(self.findings.share(period, column)), f"p{period}.c{column}")

    def _count(self, key: str) -> str:
        return self._link(f"{len(self.findings.positions(key)):,}", key)

    def cause(self, change: ShareChange) -> Statement | None:
        if change.topic is None:
            return None
        name = self.mark(self.findings.topics[change.topic].name)
        text = Message("Most of the rise is the new topic “{name}”.", name=name)
        return Statement("new", text)

    def concentration(self, change: ShareChange) -> Statement | None:
        if change.segment is None:
            return None
        breakdown, segment = change.segment
        name = self.findings.breakdowns[breakdown].name
        own = f"c{change.column}.s{breakdown}-{segment}"
        before, after = (self._count(f"p{at}.{own}") for at in change.periods)
        text = Message(
            "Most of the change is where {name} is {value}: from {before} rows to {after}.",
            name=name,
            value=self._marked(self.segment(breakdown, segment)),
            before=before,
            after=after,
        )
        return Statement("differs", text)

    def topic(self, number: int) -> Statement:
        topic = self.findings.topics[number]
        share = rounded(len(topic.rows) / self.findings.table.rows[topic.period])
        text = Message(
            "{name} is new in {period}, with {rows} rows, or {share}.",
            name=self.mark(topic.name),
            period=self.period(topic.period),
            rows=self._count(f"t{number}"),
            share=self._link(share, f"t{number}"),
        )
        if topic.since is not None:
            text = joined([text, self.beginning(topic.since)])
        return Statement("new", text)

    def beginning(self, period: int) -> Message:
        return Message("Its first rows came in {period}.", period=self.period(period))

    def filing(self, number: int) -> Message:
        """Where the sheet has a new topic's rows."""
        found, topic = self.findings, self.findings.topics[number]
        own = found.answers.in_sheet[np.searchsorted(found.counted, topic.rows)]
        counts = own.sum(axis=0) @ found.classes.adding
        columns = sorted(found.classes.reported, key=lambda column: -counts[column])[:_LARGEST]
        if not counts[columns[0]]:
            return Message("The sheet has these rows under no class.")
        places = (
            f"{self.label(x)} ({self._count(f't{number}.c{x}')})" for x in columns if counts[x]
        )
        return Message("The sheet has these rows mostly under {places}.", places=", ".join(places))

    def difference(self, difference: SegmentDifference) -> Statement:
        breakdown, segment, column, share, others, _ = difference
        text = Message(
            "{label} makes up {share} where {name} is {value}, against {others} elsewhere.",
            name=self.findings.breakdowns[breakdown].name,
            value=self._marked(self.segment(breakdown, segment)),
            label=self.label(column),
            share=self._link(rounded(share), f"s{breakdown}-{segment}.c{column}"),
            others=self._link(rounded(others), f"o{breakdown}-{segment}.c{column}"),
        )
        return Statement("differs", text)

    def trust(self) -> Iterator[Statement]:
        found, table = self.findings, self.findings.table
        labelled, rows = int(table.labelled.sum()), len(found.counted)
        if labelled == rows:
            yield Statement("trust", Message("People labelled every row."))
            return
        parts = [Message("A model labelled every row.")]
        if labelled:
            said = {"labelled": self._count("labelled"), "rest": self._count("guessed")}
            parts = [Message("People labelled {labelled} rows, and a model {rest}.", **said)]
        if found.grouped:
            parts.append(
                Message(
                    "{count:,} of people's labels were given to a whole group at once, and some "
                    "of those may be wrong.",
                    count=found.grouped,
                )
            )
        if found.validated:
            reach = np.maximum(table.high - table.count, table.count - table.low)
            most = table.shares(reach)[self.latest, found.classes.top].max()
            parts.append(
                Message(
                    "The shares for {period} may be off by up to {points} percentage "
                    "{points:point|points}.",
                    period=self.period(self.latest),
                    points=math.ceil(100 * most - 1e-9),
                )
            )
        else:
            parts.append(Message("It was never checked, so nobody knows how right the shares are."))
        if found.skewed and not found.answers.sampled.any():
            parts.append(
                Message("Labelling a random sample of the rows would make the shares more exact.")
            )
        yield Statement("trust", joined(parts))
        if found.drifted:
            text = Message(
                "Many texts of {periods} are unlike those that the model learnt from, so those "
                "shares are less certain.",
                periods=joined(map(self.period, found.drifted[-_LARGEST:]), ", "),
            )
            yield Statement("trust", text)

    def method(self) -> Message:
        """Why a share differs from the sheet's count."""
        if not self.findings.validated:
            return Message("The shares and the numbers of rows are plain counts of the labels.")
        return Message(
            "A number of rows is what a pivot table on the filled sheet gives. A share is an "
            "estimate, which allows for the classes that the model is known to confuse, so the two "
            "can differ a little. People's labels count as they stand."
        )

    def _size(self) -> Statement:
        found, parts = self.findings, [Message("There are {rows} rows.", rows=self._count("all"))]
        if self.latest:
            said = {"period": self.period(self.latest), "since": self.period(self.latest - 1)}
            parts.append(
                Message(
                    "Of them, {after} are from {period}, against {before} from {since}.",
                    after=self._count(f"p{self.latest}"),
                    before=self._count(f"p{self.latest - 1}"),
                    **said,
                )
            )
        if found.periods.stops:
            day = found.periods.stops.isoformat()
            parts.append(Message("The rows stop on {day}, before the period ends.", day=day))
        return Statement("size", joined(parts))

    def _largest(self) -> Statement:
        shares = (
            f"{self.label(x)} ({self._share(self.latest, x)})" for x in self._largest_columns()
        )
        text = Message(
            "The largest classes in {period} are {classes}.",
            period=self.period(self.latest),
            classes=", ".join(shares),
        )
        return Statement("largest", text)

    def _largest_columns(self) -> Sequence[int]:
        counts = self.findings.table.count[self.latest]
        first, *rest = sorted(self.findings.classes.top, key=lambda x: -counts[x])[:_LARGEST]
        return [first, *(column for column in rest if counts[column])]

    def _short(self, column: int) -> str:
        """A leaf's own name, if no other class ends in it."""
        ends = [str(name).split(PATH_SEPARATOR)[-1] for name in self.findings.classes.names]
        own = column in self.findings.classes.parents and ends.count(ends[column]) == 1
        return self.mark(ends[column]) if own else self.label(column)

    def _marked(self, value: str) -> str:
        return value if isinstance(value, Message) else self.mark(value)
