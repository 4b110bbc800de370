"""One link, handed straight to the checker of notes."""

from soundly.jobs.notes.functions import BUILT_IN, FORMULAS
from soundly.models.notes.blocks import parse_line
from soundly.models.notes.chains import links_in
from soundly.models.notes.documents import Document
from soundly.models.notes.latex import parse_side
from soundly.verify.notes.evaluation import Evaluator, Work
from soundly.verify.notes.readings import judge_readings, judged


def in_latex(formula):
    (link,) = links_in(*Document(f"$${formula}$$").formulas)
    return judge_readings(parse_side(link.left), link.relation.value, parse_side(link.right), {})


def in_block(line, **names):
    (left, right), (relation,), _ = parse_line(line).chain
    return judged(left, relation, right, Evaluator(FORMULAS | BUILT_IN | names, Work()))
