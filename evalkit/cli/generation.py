"""`generate` and `score`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import evalkit
from evalkit.cli.console import print_json, say, warn
from evalkit.cli.options import Columns, Json, Outputs, Seed, WideOutputs, parse_columns, parse_outputs, parse_pairs
from evalkit.cli.preparing import Apps
from evalkit.cli.score_tables import print_scores
from evalkit.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_BYTES_A_TOKEN = 4
_CHARACTERS_SHOWN = 2_000


def generate(
    source: Annotated[
        list[Path],
        typer.Argument(
            metavar="INPUT...",
            help="A table of prompts, conversations or reviews, or a prepared folder. For drafts, several tables.",
        ),
    ],
    system: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[LABEL=]S",
            help="hf:MODEL, openai:MODEL or file:PATH. For replies also consensus (the default for drafts), "
            "ir-reviews, ir-response, developer or a model folder. For product reviews: real, generic, a model "
            "folder or file:PATH. Repeatable.",
        ),
    ] = None,
    systems: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A TOML file that gives each system its own endpoint, prompts and sampling."),
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="The outputs table to write.")] = None,
    n: Annotated[int | None, typer.Option("--n", min=1, help="A sample of so many items.  [default: all]")] = None,
    max_tokens: Annotated[
        int | None, typer.Option(min=1, help="Cut answers off here.  [default: whole answers; for replies, 160]")
    ] = None,
    temperature: Annotated[
        float | None, typer.Option(min=0, help="Above 0, answers are sampled.  [default: 0]")
    ] = None,
    system_prompt: Annotated[str | None, typer.Option(metavar="TEXT", help="Sent before every prompt.")] = None,
    prompt: Annotated[
        str | None,
        typer.Option(metavar="TEMPLATE", help="A Jinja2 template or its file, such as 'Summarise: {{ article }}'."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what would be sent. Send and write nothing.")
    ] = False,
    apps: Apps = None,
    unanswered: Annotated[
        bool, typer.Option("--unanswered", help="Draft replies to the reviews that have none, instead of testing.")
    ] = False,
    history: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH", help="Earlier replies to draft from: a table or a prepared folder. Repeatable."),
    ] = None,
    drop_names: Annotated[
        bool, typer.Option("--drop-names", help="Take reviewers' names out of all replies, for a blind study.")
    ] = False,
    raw: Annotated[bool, typer.Option("--raw", help="Keep models' replies to reviews as they wrote them.")] = False,
    show_plan: Annotated[
        bool, typer.Option("--show-plan", help="Add the aspect and sketch behind each sentence of a product review.")
    ] = False,
    column: Columns = None,
    seed: Seed = 0,
) -> None:
    """Have systems answer the same prompts, conversations or reviews."""
    from evalkit.tables.writing import check_no_input, check_writable_format, write_table

    if out:
        check_writable_format(out)
        check_no_input(out, [*source, apps, *(history or ()), systems])
    elif not dry_run:
        raise InputError("Say where to write the outputs, as in --out outputs.csv.")
    outputs = evalkit.generate(
        source,
        system or (),
        systems_file=systems,
        n=n,
        seed=seed,
        max_tokens=max_tokens,
        temperature=temperature,
        system_prompt=system_prompt,
        prompt=prompt,
        dry_run=dry_run,
        columns=parse_columns(column),
        apps=apps,
        unanswered=unanswered,
        history=history,
        drop_names=drop_names,
        raw=raw,
        show_plan=show_plan,
    )
    if out and not dry_run:
        write_table(outputs, out)
    for warning in outputs.attrs["warnings"]:
        warn(warning)
    if dry_run:
        return _print_requests(outputs)
    for label, usage in outputs.attrs["usage"].items():
        line = f"{label}: {usage['asked']:,} asked, {usage['cached']:,} from the cache"
        if usage["input_tokens"] or usage["output_tokens"]:
            line += f"; tokens: {usage['input_tokens']:,} in, {usage['output_tokens']:,} out"
        say(line)
    kinds = {"item": "items", "system": "systems", "group": "groups"}
    counts = ", ".join(f"{kind}: {outputs[column].nunique():,}" for column, kind in kinds.items() if column in outputs)
    say(f"Wrote {out} ({counts})")
    if "check" in outputs and "app_title" in outputs and (flagged := (outputs["check"] != "").sum()):
        say(f"Drafts to look at first: {flagged:,} of {len(outputs):,}. The column check says why.")
    if "generated" in outputs and "product_id" in outputs:
        say("Generated reviews are for research, not for posting.")


def _print_requests(requests: "pd.DataFrame") -> None:
    for label, rows in requests.groupby("system", sort=False):
        if not (model := requests.attrs["models"].get(label)):
            say(f"{label} would answer {len(rows):,} items.\n")
            continue
        new = [json.loads(cell) for cell in rows["messages"][~rows["cached"]]]
        size = sum(len(message["content"].encode()) for messages in new for message in messages)
        where = f" at {model['endpoint']}" if "endpoint" in model else ""
        say(
            f"{label} would send {len(new):,} prompts, of roughly {size // _BYTES_A_TOKEN:,} tokens in all, to "
            f"{model['model']}{where}. {len(rows) - len(new):,} answers are in the cache. The first prompt:"
        )
        for message in json.loads(rows["messages"].iloc[0]):
            content = message["content"]
            say(f"[{message['role']}] {content[:_CHARACTERS_SHOWN]}{'…' if content[_CHARACTERS_SHOWN:] else ''}")
        say("")
    say("Nothing was sent or written.")


def score(
    outputs: Outputs,
    normalise: Annotated[
        bool, typer.Option("--normalise", help="Compare in lower case and with placeholders, as prepare makes them.")
    ] = False,
    tokeniser: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="BLEU's tokeniser: 13a, intl, zh, char, ja-mecab, ko-mecab or none. auto goes by the script.",
        ),
    ] = "auto",
    column: Columns = None,
    wide: WideOutputs = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """BLEU and ROUGE of each system, with intervals and paired tests."""
    scores = evalkit.score(
        parse_outputs(outputs),
        normalise=normalise,
        tokeniser=tokeniser,
        seed=seed,
        columns=parse_columns(column),
        wide=parse_pairs(wide, "--wide"),
    )
    if as_json:
        return print_json(scores.to_dict())
    for warning in scores.warnings:
        warn(warning)
    print_scores(scores)
