mlp_sample = executable('mlp', 'mlp.cpp', dependencies: weft)
