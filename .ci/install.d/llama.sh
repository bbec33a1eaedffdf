# A real model server: llama.cpp, with a small model.
set -euo pipefail

mkdir -p .tools/bin
[ -x .tools/llama/bin/llama-server ] || micromamba create -y -q -p "$PWD/.tools/llama" -c conda-forge 'llama.cpp=9222=cpu*'
ln -sf ../llama/bin/llama-server .tools/bin/
[ -f .tools/smollm2.gguf ] || uv run tests/programs/make_gguf.py .tools/smollm2.gguf
