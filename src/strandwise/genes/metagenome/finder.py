"""Each contig's genetic code and genes."""

from collections.abc import Sequence

import numpy as np

from strandwise.arrays import Integers
from strandwise.data.sequences import SequenceRecord

from ..chains import joined, rows_of
from ..genetic_codes import BACTERIAL
from ..prokaryote.finder import CalledBatch, called_batch, self_trained_genes, unrolled_layout
from ..prokaryote.parsing import GeneColumns
from ..prokaryote.training import known_bases
from .codes import N_HINTS, PRIORS, code_features, prior_log_odds
from .model import MetagenomeModel, shipped_model
from .parsing import ContigParse

MIN_OWN_MODEL = 300_000  # bases of a contig, from which its own model does better
_WORTH_TRYING, _SURE = -3.5, 2.0  # log-odds of another code


def contig_genes(
    records: Sequence[SequenceRecord], model: MetagenomeModel, code: int | None
) -> tuple[Integers, GeneColumns]:
    """The code of each, and the genes on their `unrolled_layout`."""
    usual = ContigParse(unrolled_layout(records), model, code or BACTERIAL)
    codes, best = np.full(len(records), code or BACTERIAL), np.zeros(len(records))
    if code:
        return codes, usual.genes()
    lengths, classes = np.array([len(record.letters) for record in records]), usual.gc_classes
    tallies, found = usual.tallies(lengths), [(BACTERIAL, usual.genes())]
    for other, weights in zip(PRIORS, model.code_weights, strict=True):
        hints = code_features(classes, tallies) @ weights[:N_HINTS]
        evidence, prior = np.full(len(records), -np.inf), prior_log_odds(other, classes)
        for _ in range(2):  # again, once it is known how common the code is
            tried = np.flatnonzero((hints + prior > _WORTH_TRYING) & np.isinf(evidence))
            if len(tried):
                parse = ContigParse(
                    unrolled_layout([records[i] for i in tried.tolist()]), model, other
                )
                both = tallies[tried], parse.tallies(lengths[tried])
                evidence[tried] = code_features(classes[tried], *both) @ weights[N_HINTS:]
                genes = parse.genes()
                found.append((other, genes._replace(sequences=tried[genes.sequences])))
            prior = prior_log_odds(other, classes, evidence + prior > _SURE)
        codes[evidence + prior > best] = other
        best = np.maximum(best, evidence + prior)
    return codes, joined(rows_of(genes, codes[genes.sequences] == one) for one, genes in found)


def mixture_batch(
    records: Sequence[SequenceRecord], model: MetagenomeModel | None, code: int | None
) -> CalledBatch:
    """A long contig trains its own model. The others use `model`, or else the shipped one."""
    codes, parts = np.zeros(len(records), np.int64), []
    for index, record in enumerate(records):
        is_long = len(record.letters) >= MIN_OWN_MODEL and known_bases([record]) >= MIN_OWN_MODEL
        if is_long and (own := self_trained_genes([record], code, 1)):
            codes[index], genes = own[0].code, own[1]
            parts.append(genes._replace(sequences=genes.sequences + index))
    if len(rest := np.flatnonzero(codes == 0)):
        codes[rest], genes = contig_genes(
            [records[i] for i in rest.tolist()], model or shipped_model(), code
        )
        parts.append(genes._replace(sequences=rest[genes.sequences]))
    return called_batch(records, codes, joined(parts))
