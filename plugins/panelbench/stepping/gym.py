"""An environment in Gymnasium's interface."""

import json
from typing import Any

import gymnasium
from gymnasium import spaces

from panelbench.stepping.envs import Env, Info
from panelbench_core.spec.seat import Reply, Request

Observation = dict[str, Any]


class AnyText(spaces.Text):
    """A space that contains every string. Its samples are short and alphanumeric."""

    def __init__(self) -> None:
        super().__init__(max_length=64, min_length=0)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)

    @property
    def is_np_flattenable(self) -> bool:
        return False


class GymEnv(gymnasium.Env[Observation, str | Reply]):
    """An observation has the `seat`, its `messages`, and its `tools` as JSON text. An action is text or a `Reply`."""

    def __init__(self, env: Env) -> None:
        messages = spaces.Sequence(spaces.Dict(role=AnyText(), content=AnyText()))
        self.observation_space = spaces.Dict(seat=AnyText(), messages=messages, tools=AnyText())
        self.action_space = AnyText()
        self._env = env
        self._is_seeded = False
        self._early_result: Info | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observation, Info]:
        """Start an episode. `options` may have `panel` and `index`. If no seed was ever given, a random one is used."""
        super().reset(seed=seed)
        if seed is None and not self._is_seeded:
            seed = int(self.np_random.integers(2**31))
        self._is_seeded, self._early_result = True, None
        request, info = self._env.reset(seed=seed, **options or {})
        if request is None:  # A Gymnasium episode needs a step, so the next `step` returns the result.
            self._early_result = info
        return _to_observation(request), _to_numeric_info(info)

    def step(self, action: str | Reply) -> tuple[Observation, float, bool, bool, Info]:
        if info := self._early_result:
            self._early_result = None
            return _to_observation(None), info["reward"], True, False, _to_numeric_info(info)
        request, reward, terminated, truncated, info = self._env.step(action)
        return _to_observation(request), reward, terminated, truncated, _to_numeric_info(info)

    def close(self) -> None:
        self._env.close()


def _to_observation(request: Request | None) -> Observation:
    request = request or Request("", [])
    return {"seat": request.seat, "messages": tuple(request.messages), "tools": json.dumps(request.tools)}


def _to_numeric_info(info: Info) -> Info:
    """Return `info` without the replay and non-numeric metrics, since vector environments copy it into arrays."""
    metrics = {name: value for name, value in info.get("metrics", {}).items() if isinstance(value, int | float)}
    game_keys: Info = {name: info[name] for name in ("panel", "index", "seed", "rewards") if name in info}
    return game_keys | {"metrics": {name: float(value) for name, value in metrics.items()}} if metrics else game_keys
