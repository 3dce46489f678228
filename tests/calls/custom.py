import strandwise as sw

MODEL = {"model": "model.json"}
ROLLS = MODEL | {"data": "rolls.fa"}
CALLS = {
    "hmm show": (sw.custom.show, MODEL),
    "hmm sample": (sw.custom.sample, MODEL | {"length": 300, "seed": 1}),
    "hmm score": (sw.custom.score, ROLLS),
    "hmm decode": (sw.custom.decode, ROLLS),
    "hmm posterior": (sw.custom.posterior, ROLLS),
    "hmm train": (sw.custom.train, ROLLS | {"max_iterations": 3}),
    "hmm learn": (
        sw.custom.learn,
        {"data": "rolls.fa", "states": [1, 2, 3], "emissions": "categorical"},
    ),
}
