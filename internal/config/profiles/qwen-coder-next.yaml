model: hf.co/unsloth/Qwen3-Coder-Next-GGUF:Q4_K_M
tools: [bash, read_file, write_file, edit_file, plan, lsp, read_skill]
sampling: {temperature: 1.0, top_p: 0.95, top_k: 40, max_tokens: 16384, parallel_tool_calls: false}
context: {window: 262144, threshold: 30}
agentsMd: {path: AGENTS.md}
