"""Trains a small model with Lightning, which starts the other rank. Its checkpoint must hold what one process gets on the CPU.

The arguments are one of Lightning's strategies, such as "ddp" or "fsdp", and a folder for the checkpoint.
"""

import sys

import lightning
import torch
from torch import nn
from torch.utils.data import DataLoader

RANKS, STEPS, BATCH = 2, 3, 4


class Model(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.layers = nn.Sequential(nn.Linear(8, 16), nn.Tanh(), nn.Linear(16, 8))

    def loss(self, batch: torch.Tensor) -> torch.Tensor:
        return nn.functional.mse_loss(self.layers(batch), batch)

    def training_step(self, batch: torch.Tensor) -> torch.Tensor:
        loss = self.loss(batch)
        self.log("loss", loss, sync_dist=True)
        return loss

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), 0.1, momentum=0.9)


def train_alone(data: torch.Tensor) -> dict[str, torch.Tensor]:
    model = Model()
    optimizer = model.configure_optimizers()
    for batch in data.chunk(STEPS):
        optimizer.zero_grad()
        model.loss(batch).backward()
        optimizer.step()
    return model.state_dict()


def main(strategy: str, folder: str) -> None:
    torch.manual_seed(1)
    data = torch.randn(STEPS * RANKS * BATCH, 8)
    trainer = lightning.Trainer(
        accelerator="cuda",
        devices=RANKS,
        strategy=strategy,
        max_epochs=1,
        # Lightning's own sampler would shuffle.
        use_distributed_sampler=False,
        default_root_dir=folder,
        logger=False,
        enable_progress_bar=False,
    )
    trainer.fit(Model(), DataLoader(data[trainer.global_rank :: RANKS], BATCH, pin_memory=True))
    trainer.save_checkpoint(f"{folder}/last.ckpt")
    if trainer.is_global_zero:
        torch.testing.assert_close(torch.load(f"{folder}/last.ckpt", map_location="cpu")["state_dict"], train_alone(data))
        name, device = type(trainer.strategy).__name__, trainer.strategy.root_device
        print(f"{name} on {device} over {torch.distributed.get_backend()} has the weights of one process")


main(*sys.argv[1:])
