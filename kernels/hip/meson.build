# The device library is text, which begins the source of every module.
prelude = ''
parts = [
  'types', 'instructions', 'complex', 'storage', 'functions', 'loops', 'sorting', 'panels', 'fragments',
  'engines', 'contraction', 'sheets',
]
foreach name : parts
  prelude += import('fs').read('device' / name + '.hip') + '\n'
endforeach

layers += {'hip': files(
  'backend.cpp',
  'emit/contraction.cpp',
  'emit/folds.cpp',
  'emit/formula.cpp',
  'emit/loops.cpp',
  'emit/module.cpp',
  'emit/operands.cpp',
  'emit/ordered.cpp',
  'emit/region.cpp',
  'emit/region_loops.cpp',
  'emit/sheets.cpp',
  'emit/sorted.cpp',
  'emit/writer.cpp',
  'plan/blas.cpp',
  'plan/epilogues.cpp',
  'plan/many_stores.cpp',
  'plan/methods.cpp',
  'plan/products.cpp',
  'plan/schedule.cpp',
  'plan/sheet_layout.cpp',
  'plan/sheets.cpp',
  'plan/sorting.cpp',
  'plan/splitting.cpp',
  'runtime/arena.cpp',
  'runtime/blas.cpp',
  'runtime/buffers.cpp',
  'runtime/cache.cpp',
  'runtime/communicator.cpp',
  'runtime/compiler.cpp',
  'runtime/compiler_choice.cpp',
  'runtime/execution.cpp',
  'runtime/gpu.cpp',
  'runtime/host_checks.cpp',
  'runtime/inner_calls.cpp',
  'runtime/inventory.cpp',
  'runtime/landing.cpp',
  'runtime/library.cpp',
  'runtime/mirror.cpp',
  'runtime/pool.cpp',
  'runtime/sequence.cpp',
  'runtime/stream.cpp',
  'runtime/team.cpp',
  'runtime/verdicts.cpp',
) + configure_file(input: 'prelude.cpp.in', output: 'prelude.cpp', configuration: {'TEXT': prelude})}
gpu_dependencies = [dependency('dl'), zlib]
