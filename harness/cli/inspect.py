"""Defines the options of ``harness inspect``."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli.display import show
from harness.cli.file_options import AcousticScale, AuxColumns, Format, Subsampling
from harness.cli.file_steps import check_output, counting
from harness.cli.options import Json
from harness.common.errors import BadInput


def inspect(
    file: Annotated[
        Path, Argument(metavar="FILE", help="A lattice, graph, batch, manifest, audio, capture or tensors.")
    ],
    draw: Annotated[Path | None, Option(metavar="OUT.svg", help="Draw a small lattice, or a batch's features.")] = None,
    member: Annotated[int | None, Option(min=0, metavar="N", help="Draw only this FSA or utterance.")] = None,
    vocab_size: Annotated[int | None, Option(min=1, metavar="N", help="Labels from N on are out of range.")] = None,
    bpe_model: Annotated[
        Path | None, Option(metavar="FILE", help="Count tokens with this SentencePiece model.")
    ] = None,
    tokens: Annotated[Path | None, Option(metavar="FILE", help="Count tokens with this table, a tokens.txt.")] = None,
    subsampling: Subsampling = 4,
    graph: Annotated[
        bool | None, Option("--graph/--lattice", help="A graph may have cycles. Default: told from how many it has.")
    ] = None,
    format_: Format = None,
    aux_columns: AuxColumns = None,
    acoustic_scale: AcousticScale = 1.0,
    as_json: Json = False,
) -> None:
    """Say what a file holds, and point at its bad data. Needs neither torch nor k2, and runs nothing from the file.

    Exits 0 if the data is sound, 1 if some is bad, and 2 if the file cannot be read.

    \b
    Examples:
      harness inspect batch-bdd640fb.pt --draw features.svg
      harness inspect batch-bdd640fb.pt --bpe-model data/lang_bpe_500/bpe.model
      harness inspect lat.1.gz --acoustic-scale 0.1
    """
    from harness.commands.inspect import Limits, drawing, survey
    from harness.commands.inspect.output import InspectOutput
    from harness.commands.inspect.tokens import Tokenizer
    from harness.common.files import keep_earlier, replace_file
    from harness.common.formats.lattice_text import TextOptions
    from harness.common.formats.opening import naming, opened
    from harness.readers import read_opened
    from harness.readers.records import read_as_stream

    if draw:
        check_output(draw, file, tokens, bpe_model, graph)
    if (draw and draw.suffix.lower() != ".svg") or (member is not None and not draw):
        raise BadInput("drawings are SVG: pass --draw with a name that ends in .svg")
    tokenizer = Tokenizer()
    if tokens:
        tokenizer = Tokenizer.from_table(tokens)
    if bpe_model:
        tokenizer = Tokenizer.from_bpe_model(bpe_model)
    with counting(f"reading {file}", "FSAs") as advance, naming(file), opened(file) as source:
        document = read_as_stream(source) or read_opened(source, TextOptions(format_, aux_columns, acoustic_scale))
        found = survey(document, Limits(vocab_size or tokenizer.size, subsampling, tokenizer, graph), advance)
    if draw:
        picture = drawing.draw(document, member)
        keep_earlier(draw)
        replace_file(draw, picture.encode())
        found.notes.append(f"drawn in {draw}")
    show(InspectOutput(file, document, found), as_json=as_json)
