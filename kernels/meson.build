subdir('cpu')
subdir('hip')

kernel_sources = cpu_kernel_sources + files(
  'cpu/execute/boxes.cpp',
  'cpu/execute/chain.cpp',
  'cpu/execute/chain_blocks.cpp',
  'cpu/execute/dispatch.cpp',
  'cpu/execute/indexed.cpp',
  'cpu/execute/pointwise.cpp',
  'cpu/execute/product.cpp',
  'cpu/execute/reduction.cpp',
  'cpu/execute/short_arrays.cpp',
  'cpu/execute/tile_compiler.cpp',
  'cpu/execute/tile_facts.cpp',
  'cpu/execute/tile_grid.cpp',
  'cpu/execute/tile_program.cpp',
  'cpu/execute/tile_slots.cpp',
  'reference/reference.cpp',
)
