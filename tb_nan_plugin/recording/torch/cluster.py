"""The processes of a distributed job."""

import torch
from torch import distributed

from tb_nan_plugin.recording.adapter import Ballot


class Cluster:
    def __init__(self) -> None:
        joined = distributed.is_available() and distributed.is_initialized()
        self.worker = distributed.get_rank() if joined else 0
        self.workers = distributed.get_world_size() if joined else 1
        self.held = False  # whether they agreed to hold back the update that is being recorded

    def vote(self, fails: bool, device: torch.device) -> bool:
        """Whether the step fails on any rank. All must ask, before each update."""
        if self.workers == 1:
            return fails
        flag = torch.tensor(float(fails), device=device)
        distributed.all_reduce(flag, distributed.ReduceOp.MAX)
        return bool(flag.item())

    def agree(self, ballot: Ballot) -> Ballot:
        """The update itself is the same on every rank, so the vote before it settles this."""
        return ballot._replace(fails=ballot.fails or self.held)
