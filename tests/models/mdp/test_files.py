from fractions import Fraction as F

import pytest
from builders import ROOT

import soundly
from soundly import mdp

TOML = (ROOT / "examples/mdps/home-field.toml").read_text()
CSV = """\
state,action,next,probability,reward,cost.Fuel,label
home,rest,home,1,1.5,,
home,go,field,0.75,0,2,
home,go,ditch,0.25,-4,2,
field,harvest,field,1,2,1,goal
ditch,,,,,,failure
"""


@pytest.fixture
def load(tmp_path):
    def read(text, name="model.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return mdp.load_model(tmp_path / name)

    return read


def test_toml_and_csv_say_the_same(load):
    same = """
        labels = { goal = ["field"], failure = "ditch" }
        states.home.rest = { to = "home", reward = 1.5 }
        states.home.go.to = { field = "3/4", ditch = 0.25 }
        states.home.go.reward = { ditch = -4 }
        states.home.go.cost = { Fuel = 2 }
        states.field.harvest = { to = "field", reward = 2, cost = { Fuel = 1 } }
        states.ditch = {}
    """
    assert load(same, "model.TOML").digest == load(CSV).digest
    graded = soundly.evaluate(load(CSV), {"home": "go"}, discount=0.5)
    assert (graded.value, graded.costs, graded.failure_probability) == (
        F(1, 2),
        {"Fuel": F(11, 4)},
        F(1, 4),
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda t: "\ufeff" + t.replace("\n", "\r\n"),
        lambda t: t.replace("\n", "\r"),
        lambda t: t.replace(",", "\t"),
        lambda t: t.replace(",", " , "),
        lambda t: t.replace("label", "label,Notes").replace("goal", "goal,ask Ann"),
        lambda t: t.replace(",", ";").replace("0.", "0,").replace("1.5", "1,5"),
        lambda t: "My farm,,\n\n" + t.replace("\nfield", "\n,,,,\n\nfield"),
        lambda t: t.replace("state,action,next", "State,ACTION,Next").replace("cost.", "Cost."),
        lambda t: t.replace("0.75", "75%").replace("0.25", '"1/4"').replace("-4", "\u22124"),
        lambda t: "\n".join(f"{k or ''},{line}" for k, line in enumerate(t.splitlines())),
        lambda t: t.replace(
            "home,go,field,0.75,0,2,", "home,go,field,0.25,3,2,\nhome,go,field,0.5,-1.5,2,"
        ),
    ],
)
def test_a_csv_as_people_save_it(load, change):
    assert load(change(CSV)).digest == load(CSV).digest


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.75", "0.7", "line 3: state 'home', action 'go': the probabilities sum to 0.95"),
        ("0.25", "-0.25", "line 4: state 'home', action 'go': the probability -1/4 is negative"),
        ("go,ditch", "go,dich", "line 4: state 'home', action 'go': there is no state 'dich'"),
        ("1.5", "lots", "line 2: state 'home', action 'rest': 'lots' is not a number"),
        ("1.5", '"1,500"', "ambiguous"),
        ("1.5,,", "1,5,,,7", "line 2: has more cells"),
        ("1,2,1,goal", "1", "line 5: .* 'reward' has no value"),
        ("reward", "rewrad", "line 1: the column 'rewrad' is not known"),
        ("home,rest", "Home,rest", "line 3: the state 'home' looks like 'Home' on line 2"),
        (",failure", ",Goal", "line 6: the label 'Goal' looks like 'goal'"),
        ("1.5,,", '1.5,,"calm', "quote"),
        ("1.5", '"\u22121,500"', "ambiguous"),
        ("label", "reward", "appears twice"),
        ("next", "to", "no header"),
        ("failure\n", "failure\nThe end\n", "line 7: 'The end' has no action"),
    ],
)
def test_csv_errors(load, old, new, message):
    with pytest.raises(soundly.InputError, match=f"model.csv: .*{message}"):
        load(CSV.replace(old, new))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("reward = 2", "rewrad = 2", "line 11: state 'field', action 'harvest': the key 'rewrad'"),
        (
            'return = { to = "home"',
            'return = { to = "hom"',
            "line 10: .*'return': there is no state 'hom'",
        ),
        (
            '{ to = "field" }',
            "{ to = { field = 0.33, home = 0.66 } }",
            "line 7: .*'go': .* sum to 0.99",
        ),
        ("reward = 2", "reward = { home = 2 }", "line 11: .*not a successor"),
        ("reward = 2", "reward = nan", "line 11: .*not a number"),
        ("reward = 2", "reward = true", "line 11: .*expected a number"),
        ("0.9", "1.01", r"line 2: discount: 1.01 is not in \[0, 1\]"),
        ("discount", "gamma", "line 2: the key 'gamma'"),
        ('start = "home"', 'start = "hut"', "line 3: start: there is no state 'hut'"),
        ('start = "home"', "start = { home = 0.5 }", "line 3: start: the probabilities sum to 0.5"),
        ("[states.field]", "[states.field", "not valid TOML.*line 9"),
        ("0.9", "[" * 5000, "nested more than 100 deep"),
    ],
)
def test_toml_errors(load, old, new, message):
    with pytest.raises(soundly.InputError, match=f"model.toml: .*{message}"):
        load(TOML.replace(old, new), "model.toml")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("home,go,0.5", "line 2: state 'home', action 'go': the probabilities sum to 0.5"),
        ("home,fly,1", "line 2: .*offers only 'rest', 'go'"),
        ("hut,go,1", "line 2: .*no state 'hut'"),
        ("home,go,0.5\nhome,go,0.5", "line 3: .*twice"),
        ("field,harvest,1", "state 'home' has no action"),
    ],
)
def test_policy_errors(load, tmp_path, rows, message):
    (tmp_path / "policy.csv").write_text(f"state,action,probability\n{rows}\n")
    with pytest.raises(soundly.InputError, match=f"policy.csv: {message}"):
        soundly.evaluate(load(CSV), tmp_path / "policy.csv")


def test_names_stay_text(tmp_path):
    model = {
        "states": {
            "=1+1": {"@a,b": {"to": "'x", "reward": 1}, "-": {"to": "'x"}},
            "'x": {"<b>\n": {"to": "'x"}},
        }
    }
    result = soundly.solve(model, discount=0.5)
    assert "<b>" not in result._repr_html_() and "\\n" in str(result)
    model["states"]["'x"] = {}
    soundly.solve(model).save_policy(tmp_path / "policy.csv")
    assert (tmp_path / "policy.csv").read_text().splitlines()[1] == "'=1+1,\"'@a,b\",1"
    assert soundly.evaluate(model, tmp_path / "policy.csv").value == 1


@pytest.mark.parametrize(
    ("query", "objective"),
    [
        ('Pmax=?[F "goal"]', mdp.Reach("goal")),
        (
            ' Pmin = ? [ !"failure" U<=7 "goal" | home ] ',
            mdp.Reach(["goal", "home"], "failure", 7, minimise=True),
        ),
        ('R{"Fuel"}min=? [C<=3]', mdp.Horizon(3, of="Fuel", minimise=True)),
        ("Rmax=? [C]", mdp.Total()),
        ("Rmax=? [LRA]", mdp.Average()),
    ],
)
def test_queries(load, query, objective):
    assert soundly.solve(load(CSV), query).objective == objective


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"query": 'P=? [F "goal"]'}, "must say Pmax or Pmin"),
        ({"query": 'Pmax=? [F !"goal" "home"]'}, "not understood"),
        ({"query": 'Pmax=? [F "gaol"]'}, "no label or state 'gaol'"),
        ({"query": 'Pmax=? [F "goal"]', "discount": 0.9}, "discount does not go"),
        ({"average": True, "horizon": 3}, "average does not go with horizon"),
        ({"query": "Pmax=? [F<=105]"}, "not understood"),
        ({"horizon": 10**6, "discount": "1e-9999"}, "would pass"),
        ({"discount": -0.1}, r"not in \[0, 1\]"),
        ({"budget": {"fuel": 1}}, "no cost, label or state 'fuel'"),
        ({"budget": {"Fuel": 1}, "horizon": 2}, "budgets go with"),
        ({"gamma": 0.9}, "no option 'gamma'"),
    ],
)
def test_bad_questions(load, options, message):
    with pytest.raises(soundly.InputError, match=message):
        soundly.solve(load(CSV), **options)
