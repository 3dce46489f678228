"""Reading many genomes, and the pairs that are fitted."""

import gzip
import itertools
import re

import numpy as np
import pandas as pd
import pytest

from strandwise import InputError
from strandwise.coalescent import estimate_history, read_genomes
from strandwise.coalescent.diploid.pairs import plan_pairs, regions_by_fit
from strandwise.data.intervals import Intervals
from strandwise.messages import collecting

from builders import EXAMPLES

LINES = gzip.decompress((EXAMPLES / "genomes.vcf.gz").read_bytes()).decode().splitlines()
HEADER = next(line for line in LINES if line.startswith("#CHROM")).split("\t")
ROWS = [line.split("\t") for line in LINES if line[:2] in ("1\t", "2\t")]
NAMES, MASK = HEADER[9:], [("1", 0, 2_000_000), ("2", 0, 2_000_000)]
POPULATIONS = {"mainland": NAMES[:2], "island": NAMES[2:]}


def vcf(change=lambda call, row, sample: call, samples=range(4), rows=ROWS, keys="GT"):
    lines = [HEADER[:9] + [NAMES[sample] for sample in samples]]
    lines += [
        [*row[:8], keys, *(change(row[9 + sample], row, sample) for sample in samples)]
        for row in rows
    ]
    return "##fileformat=VCFv4.2\n" + "".join("\t".join(cells) + "\n" for cells in lines)


def multihetsep(text, lose=lambda row: False):
    """As generate_multihetsep.py writes it. Each site before a line that is lost is uncalled."""
    lines, last = [], {}
    for row in (line.split("\t") for line in text.splitlines() if line[0] != "#"):
        bases = dict(enumerate([row[3], *row[4].split(",")]))
        pairs = [(bases[int(call[0])] + bases[int(call[2])], call[1]) for call in row[9:]]
        choices = [sorted({two, two[::-1]} if mark == "/" else {two}) for two, mark in pairs]
        phasings = ",".join(map("".join, itertools.product(*choices)))
        if not lose(row):
            lines.append(f"{row[0]}\t{row[1]}\t{int(row[1]) - last.get(row[0], 0)}\t{phasings}\n")
        last[row[0]] = int(row[1])
    return "".join(lines)


def differences(genomes, pair):
    return [contig.compare(pair).different.tolist() for contig in genomes.contigs]


def heterozygosity(genomes, pairs):
    counts = sum(runs.counts(4) for pair in pairs for runs in genomes.runs(pair))
    return counts[3] / (counts[0] + counts[3])


@pytest.fixture(scope="module")
def whole():
    return read_genomes(vcf(), masks=MASK, populations=POPULATIONS)


def test_every_pair_differs_where_the_file_says(whole):
    copies = np.array([re.findall(r"\d", "".join(row[9:])) for row in ROWS])
    places = np.array([(int(row[0]), int(row[1]) - 1) for row in ROWS])
    for one, other in itertools.combinations(range(8), 2):
        found = places[copies[:, one] != copies[:, other]]
        expected = [found[found[:, 0] == number, 1].tolist() for number in (1, 2)]
        assert differences(whole, (one, other)) == expected
    regions = whole.regions(300_000)
    parts = whole.runs((0, 7), regions)
    assert [runs.lengths.sum() for runs in parts] == [end - start for _, start, end in regions]
    assert len(regions) == 14 and sum(runs.counts(4)[3] for runs in parts) == sum(
        map(len, differences(whole, (0, 7)))
    )
    plan = plan_pairs(whole)
    assert plan.within["island"][:2] == [(4, 5), (6, 7)]
    assert sorted(plan.within["island"]) == list(itertools.combinations(range(4, 8), 2))
    assert sorted(plan.across["mainland", "island"]) == list(
        itertools.product(range(4), range(4, 8))
    )


def test_the_same_genomes_in_other_files(whole):
    def carried(sample):
        return [row for row in ROWS if row[9 + sample] != "0|0"]

    split = [
        [
            *row[:4],
            alt,
            *row[5:9],
            *(re.sub(r"\d", lambda m, n=n: "01"[m[0] == n], c) for c in row[9:]),
        ]
        for row in ROWS
        for n, alt in zip("123", row[4].split(","), strict=False)
    ]
    assert len(split) > len(ROWS)
    for files in (
        [vcf(samples=[sample], rows=carried(sample)) for sample in range(4)],
        [vcf(rows=[row for row in ROWS if row[0] == name]) for name in "12"],
        vcf(rows=split),
        vcf(lambda call, *_: call.replace("0|0", "./.")),
        vcf(lambda call, row, sample: f"{call}:9:{row[0]}", keys="GT:DP:PS"),
        multihetsep(vcf()),
    ):
        chosen = {"haplotypes": range(8)} if files[0] == "1" else {"masks": MASK}
        genomes = read_genomes(files, **chosen)
        assert genomes.phased == whole.phased == set(range(8))
        for pair in ((0, 1), (0, 2), (3, 6), (4, 7)):
            assert differences(genomes, pair) == differences(whole, pair)


@pytest.mark.parametrize("seed", range(5))
def test_phasings_against_each_in_turn(seed):
    rng = np.random.default_rng(seed)
    lines = []
    for _ in range(60):
        first, second = rng.choice(list("ACG?"), (2, 5), p=[0.5, 0.35, 0.1, 0.05])
        switches, count = rng.integers(3, size=5), rng.integers(3)  # shared, as in a trio
        lines.append(
            [
                "".join(np.where(np.array([*flips, 0, 0, 0])[switches], second, first))
                for flips in itertools.product((0, 1), repeat=count)
            ]
        )
    text = "".join(f"1\t{n}\t1\t{','.join(line)}\n" for n, line in enumerate(lines, 1))
    (contig,) = read_genomes(text, haplotypes=range(5)).contigs
    for a, b in itertools.combinations(range(5), 2):
        known = [
            n for n, line in enumerate(lines) if all("?" not in one[a] + one[b] for one in line)
        ]
        outcomes = {n: {one[a] != one[b] for one in lines[n]} for n in known}
        found = contig.compare((a, b))
        assert found.called.size == len(known)
        assert found.different.tolist() == [n for n in known if outcomes[n] == {True}]
        assert found.ambiguous.tolist() == [n for n in known if len(outcomes[n]) == 2]


def test_unphased_and_missing_calls_leave_diversity_as_it_was(whole):
    rng, pairs = np.random.default_rng(1), plan_pairs(whole).across["mainland", "island"]
    partly = vcf(lambda call, *_: call.replace("|", "/") if rng.random() < 0.15 else call)
    gapped = vcf(lambda call, *_: "./." if rng.random() < 0.1 else call)
    unknown = re.sub(
        r"(?m)\t[ACGT](?=\w{7}$)",
        lambda m: "\t?" if rng.random() < 0.15 else m[0],
        multihetsep(vcf()),
    )
    for genomes, chosen in (
        (read_genomes(partly, masks=MASK), pairs),
        (read_genomes(multihetsep(partly), haplotypes=range(8)), pairs),
        (read_genomes(gapped, masks=MASK), pairs),
        (read_genomes(unknown, haplotypes=range(8)), [pair for pair in pairs if pair[0] == 0]),
    ):
        assert len(genomes.phased) == 8
        assert sum(map(len, differences(genomes, (0, 4)))) < 0.9 * sum(
            map(len, differences(whole, (0, 4)))
        )
        assert heterozygosity(genomes, chosen) == pytest.approx(
            heterozygosity(whole, chosen), 0.025
        )


def test_a_phase_needs_evidence():
    rng = np.random.default_rng(2)
    slashed = vcf(lambda call, *_: call.replace("|", "/"))
    ordered = vcf(lambda call, *_: "|".join(sorted(call[::2])))
    shuffled = vcf(lambda call, *_: call[:: rng.choice([1, -1])])
    short = vcf(lambda call, row, _: f"{call}:{int(row[1]) // 20_000}", keys="GT:PS")
    texts = [slashed, ordered, shuffled]
    found = [read_genomes(text, masks=MASK, populations=POPULATIONS) for text in (*texts, short)]
    found += [read_genomes(multihetsep(text), populations=[*"aaaabbbb"]) for text in texts]
    for genomes in found:
        with collecting() as said:
            plan = plan_pairs(genomes)
        assert (
            list(plan.within.values()) == [[(0, 1), (2, 3)], [(4, 5), (6, 7)]] and not plan.across
        )
        assert "needs phased genomes" in said.warnings[0] and "Unphased" in genomes.notes[-1]
        assert heterozygosity(genomes, [(0, 1)]) == pytest.approx(
            heterozygosity(found[0], [(0, 1)]), 0.005
        )
    mixed = vcf(lambda call, _, sample: call.replace("|", "/") if sample == 0 else call)
    assert read_genomes(mixed, masks=MASK).phased == set(range(2, 8))


def planned(change, rows=ROWS, masks=MASK, **options):
    with collecting() as said:
        plan = plan_pairs(genomes := read_genomes(vcf(change, rows=rows), masks=masks, **options))
    return genomes, plan, " ".join(said.warnings)


def test_a_haploid_sample_or_an_inbred_line_is_one_haplotype(whole):
    for change, warning in (
        (lambda call, _, sample: call if sample else call[0], "^$"),
        (lambda call, _, sample: call if sample else f"{call[0]}/{call[0]}", "one haplotype each"),
    ):
        genomes, plan, said = planned(change, populations=POPULATIONS)
        assert sorted(plan.within["mainland"]) == [(0, 2), (0, 3), (2, 3)]
        assert differences(genomes, (0, 5)) == differences(whole, (0, 5))
        assert re.search(warning, said)
    male, _, said = planned(lambda call, row, sample: call if sample or row[0] == "1" else call[0])
    assert [contig.name for contig in male.contigs] == ["1"] and "diploid samples: 2" in said


def test_a_sample_with_few_calls_or_none_is_not_homozygous(whole):
    rng = np.random.default_rng(3)
    genomes, _, said = planned(
        lambda call, _, sample: "./." if rng.random() < (1, 0.93, 0, 0)[sample] else call
    )
    assert list(genomes.samples) == NAMES[1:] and f"no calls: {NAMES[0]}" in said
    assert heterozygosity(genomes, [(2, 3)]) == pytest.approx(heterozygosity(whole, [(2, 3)]), 0.25)


def test_relatives_structure_and_filtered_variants(whole):
    assert not whole.warnings and not whole.relatives
    _, plan, said = planned(
        lambda call, row, sample: row[9][:2] + call[2] if sample == 1 else call,
        [line.split("\t") for line in LINES if line[0] != "#"],
        EXAMPLES / "genomes.bed",
        populations=POPULATIONS,
    )
    assert plan.within["mainland"] == [(0, 1), (2, 3)] and len(plan.within["island"]) == 6
    assert f"{NAMES[0]} with {NAMES[1]}" in said
    common = [row for row in ROWS if 1 < "".join(row[9:]).count("0") < 7]
    said = " ".join(read_genomes(vcf(rows=common), masks=MASK).warnings)
    assert "of several `populations`" in said and "rare ones were filtered out" in said


def test_multihetsep_with_regions_left_out(whole):
    starts = np.arange(0, 2_000_000, 1000)
    excluded = [(name, start, start + 400) for name in "12" for start in starts.tolist()]
    text = multihetsep(vcf())
    once = read_genomes(text, exclude=excluded)
    inside = Intervals(starts, starts + 400)
    for found, sites in zip(once.contigs, differences(whole, (0, 1)), strict=True):
        kept = np.array(sites)[~inside.overlap(np.array(sites), np.array(sites) + 1)]
        assert found.compare((0, 1)).different.tolist() == kept.tolist()
        assert found.called.size == pytest.approx(1_200_000, 0.002)
    # A file that was made with the mask loses nothing more to it.
    lines, last = [], {}
    for name, at, _, alleles in map(str.split, text.splitlines()):
        if (place := int(at) - 1) % 1000 >= 400:
            rank = place // 1000 * 600 + place % 1000 - 399
            lines.append(f"{name}\t{at}\t{rank - last.get(name, 0)}\t{alleles}\n")
            last[name] = rank
    twice = read_genomes("".join(lines), exclude=excluded)
    assert twice.contigs[1].called.size == pytest.approx(last["2"], abs=600)


def test_short_contigs_share_regions():
    genomes = read_genomes({f"scaffold{n}": "TTKNT" * (1 + 49 * (n == 7)) for n in range(151)})
    (regions,) = regions_by_fit(genomes, plan_pairs(genomes)).values()
    called = [runs.called for (runs,) in regions]
    assert sum(called) == 800 and max(called) == 40 and len(called) == 21


def test_ways_to_give_populations_and_samples(written):
    text, labels = vcf(rows=ROWS[:9]), ["m", "m", "i", "i"]
    by_sample = dict(zip(NAMES, labels, strict=True))
    for populations in (
        by_sample,
        {"m": NAMES[:2], "i": NAMES[2:]},
        {"sample": NAMES, "population": labels},
        pd.DataFrame({"pop": labels, "id": NAMES}),
        written("".join(f"{name},{label}\r\n" for name, label in by_sample.items())),
    ):
        genomes = read_genomes(text, exclude=MASK[:1], populations=populations)
        assert genomes.populations == {"m": NAMES[:2], "i": NAMES[2:]}
    for sample in ([NAMES[2], NAMES[0]], f"{NAMES[0]},{NAMES[2]}"):
        assert list(read_genomes(text, exclude=MASK[:1], sample=sample).samples) == NAMES[::2]
    lines = multihetsep(text)
    some = read_genomes(lines, populations=written("0 a\n1 a\n4 b\n5 b\n6 b\n"))
    assert some.populations == {"a": ["0+1"], "b": ["4+5", "6"]} and "2, 3, 7" in some.warnings[0]
    assert list(read_genomes(lines).samples.values()) == [(0, 1)]
    for source, options, message in (
        (lines, {"populations": written("1 a\n2 a\n7 b\n8 b\n")}, "numbered from 0 to 7"),
        (lines, {"haplotypes": [0, 8]}, "the input has 8"),
        (lines, {"haplotypes": [1, 2, 1]}, "different haplotypes"),
        (lines + "1\t999999\t1\tAC\n", {}, "line 10: expected 8 haplotypes"),
        (text, {"sample": "nobody"}, "no sample 'nobody'"),
        (text, {"populations": {"m": NAMES[:2], "i": NAMES[1:]}}, "twice"),
        (">1\nTK\n", {"populations": by_sample}, "`populations` is for VCF or multihetsep"),
    ):
        with pytest.raises(InputError, match=message):
            read_genomes(source, **options)


def test_very_many_samples_give_an_even_subset():
    names = [f"s{number}" for number in range(200)]
    lines = [HEADER[:9] + names, *(row[:9] + row[9:] * 50 for row in ROWS[:20])]
    text = "##fileformat=VCFv4.2\n" + "".join("\t".join(cells) + "\n" for cells in lines)
    genomes = read_genomes(text, masks=[("1", 0, 20_000)])
    assert list(genomes.samples) == [names[place * 200 // 32] for place in range(32)]
    pairs = plan_pairs(genomes).within[""]
    assert len(set(pairs)) == 64 and np.bincount(np.ravel(pairs)).tolist() == [2] * 64
    with pytest.raises(InputError, match="20 populations, and the limit is 10"):
        read_genomes(text, masks=MASK, populations=[f"p{n // 10}" for n in range(200)])


def cut_rows(width):
    """The example's records on scaffolds of that width, with their mask."""
    places = [(row, *divmod(int(row[1]) - 1, width)) for row in ROWS]
    rows = [[f"s{row[0]}_{number}", str(at + 1), *row[2:]] for row, number, at in places]
    return rows, [(f"s{c}_{n}", 0, width) for c in "12" for n in range(2_000_000 // width)]


def test_scaffolds_together_give_what_they_give_one_at_a_time(monkeypatch):
    rows, mask = cut_rows(40_000)
    text = vcf(lambda call, row, sample: "./." if int(row[1]) % 29 == sample else call, rows=rows)

    def runs():
        genomes = read_genomes(text, masks=mask, exclude=[(name, 5, 900) for name, *_ in mask])
        (regions,) = regions_by_fit(genomes, plan_pairs(genomes)).values()
        return len(genomes.packs), [np.hstack(one).tolist() for region in regions for one in region]

    packs, together = runs()
    monkeypatch.setattr("strandwise.coalescent.diploid.contigs._SHORT_CONTIG", 0)
    monkeypatch.setattr("strandwise.formats.variants.diploid_vcf._BATCH_RECORDS", 1)
    assert packs == 1 and runs() == (100, together)


def test_scaffolds_without_variants_are_homozygous_unless_the_file_is_of_a_part(whole):
    rows, mask = cut_rows(2000)
    rows = [row for row in rows if "1" in row[9]]
    genomes = read_genomes(vcf(rows=rows, samples=[0]), masks=mask)
    assert [contig.name for contig in genomes.contigs] == [name for name, *_ in mask]
    assert "count as homozygous" in genomes.notes[0]
    assert heterozygosity(genomes, [(0, 1)]) == heterozygosity(whole, [(0, 1)])
    part = [row for row in rows if row[0].startswith("s1_")]
    mask = [(name, 0, end if name.startswith("s1_") else 10 * end) for name, _, end in mask]
    genomes = read_genomes(vcf(rows=part, samples=[0]), masks=mask)
    assert "has no record on them" in genomes.warnings[0]
    assert not any(contig.name.startswith("s2_") for contig in genomes.contigs)


def test_more_scaffolds_without_variants_than_chance_gives_count_if_they_lie_among_the_others():
    rows, mask = cut_rows(20_000)

    def read(kept):
        chosen = [row for row in rows if "1" in row[9] and kept(int(row[0][3:]))]
        return read_genomes(vcf(rows=chosen, samples=[0]), masks=mask)

    assert len(read(lambda number: number % 5 != 2).contigs) == len(mask)
    assert "has no record on them" in read(lambda number: 20 < number < 80).warnings[0]
    with pytest.raises(InputError, match="may be homozygous or uncalled"):
        read(lambda number: number % 3 == 0)


def test_scaffolds_too_short_for_a_history_are_refused():
    """A few long ones among them do not help, nor does placing them far apart on a chromosome."""
    short, long = "TTTKTTTTKT" * 5, {"long": "TTTKTTTTKT" * 1000}
    scaffolds = {f"s{number}": short for number in range(300)}
    for genome in (scaffolds, scaffolds | long, {"1": (short + "N" * 1000) * 300}):
        with pytest.raises(InputError, match=r"has 5,000 called bases .* 8,963 are needed"):
            estimate_history(genome, mutation_rate=1e-8)


def test_multihetsep_scaffolds_together_give_what_they_give_one_at_a_time():
    rows, mask = cut_rows(100_000)
    text = multihetsep(vcf(rows=rows))
    files = ["".join(lines) for _, lines in itertools.groupby(text.splitlines(True), key=name_of)]
    # The scaffolds' lines may be mingled, and a mask may lack some scaffolds.
    mingled = "".join(sorted(text.splitlines(True), key=lambda line: int(line.split()[1])))

    def contigs(source):
        found = read_genomes(source, masks=mask[3:9], haplotypes=(1, 2)).contigs
        return {c.name: (c.edges, *map(list, (*c.called[:2], c.compare((1, 2))[1]))) for c in found}

    assert contigs(text) == contigs(mingled) == contigs(files[:10]) and len(contigs(text)) == 6


def name_of(line):
    return line.split()[0]


def test_scaffolds_whose_ends_are_not_shown_are_refused():
    rows, mask = cut_rows(10_000)
    text = vcf(rows=rows)
    for source, options in ((multihetsep(text), {}), (text, {"exclude": [("s1_0", 0, 9)]})):
        with pytest.raises(InputError, match="homozygous ends of its 400 scaffolds"):
            read_genomes(source, **options)
    assert len(read_genomes(text, masks=mask).contigs) == 400
    lines = (f"s{n}\t{9000 + 9 * at}\t{9 if at else 9000}\tAC\n" for n, at in np.ndindex(100, 500))
    with pytest.raises(InputError, match=r"ends are about 4\d"):
        read_genomes("".join(lines))
