"""Tiny configs of many families of models, each with the path that the engine should take for it."""

import transformers

SIZES = {"vocab_size": 350, "hidden_size": 32, "num_hidden_layers": 4, "num_attention_heads": 4}
TOKENS = {"pad_token_id": 0, "bos_token_id": 0, "eos_token_id": 0, "initializer_range": 0.2}
GROUPED = {"intermediate_size": 48, "num_key_value_heads": 2, "head_dim": 8}
SLIDING = {"sliding_window": 6, "layer_types": ["sliding_attention", "full_attention"] * 2}
CAPPED = {"final_logit_softcapping": 3.0}
DELTA = {
    "layer_types": ["linear_attention", "full_attention"] * 2,
    **{f"linear_{part}_head_dim": 8 for part in ("key", "value")},
    **{f"linear_num_{part}_heads": 2 for part in ("key", "value")},
}
EXPERTS = {"num_local_experts": 2, "num_experts_per_tok": 2}
GEMMA4 = GROUPED | SLIDING | CAPPED | {"global_head_dim": 8, "vocab_size_per_layer_input": 350}
VISION = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
LLAMA4 = GROUPED | EXPERTS | {"intermediate_size_mlp": 48, "attention_chunk_size": 8}

FAST = {
    "gpt_neox": {"intermediate_size": 48},
    "opt": {"ffn_dim": 48, "word_embed_proj_dim": 32, "init_std": 0.2},
    "cohere": GROUPED | {"logit_scale": 0.25},
    "granite": GROUPED | {"logits_scaling": 4.0, "embedding_multiplier": 3.0, "residual_multiplier": 0.5},
    "mistral": GROUPED | {"sliding_window": 6},
    "mixtral": GROUPED | EXPERTS,
    "phi3": GROUPED,
    "qwen3": GROUPED,
    "gemma2": GROUPED | SLIDING | CAPPED | {"attn_logit_softcapping": 2.0, "query_pre_attn_scalar": 8},
    "gemma3": GROUPED | SLIDING,
    "gemma4_text": GEMMA4 | {"hidden_size_per_layer_input": 0},
}
PLAIN = {
    "bloom": {},
    "falcon": {},
    "stablelm": GROUPED | {"partial_rotary_factor": 0.5},
    "gpt_oss": GROUPED | SLIDING | EXPERTS,
    "lfm2": GROUPED | {"layer_types": ["conv", "full_attention"] * 2},
    "jamba": GROUPED | {"attn_layer_period": 2, "attn_layer_offset": 1, "num_experts": 2, "use_mamba_kernels": False},
    "granitemoehybrid": GROUPED
    | EXPERTS
    | {"layer_types": ["mamba", "attention"] * 2, "mamba_n_heads": 4, "mamba_d_state": 8, "mamba_chunk_size": 16},
    "qwen3_next": GROUPED | DELTA | {"num_experts": 2, "num_experts_per_tok": 2, "moe_intermediate_size": 16},
    "qwen3_5": GROUPED | DELTA,
    "llama4": LLAMA4,
    "gemma4": GEMMA4 | {"num_kv_shared_layers": 2, "hidden_size_per_layer_input": 8},
    "mamba": {"state_size": 4},
}
MULTIMODAL = {
    "gemma3": {"vision_config": VISION | {"image_size": 28, "patch_size": 14}, "mm_tokens_per_image": 4},
    "gemma4": {},
    "qwen3_5": {"vision_config": {"depth": 1, "hidden_size": 16, "num_heads": 2, "out_hidden_size": 32}},
    "llama4": {"vision_config": VISION},
}


def config_of(family):
    text = SIZES | TOKENS | (FAST | PLAIN)[family]
    settings = {"text_config": text} | MULTIMODAL[family] if family in MULTIMODAL else text
    return transformers.AutoConfig.for_model(family, **settings)
