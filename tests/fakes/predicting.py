"""Log-probabilities whose agreement and KL divergence are known. A model's name gives its traits.

A "coarse" one swaps its two likeliest tokens after every fourth word. A "foreign" one has another
vocabulary, and a "mute" one gives no log-probabilities. A "vllm" one has OpenAI's older form.
"""

import math
import re

SHARES = 0.5, 0.25, 0.125
SWAP_NATS = (SHARES[0] - SHARES[1]) * math.log(SHARES[0] / SHARES[1])


def is_swapped(prompt):
    return len(re.findall(r"\w+|\S", prompt)) % 4 == 0


def count_tokens(model, prompt):
    return len(re.findall(r"\w{1,4}|\S" if "foreign" in model else r"\w+|\S", prompt))


def logprobs(model, prompt):
    """One token's entry, as llama-server and Ollama write it."""
    tokens = [f" {letter}{len(prompt)}" for letter in "abc"]
    if "coarse" in model and is_swapped(prompt):
        tokens[:2] = tokens[1], tokens[0]
    top = [{"token": token, "logprob": math.log(share)} for token, share in zip(tokens, SHARES)]
    return None if "mute" in model else [{**top[0], "top_logprobs": top}]


def completion(model, body):
    prompt = body["prompt"]
    choice = {"text": " a", "logprobs": {"content": logprobs(model, prompt)}}
    if "vllm" in model:
        listed = logprobs(model, prompt)[0]["top_logprobs"][::-1]
        choice["logprobs"] = {"top_logprobs": [{each["token"]: each["logprob"] for each in listed}]}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": count_tokens(model, prompt)}}


def ollama_reply(body):
    """It counts a token for the start of the text, as llama-server may not."""
    model, prompt = body["model"], body["prompt"]
    count = count_tokens(model, prompt) + 1
    return 200, {"done": True, "logprobs": logprobs(model, prompt), "prompt_eval_count": count}
