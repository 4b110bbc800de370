"""A Stable-Baselines3 model, as the function from an observation to its deterministic action."""

import sys
from typing import Any

import numpy as np
import onnx

from ..errors import InputError, bare_excerpt, located
from ..network.torch_module import exported, keeping_modes


def exported_agent(agent: Any) -> onnx.ModelProto:
    """What `predict(deterministic=True)` computes, after the agent's VecNormalize if it has one."""
    policy = _policy(agent)
    with located(type(agent).__name__):
        module, sizes = _acting(agent), _one_hot_sizes(policy.observation_space)
        shape = (sum(sizes),) if sizes else policy.observation_space.shape
        with keeping_modes(policy):
            _compare(agent, module.eval())
        return exported(module, (1, *shape))


def agent_reading(agent: Any) -> dict[str, Any]:
    policy = _policy(agent)
    return {
        "agent": type(agent).__name__,
        "actions": "continuous" if _is(policy.action_space, "Box") else "discrete",
        "normalised": bool(_normalisers(agent)),
        "one-hot": len(_one_hot_sizes(policy.observation_space)),
    }


def _policy(agent: Any) -> Any:
    return getattr(agent, "policy", agent)


def _is(space: Any, kind: str) -> bool:
    return isinstance(space, getattr(sys.modules["gymnasium"].spaces, kind))


def _one_hot_sizes(space: Any) -> list[int]:
    if _is(space, "Discrete") or _is(space, "MultiDiscrete"):
        return np.ravel(space.n if _is(space, "Discrete") else space.nvec).tolist()
    if not (_is(space, "Box") or _is(space, "MultiBinary")):
        raise InputError(f"observations of the kind {type(space).__name__} are not supported")
    return []


def _normalisers(agent: Any) -> list[Any]:
    """Each VecNormalize that changes the observations, in the order that they pass through."""
    if agent is _policy(agent):
        return []
    # An on-policy algorithm keeps this only under a VecNormalize, and it survives saving.
    had_one = getattr(agent, "_last_original_obs", None) is not None
    if had_one and hasattr(agent, "rollout_buffer") and agent.get_vec_normalize_env() is None:
        raise InputError(
            "was trained with VecNormalize, which is not saved with it; "
            "load that too, and pass it as load(..., env=...)"
        )
    found, between, wrapper = [], "", agent.get_env()
    kinds = sys.modules["stable_baselines3.common.vec_env"]
    while isinstance(wrapper, kinds.VecEnvWrapper):
        if not isinstance(wrapper, kinds.VecNormalize):
            if type(wrapper) not in (kinds.VecMonitor, kinds.VecCheckNan, kinds.VecVideoRecorder):
                between = type(wrapper).__name__
        elif wrapper.norm_obs:
            if between:
                raise InputError(
                    f"{between}, outside its VecNormalize, may change the observations"
                )
            found.insert(0, wrapper)
        wrapper = wrapper.venv
    return found


def _layers(policy: Any) -> list[Any]:
    """From the observation, once encoded, to the scores or the action in the policy's own units."""
    torch = sys.modules["torch"]
    if hasattr(policy, "lstm_actor"):
        raise InputError("is recurrent, so its action is no function of the observation")
    if hasattr(policy, "q_net"):
        return [policy.q_net.features_extractor, policy.q_net.q_net]
    if hasattr(actor := getattr(policy, "actor", None), "mu") and actor is not None:
        if hasattr(actor, "latent_pi"):
            return [actor.features_extractor, actor.latent_pi, actor.mu, torch.nn.Tanh()]
        return [actor.features_extractor, actor.mu]
    if hasattr(getattr(policy, "mlp_extractor", None), "policy_net"):
        layers = [policy.pi_features_extractor, policy.mlp_extractor.policy_net, policy.action_net]
        return [*layers, torch.nn.Tanh()] if policy.squash_output else layers
    raise InputError("is not built as PPO, A2C, DQN, SAC, TD3 or DDPG are")


def _acting(agent: Any) -> Any:
    torch: Any = sys.modules["torch"]
    policy, normalisers = _policy(agent), _normalisers(agent)
    actions, preprocessing = policy.action_space, "stable_baselines3.common.preprocessing"
    if not (_is(actions, "Discrete") or _is(actions, "Box")):
        raise InputError(f"actions of the kind {type(actions).__name__} are not supported")
    if _is(actions, "Discrete") and actions.start:
        raise InputError(f"its actions start at {actions.start}, but predict() counts them from 0")
    is_image = policy.normalize_images and sys.modules[preprocessing].is_image_space(
        policy.observation_space
    )
    constants: dict[str, Any] = {}
    for k, normaliser in enumerate(normalisers):
        spread = np.sqrt(normaliser.obs_rms.var + normaliser.epsilon)
        constants |= {f"mean{k}": normaliser.obs_rms.mean, f"spread{k}": spread}
    if _is(actions, "Box"):
        low, high = actions.low.ravel(), actions.high.ravel()
        constants |= {"low": low, "high": high, "span": high - low}

    class Acting(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.layers = torch.nn.Sequential(*_layers(policy))
            for name, values in constants.items():
                self.register_buffer(name, torch.tensor(values, device=policy.device))

        def forward(self, x: Any) -> Any:
            for k, limit in enumerate(float(each.clip_obs) for each in normalisers):
                mean, spread = self.get_buffer(f"mean{k}"), self.get_buffer(f"spread{k}")
                x = ((x.double() - mean) / spread).clamp(-limit, limit).float()
            y = self.layers(x / 255 if is_image else x)
            if _is(actions, "Discrete"):
                return y.argmax(dim=1)
            y = y.to(self.low.dtype)
            if policy.squash_output:
                return self.low + 0.5 * (y + 1) * self.span
            return torch.minimum(torch.maximum(y, self.low), self.high)

    return Acting()


def _compare(agent: Any, module: Any) -> None:
    """A subclass may act in another way than its layers suggest."""
    torch, random = sys.modules["torch"], np.random.default_rng(0)
    space = _policy(agent).observation_space
    if sizes := _one_hot_sizes(space):
        seen = random.integers(sizes, size=(32, len(sizes)))
        fed = np.hstack([np.arange(n) == seen[:, [k]] for k, n in enumerate(sizes)])
    else:
        fed = seen = random.standard_normal((32, *space.shape)).astype(np.float32)
    seen = seen.reshape(32, *space.shape)
    for normaliser in _normalisers(agent):
        seen = normaliser.normalize_obs(seen)
    try:
        theirs, _ = agent.predict(seen, deterministic=True)
        with torch.no_grad():
            own = module(torch.tensor(fed, device=agent.device).float()).cpu().numpy()
        agrees = np.allclose(own.reshape(theirs.shape), theirs, 1e-4, 1e-4)
    except Exception as error:  # the model's own code runs here
        raise InputError(f"cannot be run: {bare_excerpt(error, 300)}") from None
    if not agrees:
        raise InputError("its predict() gives other actions than its layers")
