"""A data set in parts: the cheap methods on runs of points, then a search on each that is left.

A part is a small data set of its own, and its findings are an ordinary certificate about it.
"""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import numpy as np

from ...models.certificate import Certificate
from ...models.dataset import Dataset
from ...models.lipschitz.evidence import certificate_of as lipschitz_certificate
from ...models.network.graph import Network
from ...models.network.perturbation import (
    METHODS,
    DatasetEvidence,
    Perturbation,
    certificate_of,
    contents_of,
    encode_perturbation,
    in_folders,
)
from ...models.numbers import Array
from ...models.run import Lost, OutOfTime, Run, Task
from ...solvers.network.dataset import DatasetSearch, Known, bound_slopes
from ...verify.network.dataset import DatasetProof, replay
from ...verify.verdict import Rejected, decoding
from .folder import Folder, digest_of
from .spool import Scratch, Spool
from .workers import InProcess, each

LIPSCHITZ_SHARE = 1 - 2.0**-20
"""Of a Lipschitz radius, what a certificate claims: another machine's last digits may differ."""
GRACE_SECONDS = 0.5
"""After the deadline, for the parts that it cut short to come back."""


@dataclass(frozen=True)
class _Part:
    which: Array
    data: Dataset
    known: Known
    effort: float | None
    """None for the cheap methods."""
    name: str
    saved: Certificate | None


def _work(context: tuple[Network, Perturbation], part: _Part, run: Run) -> tuple[Certificate, bool]:
    """On a worker: the findings, and whether the run's deadline cut them short."""
    network, perturbation = context
    proof = DatasetProof(network, part.data, perturbation, run)
    search, is_cut_short = DatasetSearch(proof, part.known, run), False
    try:
        if part.saved:
            search = _replayed(part.saved, search)
        if part.effort is None:
            search.sweep()
        else:
            search.settle(part.effort)
    except OutOfTime:
        is_cut_short = True
    proof = search.proof
    evidence = DatasetEvidence(proof.methods, proof.radii, proof.attacks, search.trees, None)
    return certificate_of(perturbation, evidence, proof.hashes, {}), is_cut_short


def _replayed(saved: Certificate, fresh: DatasetSearch) -> DatasetSearch:
    """A search that starts from the saved findings, if the checker accepts all of them."""
    blank = fresh.proof
    proof = DatasetProof(blank.network, blank.data, blank.perturbation, blank.run)
    with suppress(Rejected):
        with decoding():
            _, evidence = contents_of(saved, proof.network.inputs)
        replay(proof, evidence, None, exact=False)
        search = DatasetSearch(proof, fresh.known, fresh.run)
        search.trees = dict(evidence.proofs)
        return search
    return fresh


def _drawn_before(moment: float, tasks: Iterator[Task]) -> Iterator[Task]:
    """Unlike `takewhile`, it draws none that it does not hand on."""
    while time.monotonic() < moment and (task := next(tasks, None)) is not None:
        yield task


class Survey:
    """Drives the proof about the whole data set, and collects its certificate."""

    def __init__(self, proof: DatasetProof, run: Run, folder: Folder | None, hurry: bool) -> None:
        """With `hurry`, no part is tried here before the workers are called on."""
        self._proof, self._run, self._folder, self._hurry = proof, run, folder, hurry
        self._start, self._context = time.monotonic(), (proof.network, proof.perturbation)
        scratch = Scratch()
        proof.attacks, self._arrays = Spool[int](scratch), Spool[str](scratch)
        self._trees: dict[int, dict[str, Any]] = {}
        self._slopes, self._done = None, 0
        self.obstacle, self.resumed = "", 0

    def decide(self, effort: float) -> None:
        proof, has_eps = self._proof, self._proof.perturbation.eps is not None
        try:
            self._slopes = bound_slopes(proof, self._run)
            runs = proof.batches(np.arange(len(proof.leads)))
            self._stage(runs, None, "tried by the cheap methods" if has_eps else "bracketed")
            left = proof.undecided if has_eps else np.flatnonzero(proof.correct)
            if effort:
                self._stage(left[:, None], effort, "searched" if has_eps else "narrowed")
        except OutOfTime:
            self.obstacle = "Time ran out."

    def _stage(self, parts: Sequence[Array] | Array, effort: float | None, done: str) -> None:
        run, total, self._done = self._run, sum(map(len, parts)), 0
        tasks, workers = self._tasks(parts, effort), run.workers
        if workers and (self._hurry or len(parts) > 1):
            until = self._start + (0 if self._hurry else workers.grain)
            shifts = [(InProcess(), _drawn_before(until, tasks)), (workers, tasks)]
        else:
            shifts = [(InProcess(), tasks)]
        for executor, own in shifts:
            with each(executor, own) as results:
                for ended in results:
                    if ended:
                        self._receive(ended[0].argument, ended[1])
                    if time.monotonic() > run.deadline + GRACE_SECONDS:
                        raise OutOfTime
                    run.progress(lambda: self._done / total, f"of {total:,} points {done}")
        if self._done < total:
            raise OutOfTime

    def _tasks(self, parts: Sequence[Array] | Array, effort: float | None) -> Iterator[Task]:
        proof, run = self._proof, Run(self._run.deadline, self._run.seed)
        for which in takewhile(lambda _: time.monotonic() < run.deadline, parts):
            known = Known(proof.methods[which] > 0, proof.radii[which], proof.distances[which])
            part = _Part(which, proof.data_of(which), known, effort, "", None)
            left = self._resumed(part, self._folder) if self._folder else part
            if left is None:
                self._done += len(which)
            else:
                yield Task(_work, self._context, left, run)

    def _resumed(self, part: _Part, folder: Folder) -> _Part | None:
        """What is left to do of the part. To replay the cheap methods is to do them again."""
        proof, is_search = self._proof, part.effort is not None
        subject = proof.network.digest, part.data.digest, encode_perturbation(proof.perturbation)
        name = digest_of(subject, is_search or part.known.certified.tolist())[:32]
        facts, saved = folder.facts(name, name), folder.certificate(name)
        if facts is not None and saved:
            self._adopt(part.which, saved)
            is_decided = (proof.methods[part.which] > 0) | (proof.distances[part.which] < np.inf)
            is_settled = proof.perturbation.eps is not None and is_decided.all()
            if is_settled or facts == self._settings(part):
                self.resumed += 1
                return None
        return replace(part, name=name, saved=saved if is_search else None)

    def _settings(self, part: _Part) -> dict[str, Any]:
        return {"effort": part.effort, "seed": int(self._run.seed)}

    def _receive(self, part: _Part, answer: tuple[Certificate, bool] | Lost) -> None:
        if isinstance(answer, Lost):
            self.obstacle = f"Some were not tried to the end: {answer}."
        else:
            certificate, is_cut_short = answer
            self._adopt(part.which, certificate)
            if is_cut_short:
                return
            if self._folder:
                self._folder.put(part.name, part.name, self._settings(part), certificate)
        self._done += len(part.which)

    def _adopt(self, which: Array, certificate: Certificate) -> None:
        is_better, tables = self._proof.adopt(which, certificate), in_folders(certificate.arrays)
        for tree in certificate.body["proofs"]:
            if is_better[own := tree["point"]]:
                point = int(which[own])
                self._trees[point] = tree | {"point": point}
                self._arrays.update({f"{point}/{n}": t for n, t in tables[str(own)].items()})

    def certificate(self, stated: dict[str, Any]) -> Certificate:
        proof, attacks = self._proof, self._proof.attacks
        by_slopes = proof.methods == METHODS.index("lipschitz")
        slopes = self._slopes if by_slopes.any() else None
        inner = slopes and lipschitz_certificate(
            proof.network, slopes.question, replace(slopes.evidence(), pair=None), {}
        )
        radii = np.where(by_slopes, proof.radii * LIPSCHITZ_SHARE, proof.radii)
        evidence = DatasetEvidence(proof.methods, radii, {}, {}, inner)
        bare = certificate_of(proof.perturbation, evidence, proof.hashes, stated)
        attacked = sorted(attacks)
        self._arrays.update({**bare.arrays, "attacked": np.array(attacked, np.int64)})
        kind = np.result_type(np.float32, *{attack.dtype for attack in attacks.values()})
        self._arrays.join("attacks", map(attacks.__getitem__, attacked), kind)
        trees = [tree for _, tree in sorted(self._trees.items())]
        return replace(bare, body={**bare.body, "proofs": trees}, arrays=self._arrays)
