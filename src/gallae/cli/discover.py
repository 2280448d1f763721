"""``gallae discover``."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from gallae.cli import inputs, training_flags
from gallae.cli.app import Seed, new_app, with_flags
from gallae.cli.console import say, say_json
from gallae.report.assistance import proposal_in_words
from gallae.runtime.messages import Message, excerpt, joined

if TYPE_CHECKING:
    from gallae.exploration.grouping import Discovery

app = new_app()

_SHOWN, _EXAMPLES = 30, 2


@app.command()
@with_flags(
    inputs.output(Message("Write every row, with a group column.")),
    {"report": inputs.flag(str, "--report", "FILE.html", Message("Write a page with a map."))},
    inputs.TEXTS,
    inputs.LABELS,
    training_flags.only("encoder", "mask"),
    training_flags.LLM,
    inputs.RAW,
    inputs.RUNNING,
)
def discover(
    data: inputs.Data,
    groups: Annotated[
        int | None,
        Option("--groups", metavar="N", help=Message("How many groups. Default: chosen for you.")),
    ] = None,
    model: Annotated[
        str | None,
        Option(
            "--model", metavar="MODEL", help=Message("Group only what this model doesn't know.")
        ),
    ] = None,
    within: Annotated[
        str | None,
        Option("--within", metavar="CLASS", help=Message("Group only the rows of this class.")),
    ] = None,
    subgroups: Annotated[
        bool, Option("--subgroups", help=Message("Make broad groups that open into narrow ones."))
    ] = False,
    clauses: Annotated[
        bool, Option("--clauses", help=Message("Group clauses, so that a row can have several."))
    ] = False,
    accept_names: Annotated[
        bool, Option("--accept-names", help=Message("Use the names that --llm proposes."))
    ] = False,
    seed: Seed = 0,
    **flags: Any,
) -> None:
    from gallae.jobs.discovering import run_discovery

    job, as_json = inputs.job_of(data, flags | {"seed": seed})
    how = {"subgroups": subgroups, "clauses": clauses, "accept_names": accept_names}
    found = run_discovery(job, groups, model, within=within, **how)
    if as_json:
        rows = {"rows": len(found.groups), "ungrouped": found.groups.count(-1)}
        say_json(rows | {"groups": found.summary(), "output": job.output, "report": job.report})
    elif job.output != "-":
        _say_groups(found, within)
        say()
        if any(found.proposals) and not accept_names:
            say(Message("To use the proposed names, run this again with --accept-names."))
        if job.output is None:
            say(Message("-o FILE writes your rows with a group column, to rename into labels."))
        else:
            say(Message("Saved the rows with their groups to {path}.", path=job.output))
        if job.report is not None:
            say(Message("Saved the report to {path}.", path=job.report))


def _say_groups(found: "Discovery", within: str | None) -> None:
    grouped, rows = sum(found.sizes), len(found.groups)
    if found.owners:
        said = {"texts": found.owners[-1] + 1, "rows": rows}
        say(Message("{texts:,} texts have {rows:,} clauses, each counted as a row.", **said))
    if not found.names:
        say(Message("The model knows texts like all of these."))
    elif found.confidence:
        say(
            Message(
                "The model doesn't know {count:,} of the {rows:,} texts.", count=grouped, rows=rows
            )
        )
    else:
        count = len(found.names)
        say(
            Message(
                "{rows:,} texts fall into {count:,} {count:group|groups}.",
                rows=grouped,
                count=count,
            )
        )
        if within is not None:
            rows = grouped
        elif grouped < rows:
            say(Message("Rows with no text are in no group: {rows:,}.", rows=rows - grouped))
    for group in found.summary()[:_SHOWN]:
        facts = [
            Message("{count:,} {count:row|rows}", count=group["size"]),
            f"{group['size'] / rows:.1%}",
        ]
        if found.confidence:
            facts.append(
                Message("mean confidence {share}", share=format(group["confidence"], ".0%"))
            )
        say()
        say(joined([f"{group['group'] + 1:>2}. {group['name']}  (", joined(facts, ", "), ")"], ""))
        _say_proposal(group, "    ")
        if more := [phrase for phrase in group["phrases"] if phrase not in group["name"]]:
            say(f"    {', '.join(more)}")
        for narrow in group.get("subgroups", ()):
            say(f"    {narrow['name']} ({narrow['size']:,}): {excerpt(narrow['quotes'][0], 60)}")
            _say_proposal(narrow, "      ")
        for quote in () if found.subgroups else group["quotes"][:_EXAMPLES]:
            say(f"    - {excerpt(quote, 70)}")
    if len(found.names) > _SHOWN:
        say()
        say(
            Message("These are the first {count}. --report FILE.html shows them all.", count=_SHOWN)
        )


def _say_proposal(group: dict[str, Any], indent: str) -> None:
    if proposal := group.get("proposal"):
        say(joined([indent, proposal_in_words(proposal)], ""))
