"""A trained network as data: network.json says what it is, and network.npz holds its weights."""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Self

import numpy as np

from ils_agents.networks.history import ACTION_INPUTS, GAME_INPUTS
from ils_gym import InputError
from ils_gym.checks import check_whole

FORMAT_VERSION = 1
RECORD_FILE, WEIGHTS_FILE = "network.json", "network.npz"
FILES = (RECORD_FILE, WEIGHTS_FILE)
MAX_ACTIONS = 1000
MAX_FILE_BYTES = 256_000_000
ACTION_MEMORY, GAME_MEMORY = 16, 32  # units of the two LSTMs


@dataclass(frozen=True, kw_only=True)
class Network:
    """Several networks of one shape, the members, whose probabilities are averaged."""

    actions: list[str]
    cues: list[str]
    stimuli: list[list[float]]  # each combination of the cues' values, where there are few
    # A portable network is blind to the outcomes' units, and after the first choice to which action
    # is which. It cannot lean on one payoff table.
    portable: bool
    units: int
    members: int
    people: int  # that it was trained on
    source: str
    weights: dict[str, np.ndarray] = field(default_factory=dict, repr=False, compare=False)

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Each member's layers, as outputs by inputs, and the scales that all members share."""
        units, cues = self.units, len(self.cues)
        layers = {
            "action_in": (units, ACTION_INPUTS),
            "game_in": (units, GAME_INPUTS + cues + 1),
            "identity_in": (units * len(self.actions), cues + 1),
            "action_lstm": (4 * ACTION_MEMORY, units + ACTION_MEMORY + 1),
            "action_recall": (units, ACTION_MEMORY),
            "game_lstm": (4 * GAME_MEMORY, 3 * units + GAME_MEMORY + 1),
            "game_recall": (2 * units, GAME_MEMORY + 1),
            "action_out": (units, units),
            "game_out": (units, 2 * units),
        }
        scales = {"action_scale": (4, ACTION_INPUTS), "game_scale": (4, GAME_INPUTS + cues)}
        return {**scales, **{name: (self.members, *shape) for name, shape in layers.items()}}

    def files(self) -> dict[str, bytes]:
        record = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "weights"}
        text = json.dumps({"format_version": FORMAT_VERSION} | record, indent=2) + "\n"
        arrays = io.BytesIO()
        np.savez_compressed(arrays, allow_pickle=False, **self.weights)
        return {RECORD_FILE: text.encode(), WEIGHTS_FILE: arrays.getvalue()}

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Reads numbers and text only, so a stranger's files can run no code."""
        try:
            if max((folder / name).stat().st_size for name in FILES) > MAX_FILE_BYTES:
                raise InputError(f"a file is over the limit of {MAX_FILE_BYTES:,} bytes")
            record = {**json.loads((folder / RECORD_FILE).read_bytes())}
            if (version := record.pop("format_version", None)) != FORMAT_VERSION:
                raise InputError(
                    f"its format version is {version!r}, and this ils-gym reads {FORMAT_VERSION}"
                )
            network = cls(**record, weights=_arrays(folder / WEIGHTS_FILE))
            network._check()
        except (OSError, ValueError, TypeError, EOFError, RuntimeError, MemoryError) as error:
            raise InputError(
                f"Cannot use the network in {folder}: {str(error).rstrip('.')}. "
                "Restore its files, or run `ils fit --model network` again."
            ) from error
        return network

    def _check(self) -> None:
        for name in ("units", "members", "people"):
            check_whole(name, getattr(self, name), 1, 10**9)
        if not all(isinstance(text, str) for text in (*self.actions, *self.cues, self.source)):
            raise InputError("actions, cues and source must be text")
        np.array(self.stimuli, float).reshape(len(self.stimuli), len(self.cues))
        if {name: values.shape for name, values in self.weights.items()} != self.shapes():
            raise InputError(f"{WEIGHTS_FILE} is not the network that {RECORD_FILE} describes")
        if not all(x.dtype.kind == "f" and np.isfinite(x).all() for x in self.weights.values()):
            raise InputError("its weights are not all finite numbers")


def _arrays(file: Path) -> dict[str, np.ndarray]:
    try:
        with zipfile.ZipFile(file) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_FILE_BYTES:
                raise InputError(f"{file.name} unpacks to over {MAX_FILE_BYTES:,} bytes")
            return {
                name.removesuffix(".npy"): np.lib.format.read_array(archive.open(name))
                for name in archive.namelist()
            }
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{file.name} is damaged") from error


def standardised(inputs: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """Inputs are on the first axis. Each is kept within the range that training met."""
    low, high, centre, gain = scale.reshape(4, -1, *[1] * (inputs.ndim - 1))
    kept = np.where(np.isnan(inputs), centre, inputs.clip(low, high))
    return np.asarray((kept - centre) * gain)
