"""Island calls in words and as BED."""

from typing import TextIO

from strandwise.data.sequences import listed
from strandwise.messages import warn

from .calling import Island, IslandCalls
from .model import IslandModel

_STANDARD = ("chrom", "start", "end", "name", "score", "strand")


def bases_in_words(count: int) -> str:
    if count >= 1_000_000:
        return f"{count / 1e6:,.2f} Mb"
    return f"{count / 1e3:.1f} kb" if count >= 1000 else f"{count} bases"


def summary(calls: IslandCalls) -> str:
    count, searched = len(calls.islands), calls.composition.known
    text = f"Found {count:,} CpG island{'s' * (count != 1)} in {bases_in_words(searched)} of DNA"
    if count:
        text += f", {bases_in_words(calls.bases_called)} in all"
    if count and calls.promoter_distance is not None:
        promoters = sum(bool(island.promoter) for island in calls.islands)
        text += f"; {promoters:,} within {calls.promoter_distance:,} bases of a transcription start"
    return text + "."


def warnings(calls: IslandCalls) -> list[str]:
    """What changes the meaning of the calls."""
    said, searched = [], calls.composition
    if calls.undepleted:
        said.append(
            f"Left out {len(calls.undepleted):,} sequence(s) that lack CpG depletion, so that the "
            f"model does not fit them: {listed(calls.undepleted)}. --force searches them."
        )
    if searched.cpg_ratio > calls.model.calling.max_genome_cpg_ratio:
        said.append(
            f"Observed/expected CpG is {searched.cpg_ratio:.2f} overall. The calls mean something "
            "only if this DNA is a CpG-rich part of a genome that is otherwise depleted."
        )
    return said


def notes(calls: IslandCalls) -> list[str]:
    """What the input held that could not be used."""
    said = []
    if calls.empty:
        said.append(
            f"{len(calls.empty):,} sequence(s) have no A, C, G or T: {listed(calls.empty)}."
        )
    unknown = sum((r.end or 0) - r.start for r in calls.searched) - calls.composition.known
    if unknown:
        said.append(f"{unknown:,} bases are N or ambiguous, and count as missing.")
    if calls.starts_elsewhere:
        said.append(
            warn(f"{calls.starts_elsewhere:,} transcription starts are on other sequences.")
        )
    return said


def training_summary(model: IslandModel) -> list[str]:
    """A sentence on a model from `train_model`, and then one on each thing left out."""
    facts = model.trained_on
    marked = "given" if facts["island_labels"] == "given" else "marked by a composition rule"
    said = [
        f"Fitted {model.hmm.n_states} states to {bases_in_words(facts['bases'])} of DNA with "
        f"{facts['islands']:,} islands, which were {marked}."
    ]
    if count := facts["sequences_without_islands_left_out"]:
        said.append(f"Left out {count:,} sequence(s) on which no island is given.")
    if count := facts["islands_on_other_sequences"]:
        said.append(f"{count:,} islands are on other sequences, and were not used.")
    return said


def _measures(island: Island) -> dict[str, str]:
    measures = {
        "length": str(island.length),
        "gc_share": f"{island.gc_share:.4f}",
        "cpg_obs_exp": f"{island.cpg_ratio:.4f}",
        "mean_posterior": f"{island.mean_posterior:.4f}",
    }
    return measures if island.promoter is None else measures | {"promoter": f"{island.promoter:d}"}


def write_bed(calls: IslandCalls, stream: TextIO, *, bed6: bool = False) -> None:
    """Six standard columns and then the measures; with `bed6`, these are in the name."""
    example = Island("", 0, 0, 0, 0, 0, 0, None if calls.promoter_distance is None else False)
    stream.write("#" + "\t".join([*_STANDARD, *([] if bed6 else _measures(example))]) + "\n")
    for island in calls.islands:
        name, measures = f"CpG:{island.cpgs}", _measures(island)
        if bed6:
            name += "".join(f";{key}={value}" for key, value in measures.items())
        fields = [*island[:3], name, round(1000 * island.mean_posterior), "."]
        stream.write("\t".join(map(str, [*fields, *([] if bed6 else measures.values())])) + "\n")
