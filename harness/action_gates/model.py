"""Gate kind `model`: no action is made while a rule of the run's world model is false."""

from harness.runs.launch import GateKind
from harness.worldmodels.gate import prepare

KIND = GateKind("model", prepare)
