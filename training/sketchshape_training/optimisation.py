"""The optimiser, its schedule, and checkpoints of both with the weights."""

import math
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import nn

from sketchshape.models.runtime.devices import half_precision
from sketchshape_training.muon import Muon
from sketchshape_training.objective import Objective, Step

WARM_UP, FLOOR = 0.1, 0.01  # shares of the steps and of the learning rate
SCALAR_PACE = 10  # a lone number, such as GeM's power, has further to go than any one weight
CHECKPOINT = "state.safetensors"


class Optimisation:
    """Steps an objective's weights, in mixed precision on a GPU."""

    def __init__(self, objective: Objective[Any, Any]) -> None:
        self.objective, self.recipe = objective, objective.recipe
        self.parameters = [p for p in objective.parameters() if p.requires_grad]
        matrices = [p for p in self.parameters if p.ndim > 1] if self.recipe.muon else []
        groups = [
            {"params": [p for p in self.parameters if p.ndim == 1 or (p.ndim and not matrices)], "pace": 1},
            {"params": [p for p in self.parameters if not p.ndim], "pace": SCALAR_PACE, "weight_decay": 0},
        ]
        self.optimisers: dict[str, torch.optim.Optimizer] = {
            "optimiser": torch.optim.AdamW(groups, weight_decay=self.recipe.weight_decay, fused=True)
        }
        if matrices:
            self.optimisers["muon"] = Muon(matrices, self.recipe.weight_decay)
        self.on_gpu = objective.device != "cpu"
        self.half = half_precision(objective.device)
        self.scaler = torch.amp.GradScaler(enabled=self.half == torch.float16)

    def step(self, forward: nn.Module, step: int, worker: int) -> Step:
        """`forward` is the objective, or its wrapper for several workers."""
        torch.manual_seed(hash((self.recipe.seed, step, worker)))
        self.objective.zero_grad()
        with torch.autocast(torch.device(self.objective.device).type, self.half, enabled=self.on_gpu):
            result: Step = forward(step, worker)
        self.scaler.scale(result.loss).backward()
        for optimiser in self.optimisers.values():
            for group in optimiser.param_groups:
                group["lr"] = group["pace"] * self.recipe.learning_rate * self._schedule(step)
            self.scaler.step(optimiser)
        self.scaler.update()
        return result

    def _schedule(self, step: int) -> float:
        if not self.recipe.annealed:
            return 1
        done = (step + 1) / self.recipe.steps
        return max(FLOOR, min(done / WARM_UP, (1 + math.cos(math.pi * done)) / 2))

    def save(self, folder: Path, steps_done: int) -> None:
        tensors = self.objective.state_dict()
        for prefix, optimiser in self.optimisers.items():
            for number, moments in optimiser.state_dict()["state"].items():
                tensors |= {f"{prefix}.{number}.{name}": tensor for name, tensor in moments.items()}
        tensors["steps_done"] = torch.tensor(steps_done)
        contiguous = {name: tensor.contiguous() for name, tensor in tensors.items()}
        safetensors.torch.save_file(contiguous, folder / CHECKPOINT)

    def restore(self, folder: Path) -> int:
        """Returns the number of steps that are done."""
        tensors = safetensors.torch.load_file(folder / CHECKPOINT)
        for prefix, optimiser in self.optimisers.items():
            state = optimiser.state_dict()
            for key in [key for key in tensors if key.startswith(f"{prefix}.")]:
                _, number, name = key.split(".")
                state["state"].setdefault(int(number), {})[name] = tensors.pop(key)
            optimiser.load_state_dict(state)
            for weights, moments in optimiser.state.items():  # the fused step needs each laid out as its weights are
                for name in moments.keys() - {"step"}:
                    moments[name] = torch.empty_like(weights).copy_(moments[name])
        steps_done = int(tensors.pop("steps_done"))
        self.objective.load_state_dict(tensors)
        return steps_done


def network_weights(folder: Path) -> dict[str, torch.Tensor]:
    """The part of a checkpoint that goes into a model folder."""
    with safetensors.safe_open(folder / CHECKPOINT, "pt") as file:
        names = [name for name in file.keys() if name.startswith("network.")]  # noqa: SIM118
        return {name.removeprefix("network."): file.get_tensor(name) for name in names}
