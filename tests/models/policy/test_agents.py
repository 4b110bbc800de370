"""Against Stable-Baselines3's own predict(), where it is installed."""

import warnings

import gymnasium
import numpy as np
import pytest

from soundly import InputError, evaluate, load_network, recheck, robustness

sb3 = pytest.importorskip("stable_baselines3", reason="needs the extra stable-baselines3")
torch = pytest.importorskip("torch")
vec_env = pytest.importorskip("stable_baselines3.common.vec_env")


def agent(algorithm, environment, normalised=False, squashed=False, **options):
    """With weights large enough that actions differ, and get clipped."""
    made = vec_env.DummyVecEnv([lambda: gymnasium.make(environment)])
    if normalised:
        made = vec_env.VecNormalize(made, clip_obs=1.5)
        made.obs_rms.update(np.random.default_rng(0).normal(0.3, 2, (9, *made.obs_rms.mean.shape)))
    options |= {} if algorithm in ("PPO", "A2C") else {"buffer_size": 10}
    layout = {"net_arch": [8, 8]} | ({"squash_output": True} if squashed else {})
    model = getattr(sb3, algorithm)("MlpPolicy", made, seed=0, policy_kwargs=layout, **options)
    for name, parameter in model.policy.named_parameters():
        if "log_std" not in name:
            torch.nn.init.normal_(parameter, 0, 0.7)
    return model


def predictions(model, seen):
    normaliser = model.get_vec_normalize_env()
    fed = normaliser.normalize_obs(seen) if normaliser else seen
    return model.predict(fed, deterministic=True)[0]


def exported(model, path, example):
    """The recipe in Stable-Baselines3's docs."""

    class Deterministic(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.policy = model.policy

        def forward(self, observation):
            return self.policy(observation, deterministic=True)

    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(Deterministic(), (example,), path, opset_version=17, dynamo=False)
    return path


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [
        ("PPO", {}),
        ("PPO", {"normalised": True}),
        ("PPO", {"use_sde": True, "squashed": True}),
        ("A2C", {}),
        ("SAC", {"normalised": True}),
        ("SAC", {"use_sde": True}),
        ("TD3", {}),
    ],
)
def test_continuous_actions(algorithm, options):
    model = agent(algorithm, "Pendulum-v1", **options)
    seen = np.random.default_rng(1).normal(0, 3, (200, 3))
    actions = predictions(model, seen)
    assert np.ptp(actions) > 0.1 and model.policy.training is False
    assert np.allclose(load_network(model).evaluate(seen), actions, atol=1e-4)


@pytest.mark.parametrize("algorithm", ["PPO", "DQN"])
def test_discrete_actions(algorithm):
    model = agent(algorithm, "Acrobot-v1", normalised=True)
    seen = np.random.default_rng(1).normal(0, 3, (30, 6))
    result = robustness(model, seen, eps=0.05)
    assert [point.label for point in result.points] == predictions(model, seen).tolist()
    assert result.certified and recheck(result, model, seen)


@pytest.mark.parametrize("algorithm", ["PPO", "DQN"])
def test_a_lake_live_and_exported(algorithm, tmp_path):
    model = agent(algorithm, "FrozenLake-v1")
    actions = predictions(model, np.arange(16)).tolist()
    expected = evaluate("gym:FrozenLake-v1", actions)
    for policy in (model, exported(model, tmp_path / "policy.onnx", torch.zeros(1))):
        result = evaluate("gym:FrozenLake-v1", policy, eps=0.01)
        assert dict(result.policy) == dict(expected.policy) and len(set(actions)) > 1
        assert result.value == expected.value and recheck(result, "gym:FrozenLake-v1", policy)


@pytest.mark.parametrize("algorithm", ["PPO", "SAC"])
def test_the_export_of_a_continuous_policy(algorithm, tmp_path):
    model = agent(algorithm, "Pendulum-v1")
    network = load_network(exported(model, tmp_path / "policy.onnx", torch.zeros(1, 3)))
    seen = np.random.default_rng(1).normal(size=(20, 3))
    raw = network.evaluate(seen)
    finished = raw.clip(-2, 2) if algorithm == "PPO" else 2 * raw
    assert np.allclose(finished, predictions(model, seen), atol=1e-4)


def test_what_is_refused(tmp_path):
    with pytest.raises(InputError, match="--delta"):
        robustness(agent("SAC", "Pendulum-v1"), np.zeros((1, 3)), eps=1)
    model = agent("PPO", "CartPole-v1", normalised=True, n_steps=64)
    model.learn(0).save(tmp_path / "agent.zip")
    with pytest.raises(InputError, match="trained with VecNormalize"):
        load_network(sb3.PPO.load(tmp_path / "agent.zip"))
    model.predict = lambda seen, deterministic: (np.full(len(seen), 7), None)
    with pytest.raises(InputError, match="other actions than its layers"):
        load_network(model)


def between(observations, actions):
    """An untrained model with these spaces."""
    environment = gymnasium.Wrapper(gymnasium.make("CartPole-v1"))
    environment.observation_space, environment.action_space = observations, actions
    return sb3.PPO("MlpPolicy", environment, policy_kwargs={"net_arch": [8]})


def test_spaces_that_only_seem_to_fit():
    spaces, lake = gymnasium.spaces, "gym:FrozenLake-v1"
    with pytest.raises(InputError, match="start at 1"):
        evaluate(lake, between(spaces.Discrete(16), spaces.Discrete(4, start=1)))
    with pytest.raises(InputError, match="several discrete numbers"):
        evaluate(lake, between(spaces.MultiDiscrete([8, 8]), spaces.Discrete(4)))


@pytest.mark.parametrize("norm_obs", [True, False])
def test_one_normaliser_inside_another(norm_obs):
    model = agent("PPO", "Pendulum-v1", normalised=True)
    inner, seen = model.get_env(), np.random.default_rng(1).normal(0, 3, (50, 3))
    model.set_env(outer := vec_env.VecNormalize(vec_env.VecMonitor(inner), norm_obs=norm_obs))
    if norm_obs:
        outer.obs_rms.update(seen[:5])
    actions = predictions(model, inner.normalize_obs(seen))
    assert np.allclose(load_network(model).evaluate(seen), actions, atol=1e-4)


def test_a_wrapper_between_the_normaliser_and_the_policy():
    class Mirror(vec_env.VecEnvWrapper):
        def reset(self):
            return -self.venv.reset()

        def step_wait(self):
            seen, *rest = self.venv.step_wait()
            return -seen, *rest

    model = agent("PPO", "Pendulum-v1", normalised=True)
    model.set_env(Mirror(model.get_env()))
    with pytest.raises(InputError, match="Mirror, outside its VecNormalize"):
        load_network(model)
