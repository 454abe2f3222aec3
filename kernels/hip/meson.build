gpu_sources = []
gpu_dependencies = []
