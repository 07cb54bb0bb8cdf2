model: hf.co/unsloth/Qwen3.6-35B-A3B-GGUF:Q4_K_M
tools: [bash, read_file, write_file, edit_file, plan, lsp, read_skill]
sampling: {temperature: 0.6, top_p: 0.95, top_k: 20, max_tokens: 32768, parallel_tool_calls: false, enable_thinking: true}
context: {window: 262144, threshold: 30}
agentsMd: {path: AGENTS.md}
