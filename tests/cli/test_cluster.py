"""A real scheduler and two worker processes on the loopback address, one of which is killed."""

import os
import signal
import sys
from pathlib import Path

import cyvcf2
import distributed
import pytest

import strandwise as sw
from strandwise import cluster
from strandwise.ancestry.fitting import checkpoints
from strandwise.ancestry.painting import painter
from strandwise.data.runs import Runs

import painting_builders as build
from builders import EXAMPLES, fasta
from gene_builders import mixture

HOST = "127.0.0.1"


@pytest.fixture(scope="module")
def client():
    cyvcf2.cyvcf2.set_htslib_log_level(0)  # skips where VCF cannot be read
    options = {
        "host": HOST,
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": f"{HOST}:0", "dashboard": False},
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def scheduler(client):
    """Its address, and a function that kills the busier worker, once. A new one takes its place."""
    client.wait_for_workers(2, timeout=60)
    processes, killed = client.run(os.getpid), []

    def kill_one():
        if not killed:
            jobs = client.processing()
            killed.append(max(processes, key=lambda address: len(jobs[address])))
            os.kill(processes[killed[0]], signal.SIGKILL)

    assert len(set(processes.values()) - {os.getpid()}) == 2
    yield client.cluster.scheduler_address, kill_one
    assert killed


def before_each_call(module, name, action, monkeypatch):
    real = getattr(module, name)
    monkeypatch.setattr(module, name, lambda *arguments: action() or real(*arguments))


def test_painting_survives_a_killed_worker(cli, scheduler, monkeypatch):
    build.write_study(*build.study(people=200)[:2])
    command = ["ancestry", "paint", "query.vcf", *build.FILES, "-o"]
    cli(*command, "threads")
    before_each_call(painter, "staged", scheduler[1], monkeypatch)
    cli(*command, "cluster", "--scheduler", scheduler[0])
    for name in ("tracts.tsv", "fb.tsv", "ancestry.tsv"):
        assert Path("cluster", name).read_text() == Path("threads", name).read_text()


def test_a_sweep_survives_a_killed_worker(cli, scheduler, monkeypatch):
    build.write_calls("in.vcf", build.study(people=90)[1], "q")
    command = [
        "ancestry",
        "infer",
        "in.vcf",
        "-K",
        "1-2",
        "--replicates",
        2,
        "--max-sweeps",
        400,
        "-o",
    ]
    cli(*command, "threads")
    before_each_call(checkpoints, "save", scheduler[1], monkeypatch)
    cli(*command, "cluster", "--scheduler", scheduler[0])
    for name in ("ancestry.2.tsv", "runs.tsv", "choice.tsv"):
        assert Path("cluster", name).read_text() == Path("threads", name).read_text()


def test_a_scheduler_that_has_gone_or_no_extra(cli, monkeypatch):
    with distributed.LocalCluster(
        n_workers=0,
        host=HOST,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": f"{HOST}:0", "dashboard": False},
    ) as local:
        address = local.scheduler_address
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    command = ["ancestry", "infer", "in.vcf", "-K", 2, "-o", "out", "--scheduler", address]
    cli(*command, error="cannot reach the scheduler at tcp://127.0.0.1")
    monkeypatch.setitem(sys.modules, "distributed", None)
    cli(*command, error="needs the cluster extra")


def test_a_bootstrap_survives_a_killed_worker(cli, scheduler, monkeypatch):
    command = [
        "coal",
        "split",
        EXAMPLES / "apes.maf.gz",
        "--species",
        "human,chimp",
        "--mutation-rate",
        1e-8,
    ]
    cli(*command, "--bootstrap", 6, "-o", "threads")
    before_each_call(Runs, "blocks", scheduler[1], monkeypatch)
    cli(*command, "--bootstrap", 6, "-o", "cluster", "--scheduler", scheduler[0])
    assert Path("cluster/estimates.tsv").read_text() == Path("threads/estimates.tsv").read_text()


def test_a_mixture_of_prokaryotes_survives_a_killed_worker(cli, scheduler, monkeypatch):
    address, kill_one = scheduler
    Path("in.fa").write_text(fasta({one.name: one.letters.decode() for one in mixture()[0]}))
    monkeypatch.setattr("strandwise.genes.api.prokaryote._MIXTURE_BATCH", 20_000)
    here = cli("genes", "prokaryote", "in.fa").out
    one_model = "genes", "prokaryote", "in.fa", "--model", "escherichia"
    single = cli(*one_model).out
    assert cli(*one_model, "--scheduler", address).out == single
    before_each_call(sw.genes.ProkaryotePredictions, "add_batch", kill_one, monkeypatch)
    assert cli("genes", "prokaryote", "in.fa", "--scheduler", address).out == here != single
