model: gemini
tools: [read_file, write_file, delete_file, list_dir, fetch_url, bash]
toolCalls: text
