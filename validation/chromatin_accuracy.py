"""Signal tracks against their reads, BinarizeSignal against ChromHMM, and suggested names.

    python validation/chromatin_accuracy.py --data FOLDER [PART...]

FOLDER/chromatin/reads/ holds indexed BAM files of one chromosome each, named SAMPLE_MARK.bam, with
any control as SAMPLE_Input.bam. FOLDER/chromatin/roadmap/ holds Roadmap's model_18_core_K27ac.txt
and its browserlabelmap. bamCoverage, bedtools, macs2 and ChromHMM must be on PATH. Prints the
figures of docs/chromatin-signal.md and docs/chromatin-labels.md.
"""

import re
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pysam
from targets import check, run_parts

import strandwise as sw
from strandwise import chromatin
from strandwise.chromatin.suggestions import suggested_labels

MIN_JACCARD = 0.9
N_TRACKS, LENGTHS = 150, (160, 180, 200, 226, 250, 300, 350)
SIGMAS, WINDOWS = (0, 0, 0.1, 0.2, 0.3, 0.45), (1, 5, 10, 20, 25, 50, 50, 100)
COVERAGE = "bamCoverage -b {bam} -o {track} --region {region}"
MACS = "macs2 callpeak -t {bam} {macs} -g {span} --keep-dup all -B --SPMR -n x --outdir {folder}"
COMPARE = "macs2 bdgcmp -t {folder}/x_treat_pileup.bdg -c {folder}/x_control_lambda.bdg -o {track}"
# Each one's command, and whether it is of the reads alone, with no control.
TRACKS = {
    "deepTools CPM, extended": (COVERAGE + " --normalizeUsing CPM -e {extend}", True),
    "bedtools, extended": (
        "bedtools genomecov -bg -ibam {bam} {bedtools} -scale .0371 >{track}",
        True,
    ),
    "MACS pileup": (MACS + " && cp {folder}/x_treat_pileup.bdg {track}", True),
    "deepTools RPKM, not extended": (COVERAGE + " --normalizeUsing RPKM", True),
    "MACS fold change": (COMPARE + " -S {millions} -m FE", False),
    "MACS -log10 p": (COMPARE + " -S {millions} -m ppois", False),
}


def run(command: str) -> None:
    subprocess.run(command, shell=True, check=True, capture_output=True)


def facts_of(bam: Path, control: Path | None) -> tuple[dict[str, int], dict[str, object]]:
    with pysam.AlignmentFile(bam) as file:
        reads = [read for read in file if not read.is_unmapped]
        name, paired = reads[0].reference_name, reads[0].is_paired
        sizes = {name: file.get_reference_length(name)}
    first, last = max(reads[0].reference_start // 1000 - 1, 0) * 1000, reads[-1].reference_end + 999
    macs = "-f BAMPE" if paired else "-f BAM --nomodel --extsize 200"
    return {name: min(sizes[name], last)}, {
        "bam": bam,
        "region": f"{name}:{first}:{min(sizes[name], last)}",
        "span": last - first,
        "millions": len(reads) / 1e6 / (1 + paired),
        "extend": "" if paired else 200,
        "bedtools": "-pc" if paired else "-fs 200",
        "macs": macs + (f" -c {control}" if control else ""),
    }


def marked(sizes: dict[str, int], *files: Path | None, **options: float) -> np.ndarray:
    result = chromatin.binarize([("cell", "mark", *filter(None, files))], sizes, **options)
    return np.concatenate([bins[0] for bins in result.bins("cell").values()]) == 1


def outcome(sizes: dict[str, int], track: Path, right: np.ndarray) -> tuple[float, bool]:
    """The Jaccard index, and whether the track is refused by default."""
    try:
        found, refused = marked(sizes, track), False
    except sw.InputError:
        found, refused = marked(sizes, track, min_agreement=0), True
    return (found & right).sum() / (found | right).sum(), refused


def experiments(data: Path) -> list[tuple[Path, Path | None]]:
    bams = [bam for bam in sorted((data / "reads").glob("*.bam")) if "_Input" not in bam.name]
    check("some reads", bool(bams))
    controls = (bam.with_name(bam.name.partition("_")[0] + "_Input.bam") for bam in bams)
    return [
        (bam, path if path.exists() else None) for bam, path in zip(bams, controls, strict=True)
    ]


def tracks(data: Path) -> None:
    """Jaccard indices. Fold changes and p-values are compared with the reads and their control."""
    print(f"| Reads | Bins | {' | '.join(TRACKS)} |\n" + "|---" * (len(TRACKS) + 2) + "|")
    for bam, control in experiments(data):
        (sizes, facts), cells = facts_of(bam, control), []
        plain, controlled = marked(sizes, bam), marked(sizes, bam, control)
        with tempfile.TemporaryDirectory() as folder:
            for name, (command, is_plain) in TRACKS.items():
                if not (is_plain or control):
                    cells.append("")
                    continue
                run(command.format(**facts, folder=folder, track=(track := Path(folder, "track"))))
                jaccard, refused = outcome(sizes, track, plain if is_plain else controlled)
                cells.append(f"Refused ({jaccard:.2f})" if refused else f"{jaccard:.3f}")
                check(f"{name} of {bam.stem}", refused or jaccard >= MIN_JACCARD)
        print(f"| {bam.stem} | {plain.sum():,} | {' | '.join(cells)} |", flush=True)


def middles_of(bam: Path) -> np.ndarray:
    with pysam.AlignmentFile(bam) as file:
        reads = [read for read in file if not (read.is_unmapped or read.is_read2)]
    return np.array(
        [r.reference_end - 100 if r.is_reverse else r.reference_start + 100 for r in reads]
    )


def lengths(data: Path) -> None:
    """Real reads' places, given lognormal lengths and piled up in windows, all drawn at random."""
    rng, outcomes = np.random.default_rng(10), []
    samples = [middles_of(bam) for bam, _ in experiments(data) if "ATAC" not in bam.name]
    with tempfile.TemporaryDirectory() as folder:
        reads, track = Path(folder, "reads"), Path(folder, "track")
        for _ in range(N_TRACKS):
            middles = samples[rng.integers(len(samples))]
            middles = middles[rng.random(len(middles)) < rng.choice([0.4, 1])]
            middles = middles - middles.min() + rng.integers(1000, 1200)
            sigma, window = rng.choice(SIGMAS), rng.choice(WINDOWS)
            factors = rng.lognormal(-(sigma**2) / 2, sigma, len(middles))
            halves = np.rint(rng.choice(LENGTHS) / 2 * factors).clip(15, 450).astype(int)
            edges = np.append((middles - halves) // window, -(-(middles + halves) // window))
            places, which = np.unique(edges * window, return_inverse=True)
            depths = np.bincount(which, np.repeat([1, -1], len(middles))).cumsum()[:-1]
            rows = np.column_stack([places[:-1], places[1:], 0.37 * depths])
            np.savetxt(track, rows, "c\t%d\t%d\t%.6g")
            np.savetxt(reads, middles[:, None] + [-100, -64], "c\t%d\t%d\t.\t0\t+")
            sizes = {"c": int(places[-1]) + 1000}
            outcomes.append(outcome(sizes, track, marked(sizes, reads)))
    jaccards, refused = np.transpose(outcomes)
    for name, chosen in (("Accepted", jaccards[refused == 0]), ("Refused", jaccards[refused == 1])):
        low, median = np.quantile(chosen, [0, 0.5])
        print(
            f"{name}: {len(chosen)}, of which {np.sum(chosen < MIN_JACCARD)} are under "
            f"{MIN_JACCARD}; median {median:.3f}, lowest {low:.3f}"
        )
    check("accepted tracks of any length", jaccards[refused == 0].min() >= MIN_JACCARD)


def same_bins(ours: Path, theirs: Path) -> bool:
    pairs = list(zip(*map(chromatin.list_binarized, (ours, theirs)), strict=True))
    marks = pairs[0][0].marks
    return all(np.array_equal(*(chromatin.read_bins(f, marks) for f in pair)) for pair in pairs)


def binarize_signal(data: Path) -> None:
    """From the counts that ChromHMM's BinarizeBam writes for all the marks that have a control.

    Some of the reads are of one region, which ChromHMM takes for the whole genome.
    """
    rows = [(bam, control) for bam, control in experiments(data) if control]
    for control in dict.fromkeys(control for _, control in rows):
        with tempfile.TemporaryDirectory() as name:
            folder, sizes = Path(name), facts_of(control, None)[0]
            (folder / "sizes").write_text("".join(f"{k}\t{v}\n" for k, v in sizes.items()))
            lines = (
                f"cell\t{bam.stem}\t{bam.name}\t{its.name}\n" for bam, its in rows if its == control
            )
            (folder / "table").write_text("".join(lines))
            arguments = f"-mixed -t in -o in sizes {control.parent} table ."
            run(f"cd {folder}; ChromHMM BinarizeBam {arguments}")
            for controls in (None, folder / "in"):
                run(f"cd {folder}; ChromHMM BinarizeSignal {'-c in' if controls else ''} in theirs")
                ours = chromatin.binarize(folder / "in", controls=controls, whole_genome=True)
                ours.save(folder / "ours")
                same = same_bins(folder / "ours", folder / "theirs")
                what = f"BinarizeSignal, {'with' if controls else 'without'} {control.stem}"
                print(f"{what}: {'identical' if same else 'different'}")
                check(what, same)


def names(data: Path) -> None:
    """From the emissions alone. A last digit does not count, nor a flank's U or D."""
    model = chromatin.load_model(data / "roadmap" / "model_18_core_K27ac.txt")
    model = model.relabel(data / "roadmap" / "browserlabelmap_18_core_K27ac.tab")
    table = suggested_labels(model, chromatin.Enrichment(model.labels.names, {}))
    pairs = list(zip(table["state"], table["name"], strict=True))
    other = [pair for pair in pairs if len({re.sub(r"[\dUD]$", "", name) for name in pair}) > 1]
    print(f"{len(pairs) - len(other)} of Roadmap's {len(pairs)} names are suggested; not {other}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", sw.StrandwiseWarning)
    run_parts(__doc__, "chromatin", tracks, lengths, binarize_signal, names)
