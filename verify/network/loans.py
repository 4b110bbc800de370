"""Lending open goals to a checker in another process, and taking back what it leaves open.

A proof with a loan outstanding is unfinished. Only a copy of the lender can borrow, so the
borrower argues about the same network and the same claim. Its receipt ends the loan, once, and
lists the goals that it has not closed. So the invariant holds of the goals here and those lent.
"""

import os
from dataclasses import dataclass
from typing import Generic, TypeVar

from ..verdict import Rejected, insist

T = TypeVar("T")
Left = TypeVar("Left")
Ticket = tuple[bytes, int]
"""The lender's name, and the number of the loan."""


@dataclass(frozen=True, eq=False)
class Loan(Generic[T]):
    ticket: Ticket
    goals: T


@dataclass(frozen=True, eq=False)
class Receipt(Generic[T]):
    """Every unsafe input of the loan's goals lies in a goal that is left."""

    ticket: Ticket
    left: T


class Ledger(Generic[T]):
    def __init__(self) -> None:
        self._name, self._count = os.urandom(16), 0
        self.lent: dict[Ticket, T] = {}
        self._borrowed: Ticket | None = None
        self._lender = b""

    def lend(self, goals: T) -> Ticket:
        self._count += 1
        self.lent[self._name, self._count] = goals
        return self._name, self._count

    def redeem(self, ticket: Ticket) -> T:
        insist(ticket in self.lent, "a receipt is for no open loan")
        return self.lent.pop(ticket)

    def stub(self) -> "Ledger[T]":
        """For a copy of the lender. It can tell the lender's loans from all others."""
        stub: Ledger[T] = Ledger()
        stub._lender = self._name
        return stub

    def borrow(self, ticket: Ticket) -> "Ledger[T]":
        insist(ticket[0] == self._lender, "a loan is about something else")
        borrower: Ledger[T] = Ledger()
        borrower._borrowed = ticket
        return borrower

    def receipt(self, left: Left) -> Receipt[Left]:
        if self._borrowed is None or self.lent:
            raise Rejected("there is no loan to return, or a part of it is lent on")
        return Receipt(self._borrowed, left)
