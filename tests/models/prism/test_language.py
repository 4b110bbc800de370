"""Small programs whose answers can be worked out by hand from PRISM's manual."""

import math
from fractions import Fraction as F

import pytest

import soundly
from soundly import mdp
from soundly.models.mdp import building
from soundly.models.prism import stepping

COUNTER = "module m x:[0..3]; {} endmodule"


@pytest.fixture
def load(tmp_path):
    def load(text, const=None):
        (path := tmp_path / "model.prism").write_text(text)
        return mdp.load_model(path, const)

    return load


def rows(model):
    return {
        (model.states[model.owner[c]], model.action_of(c)): {
            model.states[s]: p for s, p in model.row(c).items()
        }
        for c in range(model.choices)
    }


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("22/7", F(22, 7)),
        ("0.1+0.2+1e-1+.5", F(9, 10)),
        ("7-2-1", 4),
        ("8/4/2*3", 3),
        ("-2^2", 4),
        ("2*3^2", 18),
        ("x^3^2", 64),
        ("ceil(log(pow(1+3e-14,40),1+3e-14))+ceil(log(pow(1+1e-13,20),1+1e-13))", 60),
        ("pow(2,70)+x", 2**70 + 2),
        ("x*2147483647*2147483647*2147483647", 2 * (2**31 - 1) ** 3),
        ("pow(9.0,0.5)+pow(2.0,-x)", F(13, 4)),
        ("floor(pow(10*x,0.5))*10+round(pow(x+1,0.5))", 42),
        ("log(8,x)+log(2,4)", F(7, 2)),
        ("ceil(log(1000,10))*10+floor(log(1000,x))", 39),
        ("round(-1.5)+round(2.5)+floor(-x/4)+ceil(x/4)", 2),
        ("mod(-7,x+1)", 2),
        ("func(max,1,x,1.5)+min(x,3,2.5)", 4),
        ("x=2 ? (x>2 ? 1 : 2) : 3", 2),
        ("x<0 ? 1 : x<1 ? 2 : 3", 3),
        ("!x=1 & !b | b ? 1 : 0", 1),
        ("(b => b => b) & (b <=> x=1) ? 1 : 0", 1),
        ("x<3 = (!b) ? 1 : 0", 1),
        ("x!=2 & 1/(x-2)>0 ? 1/(x-2) : 5", 5),
        ("x=2 | mod(1,x-2)=0 ? 1 : 1/0", 1),
    ],
)
def test_expressions(load, expression, value):
    model = load(
        f"dtmc module m x:[0..3] init 2; b:bool; endmodule rewards true:{expression}; endrewards"
    )
    assert soundly.solve(model, "R=? [C<=1]").value == value
    # A query's condition is stored as text, which must mean the same.
    assert soundly.solve(model, f"P=? [F ({expression}) = {value}]").value == 1


def test_synchronising_multiplies_and_blocks(load):
    model = load("""
        module a x:[0..2]; [go] x=0 -> 0.5:(x'=1) + 0.5:(x'=2); [go] x=0 -> (x'=1);
                 [never] true -> (x'=x+9); [own] x=2 -> true; endmodule
        module b y:[0..1]; [go] y=0 -> 1/3:(y'=1) + 2/3:true; [never] false -> true; endmodule""")
    found = rows(model)
    assert found["x=0,y=0", "go#0"] == {
        "x=1,y=1": F(1, 6),
        "x=1,y=0": F(1, 3),
        "x=2,y=1": F(1, 6),
        "x=2,y=0": F(1, 3),
    }
    assert found["x=0,y=0", "go#1"] == {"x=1,y=1": F(1, 3), "x=1,y=0": F(2, 3)}
    assert found["x=2,y=0", "own"] == {"x=2,y=0": 1} and model.choices == 6
    assert model.labels["deadlock"].sum() == 2 and "no choice stays" in model.notes[0]


def test_a_chain_picks_among_overlapping_guards_at_random(load):
    model = load("""dtmc module m x:[0..2]; [a] x=0 -> (x'=1); [] x=0 -> 0.5:(x'=1) + 0.5:(x'=2);
        endmodule rewards [a] true:6; [] true:1; x=0:10; x=1:100; endrewards""")
    assert rows(model)["x=0", "#0"] == {"x=1": F(3, 4), "x=2": F(1, 4)}
    assert soundly.solve(model, "R=? [F x>0]").value == F(27, 2)
    # A deadlock's loop earns the state's reward, and that of no transition.
    assert soundly.solve(model, "R=? [C<=2]").value == F(27, 2) + 75
    assert "equally likely" in " ".join(model.notes)


def test_formulas_are_written_out_before_renaming(load):
    model = load("""const A=1; const B=2; formula room = x<A; global turns:[0..9];
        module m x:[0..2]; [] room -> (x'=x+1)&(turns'=turns+1); endmodule
        module n=m[x=y,A=B] endmodule module o=n[y=z] endmodule""")
    assert model.size == 2 * 3 * 3 and model.states[-1] == "turns=5,x=1,y=2,z=2"


def test_updates_are_simultaneous_and_impossible_branches_are_not_taken(load):
    model = load("""dtmc module m x:[-1..1] init -1; y:[-1..1] init 1;
        [] true -> (x+1)/2:(y'=y*x) + (1-x)/2:(x'=y)&(y'=x); endmodule""")
    assert rows(model) == {("x=-1,y=1", "#0"): {"x=1,y=-1": 1}, ("x=1,y=-1", "#0"): {"x=1,y=-1": 1}}
    assert load(COUNTER.format("[] true -> 0:(x'=7) + 1:true;")).size == 1


def test_states_of_several_words(load):
    model = load(
        "module m a:int; b:int init -5; c:int; [] a<3 -> (a'=a+1)&(b'=b*2)&(c'=b); endmodule"
    )
    assert model.states[-1] == "a=3,b=-40,c=-20"


def test_several_initial_states(load):
    model = load("""dtmc module m x:[0..9]; y:[0..1000000]; [] x>0 -> (x'=x-1); endmodule
        init x>=2 & x<5 & y=0 endinit""")
    assert tuple(soundly.solve(model, "T=? [F x=0]").value) == (2, 4)
    assert soundly.solve(model, "T=? [F x=0]", start="x=3,y=0").value == 3
    for bound, verdict in [("<=4", "proved"), ("<4", "violated"), (">2", "violated")]:
        assert soundly.solve(model, f"T{bound} [F x=0]").verdict == verdict
    for summary, value in [("min", 2), ("max", 4), ("avg", 3)]:
        assert soundly.solve(model, f'filter({summary}, T=? [F x=0], "init")').value == value
    assert soundly.solve(model, "filter(state, T=? [F x=0], x=1)").value == 1
    assert soundly.solve(model, "filter(exists, T<1 [F x=0])").verdict == "proved"
    assert soundly.solve(model, "filter(forall, T<1 [F x=0])").verdict == "violated"
    assert soundly.solve(model, "filter(max, T=? [F x=2])").value == math.inf


@pytest.mark.parametrize(
    "const", ["N=2, p=0.1,b=TRUE", {"N": 2, "p": 0.1, "b": True}, ["N=2", "p=1/10,b=true"]]
)
def test_constants(load, const):
    text = "dtmc const N; const double p; const bool b;"
    text += COUNTER.format("[] b&x<N -> p:(x'=x+1) + 1-p:(x'=3);")
    result = soundly.solve(load(text, const), "P=? [F x=N]")
    assert result.value == F(1, 100) and "N=2, p=1/10, b=true" in result.assumptions[0]


def test_a_comment_ends_at_any_line_end(load):
    assert load("module m x:[0..1]; // a comment\r[] true -> (x'=1);\r\nendmodule").size == 2


def row_of(count, chance):
    branches = " + ".join(f"{chance}:(x'={k})" for k in range(count))
    return f"module m x:[0..{count}]; [] x=0 -> {branches}; endmodule"


def test_small_decimals_are_allowed_only_their_own_last_place(load):
    with pytest.raises(soundly.InputError, match="sum to 0.999992"):
        load(row_of(20, "0.0499996"))


@pytest.mark.parametrize(
    ("count", "chance"), [(3, "0.333333"), (12, "0.0833333"), (12, "0.083333")]
)
def test_decimals_that_were_rounded(load, count, chance):
    model = load(row_of(count, chance))
    assert sum(model.row(0).values()) == 1 and "printing precision" in model.notes[-1]


@pytest.mark.parametrize(
    ("body", "rest", "message"),
    [
        (
            "\n[] true -> (x'=x+2);",
            "",
            r"line 2, column 13: x would become 4, .*\[0..3\], in state x=2",
        ),
        ("[] true -> (x'=x/1);", "", "expected int, not double"),
        ("[] x -> true;", "", "expected bool, not int"),
        ("[] x+true>0 -> true;", "", "'[+]' needs int or double here, not bool"),
        ("[] 1/(1-x)>0 -> (x'=1);", "", "column 24: division by zero, in state x=1"),
        ("[] true -> 0.33:true + 0.33:true + 0.33:true;", "", "x=0: the probabilities sum to 0.99"),
        ("[] true -> x/2:true + 1:(x'=1);", "", "in state x=1: the probabilities sum to 1.5"),
        ("[] true -> -1:true + 2:true;", "", "-1 is negative"),
        ("[] true -> pow(2,0.5):true;", "", "irrational"),
        ("[] pow(2,x-1)>0 -> true;", "", "negative power"),
        ("[] mod(1,x)>0 -> true;", "", "positive divisor"),
        ("[] pow(7,2000000000)>x -> true;", "", "limit"),
        ("[] y=0 -> true;", "", "line 1, column 23: 'y' is not declared"),
        ("[] true -> (x'=1)&(x'=2);", "", "updated twice"),
        ("[] true -> true\n[] true -> true;", "", "line 2, column 1.*';' missing"),
        ("[] " + "!" * 100_000 + "true -> true;", "", "nested too deeply"),
        ("x:bool;", "", "'x' is already taken"),
        ("y:[0..1] init 2;", "", "starts at 2"),
        ("y:[1..0];", "", "not empty"),
        ("y:[0..x];", "", "depends on the state"),
        ("[a] true -> (g'=true);", "global g:bool;", "cannot change the global g"),
        ("", "module n [] true -> (x'=1); endmodule", "cannot change x"),
        ("", "module n=m[a=b] endmodule", "'x' must be renamed"),
        (
            "[] f -> true;",
            "formula f=x=0; const bool c=true; module n=m[x=y,f=c] endmodule",
            "'f' is a formula",
        ),
        (
            "[] c -> true;",
            "formula f=x=0; const bool c=true; module n=m[x=y,c=f] endmodule",
            "'f' is a formula",
        ),
        ("", 'rewards "(steps)" true:5; endrewards', "kept for the number of steps"),
        ("", "rewards [a] true:1; endrewards", "no command has the action 'a'"),
        ("", "init false endinit", "no state satisfies"),
        ("y:int;", "init true endinit", "limit"),
        ("[] f -> true;", "formula f=!f;", "in terms of itself"),
        ("[] x<N -> true;", "const N; const K;", "N has no value; give --const N=...,K=..."),
        ("", "ctmc", "model type ctmc is not supported"),
        ("c:clock; invariant c<1 endinvariant", "pta", "model type pta is not supported"),
        ("", "system m ||| m endsystem", "line 2: system ... endsystem is not supported"),
    ],
    ids=lambda value: value[-30:],
)
def test_bad_programs(load, body, rest, message):
    with pytest.raises(soundly.InputError, match=message):
        load(f"{COUNTER.format(body)}\n{rest}")


@pytest.mark.parametrize(
    ("const", "message"),
    [
        ("N=1.5", "must be an integer"),
        ("N=1,n=2", "no open constant 'n'"),
        ("N=1,K=2", "no open constant 'K'"),
        ("N=1,N=2", "each once"),
    ],
)
def test_bad_constants(load, const, message):
    with pytest.raises(soundly.InputError, match=message):
        load("const N; const K=1;" + COUNTER.format(""), const)


def test_a_state_space_past_the_limit_is_refused(load, monkeypatch):
    monkeypatch.setattr(building, "MAX_STATES", 100)
    with pytest.raises(soundly.InputError, match="limit of 100 states"):
        load("module m x:int; [] true -> (x'=x+1); endmodule")


def test_a_crowded_frontier_is_split(load, monkeypatch):
    text = "dtmc module m x0:bool; [a] true -> 0.5:(x0'=true) + 0.5:(x0'=false); endmodule"
    text += "".join(f" module m{k}=m[x0=x{k}] endmodule" for k in range(1, 5))
    whole = load(text)
    monkeypatch.setattr(stepping, "MOST_AT_ONCE", 40)
    assert load(text).digest == whole.digest and len(whole.successor) == 32 * 32
    monkeypatch.setattr(stepping, "MOST_AT_ONCE", 20)
    with pytest.raises(soundly.InputError, match="state x0=false.* more than the limit"):
        load(text)
