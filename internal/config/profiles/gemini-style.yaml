model: hf.co/unsloth/gemma-4-26B-A4B-it-GGUF:Q4_K_M
sampling: {temperature: 1.0, top_p: 0.95, top_k: 64, parallel_tool_calls: false, enable_thinking: false}
context: {window: 262144, threshold: 30}
agentsMd: {path: GEMINI.md}
