#!/usr/bin/env python3
"""Print PyTorch's greedy GPT-2 text and tokens per second, counted as samples/gpt2.cpp does."""

import argparse
import sys
import time
from typing import Any

import torch
from transformers import DynamicCache, GPT2LMHeadModel, GPT2Tokenizer


def generate(model: Any, prompt: list[int], count: int) -> tuple[list[int], list[float]]:
    """The new tokens and the time of each. This loop has less overhead than model.generate."""
    unread, cache = prompt, DynamicCache()
    tokens, times = [], []
    for _ in range(count):
        step = model(torch.tensor([unread]), cache=cache, logits_to_keep=1)
        unread = [int(step.logits.argmax())]
        tokens += unread
        times.append(time.perf_counter())
    return tokens, times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The history of weaving begins with")
    parser.add_argument("-m", "--model", default="openai-community/gpt2")
    parser.add_argument("-n", "--tokens", type=int, default=64)
    arguments = parser.parse_args()
    if arguments.tokens < 2:
        parser.error("a rate needs at least 2 tokens")
    tokenizer = GPT2Tokenizer.from_pretrained(arguments.model)
    model = GPT2LMHeadModel.from_pretrained(arguments.model, dtype=torch.float32)
    prompt = tokenizer.encode(arguments.prompt or tokenizer.eos_token)
    with torch.inference_mode():
        generate(model, prompt, 4)  # PyTorch's first calls are slower.
        tokens, times = generate(model, prompt, arguments.tokens)
    print(f"{arguments.prompt}{tokenizer.decode(tokens)}")
    rate = (len(times) - 1) / (times[-1] - times[0])
    print(f"{len(tokens)} tokens, {rate:.1f} tokens per second", file=sys.stderr)


if __name__ == "__main__":
    main()
