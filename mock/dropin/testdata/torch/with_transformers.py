"""Trains a tiny Llama with Hugging Face's Trainer, under torchrun. What it saves must be what one process gets on the CPU.

The arguments are "ddp", "fsdp1" or "fsdp2", and a folder for the model.
"""

import sys
from typing import Any

import torch
from safetensors.torch import load_file
from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainingArguments

RANKS, STEPS, ACCUMULATION, BATCH = 2, 3, 2, 2
LEARNING_RATE, MAX_NORM = 0.5, 0.5
STRATEGIES: dict[str, dict[str, Any]] = {
    "ddp": {},
    "fsdp1": {"fsdp": True, "fsdp_config": {"version": 1}},
    "fsdp2": {"fsdp": True, "fsdp_config": {"version": 2}},
}


def new_model() -> LlamaForCausalLM:
    torch.manual_seed(0)
    return LlamaForCausalLM(LlamaConfig(vocab_size=64, hidden_size=16, intermediate_size=32, num_hidden_layers=2, num_attention_heads=2))


def train_alone(tokens: torch.Tensor) -> dict[str, torch.Tensor]:
    model = new_model()
    optimizer = torch.optim.SGD(model.parameters(), LEARNING_RATE)
    for batch in tokens.chunk(STEPS):
        optimizer.zero_grad()
        model(input_ids=batch, labels=batch).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), MAX_NORM)
        optimizer.step()
    return model.state_dict()


def main(strategy: str, folder: str) -> None:
    torch.manual_seed(1)
    tokens = torch.randint(64, (STEPS * ACCUMULATION * RANKS * BATCH, 8))
    arguments = TrainingArguments(
        output_dir=folder,
        num_train_epochs=1,
        per_device_train_batch_size=BATCH,
        gradient_accumulation_steps=ACCUMULATION,
        train_sampling_strategy="sequential",
        optim="sgd",
        learning_rate=LEARNING_RATE,
        lr_scheduler_type="constant",
        max_grad_norm=MAX_NORM,
        report_to="none",
        disable_tqdm=True,
        **STRATEGIES[strategy],
    )
    rows = [{"input_ids": row, "labels": row} for row in tokens]
    trainer = Trainer(new_model(), arguments, train_dataset=rows, eval_dataset=rows)
    trainer.train()
    trainer.evaluate()
    trainer.save_model()
    if trainer.is_world_process_zero():
        torch.testing.assert_close(load_file(f"{folder}/model.safetensors"), train_alone(tokens))
        print(f"{type(trainer.model_wrapped).__name__} on {arguments.device} over {torch.distributed.get_backend()} has the weights of one process")
    # Trainer leaves the group to the program.
    trainer.accelerator.end_training()


main(*sys.argv[1:])
