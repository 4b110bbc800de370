"""Checking a saved certificate against the user's own files. No solver is loaded."""

import os
from dataclasses import replace
from typing import Any

from ..models.certificate import (
    KINDS,
    LIPSCHITZ,
    LOOP,
    MDP_ANSWER,
    POLICY,
    ROBUSTNESS,
    Certificate,
    read_certificate,
)
from ..models.errors import InputError, excerpt
from ..models.files import FilePath
from ..report.pages.marker import origin_of
from ..verify.verdict import Rejected, Verdict
from .result import Recheck, Result, warn_caller


def recheck(
    certificate: FilePath | Certificate | Result,
    *inputs: Any,
    exact: bool = False,
    run_scripts: bool = False,
    jobs: int | None = None,
    progress: bool = True,
) -> Recheck:
    """Check a certificate against your own copies of what it is about.

    `exact` replays a proof about a network in rationals. An MDP's always is. In place of a
    certificate may stand a batch's folder, or with no inputs the folder of a case's report.
    `run_scripts` lets a case's proof scripts run, and `jobs` cores check a list's certificates.
    """
    source = certificate if isinstance(certificate, str | os.PathLike) else None
    if source is not None and inputs and os.path.isdir(source):
        from .batches.recheck import recheck_folder

        return recheck_folder(source, inputs, exact, jobs, progress)
    if (
        source is not None
        and not inputs
        and (os.path.isdir(source) or origin_of(source) is not None)
    ):
        from .reports.recheck import recheck_reports

        return recheck_reports(source, exact, run_scripts, progress)
    certificate = _load(certificate)
    try:
        if certificate.kind == MDP_ANSWER:
            from .mdp.recheck import recheck_mdp

            result = recheck_mdp(certificate, inputs, progress)
        elif certificate.kind == POLICY:
            from .policy.recheck import recheck_policy

            result = recheck_policy(certificate, inputs, exact, progress)
        elif certificate.kind == LOOP:
            from .loop.recheck import recheck_loop

            result = recheck_loop(certificate, inputs, exact, progress)
        elif certificate.kind == LIPSCHITZ:
            from .lipschitz.recheck import recheck_lipschitz

            result = recheck_lipschitz(certificate, inputs, exact, progress)
        elif certificate.kind == ROBUSTNESS:
            from .recheck_robustness import recheck_robustness

            result = recheck_robustness(certificate, inputs, exact, progress)
        else:
            from .recheck_network import recheck_network

            result = recheck_network(certificate, inputs, exact, progress)
    except Rejected as fault:
        nothing = "Nothing is shown: the certificate's claim may be true or false."
        rejection = Recheck(verdict=Verdict.REJECTED, reason=str(fault), claim=nothing)
        return replace(rejection, inputs=inputs, source=source)
    warn_caller(result)
    return replace(result, certificate=certificate, inputs=inputs, source=source)


def _load(source: FilePath | Certificate | Result) -> Certificate:
    found = source.certificate if isinstance(source, Result) else source
    if isinstance(found, str | os.PathLike):
        found = read_certificate(found)
    if not isinstance(found, Certificate):
        raise InputError("expected a certificate's path, or a result that has a certificate")
    if found.kind not in KINDS:
        raise InputError(f"this release knows no certificate of kind {excerpt(found.kind)}")
    return found
