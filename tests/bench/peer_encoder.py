"""transformers' BERT at the size of all-MiniLM-L6-v2, and PEFT's LoRA on it, with no dropout.

encoder.cpp has them in Weft.
"""

from collections.abc import Callable
from typing import Any

from peer_libraries import Call, Library, Tensor
from peer_workloads import Workloads


def minilm(adapted: bool) -> tuple[Any, Callable[[], Tensor]]:
    """The model, and what gives the unit vectors of 32 texts with 33 to 64 tokens."""
    import peft
    import torch
    import transformers

    sizes: dict[str, Any] = {"hidden_size": 384, "intermediate_size": 1536, "num_hidden_layers": 6}
    model: Any = transformers.AutoModel.from_config(  # type: ignore[no-untyped-call, unused-ignore]
        transformers.BertConfig(**sizes), add_pooling_layer=False
    )
    if adapted:
        lora = peft.LoraConfig(r=8, lora_alpha=16, target_modules=["query", "value"])
        model = peft.get_peft_model(model, lora)
    model.eval()
    place, text = torch.arange(64), torch.arange(32)[:, None]
    mask = (place < 33 + text).long()
    tokens = (1000 + 64 * text + place) * mask

    def vectors() -> Tensor:
        features = model(input_ids=tokens, attention_mask=mask).last_hidden_state
        return torch.nn.functional.normalize((features * mask[..., None]).sum(1))

    return model, vectors


def encode(_library: Library) -> Call:
    import torch

    call: Call = torch.inference_mode()(minilm(adapted=False)[1])
    return call


def lora_step(_library: Library) -> Call:
    import torch

    model, vectors = minilm(adapted=True)
    optimiser = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], fused=True)

    def step() -> None:
        both = vectors()
        scores = 20 * both[0::2] @ both[1::2].T
        optimiser.zero_grad()
        loss: Any = torch.nn.functional.cross_entropy(scores, torch.arange(16))
        loss.backward()
        optimiser.step()

    return step


ENCODER: Workloads = {
    "encode": encode,
    "encode_lengths": encode,
    "lora": lora_step,
    "lora_lengths": lora_step,
}
