"""Writes SmolLM2 as a GGUF file in Q8_0. llama.cpp's own converter would need PyTorch."""

from __future__ import annotations

import json
import sys
from typing import Any

import gguf  # type: ignore[import-not-found, unused-ignore]
from smollm import Array, fetch, read_weights

CHAT_TEMPLATE = "chatml"  # the model's format, which llama.cpp knows by this name
Q8_0 = gguf.GGMLQuantizationType.Q8_0


def add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(
    writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]
) -> None:
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(CHAT_TEMPLATE)


def interleave_halves(matrix: Array, heads: int) -> Array:
    """Hugging Face rotates a head's first half with its second, and llama.cpp adjacent rows."""
    return matrix.reshape(heads, 2, -1, matrix.shape[1]).swapaxes(1, 2).reshape(matrix.shape)


def add_weights(writer: gguf.GGUFWriter, config: dict[str, Any], weights: dict[str, Array]) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for key, tensor in weights.items():
        if key.endswith("q_proj"):
            tensor = interleave_halves(tensor, config["num_attention_heads"])
        if key.endswith("k_proj"):
            tensor = interleave_halves(tensor, config["num_key_value_heads"])

        name = names[f"model.{key}"] + ".weight"
        if tensor.ndim == 1:
            writer.add_tensor(name, tensor)
        else:
            writer.add_tensor(name, gguf.quantize(tensor, Q8_0), raw_dtype=Q8_0)


def main(path: str) -> None:
    config_file, tokenizer_file, weights_file = fetch(offline=True)
    config = json.loads(config_file.read_bytes())

    writer = gguf.GGUFWriter(path, "llama")
    writer.add_name("SmolLM2-135M-Instruct")
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    add_shape(writer, config)
    add_tokenizer(writer, config, json.loads(tokenizer_file.read_bytes()))
    add_weights(writer, config, read_weights(weights_file))

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(sys.argv[1])
