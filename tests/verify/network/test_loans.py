"""Goals that another process holds count as open until their own receipt is back."""

from dataclasses import replace

import numpy as np
import pytest
from builders import ABSOLUTE, unsafe

import soundly
from soundly.models.dataset import read_dataset
from soundly.models.network.perturbation import Perturbation
from soundly.models.network.proof import Hints
from soundly.models.numbers import rational
from soundly.models.run import Run
from soundly.verify.network.claims import PropertyProof
from soundly.verify.network.dataset import DatasetProof
from soundly.verify.network.neurons import NeuronProof
from soundly.verify.verdict import Rejected

NAMES, ZERO = np.arange(9), np.zeros(1, int)


def begun(limit):
    """|x| ≥ limit on [-1, 2]."""
    claim = unsafe([(-1, 2)], f"(>= Y_0 {limit})")
    whole = PropertyProof(soundly.load_network(ABSOLUTE), claim, Run())
    return whole, whole.begin(0, (0.5, 0.75), 0)


def worked(proof, loan):
    part = proof.stub().borrow(loan, Run())
    part.take()
    part.refute(ZERO, ZERO, Hints(np.ones((1, 1))))
    return part


def test_a_loan_is_open_until_its_receipt_is_back():
    whole, proof = begun(9)
    receipt = worked(proof, proof.lend(1)).receipt()
    assert not proof.waiting and not whole.proved
    proof.take_back(receipt, NAMES)
    assert whole.proved
    with pytest.raises(Rejected, match="no open loan"):
        proof.take_back(receipt, NAMES)


def test_another_claims_checker_cannot_settle_it():
    (whole, false), (_, true) = begun(1.5), begun(9)
    with pytest.raises(Rejected, match="something else"):
        worked(true, false.lend(1))
    with pytest.raises(Rejected, match="no open loan"):
        false.take_back(worked(true, true.lend(1)).receipt(), NAMES)
    with pytest.raises(Rejected, match="no loan"):
        false.stub().receipt()
    assert not whole.proved


def test_a_borrower_cannot_drop_a_goal():
    whole, proof = begun(1.5)
    part = worked(proof, proof.lend(1))
    with pytest.raises(Rejected, match="left open"):
        part.receipt()
    part.branch(np.full((2, 1, 1), np.nan), ZERO - 1, np.zeros(1), ZERO)
    proof.take_back(part.receipt(), NAMES)
    assert not whole.proved


@pytest.mark.parametrize(("limit", "holds"), [(2.5, True), (1.5, False)])
def test_a_tree_of_neurons_closes_only_with_every_part(limit, holds):
    whole, proof = begun(limit)
    proof.take()
    tree = NeuronProof(proof, 0, 0, np.array([1, 2]))
    tree.split(ZERO, ZERO, np.zeros(1))
    receipts = []
    for node in (1, 2):
        part = tree.stub().borrow(tree.lend(np.array([node])))
        halves = part.split(ZERO, ZERO + 1, np.zeros(1)) + [0, 1]
        assert (part.limits(halves)[2 - node, :, 0] == 0).all()
        part.refute(halves, np.ones((2, 1)), np.full((2, 2), -1), np.zeros((2, 2)))
        receipts.append(part.receipt())
    for receipt in receipts:
        assert not whole.proved
        tree.take_back(receipt)
    assert whole.proved == holds


def test_a_part_of_a_data_set_must_be_about_those_points():
    network, data = soundly.load_network([(np.eye(2), [0, 0])]), ([[1, 0], [0.1, 0]], [0, 0])
    near = Perturbation("inf", rational("1/4"), None)
    part = soundly.robustness(network, ([[1, 0]], [0]), eps="1/4").certificate
    proof = DatasetProof(network, read_dataset(data, network), near, Run())
    for which, claim in ((ZERO + 1, part.claim), (ZERO, {**part.claim, "eps": "1/8"})):
        with pytest.raises(Rejected, match="another whole"):
            proof.adopt(which, replace(part, claim=claim))
    proof.adopt(ZERO, part)
    assert proof.certified.tolist() == [True, False]
